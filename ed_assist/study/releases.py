"""A release: the revised corpus, its patch and its report, frozen under a name."""

import hashlib
import re
from dataclasses import asdict, dataclass
from operator import itemgetter

import pandas as pd

from ed_assist.core.corpus import Split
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


@dataclass(frozen=True)
class Difference:
    """How two releases differ."""

    triggers: pd.DataFrame  # `change` says if the second release has "added" or "dropped" it
    files: list[str]  # those whose bytes differ, or that only one has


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
        "Open rounds": release.report["open_rounds"],
    }
    left_out = [f"{what}, left out of {release.name}: {n:,}." for what, n in counts.items() if n]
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


def difference(first: Release, second: Release) -> Difference:
    """What the second release adds to the first, and what it drops."""

    def only_in(release: Release, other: Release, column: str) -> list[tuple[object, ...]]:
        """The triggers that only this release puts in (`type`), or takes out (`was`)."""
        place_of = itemgetter(*PLACE[:-1], column)
        # The split is ignored, since a document that has moved keeps its triggers.
        key_of = itemgetter(*(name for name in PLACE[:-1] if name != "split"), column)
        in_other = {key_of(x) for x in other.changes if x.get(column)}
        changes = (x for x in release.changes if x.get(column) and key_of(x) not in in_other)
        return list(dict.fromkeys(map(place_of, changes)))

    rows = [("added", *x) for x in only_in(second, first, "type") + only_in(first, second, "was")]
    rows += [
        ("dropped", *x) for x in only_in(first, second, "type") + only_in(second, first, "was")
    ]
    differing = sorted({name for name, _ in first.checksums.items() ^ second.checksums.items()})
    return Difference(pd.DataFrame(rows, columns=["change", *PLACE]), differing)
