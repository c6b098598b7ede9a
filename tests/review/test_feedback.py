from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

from ed_assist.core.evidence import Signals
from ed_assist.core.verdict import Decision, Verdict
from ed_assist.review import cards as cards_of_queue
from ed_assist.review import ledger, order
from ed_assist.review.feedback import Feedback
from ed_assist.review.order import calibration_error, reliability
from ed_assist.store.review_queue import CardFilter


def cards(words, score=0.5, accepted=False, **signals):
    table = pd.DataFrame({"word": words, "score": score, "accepted": accepted})
    table = table.assign(type="A", document=range(len(words)), new_word=False)
    return table.astype({"word": str}).assign(**Signals()._asdict() | signals)


def test_without_verdicts_the_chance_is_the_scans_score():
    chances, _ = Feedback(cards([])).rate(cards(["a", "b"], [0.9, 0.2]))
    assert chances == pytest.approx([0.9, 0.2])


def test_verdicts_move_their_own_word_most():
    judged = cards(["shot"] * 6 + ["said"] * 6, accepted=[True] * 6 + [False] * 6)
    (shot, other, said), _ = Feedback(judged).rate(cards(["shot", "left", "said"]))
    assert shot - 0.1 > other > said + 0.1


@pytest.mark.parametrize("signal", Signals._fields)
def test_verdicts_reweigh_each_signal_for_words_that_nobody_has_judged(signal):
    high = np.arange(200) % 2 == 0
    words = [chr(0x4E00 + n) for n in range(200)]  # with no stem or ending in common
    judged = cards(words, accepted=high, **{signal: 3.0 * high})
    (raised, lowered), _ = Feedback(judged).rate(cards(["a", "b"], **{signal: [3.0, 0.0]}))
    assert raised > 0.6 > 0.4 > lowered


def test_verdicts_on_a_word_move_the_words_with_its_stem_or_ending():
    judged = cards(["ehitamine", "ostmine", "rajamine", "on", "oli", "pole"] * 3)
    judged["accepted"] = judged["word"].str.endswith("mine")
    (ending, stem, other), _ = Feedback(judged).rate(cards(["tellimine", "ehitab", "sadam"]))
    assert min(ending, stem) > other + 0.02


def test_a_card_that_is_accepted_under_another_type_counts_as_a_miss(project):
    best = cards_of_queue.next_batch(project.database, "ann", CardFilter()).suggestions[0]
    retyped = replace(best.label, type="Meet" if best.label.type != "Meet" else "Die")
    verdict = Verdict("ann", best.sentence_id, best.label, Decision.ACCEPT, retyped, best.evidence)
    with project.database.write() as connection:
        ledger.record(connection, verdict)
        [row] = order.judged_cards(connection).to_dict("records")
    assert row["accepted"]
    assert row["margin"] == best.evidence.signals.margin != 0


def test_a_words_verdicts_count_for_more_where_words_have_proved_to_differ():
    def after(answers):
        words = [f"w{n // 10}" for n in range(300)] + ["shot"] * 3
        judged = cards(words, accepted=[*answers, True, True, True])
        return Feedback(judged).rate(cards(["shot"]))[0][0]

    by_word, by_chance = np.arange(300) // 10 % 2 == 0, np.arange(300) % 2 == 0
    assert after(by_word) > after(by_chance) + 0.15


def test_a_run_of_rejections_sends_a_word_to_the_back_until_one_is_accepted():
    waiting = cards(["said", "left"], [0.95, 0.002])
    rejected = cards(["said"] * 20, 0.95)
    assert Feedback(rejected).rate(waiting)[1].argmax() == 1
    then_accepted = pd.concat([rejected, cards(["said"], 0.95, accepted=True)])
    assert Feedback(then_accepted).rate(waiting)[1].argmax() == 0


def test_rejecting_the_best_cards_does_not_turn_the_queue_over():
    scores = np.linspace(0.99, 0.01, 400)
    judged = cards([f"w{n}" for n in range(400)], scores, accepted=scores < 0.5)
    (better, worse), _ = Feedback(judged).rate(cards(["a", "b"], [0.9, 0.1]))
    assert better > worse


def test_200_verdicts_calibrate_a_scan_that_is_too_modest():
    random = np.random.default_rng(0)
    scores = random.uniform(0.05, 0.9, 2200)
    accepted = random.random(2200) < expit(logit(scores) + 1.5)
    everything = cards(random.integers(500, size=2200), scores, accepted)
    later = everything[200:]
    chances, _ = Feedback(everything[:200]).rate(later)
    assert calibration_error(reliability(later.assign(shown=later["score"]))) > 0.2
    assert calibration_error(reliability(later.assign(shown=chances))) < 0.08


def test_the_calibration_error_weighs_each_bin_by_its_cards():
    judged = pd.DataFrame({"shown": [0.9, 1.0, 0.95, 0.1, None], "accepted": [1, 1, 0, 0, 1]})
    assert calibration_error(reliability(judged)) == pytest.approx((2.85 - 2 + 0.1) / 4)


def test_verdicts_reorder_a_projects_queue_and_keep_the_chance_that_was_shown(project):
    before = project.suggestions()
    word = pd.Series([each.text for each in before[:40]]).mode()[0]
    *rejected, spared = [each for each in before[:40] if each.text == word]
    project.decide([(each.id, "reject") for each in rejected], reviewer="ann")

    after = project.suggestions()
    [now] = [each for each in after if each.id == spared.id]
    assert now.accept_probability < spared.accept_probability
    assert after.index(now) > [each for each in before if each not in rejected].index(spared)
    assert now.confidence == spared.confidence
    with project.database.read() as connection:
        shown = order.judged_cards(connection)["shown"].tolist()
    assert shown == pytest.approx([each.accept_probability for each in rejected])


def test_with_few_labels_the_queue_goes_round_the_types_and_tries_new_words():
    waiting = cards(["shot", "shot", "fired", "wed"], [0.6, 0.6, 0.58, 0.5]).assign(
        type=["A", "A", "A", "B"]
    )

    def words_in_order(few_labels, judged):
        return order.in_order(waiting.assign(few_labels=few_labels), Feedback(judged))

    assert words_in_order(0, cards([]))["word"].tolist() == ["shot", "shot", "fired", "wed"]
    few = words_in_order(1, cards([]))
    assert few["word"].tolist() == ["shot", "wed", "fired", "shot"]
    assert few["chance"].tolist() == pytest.approx([0.6, 0.5, 0.58, 0.6])
    learned = cards(["shot"] * 3, accepted=True).assign(in_scores=True, document=9)
    later = words_in_order(1, learned)
    assert later["word"].tolist()[:2] == ["wed", "fired"]
    assert later["chance"].tolist()[:2] == pytest.approx([0.5, 0.58])


def test_verdicts_that_a_scan_has_learned_still_shift_their_document_and_favour_an_unfound_type():
    judged = cards(["shot"] * 4, few_labels=1).assign(document=0, in_scores=True)
    waiting = cards(["shot"] * 2, few_labels=1)
    (same_document, other), _ = Feedback(judged).rate(waiting)
    assert same_document < 0.3
    assert other == pytest.approx(0.5)
    unfound, found = (
        Feedback(judged.assign(accepted=x)).rate(waiting[1:])[1] for x in (False, True)
    )
    assert unfound > found
