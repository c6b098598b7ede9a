"""Progress reports of long work, and the time that it has left."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace

#: The remaining time is estimated only from at least this much measured work.
MIN_MEASURED_SECONDS = 5


@dataclass(frozen=True)
class Update:
    stage: str
    done: float  # of the whole job, 0 to 1
    loss: float | None = None


@dataclass(frozen=True)
class Progress:
    """Reports on one part of a job, which runs from `start` to `end` of the whole.

    Call it with the share of the part that is done. The listener may raise to stop the work.
    """

    listener: Callable[[Update], None] = lambda update: None
    stage: str = ""
    start: float = 0.0
    end: float = 1.0

    def __call__(self, share: float, loss: float | None = None) -> None:
        self.listener(Update(self.stage, self._at(share), loss))

    def part(self, start: float, end: float, stage: str = "") -> "Progress":
        """A smaller part, between these shares of this one."""
        return replace(self, stage=stage or self.stage, start=self._at(start), end=self._at(end))

    def _at(self, share: float) -> float:
        return self.start + share * (self.end - self.start)


class RemainingTime:
    """Estimates a job's remaining time from the rate of its progress so far.

    The clock starts at the first progress, since loading and downloading say nothing of the rate.
    """

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._first: tuple[float, float] | None = None  # the time, and the share done by then
        self._done = 0.0

    def update(self, done: float) -> None:
        self._done = done
        if self._first is None and done > 0:
            self._first = self._clock(), done

    def in_words(self) -> str:
        """A phrase such as "about 3 minutes left", or "" while too little has been measured."""
        if self._first is None:
            return ""
        elapsed, advance = self._clock() - self._first[0], self._done - self._first[1]
        if elapsed < MIN_MEASURED_SECONDS or advance <= 0:
            return ""
        seconds = elapsed * (1 - self._done) / advance
        if seconds < 50:
            return "under a minute left"
        length, unit = (60, "minute") if seconds < 5400 else (3600, "hour")
        count = round(seconds / length)
        return f"about {count:,} {unit}{'s' * (count != 1)} left"
