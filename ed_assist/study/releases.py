"""A release: the revised corpus with its data card, patch and report, frozen under a name.

Its checksum covers the corpus's files alone, so that whoever applies the patch can verify it.
"""

import hashlib
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

import pandas as pd
from sqlalchemy import Connection

from ed_assist.core.corpus import Split
from ed_assist.core.edit import ChangeKind, count_changes, summary_of
from ed_assist.errors import ProjectError
from ed_assist.formats import FORMATS
from ed_assist.formats.support.source import Source
from ed_assist.review import revisions
from ed_assist.review.link_documents import accepted_links
from ed_assist.review.revisions import Change
from ed_assist.runtime import output
from ed_assist.store import files, project_settings, study
from ed_assist.store.database import Database
from ed_assist.store.project_settings import Publication
from ed_assist.store.study import Release
from ed_assist.store.tables import now
from ed_assist.study import data_card, rendering, report
from ed_assist.study.data_card import SplitCounts
from ed_assist.study.hub import DataFile
from ed_assist.study.methods import bibtex, methods_paragraph
from ed_assist.transfer import exporting, patches
from ed_assist.transfer.exporting import RevisedFile

#: A release's name becomes part of file names.
NAME = re.compile(r"[^\W_][\w.-]{0,59}")
CHECKSUMS = "SHA256SUMS"
CHANGES = "revision.changes.csv"
MAX_CHARACTERS = 10_000  # in each field of a data card
_PRIVATE = ["reviewer", "comment"]


def create(database: Database, /, name: str, **choices: Any) -> Release:
    """Freezes the current revision under a new name.

    `choices` are fields of a `Publication`. Any that is missing or None is as in the last release.
    """
    name = name.strip()
    with database.read() as connection:
        _check_name(connection, name)
        publication = _updated(project_settings.publication(connection), choices)
    before = _current_labels(database)
    patch = patches.create(database, marked=publication.marked)
    revised = exporting.revised_files(database, list(Split), marked=publication.marked)
    figures = report.build(database)
    corpus = exporting.by_name(revised)
    checksums = {file: hashlib.sha256(data).hexdigest() for file, data in sorted(corpus.items())}
    listing = "".join(f"{checksum}  {file}\n" for file, checksum in checksums.items()).encode()
    checksum = hashlib.sha256(listing).hexdigest()
    left_out = [_public(change) for file in revised for change in file.left_out]
    links = [asdict(link) for file in revised for link in file.links]
    figures["methods"] = methods_paragraph(figures, publication.title, len(left_out))
    figures["release"] = {
        "name": name,
        "checksum": checksum,
        "notes": exporting.notes_on(revised) + _unmarked_notes(database, publication),
        "unsettled_labels": figures["labels"]["unsettled"],
        "links_added": len(links),
        "links": links,
        "left_out": left_out,
    }
    extras = {CHECKSUMS: listing, "revision.patch.json": patch}
    extras |= _documentation(database, publication, figures, revised)
    if _current_labels(database) != before:
        raise ProjectError("The labels changed while the release was made. Make it again.")
    if taken := {x.casefold() for x in extras} & {x.casefold() for x in corpus}:
        raise ProjectError(
            f"A release has a file of its own called {min(taken)}. Withdraw the corpus file of "
            "that name, and import it under another. Its verdicts will follow."
        )
    changes = [asdict(change) for file in revised for change in file.changes]
    release = Release(name, now(), checksum, checksums, changes, figures)
    archive = output.zip_of(corpus | extras)
    with database.write() as connection:
        _check_name(connection, name)
        study.add_release(connection, release, patch, archive)
        project_settings.set_publication(connection, publication)
    return release


def _check_name(connection: Connection, name: str) -> None:
    if not NAME.fullmatch(name):
        raise ProjectError(
            "Name the release with up to 60 letters, digits, dots and dashes, as in v1.0."
        )
    if name.casefold() in (existing.name.casefold() for existing in study.releases(connection)):
        raise ProjectError(
            f'There is already a release "{name}", which is final. Choose another name.'
        )


def _updated(publication: Publication, choices: Mapping[str, Any]) -> Publication:
    given = {name: value for name, value in choices.items() if value is not None}
    for name in (name for name, value in given.items() if isinstance(value, str)):
        if len(given[name]) > MAX_CHARACTERS:
            raise ProjectError(f"The {name} has over {MAX_CHARACTERS:,} characters. Shorten it.")
        text = given[name].encode(errors="replace").decode()  # a shell can pass broken bytes
        given[name] = text.strip() if name == "citation" else " ".join(text.split())
    return replace(publication, **given)


def _unmarked_notes(database: Database, publication: Publication) -> list[str]:
    with database.read() as connection:
        formats = sorted({file.format for file in files.listed(connection)})
    return [
        f"The {name} format has no place for a mark, so only {CHANGES} tells the added triggers."
        for name in formats
        if publication.marked and not FORMATS[name].mark
    ]


def _public(change: Change) -> dict[str, Any]:
    """A change without its reviewer, and without their comment, which may name someone."""
    return {key: value for key, value in asdict(change).items() if key not in _PRIVATE}


def _documentation(
    database: Database,
    publication: Publication,
    figures: report.Report,
    revised: Sequence[RevisedFile],
) -> dict[str, bytes]:
    """The files that describe a release: its data card, its methods and its tables of changes."""
    with database.read() as connection:
        stored, documents = files.listed(connection), files.documents(connection)
    tables = {CHANGES: exporting.changes_table(revised).drop(columns=_PRIVATE)}
    if links := figures["release"]["links"]:
        tables["revision.links.csv"] = pd.DataFrame(links)
    if any(len(file.splits) > 1 for file in stored):
        splits = [(document.split, document.name) for document in documents]
        tables["revision.splits.csv"] = pd.DataFrame(splits, columns=["split", "doc"])
    counts = defaultdict[Split, SplitCounts](SplitCounts)
    for file in stored:
        for document in files.imported_documents(database, file.id).values():
            counts[document.split].add_document(document)
    for change in (change for file in revised for change in file.changes):
        counts[change.split].add_change(change)
    data = {file.name: file.data for file in revised}
    data_files = [
        DataFile(Source(x.name, data[x.name], options=x.options), x.format, x.splits)
        for x in stored
    ]
    corpus_entry = f"\n{publication.citation}\n" if publication.citation.startswith("@") else ""
    in_order = {split: counts[split] for split in Split if split in counts}
    return {
        "README.md": data_card.write(publication, figures, data_files, in_order, list(tables)),
        "methods.tex": rendering.methods_latex(figures),
        "references.bib": (bibtex(figures) + corpus_entry).encode(),
        **{name: output.spreadsheet_csv(table) for name, table in tables.items()},
    }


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
