"""Runs independent pieces of work side by side, one on each core.

Torch would share each operation among the cores instead. A head's operations are too small for
that, and on a busy machine each of them would wait for the thread that has lost its core.
"""

import threading
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import replace

import torch
from threadpoolctl import threadpool_limits  # type: ignore[import-untyped]

from ed_assist.runtime.devices import best_device
from ed_assist.runtime.progress import Progress, Update
from ed_assist.runtime.workers import LOCAL, Result, Task, Workers

POLL_SECONDS = 0.1


@contextmanager
def without_blas_threads() -> Iterator[None]:
    """Keeps each operation of NumPy and SciPy on one core.

    Their threads spin while they wait for one another. Beside one busy program, that made fitting
    a small regression take over ten times as long.
    """
    with threadpool_limits(1, user_api="blas"):
        yield


@contextmanager
def thread_per_core() -> Iterator[ThreadPoolExecutor]:
    """A pool with as many threads as torch may use. Meanwhile each operation takes one core."""

    def prepare() -> None:
        torch.set_num_threads(1)
        torch.set_flush_denormal(True)

    cores = torch.get_num_threads()
    pool = ThreadPoolExecutor(cores, initializer=prepare)
    torch.set_num_threads(1)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(cores)


def on_threads(workers: Workers) -> Workers:
    """The workers for tasks that share no state, such as torch's random numbers."""
    has_cores = best_device().type == "cpu" and torch.get_num_threads() > 1
    return Threads() if workers is LOCAL and has_cores else workers


class Threads(Workers):
    def results(self, tasks: Sequence[Task[Result]]) -> Iterator[Result]:
        """Reports from the calling thread: all tasks' progress, with the earliest one's stage."""
        parts, stopped = [part for _, part in tasks], threading.Event()
        latest = [Update(part.stage, 0.0) for part in parts]
        losses: list[deque[Update]] = [deque() for _ in tasks]

        def run(number: int) -> Result:
            def on_update(update: Update) -> None:
                if stopped.is_set():
                    raise CancelledError
                latest[number] = replace(update, loss=None)
                if update.loss is not None:
                    losses[number].append(update)

            work, part = tasks[number]
            return work(Progress(on_update, part.stage))

        def report(number: int) -> None:
            advances = (x.done * (p.end - p.start) for x, p in zip(latest, parts, strict=True))
            done = min(part.start for part in parts) + sum(advances)
            while losses[number]:
                parts[number].listener(replace(losses[number].popleft(), done=done))
            parts[number].listener(replace(latest[number], done=done))

        with thread_per_core() as pool:
            try:
                futures = [pool.submit(run, number) for number in range(len(tasks))]
                for number, future in enumerate(futures):
                    while wait([future], POLL_SECONDS).not_done:
                        report(number)
                        for finished in filter(Future.done, futures[number:]):
                            finished.result()  # a failure need not wait for its turn
                    report(number)
                    yield future.result()
            finally:
                stopped.set()
