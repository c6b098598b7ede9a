import os
import resource
import shutil
import subprocess
import sys

import pytest

from ed_assist import Detector, EdAssistError, Project
from ed_assist.jobs import detectors, queue
from ed_assist.transfer import backups
from tests import kills
from tests.faults import flip_a_byte
from tests.kills import rejections, state_of, with_verdicts


def refused(done):
    assert done.returncode == 1, done.stderr
    assert "Traceback" not in done.stderr
    return done.stderr


def test_a_few_kills_lose_nothing_and_show_nothing_half_done(project, postgres):
    steps = kills.steps(with_verdicts(project), postgres)
    chosen = {x: steps[x] for x in ("import", "retraining", "review", "export", "migration")}
    assert kills.kill(chosen, 5).total() == 5


@pytest.mark.parametrize("step", ["decide", "export", "backup", "scan"])
def test_a_full_disk_is_named_and_costs_nothing(project, tmp_path, cli, step):
    def fill_the_disk():
        room = project.database.path.stat().st_size if step == "scan" else 2048
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    before = state_of(with_verdicts(project).folder)
    arguments = {
        "decide": [rejections(project.suggestions(limit=1), tmp_path), "--as", "Ann"],
        "export": [tmp_path / "out"],
        "backup": [tmp_path / "out" / "backup.zip"],
        "scan": [],
    }
    message = refused(cli(step, project.folder, *arguments[step], preexec_fn=fill_the_disk))
    assert "disk" in message
    assert state_of(project.folder) == before
    assert not list(tmp_path.glob("out/*"))


def test_a_read_only_project_can_be_read_and_exported_but_not_changed(project, tmp_path):
    def run(*arguments):
        # Root may write anywhere, until it gives that right up.
        plain = ["setpriv", "--bounding-set=-dac_override"] * (os.geteuid() == 0)
        command = [*plain, sys.executable, "-m", "ed_assist", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, encoding="utf-8")

    before = state_of(with_verdicts(project).folder)
    shutil.rmtree(project.database.cache)
    for path in (*project.folder.rglob("*"), project.folder):
        path.chmod(0o555)
    assert run("export", project.folder, tmp_path / "out").returncode == 0
    decided = run("decide", project.folder, rejections(before[1][:1], tmp_path), "--as", "Ann")
    assert "writable" in refused(decided)
    assert state_of(project.folder) == before


def test_a_damaged_cache_changes_no_result(project, tmp_path):
    before = state_of(project.folder)
    for path in project.database.cache.rglob("*"):
        if path.is_file():
            flip_a_byte(path)
    moved = shutil.move(project.folder, tmp_path / "elsewhere")  # nothing is remembered of it
    assert state_of(moved) == before
    assert Project(moved).scan().encoded > 0
    assert [x.id for x in state_of(moved)[1]] == [x.id for x in before[1]]


def test_a_cache_that_is_deleted_during_a_scan_stops_it_harmlessly(project):
    def delete(update):
        if update.stage.startswith("Fold"):
            shutil.rmtree(project.database.cache, ignore_errors=True)

    before = state_of(project.folder)
    with pytest.raises(EdAssistError, match="deleted or cut short"):
        project.scan(on_progress=delete)
    assert state_of(project.folder) == before


@pytest.mark.parametrize("harm", [flip_a_byte, os.unlink])
def test_a_harmed_detector_is_never_used(project, tmp_path, harm):
    harm(path := detectors.latest(project.database))
    assert "Scan again" in backups.problems(project.database)[0]
    with pytest.raises(EdAssistError, match="Scan again"):
        project.save_detector(tmp_path / "saved.safetensors")
    with pytest.raises(EdAssistError, match=r"damaged|no detector"):
        Detector(path)
    assert project.suggestions()


def test_of_two_scans_at_once_one_runs(project):
    last = queue.latest(with_verdicts(project).database).id
    both = [kills.started(kills.command_line, "scan", project.folder) for _ in range(2)]
    for each in both:
        each.join()
    assert sorted(each.exitcode for each in both) == [0, 1]
    assert queue.latest(project.database).id == last + 1
    state_of(project.folder)
