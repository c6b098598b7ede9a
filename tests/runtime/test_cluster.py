import shutil
from multiprocessing import forkserver

import dask
import psutil
import pytest
from distributed import LocalCluster

from ed_assist import EdAssistError, Project
from ed_assist.jobs import worker
from ed_assist.jobs.requests import submit_committee, submit_experiment
from ed_assist.research.experiments.plan import Plan
from ed_assist.runtime import workers
from ed_assist.runtime.progress import Progress
from ed_assist.store import study
from ed_assist.study import experiments
from tests.browser import free_port


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 2}
    # Started first, or Dask would replace the libraries that `tests.processes` has it load.
    forkserver.ensure_running()
    with (
        dask.config.set({"distributed.worker.multiprocessing-method": "forkserver"}),
        LocalCluster(n_workers=2, processes=True, **options) as started,
    ):
        yield started


def test_a_cluster_suggests_and_votes_as_one_machine_though_a_worker_dies(
    project, cluster, tmp_path
):
    killed = []

    def kill_a_busy_worker(update):
        busy = [each for each in cluster.scheduler.workers.values() if each.processing]
        if update.stage.startswith("Fold") and busy and not killed:
            killed.append(cluster.workers[busy[0].name].pid)
            psutil.Process(killed[0]).kill()

    def votes(own, scheduler=None):
        job_id = submit_committee(own.database, 2, on_train=False)
        worker.run(own.database, job_id, None, scheduler)
        with own.database.read() as connection:
            return [each.predictions.to_dict() for each in study.systems(connection)]

    alone = Project(shutil.copytree(project.folder, tmp_path / "alone"))
    shutil.rmtree(project.database.cache)
    summary = project.scan(scheduler=cluster.scheduler_address, on_progress=kill_a_busy_worker)
    assert killed
    assert summary.encoded > 0
    assert project.suggestions() == alone.suggestions()
    assert votes(project, cluster.scheduler_address) == votes(alone) != []


def test_an_experiments_cells_are_the_same_on_a_cluster(project, cluster, tmp_path):
    def results(own, scheduler=None):
        plan = Plan(["ours", "negspl"], shares=[0.5], seeds=1)
        worker.run(own.database, submit_experiment(own.database, plan), None, scheduler)
        return [(each["method"], each["own"]["f1"]) for each in experiments.rows(own.database)]

    alone = Project(shutil.copytree(project.folder, tmp_path / "alone"))
    there = results(project, cluster.scheduler_address)
    assert there == results(alone)
    assert [f1 > 0 for _, f1 in there] == [True, True]


def test_a_worker_that_cannot_see_the_folder_says_so(cluster, tmp_path):
    def unmount(progress):
        shutil.rmtree(tmp_path / "cache")
        progress(0.5)

    with (
        workers.connect(cluster.scheduler_address, tmp_path / "cache") as reached,
        pytest.raises(EdAssistError, match="at the same path"),
    ):
        reached.run([(unmount, Progress())])


def test_a_scheduler_that_does_not_answer_is_named(project, monkeypatch):
    monkeypatch.setattr("ed_assist.runtime.cluster.CONNECT_SECONDS", 0.2)
    address = f"tcp://127.0.0.1:{free_port()}"
    with pytest.raises(EdAssistError, match=f"No Dask scheduler answers at {address}"):
        project.scan(scheduler=address)
