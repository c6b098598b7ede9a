from collections import Counter
from dataclasses import replace

import msgspec
import pytest

from ed_assist import EdAssistError
from ed_assist.review import history
from ed_assist.store import study
from ed_assist.store.study import Origin
from ed_assist.study import report, rounds
from tests.studies import cases, entry, open_round, real_cards, send, waiting

pytestmark = pytest.mark.on_both


def dealt(project, round_id, person):
    return rounds.next_batch(project.database, round_id, person)[0]


def unsettled(project):
    return cases(project)[0]


def accepted(project):
    return sum(each.accepted for each in project.status().values())


def test_cards_are_shared_out_evenly_shuffled_and_a_tenth_are_checks(project):
    people = ["Ann", "Bo", "Cy"]
    own = open_round(project, people, cards=27)
    hands = [waiting(project, own, each) for each in people]
    assert [len(set(hand)) for hand in hands] == [20] * 3
    for hand in hands:
        assert Counter(x.origin for x in hand) == {"challenge": 18, "label": 1, "unlikely": 1}
    assert set(Counter(x for hand in hands for x in hand if not x.origin.is_check).values()) == {2}
    assert [x for x in hands[0] if x in hands[1]] != [x for x in hands[1] if x in hands[0]]


def test_nothing_tells_a_check_apart_or_shows_a_score(project):
    own = open_round(project)
    for card, shown in zip(waiting(project, own, "Ann"), dealt(project, own, "Ann"), strict=True):
        [passage] = [each for each in shown.passages if each.sentence_id == card.sentence_id]
        assert not any(map(card.trigger.overlaps, passage.labels))
        assert ([x.evidence for x in shown.offers], shown.token_scores) == ([None], ())


def test_an_open_rounds_verdicts_show_nowhere(project):
    own = open_round(project)
    before = msgspec.json.encode([dealt(project, own, "Bo"), project.suggestions()])
    counts = project.status()
    assert not send(
        project, "Ann", *(entry(x, "accept", own) for x in waiting(project, own, "Ann"))
    )
    assert msgspec.json.encode([dealt(project, own, "Bo"), project.suggestions()]) == before
    assert (project.status(), history.entries(project.database), unsettled(project)) == (
        counts,
        [],
        [],
    )
    assert report.build(project.database)["people"] == []
    assert dealt(project, own, "Ann") == []


def test_a_rounds_cards_leave_the_queue_and_the_unjudged_return(project):
    before = project.suggestions()
    own = open_round(project)
    assert len(project.suggestions()) <= len(before) - 18
    other = open_round(project, cards=5, name="Second")
    assert not {x.word for x in real_cards(project, own)} & {
        x.word for x in real_cards(project, other)
    }
    for each in (own, other):
        rounds.close(project.database, each)
    assert project.suggestions() == before


def test_closing_settles_agreement_and_sends_every_kind_of_conflict_to_adjudication(project):
    own = open_round(project)
    agreed, denied, retyped, longer, unsure, alone, *_ = cards = real_cards(project, own)
    other_type = next(x.trigger.type for x in cards if x.trigger.type != retyped.trigger.type)
    send(project, "Ann", *(entry(x, "accept", own) for x in cards[:6]))
    assert not send(
        project,
        "Bo",
        entry(agreed, "accept", own),
        entry(denied, "not_event", own),
        entry(retyped, "accept", own, replace(retyped.trigger, type=other_type)),
        entry(longer, "accept", own, replace(longer.trigger, end=longer.trigger.end + 1)),
        entry(unsure, "unsure", own),
    )
    rounds.close(project.database, own)
    assert accepted(project) == 1
    sides = {(x.sentence_id, x.offers[0].trigger): len(x.sides) for x in unsettled(project)}
    assert sides == {(x.sentence_id, x.trigger): 1 if x is alone else 2 for x in cards[1:6]}

    assert not send(project, "Ann", entry(alone, "accept"))  # saying it again settles nothing
    assert accepted(project) == 1
    rulings = [entry(x, "accept", purpose="adjudication") for x in cards[1:6]]
    assert len(send(project, "Ann", *rulings)) == 5
    assert not send(project, "Jo", *rulings, may_settle=True)
    assert (accepted(project), unsettled(project)) == (6, [])
    assert "has ruled otherwise" in send(project, "Bo", entry(denied, "not_event"))[0]
    agreement = report.build(project.database)["agreement"]
    assert (agreement["items"], agreement["observed"]) == (5, 2 / 5)


def test_checks_are_scored_and_never_change_the_corpus(project):
    own = open_round(project)
    checks = [each for each in waiting(project, own, "Ann") if each.origin.is_check]
    right = {Origin.LABEL: "accept", Origin.UNLIKELY: "not_event"}
    assert not send(project, "Ann", *(entry(x, right[x.origin], own) for x in checks))
    assert not send(project, "Bo", *(entry(x, "accept", own) for x in checks))
    rounds.close(project.database, own)
    figures = report.build(project.database)
    assert [(x["person"], x["checks_passed"]) for x in figures["reviewers"]] == [
        ("Ann", 2),
        ("Bo", 1),
    ]
    assert (accepted(project), unsettled(project), figures["agreement"]["items"]) == (0, [], 0)


def test_an_absent_persons_cards_go_to_someone_who_has_not_had_them(project):
    own = open_round(project)
    done, late, *_ = real_cards(project, own)
    send(project, "Ann", entry(done, "accept", own))
    assert rounds.reassign(project.database, own, "Ann", ["Bo"]) == (0, 17)
    assert rounds.reassign(project.database, own, "Ann", ["Bo", "Cy"]) == (17, 0)
    assert [len(waiting(project, own, each)) for each in ("Ann", "Bo", "Cy")] == [0, 20, 19]
    assert rounds.reassign(project.database, own, "Cy", ["Ann"]) == (0, 17)
    assert not send(project, "Ann", entry(late, "accept", own))  # it was still in her outbox


def test_a_closed_round_takes_a_late_verdict_but_no_change(project):
    own = open_round(project)
    card, *_ = real_cards(project, own)
    first = entry(card, "accept", own)
    send(project, "Ann", first)
    assert "not a card of yours" in send(project, "Eve", entry(card, "accept", own))[0]
    rounds.close(project.database, own)
    changes = entry(card, "not_event", own), entry(card, "undo", undoes=first["uid"])
    assert ["is closed" in each for each in send(project, "Ann", *changes)] == [True, True]
    assert not send(project, "Ann", first)
    assert not send(project, "Bo", entry(card, "accept", own))
    assert accepted(project) == 1


def test_an_undo_brings_the_card_back_and_the_guidelines_are_frozen(project):
    project.set_event_type("Attack", "Before.")
    own = open_round(project)
    project.set_event_type("Attack", "After.")
    hand = waiting(project, own, "Ann")
    first = entry(hand[0], "accept", own)
    assert not send(project, "Ann", first, entry(hand[0], "undo", undoes=first["uid"]))
    assert waiting(project, own, "Ann") == hand
    with project.database.read() as connection:
        assert study.rounds(connection)[0].guidelines["Attack"] == "Before."


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reviewers": 3}, "Choose more people"),
        ({"cards": 0}, "no cards"),
        ({"name": " "}, "a name"),
    ],
)
def test_a_round_that_cannot_work_is_refused(project, options, message):
    with pytest.raises(EdAssistError, match=message):
        open_round(project, **options)
