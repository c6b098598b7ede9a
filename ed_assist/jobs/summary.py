"""The summary of a scan, and how the scan changed the queue."""

from collections.abc import Sequence
from dataclasses import dataclass

#: A suggestion has moved when its place changed by more than this share of it, and by 10.
MOVED_SHARE = 0.1
MOVED_PLACES = 10


@dataclass(frozen=True)
class ScanSummary:
    """What a scan learned from and what it changed. Projects store the fields by name."""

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
    device: str = ""  # "cpu", "cuda" or "mps"; earlier releases did not record it
    corrected: int = 0  # original labels that were learned from as corrected

    def __str__(self) -> str:
        corrections = f", with {self.corrected:,} of the labels corrected," * bool(self.corrected)
        source = (
            f"Scanned with the saved detector {self.saved_detector}"
            if self.saved_detector
            else f"Learned from {self.labels:,} original labels and "
            f"{self.accepted + self.rejected:,} verdicts ({self.accepted:,} accepted, "
            f"{self.rejected:,} rejected){corrections}"
        )
        return (
            f"{source} in {self.seconds:.0f} s{'' if self.encoded else ', on cached features'}. "
            f"{self.suggestions:,} suggestions are open (a word can have several): "
            f"{self.added:,} added, {self.dropped:,} dropped and {self.moved:,} moved."
        )


def compare_queues(before: Sequence[int], after: Sequence[int]) -> tuple[int, int, int]:
    """Counts the added, dropped and moved suggestions. Moves are measured among the rest."""
    in_both = set(before) & set(after)
    was_at = {x: place for place, x in enumerate(s for s in before if s in in_both)}
    moved = sum(
        abs(place - was_at[x]) > max(MOVED_PLACES, MOVED_SHARE * was_at[x])
        for place, x in enumerate(s for s in after if s in in_both)
    )
    return len(after) - len(in_both), len(before) - len(in_both), moved
