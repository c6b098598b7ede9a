"""What a file's format cannot hold: reported in an export's notes, and earlier in review.

Only a format's writer knows what fits, so review finds out by writing the files in memory.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

from ed_assist.core.corpus import Trigger
from ed_assist.errors import FormatError
from ed_assist.formats import FORMATS
from ed_assist.formats.support.base import Format
from ed_assist.formats.support.loading import some_of
from ed_assist.formats.support.revision import Revision, TriggerEdit
from ed_assist.review import revisions
from ed_assist.store import corpus, files
from ed_assist.store.database import Database

#: How long a reviewer's request waits for a trial. A large file's answer goes with a later one.
PATIENCE_SECONDS = 0.3
_background = ThreadPoolExecutor(1)
_latest_trials: dict[Database, Future[list["Unfit"]]] = {}

#: A file's id, its checksum and its edits: all that the outcome of a trial depends on.
_FileState = tuple[int, str, tuple[TriggerEdit, ...]]


@dataclass(frozen=True)
class Unfit:
    """A settled edit that an export would leave out."""

    sentence_id: int
    trigger: Trigger
    message: str


def loss_notes(
    format: Format, written: Sequence[Revision], types: Collection[str]
) -> list[list[str]]:
    """For each revision that a writer has made, the messages about what it lost.

    `types` are the corpus's event types, among which the format may spell two alike.
    """
    spelled_as: defaultdict[str, set[str]] = defaultdict(set)
    for revision in written:
        for name, spelling in revision.respelled.items():
            spelled_as[spelling] |= {name, spelling} if spelling in types else {name}
    notes = []
    for revision in written:
        notes.append([*_left_out_notes(format, revision), *_dropped_notes(revision)])
        for name, spelling in revision.respelled.items():
            notes[-1].append(f'In {format.name}, the type "{name}" is written {spelling}.')
            if len(alike := sorted(spelled_as[spelling])) > 1:
                quoted = " and ".join(f'"{name}"' for name in alike)
                notes[-1].append(
                    f"In {format.name}, the types {quoted} are spelled alike, and become one. "
                    "An export as oneie keeps them apart."
                )
    return notes


def _left_out_notes(format: Format, revision: Revision) -> Iterator[str]:
    name = revision.source.name
    if revision.links_left_out:
        yield (
            f"{name} lacks {len(revision.links_left_out):,} of the links, since it lacks one of "
            "their events, or its eid."
        )
    groups = defaultdict(list)
    for edit, reason in revision.left_out.items():
        document = revision.documents[edit.document].id
        where = f"{edit.label.type}; {document}, sentence {edit.sentence + 1}"
        what = "corrections" if edit.before else "triggers"
        groups[what, reason].append(f'"{_words(revision, edit)}" ({where})')
    for (what, reason), lost in groups.items():
        yield (
            f"{name} lacks {len(lost):,} of the {what}, since in {format.name} {reason}: "
            f"{some_of(lost)}. An export as oneie holds them all."
        )


def _dropped_notes(revision: Revision) -> Iterator[str]:
    if revision.dropped:
        nouns = Counter(dropped.noun for dropped in revision.dropped)
        counts = (f"{n:,} {noun}{'s' * (n != 1)}" for noun, n in sorted(nouns.items()))
        yield (
            f"{revision.source.name} loses what hung on its removed or retyped triggers: "
            f"{', '.join(counts)}."
        )


def _words(revision: Revision, edit: TriggerEdit) -> str:
    sentence = revision.documents[edit.document].sentences[edit.sentence]
    return sentence.text(edit.label.start, edit.label.end)


def unfit(database: Database) -> list[Unfit]:
    """The settled edits that an export in the files' own formats would leave out."""
    with database.read() as connection:
        stored = files.listed(connection)
    limited = [file for file in stored if not FORMATS[file.format].holds_any]
    if not limited:
        return []
    changes = revisions.changes_by_file(database, stored)
    groups = defaultdict(list)
    for file in limited:
        # Files of many documents are tried together: one can take its tag scheme from another.
        key = file.format, file.id if FORMATS[file.format].per_document else None
        groups[key].append((file.id, file.checksum, tuple(changes[file.id])))
    return [
        loss
        for (format, _), group in groups.items()
        if any(edits for *_, edits in group)
        for loss in _trial(database, format, tuple(group))
    ]


@lru_cache(maxsize=4096)
def _trial(database: Database, format: str, group: tuple[_FileState, ...]) -> list[Unfit]:
    edits = {file_id: file_edits for file_id, _, file_edits in group}
    with database.read() as connection:
        members = [file for file in files.listed(connection) if file.id in edits]
    planned = [revisions.revision_of(database, file, edits[file.id]) for file in members]
    with suppress(FormatError):  # the export will give that message
        FORMATS[format].revise(planned)
    losses = []
    for file, revision in zip(members, planned, strict=True):
        for edit, reason in revision.left_out.items():
            with database.read() as connection:
                sentence_id = corpus.sentence_id(connection, file.id, edit.document, edit.sentence)
            message = (
                f'{"The correction of " * bool(edit.before)}"{_words(revision, edit)}" '
                f"({edit.label.type}) will be left out of {file.name}, since in {format} {reason}."
            )
            losses.append(Unfit(sentence_id, edit.label, message))
    return losses


def unfit_if_ready(database: Database) -> list[Unfit] | None:
    """The latest answer of `unfit`, which runs in the background. None while there is none."""
    earlier = _latest_trials.get(database)
    if earlier and not earlier.done():
        return None
    trial = _latest_trials[database] = _background.submit(unfit, database)
    with suppress(TimeoutError):
        return trial.result(PATIENCE_SECONDS)
    return earlier.result() if earlier and not earlier.exception() else None
