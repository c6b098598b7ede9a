import json

import numpy as np
import pytest

from ed_assist import EdAssistError
from ed_assist.core.corpus import Split, Trigger
from ed_assist.core.verdict import Decision, Purpose, Verdict
from ed_assist.review import cards, ledger, remaining
from ed_assist.review.next_step import next_step
from ed_assist.review.status import forecast, review_status
from ed_assist.store import project_settings, review_queue
from ed_assist.store.review_queue import CardFilter
from ed_assist.study import report
from tests.corpora import accept, demo_misses, json_lines

MISSES = {miss[:3] for miss in demo_misses()}


@pytest.fixture(autouse=True)
def seeded_draws(monkeypatch):
    monkeypatch.setattr(remaining, "_random", np.random.default_rng(0))


def words(suggestions):
    return {(each.doc, each.sentence, each.start) for each in suggestions}


def answers(suggestions):
    """Accepts the first suggestion for each miss, and rejects all those for any other word."""
    by_word = {}
    for each in suggestions:
        by_word.setdefault((each.doc, each.sentence, each.start), []).append(each.id)
    return [
        answer
        for word, ids in by_word.items()
        for answer in ([(ids[0], "accept")] if word in MISSES else [(x, "reject") for x in ids])
    ]


def judge(project, suggestion, decision, reviewer="ann", **fields):
    accepted = suggestion.label if decision is Decision.ACCEPT else None
    about = reviewer, suggestion.sentence_id, suggestion.label, decision, accepted
    with project.database.write() as connection:
        ledger.record(connection, Verdict(*about, suggestion.evidence, **fields))


def drawn_words(project):
    with project.database.read() as connection:
        return {card.word for draw in review_queue.draws(connection) for card in draw.cards}


def set_goal(project, share):
    with project.database.write() as connection:
        project_settings.set_goal(connection, share)


def test_a_script_draws_a_sample_and_gets_an_estimate_once_it_is_decided(project, cli, tmp_path):
    printed = cli("suggestions", project.folder, "--sample", 30, "--split", "dev").stdout
    sample = project.suggestions("dev", sample=30)
    assert [json.loads(x)["id"] for x in printed.splitlines()] == [x.id for x in sample]
    assert (len(words(sample)), {each.split for each in sample}) == (30, {"dev"})

    *most, last = answers(sample)
    project.decide(most, reviewer="ann")
    assert project.status()["dev"].left is None
    (tmp_path / "last.jsonl").write_bytes(json_lines({"id": last[0], "verdict": last[1]}))
    cli("decide", project.folder, tmp_path / "last.jsonl", "--as", "ann")
    splits = json.loads(cli("status", project.folder, "--json").stdout)["splits"]
    assert list(splits["dev"]["left"]) == ["estimate", "low", "high"]
    assert splits["test"]["left"] is None
    with pytest.raises(EdAssistError, match="give it no limit"):
        project.suggestions(limit=5, sample=10)


@pytest.mark.on_both
def test_the_interval_holds_through_more_review_and_a_rescan(project):
    def holds():
        left = review_status(project.database).outlook.left
        return left.low <= len(words(project.suggestions()) & MISSES) <= left.high

    project.decide(answers(project.suggestions(sample=150)), reviewer="ann")
    assert holds()
    before = review_status(project.database).outlook
    project.decide(answers(project.suggestions(limit=15)), reviewer="ann")
    after = review_status(project.database).outlook
    assert after.found > before.found
    assert after.left.estimate == pytest.approx(before.left.estimate - after.found + before.found)
    project.scan()
    assert holds()


def test_only_what_leaves_the_queue_after_the_draw_lowers_the_estimate(project):
    unsure = cards.next_batch(
        project.database, "ann", CardFilter([Split.TRAIN], ["Die"])
    ).suggestions[0]
    judge(project, unsure, Decision.UNSURE)
    project.decide(answers(project.suggestions("train", sample=60)), reviewer="ann")
    before = project.status()["train"].left
    assert before.estimate > 2
    judge(project, unsure, Decision.ACCEPT, purpose=Purpose.ADJUDICATION)
    accept(project, 1, Trigger(0, 1, "Meet"))  # a word that no scan has suggested
    assert project.status()["train"].left == before


def test_moving_documents_to_another_split_voids_the_draws(project):
    project.decide(answers(project.suggestions("dev", sample=5)), reviewer="ann")
    assert project.status()["dev"].left
    project.set_split("test.jsonl", "dev")
    assert project.status()["dev"].left is None


def test_review_deals_a_drawn_card_in_every_ten_although_it_reorders_after_each(project):
    judged = []
    for _ in range(30):
        first = cards.next_batch(project.database, "ann", CardFilter()).suggestions[0]
        judge(project, first, Decision.NOT_EVENT)
        judged.append(cards.word_of(first))
    places = [at for at, word in enumerate(judged) if word in drawn_words(project)]
    assert np.diff([-1, *places, 30]).max() == 10
    assert review_status(project.database).outlook.drawn >= 3


def test_nothing_is_drawn_from_a_part_of_a_split(project):
    cards.next_batch(project.database, "ann", CardFilter(types=["Die"]))
    assert not drawn_words(project)


def test_a_goal_is_reached_only_with_confidence_and_the_report_says_so(project):
    set_goal(project, 0.5)
    project.decide(answers(project.suggestions(limit=60)), reviewer="ann")
    project.decide(answers(project.suggestions(sample=5)), reviewer="ann")
    assert not cards.next_batch(project.database, "ann", CardFilter()).goal_reached
    assert "has not been shown to be reached" in report.build(project.database)["methods"]

    project.decide(answers(project.suggestions(sample=400)), reviewer="ann")
    assert cards.next_batch(project.database, "ann", CardFilter()).goal_reached
    assert next_step(review_status(project.database)).page == "export"
    figures = report.build(project.database)
    assert (
        "find 50% of the missed triggers among the suggestions, and it was reached"
        in figures["methods"]
    )
    assert figures["queue"]["found"] >= len(words(project.suggestions()) & MISSES)


def test_the_forecast_waits_for_verdicts_and_takes_no_pace_from_a_script(project):
    assert forecast(project.database, list(Split)) is None
    best = project.suggestions(limit=40)
    project.decide([(each.id, "accept") for each in best], reviewer="script")
    upcoming = forecast(project.database, list(Split))
    by_word = {(x.doc, x.sentence, x.start): x for x in reversed(project.suggestions())}
    expected = np.cumsum(sorted((x.accept_probability for x in by_word.values()), reverse=True))
    assert upcoming.misses == pytest.approx(expected[99], rel=0.01)
    assert expected[upcoming.cards_for_ten - 2] < 10 <= expected[upcoming.cards_for_ten - 1]
    assert upcoming.minutes_for_ten is None
