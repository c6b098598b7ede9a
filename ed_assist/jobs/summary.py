"""What a scan did."""

from collections.abc import Sequence
from dataclasses import dataclass

#: A suggestion has moved when its place changed by more than this share of it, and by 10.
MOVED_SHARE = 0.1
MOVED_PLACES = 10


@dataclass(frozen=True)
class ScanSummary:
    labels: int  # original triggers learned from
    accepted: int  # verdicts learned from
    rejected: int
    suggestions: int
    added: int
    dropped: int
    moved: int
    encoded: int  # sentences whose features were not in the cache
    detector: bool  # False when train had too few labels for one
    seconds: float
    saved_detector: str = ""  # the file's name, when nothing was trained

    def __str__(self) -> str:
        source = (
            f"Scanned with the saved detector {self.saved_detector}"
            if self.saved_detector
            else f"Learned from {self.labels:,} original labels and "
            f"{self.accepted + self.rejected:,} verdicts ({self.accepted:,} accepted, "
            f"{self.rejected:,} rejected)"
        )
        return (
            f"{source} in {self.seconds:.0f} s{'' if self.encoded else ', on cached features'}. "
            f"{self.suggestions:,} suggestions are open (a word can have several): "
            f"{self.added:,} added, {self.dropped:,} dropped and {self.moved:,} moved."
        )


def compare_queues(before: Sequence[int], after: Sequence[int]) -> tuple[int, int, int]:
    """Suggestions added, dropped and moved. Being pushed along by the first two is not moving."""
    kept = set(before) & set(after)
    was_at = {each: place for place, each in enumerate(s for s in before if s in kept)}
    moved = sum(
        abs(place - was_at[each]) > max(MOVED_PLACES, MOVED_SHARE * was_at[each])
        for place, each in enumerate(s for s in after if s in kept)
    )
    return len(after) - len(kept), len(before) - len(kept), moved
