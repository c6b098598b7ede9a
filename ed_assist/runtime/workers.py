"""Where a job's independent tasks run: in this process, or on a Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from ed_assist.errors import ScanError
from ed_assist.runtime.progress import Progress

Result = TypeVar("Result")
#: The work, and its stretch of the progress bar.
Task = tuple[Callable[[Progress], Result], Progress]


class Workers:
    """This process alone."""

    def run(self, tasks: Sequence[Task[Result]]) -> list[Result]:
        return list(self.each(tasks))

    def each(self, tasks: Sequence[Task[Result]]) -> Iterator[Result]:
        """A task may run twice, or elsewhere, so it seeds itself and changes nothing in memory."""
        for work, progress in tasks:
            yield work(progress)


ALONE = Workers()


@contextmanager
def at(scheduler: str | None, cache: Path) -> Iterator[Workers]:
    if not scheduler:
        yield ALONE
        return
    try:
        from ed_assist.runtime.cluster import connected
    except ImportError as error:
        raise ScanError(
            "A scheduler needs an extra. In ed-assist's source: pip install '.[dask]'"
        ) from error
    with connected(scheduler, cache) as cluster:
        yield cluster
