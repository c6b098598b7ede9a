"""How two releases differ, in their triggers, links and files."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, fields
from operator import itemgetter
from typing import Any, NamedTuple

import pandas as pd

from ed_assist.core.corpus import Trigger
from ed_assist.core.edit import ChangeKind, Edit, count_changes, summary_of
from ed_assist.store.study import Release
from ed_assist.transfer.exporting import AddedLink

PLACE = ["file", "split", "doc", "sentence", "start", "end", "text", "type"]
#: The `edit` of a change that is still settled, but that the second release's file cannot hold.
LEFT_OUT = "left out"
_WAS = ["was_start", "was_end", "was_text", "was"]
_LINK_KEY = itemgetter("file", "sentence", "start", "to_sentence", "to_start", "relation")


@dataclass(frozen=True)
class Difference:
    """How two releases differ."""

    #: `change` says if the second release has "added" or "dropped" it, so a retyped or moved label
    #: has a row of each. `edit` is a `ChangeKind` or `LEFT_OUT`, and `original` says if the corpus
    #: came with the label.
    triggers: pd.DataFrame
    files: list[str]  # those whose bytes differ, or that only one has
    counts: dict[str, int]  # of the labels that differ, by their `edit`
    #: With `change` as above. None if a release is from a version that did not list its links.
    links: pd.DataFrame | None

    @property
    def summary(self) -> str:
        """The counts in words, such as "triggers added: 2, links added: 1"."""
        if self.links is None:
            return f"{summary_of(self.counts)}; an earlier version did not list its links"
        counts = self.links["change"].value_counts(sort=False).items()
        return ", ".join([summary_of(self.counts), *(f"links {x}: {n:,}" for x, n in counts)])


def difference(first: Release, second: Release) -> Difference:
    """The triggers that only the second release has, and then those that only the first has."""
    one, other = _revised_labels(first.changes), _revised_labels(second.changes)
    left_out = _revised_labels(second.report["release"].get("left_out", []))
    added, dropped, kinds = [], [], list[str]()
    for key in dict.fromkeys([*other, *one]):
        known = other.get(key) or one[key]
        old, new = (labels[key].now if key in labels else known.was for labels in (one, other))
        if old != new:
            kind = ChangeKind.of(Edit(old and old.trigger, new and new.trigger))
            kinds.append(LEFT_OUT if key in left_out else kind)
            about = kinds[-1], known.was is not None
            added += [("added", *known.place, *new, *about)] if new else []
            dropped += [("dropped", *(one.get(key) or known).place, *old, *about)] if old else []
    triggers = pd.DataFrame(added + dropped, columns=["change", *PLACE, "edit", "original"])
    differing = sorted({name for name, _ in first.checksums.items() ^ second.checksums.items()})
    counts = count_changes(kinds) | ({LEFT_OUT: kinds.count(LEFT_OUT)} if LEFT_OUT in kinds else {})
    return Difference(triggers, differing, counts, _links(first, second))


def _links(first: Release, second: Release) -> pd.DataFrame | None:
    both = [release.report["release"] for release in (first, second)]
    if any(about.get("links_added") and "links" not in about for about in both):
        return None
    one, other = ({_LINK_KEY(link): link for link in about.get("links", [])} for about in both)
    rows = [{"change": "added", **link} for key, link in other.items() if key not in one]
    rows += [{"change": "dropped", **link} for key, link in one.items() if key not in other]
    return pd.DataFrame(rows, columns=["change", *(column.name for column in fields(AddedLink))])


class _Label(NamedTuple):
    start: int
    end: int
    text: str
    type: str

    @property
    def trigger(self) -> Trigger:
        return Trigger(self.start, self.end, self.type)


class _Revised(NamedTuple):
    """A label in a release, and in the imported file. It is None where it is not there."""

    place: tuple[Any, ...]  # its file, split, document and sentence
    was: _Label | None
    now: _Label | None


def _revised_labels(changes: Iterable[Mapping[str, Any]]) -> dict[Hashable, _Revised]:
    """The labels that a release changes, each under a key that is the same in any release."""
    labels: dict[Hashable, _Revised] = {}
    for row in changes:
        now = _Label(*itemgetter(*PLACE[4:])(row)) if row["type"] else None
        was = _Label(*itemgetter(*_WAS)(row)) if row.get("was") else None
        # The split is no part of the key, since a document that has moved keeps its triggers.
        key = row["file"], row["doc"], row["sentence"], was, None if was else now
        labels[key] = _Revised(itemgetter(*PLACE[:4])(row), was, now)
    return labels
