"""The summary of a scan, and how the scan changed the queue."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

#: A suggestion has moved when its place changed by more than this share of it, and by 10.
MOVED_SHARE = 0.1
MOVED_PLACES = 10
#: A retraining is described by what it brought into this many of the best cards.
BEST_CARDS = 100


class SourceKind(StrEnum):
    BUILT_IN = "built-in"
    TAGGER = "tagger"  # a Hugging Face token classifier
    PROBABILITIES = "probabilities"
    SYSTEM = "system"  # imported predictions


@dataclass(frozen=True)
class Source:
    """A model whose scores fed a scan."""

    name: str
    kind: SourceKind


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
    sources: tuple[Source, ...] = ()  # empty if no model of the user's had a part
    warnings: tuple[str, ...] = ()
    #: The word of each card that rose into the best of the splits to revise; None if not recorded.
    risen: list[str] | None = None
    #: The types with so few labels that their names, guidelines and seed words had a part.
    described: tuple[str, ...] = ()
    trained: bool = True  # False when the labels were too few to train the model
    provisional: bool = False  # True if it covers only a part of the corpus

    @property
    def verdicts(self) -> int:
        """How many verdicts on triggers it learned from."""
        return self.accepted + self.rejected

    def __str__(self) -> str:
        corrections = f", with {self.corrected:,} of the labels corrected," * bool(self.corrected)
        verdicts = (
            f" and {self.verdicts:,} verdicts "
            f"({self.accepted:,} accepted, {self.rejected:,} rejected)"
        ) * bool(self.verdicts)
        learned = f"{self.labels:,} original labels{verdicts}{corrections}"
        own = [source.name for source in self.sources if source.kind is not SourceKind.BUILT_IN]
        names, time = " and ".join(own), f"in {self.seconds:.0f} s"
        if own and len(own) == len(self.sources):
            work = f"Ranked the scores of {names} with {learned} {time}."
        else:
            saved = self.saved_detector
            work = (
                f"Scanned with the saved detector {saved}" if saved else f"Learned from {learned}"
            )
            if self.described and not (self.labels or verdicts):
                work = "Suggested triggers from the types' names, guidelines and seed words"
            work += f" {time}{'' if self.encoded else ', on cached features'}."
            work += f" The scores of {names} had a part too." * bool(own)
        if self.described and (self.labels or verdicts):
            count = len(self.described)
            work += f" Names and guidelines helped with {count:,} rare type{'s' * (count != 1)}."
        return (
            f"{work} "
            f"{self.suggestions:,} suggestions are open (a word can have several): "
            f"{self.added:,} added, {self.dropped:,} dropped and {self.moved:,} moved."
        )

    def _repr_pretty_(self, printer: Any, _cycle: bool) -> None:
        """How a notebook shows the summary."""
        printer.text(str(self))


def compare_queues(before: Sequence[int], after: Sequence[int]) -> tuple[int, int, int]:
    """Counts the added, dropped and moved suggestions. Moves are measured among the rest."""
    in_both = set(before) & set(after)
    was_at = {x: place for place, x in enumerate(s for s in before if s in in_both)}
    moved = sum(
        abs(place - was_at[x]) > max(MOVED_PLACES, MOVED_SHARE * was_at[x])
        for place, x in enumerate(s for s in after if s in in_both)
    )
    return len(after) - len(in_both), len(before) - len(in_both), moved
