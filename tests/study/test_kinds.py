"""Rounds, adjudication, audits and the report, for original labels and for links."""

import json
from dataclasses import replace

import msgspec
import pytest

from ed_assist import EdAssistError
from ed_assist.core.corpus import Split, Trigger
from ed_assist.core.correction import Correction
from ed_assist.core.evidence import LabelEvidence, LinkEvidence
from ed_assist.core.kinds import CORRECTIONS, LINKS
from ed_assist.core.link import Link, Relation
from ed_assist.project.cards import Request
from ed_assist.review import link_cards
from ed_assist.store import suggestions
from ed_assist.store.review_queue import CardFilter
from ed_assist.store.study import Origin
from ed_assist.study import audit, rendering, rounds
from tests.corpora import json_lines, oneie_line
from tests.stories import VERBS, story
from tests.studies import (
    cases,
    correction,
    entry,
    on,
    real_cards,
    send,
    undo_of,
    verdict_on,
    waiting,
)
from tests.study.test_audit import mark

STRUCK, AS_DIE = Trigger(1, 2, "Attack"), Trigger(1, 2, "Die")
SENTENCES = 24


@pytest.fixture
def doubted(empty_project, tmp_path):
    """Each sentence has one label, and the scan doubts the first sentences' most."""
    text = "They struck the village"
    lines = [oneie_line(text, (1, 2, "Attack"), number=n) for n in range(SENTENCES)]
    (tmp_path / "dev.jsonl").write_bytes(json_lines(*lines))
    empty_project.import_files(tmp_path / "dev.jsonl")
    empty_project.set_event_type("Die")
    proposal, ids = Correction(STRUCK, AS_DIE), range(1, SENTENCES + 1)
    with empty_project.database.write() as connection:
        rows = [(x, proposal, LabelEvidence(0.5, 1 / x)) for x in ids]
        suggestions.replace_current(connection, CORRECTIONS, rows)
    return empty_project


@pytest.fixture
def linked(empty_project, tmp_path):
    """Two documents, each with six events in a chain of links, and the links that it implies."""
    chain, rows = [(n, n + 1, "BEFORE") for n in range(1, 6)], []
    for number, name in enumerate("ab"):
        (tmp_path / f"{name}.tml").write_text(story(name, VERBS[:6], chain), "utf-8")
        empty_project.import_files(tmp_path / f"{name}.tml")
        pairs = [((0, x), (0, y)) for x in range(3, 19, 3) for y in range(x + 6, 19, 3)]
        rows += [(1 + 2 * number, Link(*x, Relation.BEFORE), LinkEvidence(0.7)) for x in pairs]
    with empty_project.database.write() as connection:
        suggestions.replace_current(connection, LINKS, rows)
    return empty_project


def open_round(project, kind, name="First", **sizes):
    plan = rounds.Plan(name, ["Ann", "Bo"], 2, list(Split), kind=kind, **sizes)
    return project.rounds.open(plan)


def dealt(project, round_id, person="Ann"):
    return rounds.next_batch(project.database, round_id, person)[0]


def answer(project, person, round_id, *pairs):
    sent = (verdict_on(x.sentence_id, x.label, said, round_id=round_id) for x, said in pairs)
    assert not send(project, person, *sent)


@pytest.mark.on_both
def test_a_round_takes_the_doubtful_and_questioned_labels_out_of_the_queues(doubted):
    def queued():
        shown = doubted.cards.source("Cy", Request(), 1).doubts(CardFilter())
        return (
            len(doubted.suggestions(kind="label")),
            shown["left"],
            cases(doubted, kind="label")[1],
        )

    send(doubted, "Cy", correction(20, STRUCK, None, "unsure"))
    round_id = open_round(doubted, "label", questioned=5, suggested=3)
    assert [(x.sentence_id, x.origin) for x in real_cards(doubted, round_id)] == [
        (20, "questioned"),
        *((x, "suggested") for x in (1, 2, 3)),
    ]
    [check] = (x for x in waiting(doubted, round_id, "Ann") if x.origin.is_check)
    assert (check.origin, check.sentence_id > SENTENCES / 2) == (Origin.LABEL, True)
    assert queued() == (19, 19, 0)
    assert doubted.rounds.candidates(list(Split), kind="label").sizes[Origin.QUESTIONED] == 0
    doubted.rounds.close(round_id)
    assert queued() == (23, 23, 1)


def test_a_blind_label_card_proposes_nothing_and_a_check_looks_like_any_other(doubted):
    round_id = open_round(doubted, "label", suggested=18)
    hand = waiting(doubted, round_id, "Ann")
    assert len({x.item for x in hand}) == 20
    for card, shown in zip(hand, dealt(doubted, round_id), strict=True):
        [passage] = (x for x in shown.passages if x.sentence_id == card.sentence_id)
        assert card.trigger in passage.labels
        assert shown.proposal == Correction(card.trigger, card.trigger)
        assert ([x.evidence for x in shown.offers], shown.sides) == ([None], ())
    checks = [x for x in hand if x.origin.is_check]
    assert {x.origin for x in checks} == {Origin.LABEL, Origin.UNLIKELY}
    right = [
        (x, Correction(x.trigger, None) if x.origin == "unlikely" else "reject") for x in checks
    ]
    slips = [verdict_on(x.sentence_id, x.label, "unsure", round_id=round_id) for x in checks]
    assert not send(doubted, "Ann", *slips, *map(undo_of, slips))
    answer(doubted, "Ann", round_id, *right)
    answer(doubted, "Bo", round_id, *((x, "reject") for x in checks))
    doubted.rounds.close(round_id)
    part = doubted.study.report()["labels"]
    assert ([x["checks_passed"] for x in part["reviewers"]], part["revision"]) == ([2, 1], [])


@pytest.mark.on_both
def test_a_round_of_labels_goes_through_adjudication_into_the_report(doubted):
    send(doubted, "Cy", correction(20, STRUCK, None, "unsure"))
    round_id = open_round(doubted, "label", questioned=1, suggested=3)
    questioned, kept, widened, disputed = real_cards(doubted, round_id)
    retype, removal = Correction(STRUCK, AS_DIE), Correction(STRUCK, None)
    both = Correction(STRUCK, Trigger(0, 2, "Die"))
    agreed = (questioned, removal), (kept, "reject"), (widened, both)
    answer(doubted, "Ann", round_id, *agreed, (disputed, retype))
    assert doubted.study.report()["labels"]["revision"][0]["blind"] == 0
    answer(doubted, "Bo", round_id, *agreed, (disputed, "reject"))
    doubted.rounds.close(round_id)
    [case], left = cases(doubted, kind="label")
    assert ([(x.reviewer, x.accepted) for x in case.sides], left) == (
        [("Ann", retype), ("Bo", None)],
        1,
    )
    assert (cases(doubted), doubted.releases.would_leave_out()) == (
        ([], 0),
        ["unsettled labels (1)"],
    )
    moved = Correction(STRUCK, Trigger(0, 2, "Attack"))
    ruling = verdict_on(case.sentence_id, case.proposal, moved, purpose="adjudication")
    assert not send(doubted, "Jo", ruling, may_settle=True)

    report = doubted.study.report()
    for said in (
        "two people judged 4 labels",
        "Cohen's κ on whether a label is wrong was 0.50",
        "Adjudication settled 1 label.",
        "corrects 3 of 24 labels in dev (1 retyped, 1 moved, 1 removed)",
    ):
        assert said in report["methods"]
    assert (report["flags"], report["rounds"], report["adjudicated"]) == ([], [], 0)
    files = rendering.table_files(report)
    assert b"dev,24,4,4,1,1,1" in files["corrections.csv"]
    assert b"Ann and Bo" in files["labels-agreement-by-pair.csv"]
    hidden = json.dumps(doubted.study.report(pseudonyms=True))
    assert not [name for name in ("Ann", '"Bo"', "Cy", "Jo") if name in hidden]


def test_a_report_without_the_new_keys_renders_as_it_did(doubted):
    assert not send(doubted, "Ann", entry(on(1, Trigger(3, 4, "Die")), "accept"))
    report = doubted.study.report()
    old = {key: value for key, value in report.items() if key not in ("labels", "links")}
    assert rendering.html(old, "news") == rendering.html(report, "news")
    assert "to dev (4.2% of its 24 original labels), and removes none." in report["methods"]
    send(doubted, "Ann", correction(2, STRUCK, None))
    assert "removes none" not in doubted.study.report()["methods"]


def test_a_round_of_links_hides_scores_chains_checks_and_other_peoples_links(linked):
    first, *_ = linked.links.suggestions()
    linked.decide([(first["id"], "accept")], reviewer="Cy")
    round_id = open_round(linked, "link", suggested=18)
    assert len(list(linked.links.suggestions())) == 1
    hand = waiting(linked, round_id, "Ann")
    checks = {x.origin: x for x in hand if x.origin.is_check}
    assert {k: x.label.relation for k, x in checks.items()} == {
        "label": "before",
        "unlikely": "after",
    }
    documents = dealt(linked, round_id)
    shown = [(x.first_sentence_id, card) for x in documents for card in x.cards]
    in_order = sorted(hand, key=lambda x: x.sentence_id != hand[0].sentence_id)
    assert [(n, x.shown.link) for n, x in shown] == [(x.sentence_id, x.label) for x in in_order]
    assert {(x.shown.confidence, x.shown.implied, *x.chain, *x.sides) for _, x in shown} == {
        (None, False)
    }
    assert sum(len(x.links) for x in documents) == 10 - len(checks)

    before, own = (
        msgspec.json.encode(dealt(linked, round_id, "Bo")),
        real_cards(linked, round_id)[0],
    )
    answer(linked, "Ann", round_id, (own, own.label))
    assert msgspec.json.encode(dealt(linked, round_id, "Bo")) == before
    assert sum(len(x.links) for x in dealt(linked, round_id)) == 11 - len(checks)
    unasked = verdict_on(1, Link((0, 3), (0, 21), Relation.BEFORE), "reject", round_id=round_id)
    assert "not a card of yours" in send(linked, "Ann", unasked)[0]
    answer(linked, "Ann", round_id, *((x, x.label) for x in checks.values()))
    answer(
        linked,
        "Bo",
        round_id,
        *((x, replace(x.label, relation=Relation.BEFORE)) for x in checks.values()),
    )
    linked.rounds.close(round_id)
    assert [x["checks_passed"] for x in linked.study.report()["links"]["reviewers"]] == [1, 2]


@pytest.mark.on_both
def test_a_ruling_on_one_link_leaves_the_others_of_its_event_to_their_reviewers(linked):
    round_id = open_round(linked, "link", suggested=2)
    ruled, other = real_cards(linked, round_id)
    assert ruled.word == other.word
    answer(linked, "Ann", round_id, (ruled, ruled.label), (other, other.label))
    linked.rounds.close(round_id)
    [document], left = cases(linked, kind="link")
    assert ([x.sides for x in document.cards], left) == ([[("Ann", "before")]] * 2, 2)
    assert cases(linked, "Kim", kind="link") == ([], 2)
    assert (
        cases(linked, kind="link", skipped=[document.cards[0].key])[0][0].cards
        == document.cards[1:]
    )
    assert link_cards.position_of(link_cards.key_of(1, ((7, 9), (8, 2)))) == 7
    ruling = verdict_on(1, ruled.label, "reject", purpose="adjudication")
    assert not send(linked, "Jo", ruling, may_settle=True)
    answer(linked, "Bo", round_id, (ruled, ruled.label), (other, other.label))
    report = linked.study.report()
    assert (report["links"]["unsettled"], report["links"]["adjudicated"]) == (0, 1)
    assert report["methods"].endswith("The revision adds 1 link to train.")


def test_a_round_of_an_unknown_kind_is_refused(empty_project):
    with pytest.raises(EdAssistError, match="Choose from: trigger, label, link"):
        open_round(empty_project, "labels")


def test_an_audit_counts_neither_corrections_nor_triggers_that_one_has_replaced(doubted):
    village, wider = Trigger(3, 4, "Attack"), Trigger(1, 4, "Attack")
    send(doubted, "Ann", *(entry(on(x, village), "accept") for x in (1, 2)))
    send(doubted, "Ann", correction(2, STRUCK, wider), correction(3, STRUCK, None))
    audit.draw(doubted.database, [Split.DEV], SENTENCES)
    finds = [entry(on(x, village), "accept", purpose="audit") for x in (4, 5, 6)]
    changes = [correction(x, STRUCK, y, purpose="audit") for x, y in ((6, wider), (7, AS_DIE))]
    read = [mark(x, audit=1) for x in range(1, SENTENCES + 1)]
    assert not send(doubted, "Bo", *finds, *changes, *read)
    [figures] = doubted.study.report()["audits"]
    assert (figures["found"], figures["recall"]) == (2, pytest.approx(1 / 3))
