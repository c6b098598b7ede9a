import time

import psutil
import pytest

from ed_assist import EdAssistError
from ed_assist.jobs import queue, worker
from ed_assist.jobs.requests import last_settings, submit_scan
from ed_assist.jobs.summary import compare_queues
from ed_assist.store import review_queue


def wait_for(project, condition):
    deadline = time.monotonic() + 180
    while not condition(job := queue.latest(project.database)):
        assert time.monotonic() < deadline, job
        time.sleep(0.1)
    return job


def start_training(project):
    queue.start_worker(project.database, submit_scan(project.database, {"seed": 1}))
    return wait_for(project, lambda job: job.losses)


def test_a_cancelled_scan_changes_nothing_and_blocks_a_second_only_while_it_runs(project):
    before = project.suggestions()
    job = start_training(project)
    with pytest.raises(EdAssistError, match="already running"):
        project.scan()
    queue.cancel(project.database, job.id)
    assert wait_for(project, lambda job: not job.active).state == "cancelled"
    assert project.suggestions() == before
    assert submit_scan(project.database, {"seed": 1}) == job.id + 1


def test_a_running_jobs_message_is_the_time_that_it_has_left(project, monkeypatch):
    def run_scan(_database, _arguments, progress, _workers):
        progress(0.5)
        progress(0.9)
        return wait_for(project, lambda job: job.message).message + ", and then done"

    monkeypatch.setattr("ed_assist.runtime.progress.MIN_MEASURED_SECONDS", 0)
    monkeypatch.setattr("ed_assist.jobs.scan.run_scan", run_scan)
    worker.run(project.database, submit_scan(project.database, {}))
    assert queue.latest(project.database).message == "under a minute left, and then done"


def test_a_killed_worker_is_shown_as_interrupted(project):
    before = project.suggestions()
    job = start_training(project)
    psutil.Process(job.worker["pid"]).kill()
    assert wait_for(project, lambda job: not job.active).state == "interrupted"
    assert project.suggestions() == before
    assert submit_scan(project.database, {"seed": 1}) == job.id + 1


def test_a_failed_scan_keeps_the_suggestions_and_the_settings(project, tmp_path):
    before = project.suggestions(), last_settings(project.database)
    with pytest.raises(EdAssistError, match="no such folder"):
        project.scan(encoder=str(tmp_path / "no" / "encoder"))
    assert queue.latest(project.database).state == "failed"
    assert (project.suggestions(), last_settings(project.database)) == before


def test_being_pushed_along_is_not_moving():
    before = list(range(100))
    assert compare_queues(before, [*range(200, 230), *before[5:]]) == (30, 5, 0)
    assert compare_queues(before, [99, *before[:99]]) == (0, 0, 1)


@pytest.mark.parametrize(("reviewers", "steps"), [(0, 0), (1, 0), (3, 2), (30, 10)])
def test_a_worker_lowers_its_priority_only_for_a_team(project, monkeypatch, reviewers, steps):
    niceness = [0]
    monkeypatch.setattr(
        psutil.Process, "nice", lambda _, *new: niceness.extend(new) or niceness[-1]
    )
    with project.database.write() as connection:
        for number in range(reviewers):
            review_queue.reserve(connection, f"reviewer {number}", [(1, number), (2, number)])
    worker.give_way_to_a_team(project.database)
    assert niceness[-1] == steps
