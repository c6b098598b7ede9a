import time
from contextlib import closing
from http.client import HTTPConnection

import msgspec
import psutil
import pytest

from benchmarks.tabs import Tab, verdict_on
from ed_assist.review.cards import deal
from ed_assist.store.people import Role
from ed_assist.store.undecided import Filter
from ed_assist.web import scribe, workspace
from tests.browser import Server
from tests.kills import logged
from tests.studies import enrol, entry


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

        project.people.sign_out(token)
        assert tab.post([late]) == []
        tab.data["ticket"] = "made up"
        with pytest.raises(RuntimeError, match="not this server's"):
            tab.post([late])
        with closing(HTTPConnection("127.0.0.1", server.port)) as plain:
            plain.request("POST", "/verdicts", b"[")
            assert plain.getresponse().status == 400
    assert [(each.uid, each.reviewer) for each in logged(project)] == [(good["uid"], "Ann")]


def test_a_large_teams_verdicts_are_stored_by_a_process_that_may_die(project, monkeypatch):
    def deliver():
        card = next(cards)
        outbox = [msgspec.to_builtins(entry(card, "not_event"))]
        [receipt] = own.commit([(scribe.Sender(project.database, "Ann", ""), outbox)], shared=False)
        assert receipt.saved == [outbox[0]["uid"]]

    def commit_here(*arguments):
        here.append(arguments)
        return commit(*arguments)

    here, commit = [], scribe._commit
    monkeypatch.setattr(scribe, "LARGE_TEAM", 0)
    monkeypatch.setattr(scribe, "_commit", commit_here)
    own, cards = scribe.Scribe(project.database), iter(deal(project.database, "Ann", Filter())[0])
    deliver()
    while not own._pipes:
        assert own._starter.is_alive()
        time.sleep(0.1)
    deliver()
    assert len(here) == 1
    [process] = (
        x
        for x in psutil.Process().children()
        if x.status() != "zombie" and scribe.__name__ in x.cmdline()
    )
    process.kill()
    deliver()
    assert (len(here), len(logged(project))) == (2, 3)
