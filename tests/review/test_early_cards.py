"""Review while a first scan has covered only a part of the corpus."""

import pytest

from ed_assist import EdAssistError
from ed_assist.core.corpus import Split
from ed_assist.project import CardFilter, JobState, ScanStage
from ed_assist.project.cards import Request
from ed_assist.review.next_step import next_step
from ed_assist.review.status import EARLY_CARDS, PARTIAL_SCAN
from ed_assist.store import project_settings, review_queue
from tests.scans import end_job, mark_scan, start_job
from tests.studies import open_round


def dealt(project):
    return project.cards.source("Ann", Request(), 1).queue(CardFilter())


@pytest.mark.on_both
def test_early_cards_lead_to_review_and_a_stopped_scan_to_another(project):
    assert dealt(project)["scan"] is ScanStage.WHOLE
    mark_scan(project, provisional=True)
    job_id = start_job(project)
    assert dealt(project)["scan"] is ScanStage.EARLY
    status = project.queue.status()
    assert not status.scanned
    assert next_step(status, is_scanning=True).page == "review"
    assert project.scans.detector_scores(Split.DEV) == []

    end_job(project, job_id, JobState.CANCELLED)
    assert dealt(project)["scan"] is ScanStage.STOPPED
    assert (next_step(status).advice, next_step(status).page) == (PARTIAL_SCAN, "train")
    end_job(project, job_id, JobState.DONE)  # as if some other kind of job had followed
    assert project.retraining.why_paused() == "the first scan did not finish"


def test_status_says_that_the_scan_is_not_whole(project, cli):
    mark_scan(project, provisional=True)
    assert PARTIAL_SCAN in cli("status", project.folder).stderr
    start_job(project)
    assert EARLY_CARDS in cli("status", project.folder, "--json").stderr


def test_nothing_is_drawn_from_early_cards_and_their_end_reaches_no_goal(project):
    mark_scan(project, provisional=True)
    for drawing in (
        lambda: project.suggestions(sample=5),
        lambda: project.audits.draw([Split.DEV], 5),
        lambda: project.rounds.candidates([Split.DEV], kind="label"),
        lambda: open_round(project),
    ):
        with pytest.raises(EdAssistError, match="needs a finished scan"):
            drawing()
    assert dealt(project)["cards"]
    with project.database.read() as connection:
        assert review_queue.draws(connection) == []

    project.queue.set_goal(0.5)
    with project.database.write() as connection:
        project_settings.set_revised_splits(connection, [Split.DEV])
    best, *others = project.suggestions("dev")
    project.decide([*((x.id, "reject") for x in others), (best.id, "accept")], reviewer="Ann")
    outlook = project.queue.status().outlook
    assert (outlook.found, outlook.left, outlook.reached) == (1, None, False)
    assert project.queue.forecast([Split.TRAIN]) is None
    mark_scan(project, provisional=False)
    assert project.queue.status().outlook.reached
    assert project.queue.forecast([Split.TRAIN])
