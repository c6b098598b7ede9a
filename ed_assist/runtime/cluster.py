"""Runs tasks on a Dask cluster whose machines share the project's cache folder."""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import cloudpickle
import torch
from distributed import Client, KilledWorker
from distributed.client import ClosedClientError, FutureCancelledError

from ed_assist.errors import ScanError
from ed_assist.runtime.disk import partial_of
from ed_assist.runtime.progress import Progress, Update
from ed_assist.runtime.workers import Result, Task, Workers

CONNECT_SECONDS = 10
POLL_SECONDS = 0.2
#: Torch has one random state for the whole process, so threads would spoil one another's draws.
_one_at_a_time = threading.Lock()


@contextmanager
def connected(scheduler: str, cache: Path) -> Iterator["Cluster"]:
    try:
        client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ScanError(
            f"No Dask scheduler answers at {scheduler}: {error}. Start one, or correct the "
            "address, as in tcp://host:8786."
        ) from error
    with client:
        yield Cluster(client, cache)


class Cluster(Workers):
    def __init__(self, client: Any, cache: Path) -> None:
        self._client, self._cache = client, cache.resolve()

    def results(self, tasks: Sequence[Task[Result]]) -> Iterator[Result]:
        """Sends the tasks through a file, since their corpus is too large for the scheduler."""
        self._cache.mkdir(parents=True, exist_ok=True)
        task_file = partial_of(self._cache / "tasks")
        try:
            task_file.write_bytes(cloudpickle.dumps([work for work, _ in tasks]))
            submit = partial(self._client.submit, _run_task, task_file, version("ed-assist"))
            futures = [submit(number) for number in range(len(tasks))]
            yield from self._follow(futures, [progress for _, progress in tasks])
        except KilledWorker as error:
            raise ScanError(
                "Each Dask worker that took up one task has died. Read their logs: they may need "
                "more memory, or the same version of ed-assist."
            ) from error
        except (FutureCancelledError, ClosedClientError) as error:
            raise ScanError("The Dask scheduler has gone. Start it, and try again.") from error
        finally:
            task_file.unlink(missing_ok=True)

    def _follow(self, futures: list[Any], parts: list[Progress]) -> Iterator[Any]:
        for future, progress in zip(futures, parts, strict=True):
            while not future.done():
                idle = not self._client.scheduler_info()["workers"]
                (replace(progress, stage="Waiting for Dask workers") if idle else progress)(0)
                time.sleep(POLL_SECONDS)
            result, updates = future.result()
            for update in updates:
                progress(update.done, update.loss)
            yield result


def _run_task(task_file: Path, wanted_version: str, number: int) -> tuple[Any, list[Update]]:
    """Runs one task on a worker, and returns its result with the updates that report a loss."""
    if (installed := version("ed-assist")) != wanted_version:
        raise ScanError(f"A Dask worker has ed-assist {installed}. Install {wanted_version} there.")
    updates: list[Update] = []

    def on_update(update: Update) -> None:
        # The file is also removed when the job is cancelled, which ends the task here.
        if not task_file.exists():
            raise ScanError(
                f"A Dask worker does not see {task_file.parent}. Put the project on a drive that "
                "all the machines have at the same path."
            )
        if update.loss is not None:
            updates.append(update)

    with _one_at_a_time:
        (progress := Progress(on_update))(0)
        torch.set_flush_denormal(True)  # `EncodedCorpus` has set it for its own thread only
        return _tasks_in(task_file)[number](progress), updates


@lru_cache(maxsize=1)
def _tasks_in(task_file: Path) -> Any:
    return cloudpickle.loads(task_file.read_bytes())
