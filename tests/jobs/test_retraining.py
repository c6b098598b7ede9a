"""When the app retrains by itself. `tests/web/test_review.py` has one that runs."""

from queue import SimpleQueue
from types import SimpleNamespace

import pytest
from sqlalchemy import update

from ed_assist import Project
from ed_assist.core.corpus import Split
from ed_assist.jobs.retraining import VERDICTS_PER_RETRAINING
from ed_assist.project import CardFilter, JobState
from ed_assist.project.cards import Request
from ed_assist.project.jobs import Jobs
from ed_assist.store import project_settings, scans, tables
from ed_assist.transfer import backups
from ed_assist.web import retrainer
from tests.corpora import json_lines, oneie_line
from tests.scans import end_job
from tests.studies import open_round


def reject(project, count):
    project.decide([(x.id, "reject") for x in project.suggestions(limit=count)], reviewer="Ann")


def is_asked_to_retrain(project):
    return project.cards.source("Ann", Request(), 1).queue(CardFilter())["pace"]["ask_to_retrain"]


@pytest.fixture
def due(project):
    reject(project, VERDICTS_PER_RETRAINING)
    assert project.retraining.is_due()
    return project


@pytest.mark.on_both
def test_enough_verdicts_make_a_retraining_due_unless_it_is_switched_off(project, tmp_path):
    last_job = project.jobs.latest()
    reject(project, VERDICTS_PER_RETRAINING - 1)
    assert not project.retraining.is_due()
    assert not is_asked_to_retrain(project)
    reject(project, 1)
    assert project.retraining.is_due()
    assert project.jobs.latest() == last_job  # `decide` has started nothing

    project.retraining.switch(on=False)
    assert not project.retraining.is_due()
    assert is_asked_to_retrain(project)
    backups.back_up(project.database, tmp_path / "backup.zip")
    backups.restore(tmp_path / "backup.zip", tmp_path / "restored")
    assert not Project(tmp_path / "restored").retraining.is_switched_on()
    project.retraining.switch(on=True)
    assert project.retraining.is_due()


def test_none_is_due_while_a_job_runs_nor_after_one_that_did_not_finish(due):
    job_id = due.scans.submit({})
    assert not due.retraining.is_due()
    assert not is_asked_to_retrain(due)
    for state in (JobState.FAILED, JobState.CANCELLED, JobState.INTERRUPTED):
        end_job(due, job_id, state)
        assert not due.retraining.is_due()
    assert due.retraining.why_paused() == "the last scan did not finish"
    assert is_asked_to_retrain(due)
    end_job(due, job_id, JobState.DONE)
    assert due.retraining.is_due()


def test_it_pauses_after_a_scan_that_it_should_not_repeat(due):
    with due.database.write() as connection:
        last = scans.latest(connection)
        project_settings.set_revised_splits(connection, [Split.DEV])
    usual = {"settings": last.settings, "summary": last.summary, "turnover": {}}
    for cause, changed in {
        "fine-tunes": {"settings": last.settings | {"mode": "prompt"}},
        "saved detector": {"settings": last.settings | {"detector": "saved.safetensors"}},
        "train alone": {"settings": last.settings | {"learn_from": "train"}},
        "15 minutes": {"summary": last.summary | {"seconds": 901}},
        "earlier release": {"turnover": None},
    }.items():
        with due.database.write() as connection:
            connection.execute(update(tables.scans).values(usual | changed))
        assert cause in due.retraining.why_paused()
        assert not due.retraining.is_due()


def test_it_pauses_in_a_study_in_a_round_and_after_an_import(due, tmp_path):
    due.study.switch(on=True)
    assert "study" in due.retraining.why_paused()
    round_id = open_round(due)
    due.study.switch(on=False)
    assert "study" in due.retraining.why_paused()
    due.rounds.close(round_id)
    assert due.retraining.why_paused() is None
    (tmp_path / "more.jsonl").write_bytes(json_lines(oneie_line("Rebels fired")))
    due.import_files(tmp_path / "more.jsonl", split="dev")
    assert "imported" in due.retraining.why_paused()


def test_it_waits_for_a_sample_and_once_the_goal_seems_reached(due):
    drawn = due.suggestions(sample=60)
    assert not due.retraining.is_due()
    due.decide([(x.id, "reject") for x in drawn], reviewer="Ann")
    due.decide([(x.id, "accept") for x in due.suggestions("dev", limit=1)], reviewer="Ann")
    assert due.retraining.is_due()
    due.queue.set_goal(0.001)
    assert not due.retraining.is_due()


def test_verdicts_that_come_during_a_retraining_wait_for_its_rest(due, monkeypatch):
    def take_a_minute(_jobs, job_id):
        watcher.note_verdicts()
        clock.now += 60
        end_job(due, job_id, JobState.CANCELLED)

    sleeps = SimpleQueue()
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now, sleep=sleeps.put)
    monkeypatch.setattr(retrainer, "time", clock)
    monkeypatch.setattr(Jobs, "start", take_a_minute)
    last_job, watcher = due.jobs.latest(), retrainer.Retrainer(due.folder)
    watcher.note_verdicts()
    assert [sleeps.get(timeout=60) for _ in range(2)] == [180, retrainer.POLL_SECONDS]
    assert due.jobs.latest().id == last_job.id + 1  # the cancelled one was not repeated
