from contextlib import closing
from http.client import HTTPConnection

import pytest

from benchmarks.tabs import Tab, verdict_on
from ed_assist.store.people import Role
from ed_assist.study import accounts
from ed_assist.web import workspace
from tests.browser import Server
from tests.kills import logged
from tests.studies import enrol


def test_the_short_way_stores_once_and_only_for_who_is_signed_in(project, tmp_path):
    enrol(project, "Lea", Role.LEAD)
    token = enrol(project, "Ann")
    cookie = f"{workspace.cookie_of(project)}={token}"
    with (
        Server(tmp_path, project.folder) as server,
        closing(Tab(server.port, cookie, "review")) as tab,
    ):
        tab.run()
        good, ruling, huge, late = (
            verdict_on(x, accept=True) for x in [*tab.data["cards"].values()][:4]
        )
        outbox = [good, ruling | {"purpose": "adjudication"}, huge | {"sentence_id": 2**70}]
        assert tab.post(outbox) == tab.post(outbox) == [good["uid"]]

        accounts.sign_out(project.database, token)
        assert tab.post([late]) == []
        tab.data["ticket"] = "made up"
        with pytest.raises(RuntimeError, match="not this server's"):
            tab.post([late])
        with closing(HTTPConnection("127.0.0.1", server.port)) as plain:
            plain.request("POST", "/verdicts", b"[")
            assert plain.getresponse().status == 400
    assert [(each.uid, each.reviewer) for each in logged(project)] == [(good["uid"], "Ann")]
