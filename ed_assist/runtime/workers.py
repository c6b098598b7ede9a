"""Where a job's independent tasks run: in this process, or on a Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from ed_assist.errors import ScanError
from ed_assist.runtime.progress import Progress

Result = TypeVar("Result")
#: A function to run, and its part of the progress bar.
Task = tuple[Callable[[Progress], Result], Progress]


class Workers:
    """Runs tasks one after another in this process. `Cluster` runs them on Dask instead."""

    def run(self, tasks: Sequence[Task[Result]]) -> list[Result]:
        return list(self.results(tasks))

    def results(self, tasks: Sequence[Task[Result]]) -> Iterator[Result]:
        """Yields the tasks' results in order, each as soon as it is there.

        A task may run twice or on another machine, so it must set its own seeds and leave this
        process's objects unchanged.
        """
        for work, progress in tasks:
            yield work(progress)


LOCAL = Workers()


@contextmanager
def connect(scheduler: str | None, cache: Path) -> Iterator[Workers]:
    """The workers of the Dask scheduler at this address, or this process if there is none."""
    if not scheduler:
        yield LOCAL
        return
    try:
        from ed_assist.runtime.cluster import connected
    except ImportError as error:
        raise ScanError(
            "A scheduler needs an extra. In ed-assist's source: pip install '.[dask]'"
        ) from error
    with connected(scheduler, cache) as cluster:
        yield cluster
