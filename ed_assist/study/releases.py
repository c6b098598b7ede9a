"""A release: the revised corpus, its patch and its report, frozen under a name."""

import hashlib
import re
from dataclasses import asdict, dataclass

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

#: It becomes part of file names.
NAME = re.compile(r"[^\W_][\w.-]{0,59}")
CHECKSUMS = "SHA256SUMS"
PLACE = ["file", "split", "doc", "sentence", "start", "end", "text", "type"]


@dataclass(frozen=True)
class Difference:
    triggers: pd.DataFrame  # `change` says if the second release has "added" or "dropped" it
    files: list[str]  # those whose bytes differ, or that only one has


def create(database: Database, name: str) -> Release:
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
        if any(each.name.casefold() == name.casefold() for each in study.releases(connection)):
            raise ProjectError(
                f'There is already a release "{name}", which is final. Choose another name.'
            )
        study.add_release(connection, release, patch, archive)
    return release


def _current_labels(database: Database) -> object:
    with database.read() as connection:
        stored = files.listed(connection)
    return stored, revisions.changes_by_file(database, stored), accepted_links(database)


def cautions(release: Release) -> list[str]:
    counts = {
        "Unsettled cases": release.report["unsettled"],
        "Open rounds": release.report["open_rounds"],
    }
    left_out = [f"{what}, left out of {release.name}: {n:,}." for what, n in counts.items() if n]
    return [*left_out, *release.report["release"]["notes"]]


def named(database: Database, name: str) -> Release:
    with database.read() as connection:
        known = {each.name: each for each in study.releases(connection)}
    if name not in known:
        raise ProjectError(
            f'There is no release "{name}". Choose from: {", ".join(known) or "none yet"}.'
        )
    return known[name]


def file_names(release: Release) -> tuple[str, str]:
    return f"{release.name}.zip", f"{release.name}.patch.json"


def downloads(database: Database, release: Release) -> dict[str, bytes]:
    with database.read() as connection:
        patch, archive = study.patch_and_archive(connection, release.name)
    return dict(zip(file_names(release), (archive, patch), strict=True))


def difference(first: Release, second: Release) -> Difference:
    one, other = (
        dict.fromkeys(tuple(row[x] for x in PLACE) for row in each.changes)
        for each in (first, second)
    )
    # A document that has moved to another split has the same triggers.
    one_places, other_places = ({(x[0], *x[2:]) for x in each} for each in (one, other))
    rows = [("added", *x) for x in other if (x[0], *x[2:]) not in one_places]
    rows += [("dropped", *x) for x in one if (x[0], *x[2:]) not in other_places]
    differing = sorted({name for name, _ in first.checksums.items() ^ second.checksums.items()})
    return Difference(pd.DataFrame(rows, columns=["change", *PLACE]), differing)
