import time
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from threading import Event

import msgspec
import pytest

from benchmarks.tabs import Tab, verdict_on
from ed_assist.project.outboxes import Outboxes, Sender
from ed_assist.review.cards import SMALL_TEAM, next_batch
from ed_assist.store.people import Role
from ed_assist.store.review_queue import CardFilter
from ed_assist.store.study import Origin, RoundCard
from ed_assist.web import workspace
from ed_assist.web.committer import Committer
from ed_assist.web.review.component import DELIVERY_SECONDS
from ed_assist.web.review.posting import BatchWriter
from ed_assist.web.session import NAME_COOKIE
from tests.browser import Server
from tests.jobs.test_jobs import wait_for
from tests.kills import logged
from tests.studies import enrol, entry


def test_a_posted_verdict_is_stored_once_and_only_while_signed_in(project, tmp_path):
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
    assert [(x.uid, x.reviewer) for x in logged(project)] == [(good["uid"], "Ann")]


def test_outboxes_share_a_commit_and_one_that_fails_spares_the_others(project, monkeypatch):
    def commit(part, outboxes, **options):
        batches.append([sender.reviewer for sender, _ in outboxes])
        committing.set()
        assert all_submitted.wait(60)
        if "Cy" in batches[-1]:
            raise OverflowError
        return real_commit(part, outboxes, **options)

    def submit(name):
        outbox = [msgspec.to_builtins(entry(next(cards), "not_event"))]
        return writer.submit(Sender(name, ""), outbox)

    batches, real_commit, committing, all_submitted = [], Outboxes.commit, Event(), Event()
    monkeypatch.setattr(Outboxes, "commit", commit)
    writer = BatchWriter(project.outboxes)
    batch = next_batch(project.database, "Ann", CardFilter())
    cards = (RoundCard(x.sentence_id, x.label, Origin.CONTROL) for x in batch.suggestions)
    receipts = {"Ann": submit("Ann")}
    assert committing.wait(60)
    receipts |= {name: submit(name) for name in ("Bo", "Cy", "Di")}
    all_submitted.set()

    assert isinstance(receipts.pop("Cy").exception(60), OverflowError)
    saved = [(name, *receipt.result(60).saved) for name, receipt in receipts.items()]
    assert [(verdict.reviewer, verdict.uid) for verdict in logged(project)] == saved
    assert batches[:2] == [["Ann"], ["Bo", "Cy", "Di"]]


def test_a_busy_teams_commits_move_to_a_process_and_outlast_it(project):
    def commit(count):
        outboxes = [[msgspec.to_builtins(entry(next(cards), "not_event"))] for _ in range(count)]
        receipts = committer.commit([(Sender("Ann", ""), x) for x in outboxes], shared_server=False)
        assert [x.saved for x in receipts] == [[x[0]["uid"]] for x in outboxes]

    batch = next_batch(project.database, "Ann", CardFilter())
    cards = (RoundCard(x.sentence_id, x.label, Origin.CONTROL) for x in batch.suggestions)
    committer = Committer(project.outboxes)
    committer.start()
    commit(1)
    wait_for(project, lambda _: committer.process)
    with pytest.MonkeyPatch.context() as patch:
        patch.delattr(Outboxes, "commit")  # so that only the other process can commit
        commit(2)
    committer.process.kill()
    commit(1)
    assert len(logged(project)) == 4


def test_a_large_teams_timer_gets_no_cards_but_a_new_request_does(project, tmp_path):
    with Server(tmp_path, project.folder) as server, ExitStack() as stack:
        for number in range(SMALL_TEAM + 1):
            tab = Tab(server.port, f"{NAME_COOKIE}=Reviewer{number}", "review")
            stack.enter_context(closing(tab)).run()
        tab.run({"number": 1})
        assert tab.data["dealt"]
        time.sleep(DELIVERY_SECONDS)
        tab.run({"number": 1})
        assert tab.data["idle"]
        assert "cards" not in tab.data
        tab.run({"number": 2})
        assert tab.data["cards"]
