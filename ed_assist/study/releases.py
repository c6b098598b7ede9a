"""A release: the revised corpus, its patch and its report, frozen under a name."""

import hashlib
import re
from collections.abc import Hashable
from dataclasses import asdict, dataclass
from operator import itemgetter
from typing import Any, NamedTuple

import pandas as pd

from ed_assist.core.corpus import Split, Trigger
from ed_assist.core.edit import ChangeKind, Edit, count_changes, summary_of
from ed_assist.errors import ProjectError
from ed_assist.review import revisions
from ed_assist.review.link_documents import accepted_links
from ed_assist.runtime import output
from ed_assist.store import files, study
from ed_assist.store.database import Database
from ed_assist.store.study import Release
from ed_assist.store.tables import now
from ed_assist.study import report
from ed_assist.transfer import exporting, patches

#: A release's name becomes part of file names.
NAME = re.compile(r"[^\W_][\w.-]{0,59}")
CHECKSUMS = "SHA256SUMS"
PLACE = ["file", "split", "doc", "sentence", "start", "end", "text", "type"]
_WAS = ["was_start", "was_end", "was_text", "was"]


@dataclass(frozen=True)
class Difference:
    """How two releases differ."""

    #: `change` says if the second release has "added" or "dropped" it, so a retyped or moved label
    #: has a row of each. `edit` is a `ChangeKind`, and `original` says if the corpus came with it.
    triggers: pd.DataFrame
    files: list[str]  # those whose bytes differ, or that only one has
    counts: dict[str, int]  # of the labels that differ, by their `edit`


def create(database: Database, name: str) -> Release:
    """Freezes the current revision under a new name."""
    name = name.strip()
    if not NAME.fullmatch(name):
        raise ProjectError(
            "Name the release with up to 60 letters, digits, dots and dashes, as in v1.0."
        )
    before = _current_labels(database)
    patch = patches.create(database)
    revised = exporting.revised_files(database, list(Split))
    figures = report.build(database)
    if _current_labels(database) != before:
        raise ProjectError("The labels changed while the release was made. Make it again.")
    contents = exporting.by_name(revised)
    checksums = {file: hashlib.sha256(data).hexdigest() for file, data in sorted(contents.items())}
    listing = "".join(f"{checksum}  {file}\n" for file, checksum in checksums.items()).encode()
    checksum = hashlib.sha256(listing).hexdigest()
    changes = [asdict(change) for file in revised for change in file.changes]
    figures["release"] = {"name": name, "checksum": checksum, "notes": exporting.notes_on(revised)}
    figures["release"]["unsettled_labels"] = figures["labels"]["unsettled"]
    figures["release"]["links_added"] = sum(file.links for file in revised)
    if left_out := sum(file.left_out for file in revised):
        figures["methods"] += (
            f" The released files lack {left_out:,} of the changes to triggers, which their format "
            "cannot hold."
        )
    release = Release(name, now(), checksum, checksums, changes, figures)
    archive = output.zip_of(contents | {CHECKSUMS: listing})
    with database.write() as connection:
        if any(
            existing.name.casefold() == name.casefold() for existing in study.releases(connection)
        ):
            raise ProjectError(
                f'There is already a release "{name}", which is final. Choose another name.'
            )
        study.add_release(connection, release, patch, archive)
    return release


def _current_labels(database: Database) -> object:
    """A value that changes whenever the revised corpus does."""
    with database.read() as connection:
        stored = files.listed(connection)
    return stored, revisions.changes_by_file(database, stored), accepted_links(database)


def cautions(release: Release) -> list[str]:
    """Warnings about what a release leaves out."""
    counts = {
        "Unsettled cases": release.report["unsettled"],
        "Unsettled links": release.report.get("links", {}).get("unsettled"),
        "Open rounds": release.report["open_rounds"],
    }
    left_out = [f"{what}, left out of {release.name}: {n:,}." for what, n in counts.items() if n]
    if labels := release.report["release"].get("unsettled_labels"):
        left_out.append(f"Unsettled labels, left in {release.name} as they came: {labels:,}.")
    return [*left_out, *release.report["release"]["notes"]]


def named(database: Database, name: str) -> Release:
    with database.read() as connection:
        by_name = {release.name: release for release in study.releases(connection)}
    if name not in by_name:
        raise ProjectError(
            f'There is no release "{name}". Choose from: {", ".join(by_name) or "none yet"}.'
        )
    return by_name[name]


def file_names(release: Release) -> tuple[str, str]:
    return f"{release.name}.zip", f"{release.name}.patch.json"


def downloads(database: Database, release: Release) -> dict[str, bytes]:
    """A release's zip file and patch, by file name."""
    with database.read() as connection:
        patch, archive = study.patch_and_archive(connection, release.name)
    return dict(zip(file_names(release), (archive, patch), strict=True))


def counts(release: Release) -> dict[str, int]:
    """How many triggers a release has added, retyped, moved and removed."""
    return count_changes(change.get("change", ChangeKind.ADDED) for change in release.changes)


def summary(release: Release) -> str:
    """What a release changes, in a few words."""
    links = release.report["release"].get("links_added")
    return summary_of(counts(release)) + (f", links added: {links:,}" if links else "")


def difference(first: Release, second: Release) -> Difference:
    """The triggers that only the second release has, and then those that only the first has."""
    one, other = _revised_labels(first), _revised_labels(second)
    added, dropped, kinds = [], [], []
    for key in dict.fromkeys([*other, *one]):
        known = other.get(key) or one[key]
        old, new = (labels[key].now if key in labels else known.was for labels in (one, other))
        if old != new:
            kinds.append(kind := ChangeKind.of(Edit(old and old.trigger, new and new.trigger)))
            about = kind, known.was is not None
            added += [("added", *known.place, *new, *about)] if new else []
            dropped += [("dropped", *(one.get(key) or known).place, *old, *about)] if old else []
    triggers = pd.DataFrame(added + dropped, columns=["change", *PLACE, "edit", "original"])
    differing = sorted({name for name, _ in first.checksums.items() ^ second.checksums.items()})
    return Difference(triggers, differing, count_changes(kinds))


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


def _revised_labels(release: Release) -> dict[Hashable, _Revised]:
    """The labels that a release changes, each under a key that is the same in any release."""
    labels: dict[Hashable, _Revised] = {}
    for row in release.changes:
        now = _Label(*itemgetter(*PLACE[4:])(row)) if row["type"] else None
        was = _Label(*itemgetter(*_WAS)(row)) if row.get("was") else None
        # The split is no part of the key, since a document that has moved keeps its triggers.
        key = row["file"], row["doc"], row["sentence"], was, None if was else now
        labels[key] = _Revised(itemgetter(*PLACE[:4])(row), was, now)
    return labels
