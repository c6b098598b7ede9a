from dataclasses import replace

import pytest

from ed_assist.core.corpus import Split, Trigger
from ed_assist.core.kinds import LINKS
from ed_assist.store import verdicts
from ed_assist.study import rounds
from ed_assist.transfer import backups
from tests.studies import (
    cases,
    dispute_a_link,
    entry,
    link_entry,
    on,
    open_round,
    real_cards,
    send,
    undo_of,
)

RULING, OVERRULING = {"purpose": "adjudication"}, {"purpose": "overruling"}


def accepted(project):
    """The (sentence id, trigger) pairs that an export adds."""
    assert backups.problems(project.database) == []
    outcomes = project.queue.status().outcomes
    return {(x.verdict.sentence_id, x.accepted) for x in outcomes if x.accepted}


def as_pair(card):
    return card.sentence_id, card.trigger


def rule(project, *entries, by="Jo"):
    return send(project, by, *entries, may_settle=True)


def disputes(project, count):
    """The cards of a closed round, each of which Ann accepted and Bo rejected."""
    round_id = open_round(project, cards=count)
    cards = real_cards(project, round_id)
    for name, decision in (("Ann", "accept"), ("Bo", "not_event")):
        assert not send(project, name, *(entry(x, decision, round_id) for x in cards))
    rounds.close(project.database, round_id)
    return cards


@pytest.mark.on_both
def test_a_rounds_late_verdicts_count_for_agreement_and_reopen_no_ruling(project):
    round_id = open_round(project, cards=3)
    cards = real_cards(project, round_id)
    send(project, "Ann", *(entry(x, "accept", round_id) for x in cards))
    rounds.close(project.database, round_id)
    rulings = [entry(x, "accept", **RULING) for x in cards]
    assert not rule(project, *rulings)
    answers = zip(cards, ("not_event", "unsure", "accept"), strict=True)
    assert not send(project, "Bo", *(entry(x, decision, round_id) for x, decision in answers))
    assert (accepted(project), cases(project)) == (set(map(as_pair, cards)), ([], 0))
    figures = project.study.report()
    assert (figures["agreement"]["items"], figures["agreement"]["observed"]) == (3, 1 / 3)

    assert not rule(project, undo_of(rulings[0]))
    [card], _ = cases(project)
    assert [(x.reviewer, x.decision) for x in card.sides] == [
        ("Ann", "accept"),
        ("Bo", "not_event"),
    ]


def test_a_later_round_reopens_no_ruling(project):
    [card] = disputes(project, 1)
    rule(project, entry(card, "not_event", **RULING))
    second = open_round(project, cards=1, name="Second")
    assert not send(project, "Ann", entry(card, "accept", second))  # added unasked
    rounds.close(project.database, second)
    assert (accepted(project), cases(project)) == (set(), ([], 0))


@pytest.mark.on_both
def test_two_adjudicators_get_different_cards_and_neither_replaces_a_ruling_unawares(project):
    first, *_ = disputes(project, 18)
    (own, left), (others, _) = cases(project), cases(project, "Kim")
    assert (left, len(own) + len(others), bool(others)) == (18, 18, True)
    assert not {x.sentence_id for x in own} & {x.sentence_id for x in others}
    skipped = [(x.sentence_id, x.offers[0].trigger.start) for x in own]
    cases(project, skipped=skipped, undoable=skipped)
    assert cases(project, "Kim")[0] == others

    assert not rule(project, entry(first, "accept", **RULING))
    for fields in (RULING, {}):
        [refusal] = rule(project, entry(first, "not_event", **fields), by="Kim")
        assert "Jo has ruled otherwise" in refusal
    assert accepted(project) == {as_pair(first)}
    assert not rule(project, entry(first, "not_event", **OVERRULING), by="Kim")
    assert accepted(project) == set()
    assert "Kim has ruled otherwise" in rule(project, entry(first, "accept"))[0]
    assert "role does not allow" in send(project, "Ann", entry(first, "accept", **OVERRULING))[0]


def test_a_ruling_that_its_author_changes_is_still_a_ruling(project):
    [card] = disputes(project, 1)
    assert not rule(project, entry(card, "not_event", **RULING), entry(card, "accept"))
    assert accepted(project) == {as_pair(card)}


@pytest.mark.parametrize("choice", ["Attack", "Die", None])
def test_a_word_added_under_two_types_is_one_case_and_one_ruling_settles_it(project, choice):
    round_id = open_round(project, cards=1)
    [card] = real_cards(project, round_id)
    for name, event_type in (("Ann", "Attack"), ("Bo", "Die")):
        added = on(card.sentence_id, Trigger(0, 1, event_type))
        assert not send(project, name, entry(added, "accept", round_id))
    rounds.close(project.database, round_id)
    [case], left = cases(project)
    counts = sum(x.unsettled for x in project.status().values()), project.study.unsettled()[0]
    assert (left, *counts) == (1, 1, 1)
    assert project.queue.unsettled(list(Split))["type"].tolist() == ["Attack, Die"]

    shown = on(case.sentence_id, case.offers[0].trigger)
    chosen = choice and replace(shown.trigger, type=choice)
    ruling = entry(shown, "accept" if choice else "not_event", accepted=chosen, **RULING)
    assert not rule(project, ruling)
    assert accepted(project) == ({(card.sentence_id, chosen)} if choice else set())
    assert cases(project) == ([], 0)
    assert not rule(project, undo_of(ruling))
    assert cases(project) == ([case], 1)

    assert not rule(project, entry(shown, "accept", accepted=Trigger(0, 1, "Attack"), **RULING))
    attack = on(case.sentence_id, Trigger(0, 1, "Attack"))
    assert not rule(project, entry(attack, "not_event", **OVERRULING), by="Kim")
    assert (accepted(project), cases(project)) == (set(), ([], 0))


@pytest.fixture
def disputed(empty_project, tmp_path):
    dispute_a_link(empty_project, tmp_path)
    return empty_project


def relation(project):
    with project.database.read() as connection:
        [outcome] = verdicts.outcomes_of(connection, LINKS)
    return outcome.accepted and outcome.accepted.relation


@pytest.mark.parametrize("may_settle", [False, True], ids=["accounts", "no accounts"])
def test_a_plain_verdict_reopens_no_ruling_on_a_link(disputed, may_settle):
    rule(disputed, link_entry("before", **RULING))
    [refusal] = send(disputed, "Bo", link_entry("after"), may_settle=may_settle)
    assert ("Jo has ruled otherwise" in refusal, relation(disputed)) == (True, "before")


def test_a_ruling_that_is_undone_and_given_again_among_other_cards_is_a_ruling(disputed):
    first = link_entry("before", **RULING)
    assert not rule(disputed, first, undo_of(first), link_entry("includes"))
    assert relation(disputed) == "includes"


def test_a_verdict_that_is_undone_and_given_again_among_the_unsettled_is_no_ruling(disputed):
    send(disputed, "Bo", link_entry("before"))
    first = link_entry("before")
    assert not rule(disputed, first, undo_of(first), link_entry("after", **RULING))
    assert relation(disputed) is None


def test_overruling_an_agreed_card_leaves_the_agreement_as_it_was(project):
    round_id = open_round(project, cards=4)
    cards = real_cards(project, round_id)
    for name, said in (("Ann", "aaxx"), ("Bo", "aaxa")):
        answers = zip(cards, ("accept" if x == "a" else "not_event" for x in said), strict=True)
        send(project, name, *(entry(card, decision, round_id) for card, decision in answers))
    rounds.close(project.database, round_id)
    before = project.study.report()["agreement"]
    assert not rule(project, entry(cards[0], "not_event", **OVERRULING))
    # The longer way: she disputes a card, and then rules on it.
    assert not rule(project, entry(cards[1], "not_event"), entry(cards[1], "not_event", **RULING))
    figures = project.study.report()
    assert (figures["agreement"], before["kappa"], accepted(project)) == (before, 0.5, set())
    assert "Cohen's κ was 0.50" in figures["methods"]
    assert "settled 2 cases, 1 of them by overruling" in figures["methods"]
