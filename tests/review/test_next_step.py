from dataclasses import replace

from ed_assist.core.corpus import Split
from ed_assist.review.next_step import next_step
from ed_assist.review.status import RecentVerdicts
from tests.corpora import json_lines, oneie_line


def page(status, **options):
    return next_step(status, **options).page


def test_a_corpus_without_labels_goes_to_event_types_and_then_to_the_scan(empty_project, tmp_path):
    assert page(empty_project.queue.status()) == "corpus"
    (tmp_path / "train.jsonl").write_bytes(json_lines(oneie_line("Rebels fired")))
    empty_project.import_files(tmp_path / "train.jsonl")
    assert page(empty_project.queue.status()) == "event_types"
    empty_project.set_event_type("Attack")
    status = empty_project.queue.status()
    assert page(status) == "train"
    assert page(replace(status, scanned=True)) == "read"
    assert page(replace(status, revised_splits=[Split.TEST])) == "corpus"


def test_review_leads_on_to_words_a_retraining_and_the_export(project):
    assert page(project.queue.status()) == "review"
    project.decide([(project.suggestions()[0].id, "accept")], reviewer="Ann")
    status = project.queue.status()
    assert page(replace(status, outcomes=status.outcomes * 10)) == "review"
    assert page(replace(status, outcomes=status.outcomes * 11)) == "words"
    grouped = [replace(x, verdict=replace(x.verdict, group_uid="g")) for x in status.outcomes]
    assert page(replace(status, outcomes=grouped * 11)) == "review"
    due = replace(status, recent=RecentVerdicts(0.5, 50))
    assert (page(due), page(due, is_scanning=True)) == ("train", "review")
    assert page(due, retrains_itself=True) == "review"
    assert page(replace(status, cards_left=0), retrains_itself=True) == "train"
    assert page(replace(status, recent=RecentVerdicts(0.08, 0))) == "export"
    assert page(replace(status, cards_left=0)) == "train"
    assert page(replace(status, cards_left=0, recent=RecentVerdicts(0.5, 0))) == "export"
