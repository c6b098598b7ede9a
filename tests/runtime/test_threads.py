import threading

import pytest
import torch
from threadpoolctl import threadpool_info, threadpool_limits

from ed_assist import demo
from ed_assist.core.corpus import Split
from ed_assist.errors import ScanError
from ed_assist.models.triggers.finder import find_misses
from ed_assist.models.triggers.settings import Settings
from ed_assist.runtime.progress import Progress
from ed_assist.runtime.threads import Threads


@pytest.fixture
def cores():
    """Sets how many cores torch may use."""
    usual = torch.get_num_threads()
    yield torch.set_num_threads
    torch.set_num_threads(usual)


def test_tasks_run_together_on_a_core_each_and_report_from_the_calling_thread(cores):
    both, updates = threading.Barrier(2, timeout=60), []

    def work(progress):
        both.wait()
        progress(1, 0.5)
        return progress.stage, torch.get_num_threads()

    cores(2)
    whole = Progress(lambda update: updates.append((update, threading.current_thread())))
    tasks = [(work, whole.part(0.2, 0.4, "first")), (work, whole.part(0.4, 0.8, "second"))]
    assert Threads().run(tasks) == [("first", 1), ("second", 1)]
    assert torch.get_num_threads() == 2
    assert {thread for _, thread in updates} == {threading.current_thread()}
    assert [x.stage for x, _ in updates if x.loss] == ["first", "second"]
    shares = [x.done for x, _ in updates]
    assert shares == sorted(shares)
    assert shares[-1] == pytest.approx(0.8)


@pytest.mark.parametrize("failing", ["listener", "task"])
def test_a_cancellation_or_a_failure_stops_every_task(cores, failing):
    def fail(_):
        raise ScanError("stop")

    def endless(progress):
        while True:
            progress(0.5)

    cores(2)
    progress = Progress(fail) if failing == "listener" else Progress()
    with pytest.raises(ScanError, match="stop"):
        Threads().run(
            [(work, progress) for work in (endless, endless if failing != "task" else fail)]
        )


def test_numpy_starts_no_threads_of_its_own_in_a_scan(small_encoder, tmp_path):
    def blas_threads():
        return {x["num_threads"] for x in threadpool_info() if x["internal_api"] == "openblas"}

    during, documents = [], demo.documents(Split.DEV)
    progress = Progress(lambda x: x.stage == "Ranking" and during.append(blas_threads()))
    with threadpool_limits(2, user_api="blas"):
        find_misses(documents, Settings(encoder=small_encoder, min_steps=2), tmp_path, progress)
        assert blas_threads() <= {2}
    assert during[0] <= {1}


def test_a_scan_finds_the_same_on_any_number_of_cores(cores, small_encoder, tmp_path):
    documents = [x for split in Split for x in demo.documents(split)]
    settings = Settings(encoder=small_encoder, min_steps=10, epochs=1)

    def scan(count):
        cores(count)
        findings = find_misses(documents, settings, tmp_path / str(count), Progress())
        return findings.suggestions, findings.doubts, findings.predictions

    assert (alone := scan(1))[0]
    assert scan(3) == alone
