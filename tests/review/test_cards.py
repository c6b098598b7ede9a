from dataclasses import replace
from datetime import timedelta

import pytest

from ed_assist.core.corpus import Split, Trigger
from ed_assist.core.verdict import Decision, Verdict
from ed_assist.errors import ProjectError
from ed_assist.review import cards, judged, ledger, order, reuse
from ed_assist.review.feedback import Feedback
from ed_assist.review.next_step import next_step
from ed_assist.review.status import review_status
from ed_assist.store import corpus, review_queue, study, verdicts
from ed_assist.store.review_queue import CardFilter
from ed_assist.store.study import Assignment, Origin, RoundCard
from ed_assist.study import rounds
from ed_assist.transfer.importing import few_examples
from tests.corpora import json_lines, oneie_line
from tests.studies import entry, open_round, real_cards, send

pytestmark = pytest.mark.on_both
ANY = CardFilter()


def deal(project, reviewer="ann", chosen=ANY, **options):
    return cards.next_batch(project.database, reviewer, chosen, **options)[0]


def undo(connection, reviewer, undone_uid, uid):
    book = ledger.Ledger(connection, [], [undone_uid, uid])
    book.undo(reviewer, undone_uid, uid)
    book.store()


def words(dealt):
    return [cards.word_of(each) for each in dealt]


def record(project, suggestion, decision, accepted=None):
    shown = (suggestion.sentence_id, suggestion.label)
    verdict = Verdict("ann", *shown, decision, accepted, suggestion.evidence)
    with project.database.write() as connection:
        ledger.record(connection, verdict)
    return verdict


def test_a_word_is_dealt_once_and_held_against_others(project):
    first = words(deal(project))
    assert len(set(first)) == cards.BATCH_SIZE
    soon = {sentence for sentence, _ in first[: cards.RESERVED_CARDS]}
    assert words(deal(project, "bo"))[0] == next(word for word in first if word[0] not in soon)
    assert words(deal(project))[: cards.RESERVED_CARDS] == first[: cards.RESERVED_CARDS]


def test_a_skipped_card_is_held_while_an_undo_can_return_to_it(project):
    best = words(deal(project))[:1]
    deal(project, skipped=best, undoable=best)
    assert best[0] not in words(deal(project, "bo"))
    deal(project, skipped=best)
    assert best[0] in words(deal(project, "bo"))


def test_the_cards_of_someone_who_left_come_back(project, monkeypatch):
    monkeypatch.setattr(review_queue, "RESERVATION_TIME", timedelta(seconds=-1))
    assert deal(project, "ann") == deal(project, "bo")


def test_each_filter_narrows_the_queue(project):
    by_id = {each.id: each for each in project.suggestions()}
    document = project.suggestions("dev")[0].doc
    for chosen, holds_for in [
        (CardFilter(splits=[Split.TEST]), lambda s: s.split == "test"),
        (CardFilter(types=["Die"]), lambda s: s.type == "Die"),
        (CardFilter(document=document[2:].upper()), lambda s: s.doc == document),
        (CardFilter(confidence=(0.2, 0.6)), lambda s: 0.2 <= s.confidence <= 0.6),
    ]:
        dealt = [by_id[each.id] for each in deal(project, chosen=chosen)]
        assert dealt[0] == next(filter(holds_for, by_id.values()))
        assert all(map(holds_for, dealt))
    assert deal(project, chosen=CardFilter(document="%")) == []


@pytest.mark.parametrize(("decision", "remains"), [("reject", True), ("not_event", False)])
def test_only_not_an_event_closes_a_words_other_types(project, decision, remains):
    with project.database.read() as connection:
        built = cards.build(
            connection,
            [(s.sentence_id, cards.Offer(s.label, s.evidence)) for s in deal_all(connection)],
        )
    card = next(each for each in built if len(each.offers) > 1)
    shown = card.offers[0].trigger
    with project.database.write() as connection:
        ledger.record(connection, Verdict("ann", card.sentence_id, shown, Decision(decision)))
        assert ((card.sentence_id, shown.start) in words(deal_all(connection))) == remains


def deal_all(connection):
    return order.as_suggestions(connection, order.best_first(connection, ANY))


def test_a_verdict_sent_twice_is_stored_once_and_only_its_author_can_undo_it(project):
    best = deal(project)[0]
    verdict = record(project, best, Decision.NOT_EVENT)
    with project.database.write() as connection:
        ledger.record(connection, verdict)
        with pytest.raises(ProjectError, match="not a verdict of yours"):
            undo(connection, "bo", verdict.uid, "u1")
        undo(connection, "ann", verdict.uid, "u2")
        undo(connection, "ann", verdict.uid, "u2")
        assert [e.verdict.decision for e in verdicts.log(connection)] == ["not_event", "undo"]
    assert deal(project)[0] == best


@pytest.mark.parametrize(
    ("accepted", "message"),
    [(Trigger(0, 999, "Die"), "outside its sentence"), (Trigger(0, 1, "Nope"), "no event type")],
)
def test_an_impossible_trigger_is_refused(project, accepted, message):
    with pytest.raises(ProjectError, match=message):
        record(project, deal(project)[0], Decision.ACCEPT, accepted)


def test_a_verdict_that_was_changed_since_cannot_be_undone(project):
    best = deal(project)[0]
    first = record(project, best, Decision.ACCEPT, best.label)
    record(project, best, Decision.NOT_EVENT)
    with project.database.write() as connection, pytest.raises(ProjectError, match="changed since"):
        undo(connection, "ann", first.uid, "u1")


def test_accepted_triggers_count_toward_a_new_types_examples(project):
    project.set_event_type("Marry")
    best = deal(project)[0]
    record(project, best, Decision.ACCEPT, replace(best.label, type="Marry"))
    with project.database.read() as connection:
        assert "Marry (1)" in few_examples(corpus.event_types(connection))


def test_the_overview_shows_acceptance_falling_and_says_when_to_stop(project):
    assert next_step(review_status(project.database)).page == "review"
    best = deal(project, chosen=CardFilter(confidence=(0.01, 1)))[:60]  # a filter, so none is drawn
    for place, each in reversed(list(enumerate(best))):
        if place < 13:
            record(project, each, Decision.ACCEPT, each.label)
        else:
            record(project, each, Decision.NOT_EVENT)
    counts = review_status(project.database)
    assert counts.acceptance_down_the_ranking()["rate"].tolist() == [1, 0.3, 0, 0, 0, 0]
    assert counts.misses()["found"].sum() == 13
    assert (counts.cards_decided, counts.recent.recent_rate) == (60, 13 / 50)
    assert next_step(counts).page == "train"


def test_a_crowd_shares_the_queue_and_nobody_gets_anothers_card(project):
    hands = [words(deal(project, f"person {n}", reviewers_present=6)) for n in range(6)]
    assert all(hands)
    assert len({word for hand in hands for word in hand}) == sum(map(len, hands))


def test_a_larger_team_gets_larger_batches_until_the_queue_is_too_short(project, monkeypatch):
    monkeypatch.setattr(cards, "LARGE_TEAM_BATCH_SIZE", 1)
    assert [len(deal(project, reviewers_present=n)) for n in (6, 12, 10_000)] == [4, 7, 1]


def test_a_large_team_shares_its_ratings_but_gets_no_card_that_has_left_the_queue(
    project, monkeypatch
):
    def hand():
        return deal(project, reviewers_present=6)

    monkeypatch.setattr(reuse, "LIFE", 10**6)
    record(project, deal(project)[-1], Decision.NOT_EVENT)
    first, *others = hand()
    rate = Feedback.rate
    monkeypatch.delattr(Feedback, "rate")  # so that only the shared ratings can serve
    record(project, first, Decision.NOT_EVENT)
    assert cards.word_of(first) not in words(hand())
    assert set(words(others)) & set(words(hand()))
    second = hand()[0]
    record(project, second, Decision.NOT_EVENT)
    assert not set(words([first, second])) & set(words(hand()))
    monkeypatch.setattr(Feedback, "rate", rate, raising=False)
    round_id = open_round(project)
    in_round = {(x.sentence_id, x.label.start) for x in real_cards(project, round_id)}
    assert not in_round & set(words(hand()))


def test_the_best_words_are_the_head_of_the_whole_order(project):
    project.decide([(each.id, "reject") for each in project.suggestions(limit=5)], reviewer="ann")
    with project.database.read() as connection:
        whole = order.best_first(connection, ANY).drop_duplicates("card")["id"].tolist()
        known = review_queue.undecided(connection, ANY), order.recent_feedback(project.database)
    for count in (0, 1, 7, len(whole) + 1):
        assert order.best_words(*known, count)["id"].tolist() == whole[:count]


SHOT, DEAD, DEAD_AS_ATTACK, RIOTS_AS_DIE = (
    RoundCard(1, Trigger(start, start + 1, name), Origin.CHALLENGE)
    for start, name in [(2, "Attack"), (3, "Die"), (3, "Attack"), (5, "Die")]
)


@pytest.fixture
def shooting(empty_project, tmp_path):
    line = oneie_line("He was shot dead in riots", (5, 6, "Attack"))
    (tmp_path / "dev.jsonl").write_bytes(json_lines(line))
    empty_project.import_files(tmp_path / "dev.jsonl")
    empty_project.set_event_type("Die")
    return empty_project


def move_to_dead(project, round_id=None):
    assert not send(project, "Ann", entry(SHOT, "accept", round_id, DEAD_AS_ATTACK.trigger))


def states(project):
    with project.database.read() as connection:
        assert not ledger.stale_sentences(connection)
        return [outcome.state for outcome in verdicts.outcomes(connection)]


def test_a_no_on_a_labelled_word_rejects_only_the_type_shown(shooting):
    move_to_dead(shooting)
    for person, purpose in [("Ann", "review"), ("Bo", "review"), ("Cy", "adjudication")]:
        send(shooting, person, entry(DEAD, "not_event", purpose=purpose), may_settle=True)
        assert states(shooting) == ["accepted", "rejected"]
    send(shooting, "Ann", entry(RIOTS_AS_DIE, "not_event"))
    assert states(shooting) == ["accepted", "rejected", "rejected"]


def test_a_no_in_a_round_spares_the_reviewers_own_label(shooting):
    with shooting.database.write() as connection:
        round_id = study.add_round(connection, "First", 1, [], {}, [SHOT, DEAD])
        ids = study.round_cards(connection, round_id)
        study.assign(connection, [Assignment(card_id, "Ann", 0) for card_id in ids])
    move_to_dead(shooting, round_id)
    send(shooting, "Ann", entry(DEAD, "not_event", round_id))
    rounds.close(shooting.database, round_id)
    assert states(shooting) == ["accepted", "rejected"]


@pytest.mark.parametrize("card", [SHOT, DEAD_AS_ATTACK])
def test_a_no_to_the_accepted_trigger_itself_is_a_dispute_that_a_ruling_ends(shooting, card):
    move_to_dead(shooting)
    send(shooting, "Bo", entry(card, "not_event"))
    assert set(states(shooting)) == {"unsettled"}
    send(shooting, "Cy", entry(card, "not_event", purpose="adjudication"), may_settle=True)
    assert states(shooting) == ["not_event"]


def test_a_no_that_an_earlier_release_stored_keeps_its_outcome(shooting):
    move_to_dead(shooting)
    with shooting.database.write() as connection:
        ledger.record(connection, Verdict("Bo", 1, DEAD.trigger, Decision.NOT_EVENT))
    assert states(shooting) == ["unsettled", "unsettled"]


def test_reading_tells_what_is_read_and_which_added_triggers_are_disputed(shooting):
    assert shooting.cards.reading_progress() == {}
    send(shooting, "Bo", entry(DEAD, "not_event"))
    added = [entry(card, "accept", purpose="reading") for card in (SHOT, DEAD_AS_ATTACK)]
    send(shooting, "Ann", *added, {"uid": "mark", "decision": "read", "sentence_id": 1})
    assert shooting.cards.reading_progress() == {1: (1, 1)}
    with shooting.database.read() as connection:
        shown = {x.trigger: len(x.sides) for x in judged.in_sentences(connection, [1], "Cy")}
    assert shown == {SHOT.trigger: 0, DEAD_AS_ATTACK.trigger: 2}
