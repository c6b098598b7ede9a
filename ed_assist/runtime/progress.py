"""How long work reports on itself. A listener may raise to stop the work."""

from collections.abc import Callable
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Update:
    stage: str
    done: float  # of the whole job, 0 to 1
    loss: float | None = None


@dataclass(frozen=True)
class Progress:
    """One stretch of a job, from `start` to `end` of the whole."""

    listener: Callable[[Update], None] = lambda update: None
    stage: str = ""
    start: float = 0.0
    end: float = 1.0

    def __call__(self, share: float, loss: float | None = None) -> None:
        self.listener(Update(self.stage, self._at(share), loss))

    def part(self, start: float, end: float, stage: str = "") -> "Progress":
        return replace(self, stage=stage or self.stage, start=self._at(start), end=self._at(end))

    def _at(self, share: float) -> float:
        return self.start + share * (self.end - self.start)
