"""Stores files that have been read in a project, all of them or none, and withdraws them."""

from array import array
from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

import numpy as np
from sqlalchemy import Connection

from ed_assist.core.corpus import Split
from ed_assist.errors import ProjectError
from ed_assist.formats import FORMATS
from ed_assist.formats.support.loading import CorpusFile, some_of
from ed_assist.models.triggers.settings import FEW_EXAMPLES
from ed_assist.review.labels import all_sentences
from ed_assist.store import corpus, type_changes
from ed_assist.store import files as stored_files
from ed_assist.store.corpus import EventType
from ed_assist.store.database import Database
from ed_assist.store.files import StoredFile
from ed_assist.store.moves import Move
from ed_assist.transfer import replacing
from ed_assist.transfer.replacing import NewFile

#: Shorter sentences, such as "Read more", repeat by chance.
MIN_REPEATED_TOKENS = 5
#: More files than this, from one folder and of one format and split, are shown as one.
MAX_LISTED_FILES = 3
HOW_TO_REPLACE = "import it with the option to replace, and verdicts will follow"


@dataclass(frozen=True)
class ImportedFile:
    name: str
    format: str
    split: Split
    documents: int
    sentences: int
    triggers: int
    #: The splits of its documents. `split` is the first.
    splits: tuple[Split, ...] = ()

    @property
    def only_split(self) -> Split | None:
        """None if its documents are in several splits."""
        return None if self.splits[1:] else self.split

    @property
    def counts(self) -> str:
        numbers = {"document": self.documents, "sentence": self.sentences, "trigger": self.triggers}
        return ", ".join(f"{n:,} {noun}{'s' * (n != 1)}" for noun, n in numbers.items())


@dataclass(frozen=True)
class ImportReport:
    files: list[ImportedFile]
    warnings: list[str]

    def _repr_pretty_(self, printer: Any, _cycle: bool) -> None:
        """How a notebook shows it."""
        lines = [f"{x.name} ({', '.join(x.splits)}): {x.counts}" for x, _ in grouped(self.files)]
        printer.text("\n".join([*lines, *self.warnings]))


def describe(file: CorpusFile, name: str | None = None) -> ImportedFile:
    documents = file.documents
    counts = len(documents), documents.sentence_count, documents.trigger_count
    splits = _in_order(documents.splits)
    return ImportedFile(name or file.source.name, file.format, splits[0], *counts, splits)


def _in_order(splits: Iterable[Split]) -> tuple[Split, ...]:
    return tuple(sorted(set(splits), key=list(Split).index))


def grouped(files: Sequence[ImportedFile]) -> list[tuple[ImportedFile, list[int]]]:
    """The lines of a list of files, each with the positions of the files that it sums up."""
    groups = defaultdict(list)
    for at, file in enumerate(files):
        groups[PurePosixPath(file.name).parent, file.format, file.split].append(at)
    lines = []
    for (_, format, split), places in groups.items():
        if len(places) <= MAX_LISTED_FILES:
            lines += [(files[at], [at]) for at in places]
            continue
        counts = [(files[at].documents, files[at].sentences, files[at].triggers) for at in places]
        name = f"{files[places[0]].name} and {len(places) - 1:,} more"
        documents, sentences, triggers = map(sum, zip(*counts, strict=True))
        splits = _in_order(x for at in places for x in files[at].splits)
        total = ImportedFile(name, format, split, documents, sentences, triggers, splits)
        lines.append((total, places))
    return sorted(lines, key=lambda line: line[1])


@dataclass(frozen=True)
class Preview:
    """What importing some files would do to those in the project."""

    #: The files as they would be stored, by their positions. Those passed over are missing.
    files: Mapping[int, ImportedFile]
    #: The names of the files that would be replaced.
    replaced: Sequence[str]
    #: A message about the replaced files, and about any withdrawn ones that would come back.
    outcome: str | None
    verdicts_left: int
    warnings: Sequence[str]


def preview(
    database: Database,
    files: Sequence[CorpusFile],
) -> Preview:
    """What `store_files` would do with `replace`."""
    new_files, warnings = _plan(database, files, replace=True)
    moves = replacing.plan_moves(database, list(new_files.values()))
    placed = replacing.with_earlier_splits(database, list(new_files.values()), moves)
    with database.read() as connection:
        following, left = replacing.count_verdicts(connection, placed, moves)
    described = {at: describe(x.file, x.name) for at, x in zip(new_files, placed, strict=True)}
    replaced = [x.name for x in replacing.latest(placed) if not x.withdrawn]
    outcome = _outcome(placed, following, left) if replacing.latest(placed) else None
    return Preview(described, replaced, outcome, left, warnings)


def store_files(
    database: Database, files: Sequence[CorpusFile], *, replace: bool = False
) -> ImportReport:
    """Adds files to a project, all or none. One that is already there is passed over.

    With `replace`, a file takes the place of its earlier version. Verdicts move to the new file
    from the version that it replaces, or from one that has been withdrawn.
    """
    by_position, warnings = _plan(database, files, replace=replace)
    if not by_position:
        return ImportReport([], warnings)
    moves = replacing.plan_moves(database, list(by_position.values()))
    new_files = replacing.with_earlier_splits(database, list(by_position.values()), moves)
    added = [new.file for new in new_files]
    by_id = dict(zip(stored_files.stage(database, added), new_files, strict=True))
    sentences = list(replacing.sentences_in(database, by_id)) if moves else []
    moves = {old: Move(move.old, sentences[move.new.id]) for old, move in moves.items()}
    labels = {label for file in added for label in file.labels()}
    earlier = {version.id: new.name for new in new_files for version in new.versions}
    with database.write() as connection:
        _require_unchanged(connection, new_files)
        if earlier:
            warnings.append(
                _outcome(new_files, *replacing.count_verdicts(connection, new_files, moves))
            )
            stored_files.withdraw(connection, earlier)
        stored_files.publish(connection, {file_id: new.name for file_id, new in by_id.items()})
        corpus.ensure_event_types(connection, labels)
        if earlier:
            warnings += replacing.follow(connection, moves, sentences)
            replacing.follow_draw(connection, by_id)
            stored_files.withdraw_unused_types(connection)
    with database.read() as connection:
        types = corpus.event_types(connection)
        if removed := sorted(labels & type_changes.removed_names(connection)):
            warnings.append(
                f"Labels of removed types are stored, but not used: {some_of(removed)}. "
                "To use them, undo the removal on the Event types page."
            )
    with database.read() as connection:
        stored_files.counts(connection)  # fills the cache, so that no page has to
    warnings += [f"Left out: {message}" for file in added for message in file.bad_triggers]
    warnings += cautions(added)
    warnings += filter(None, [_labels(added), few_examples(types), _repeated_sentences(database)])
    return ImportReport([describe(new.file, new.name) for new in new_files], warnings)


def _plan(
    database: Database, files: Sequence[CorpusFile], *, replace: bool
) -> tuple[dict[int, NewFile], list[str]]:
    """The files to store, by their positions, and warnings about files that are there already."""
    with database.read() as connection:
        present = stored_files.listed(connection)
        withdrawn = stored_files.listed(connection, withdrawn=True)
    versions = defaultdict(list)
    for stored in (*present, *reversed(withdrawn)):
        versions[stored.name.casefold()].append(stored)
    checksums = [stored_files.checksum(file.format, file.source) for file in files]
    earlier = replacing.earlier_versions(database, files, checksums, present)
    replaced = dict(earlier) if replace else {}
    for at in replacing.unchanged(database, files, checksums, replaced):
        del replaced[at]
    out = [latest for latest, *_ in versions.values() if latest.withdrawn]
    returning = replacing.earlier_versions(database, files, checksums, out)
    gone = {stored.id for stored in replaced.values()}
    known = {x.checksum: (x.name, x.split) for x in present if x.id not in gone}
    taken = {x.name.casefold(): x.given_split for x in present}
    new_files, warnings, copies = {}, [], []
    for at, (file, checksum) in enumerate(zip(files, checksums, strict=True)):
        if at in replaced:
            name = _name_in_place_of(replaced[at], file, taken)
        elif checksum in known:
            warnings.append(_already_imported(file, *known[checksum], replace=replace))
            continue
        else:
            name = _free_name(file, taken, earlier.get(at))
            copies += [f"{name} (as {earlier[at].name})"] if at in earlier else []
        old = replaced.get(at) or returning.get(at)
        new_files[at] = NewFile(file, name, versions[old.name.casefold()] if old else ())
        known[checksum], taken[name.casefold()] = (name, file.split), file.split
    if copies:
        warnings.append(
            f"Most of the text of {some_of(copies)} is in the project already, and would count "
            f"twice. If it is a newer version, withdraw the copy and {HOW_TO_REPLACE}."
        )
    return new_files, warnings


def _require_unchanged(connection: Connection, new_files: Sequence[NewFile]) -> None:
    """Refuses an import that another one, or a withdrawal, has overtaken."""
    present = stored_files.names(connection)
    replaced = {x.id for x in replacing.latest(new_files) if not x.withdrawn}
    taken = {name.casefold() for file_id, name in present.items() if file_id not in replaced}
    if replaced - present.keys() or any(new.name.casefold() in taken for new in new_files):
        raise ProjectError(
            "The project's files were changed during the import, so nothing was added. Try again."
        )


def _outcome(new_files: Sequence[NewFile], following: int, left: int) -> str:
    """A message about the earlier versions of these files, and their verdicts."""
    names = some_of([x.name + " (withdrawn)" * x.withdrawn for x in replacing.latest(new_files)])
    message = f"In place of {names}. Verdicts that follow: {following:,}."
    if not left:
        return message
    return (
        f"{message} Verdicts that cannot follow, since their text has changed or gone: {left:,}. "
        "Those stay in the log, and are not exported."
    )


def named_files(connection: Connection, name: str) -> list[StoredFile]:
    """The file of this name, or all those in the folder of this name."""
    stored = stored_files.listed(connection)
    folder = name.rstrip("/") + "/"
    matches = [file for file in stored if file.name == name or file.name.startswith(folder)]
    if not matches:
        known = some_of([file.name for file in stored])
        raise ProjectError(f"The project has no {name}. Choose from: {known}.")
    return matches


def withdraw(database: Database, names: Iterable[str]) -> list[str]:
    """Takes files out of the corpus, the queue and the exports. Their verdicts stay in the log."""
    with database.write() as connection:
        chosen = {file.id: file for name in names for file in named_files(connection, name)}
        stored_files.withdraw(connection, {file.id: file.name for file in chosen.values()})
        stored_files.withdraw_unused_types(connection)
    return [file.name for file in chosen.values()]


def cautions(files: Sequence[CorpusFile]) -> list[str]:
    """The readers' warnings about files, and a warning about any unlabelled text in them."""
    warnings = [warning for file in files for warning in file.warnings]
    unlabelled = [file.source.name for file in files if not file.documents.annotated]
    if unlabelled:
        warnings.append(
            f"There is text that nobody has labelled, or whose labels are withheld, in "
            f"{some_of(unlabelled)}. It gets suggestions for all of its events, and only your "
            "verdicts on it are learned from."
        )
    return warnings


def may_hold_entities(file: CorpusFile) -> bool:
    """Whether a file's labels may be entities, so that the user should choose the types."""
    # brat's E lines say which spans are events.
    return FORMATS[file.format].any_spans and file.source.options.get("lines") != "E"


def _labels(files: Sequence[CorpusFile]) -> str | None:
    labels = sorted({x for file in filter(may_hold_entities, files) for x in file.labels()})
    return f"Labels taken as event types: {some_of(labels)}." if labels else None


def few_examples(types: Iterable[EventType]) -> str | None:
    """A warning about the event types that have too few labels to learn from, if any."""
    few = [f"{x.name} ({x.labels})" for x in types if x.labels < FEW_EXAMPLES]
    if not few:
        return None
    return (
        f"Types with fewer than {FEW_EXAMPLES} labels: {some_of(few)}. "
        "Until they have more, a scan goes by their names, guidelines and seed words."
    )


def _already_imported(file: CorpusFile, name: str, split: Split, *, replace: bool) -> str:
    message = f"{file.source.name} is already in the project, as {name} in {split}."
    if split is not file.split:
        return f"{message} To move it to {file.split}, use the Corpus page or set-split."
    return message if replace else f"{message} To read it with other labels, {HOW_TO_REPLACE}."


def _name_in_place_of(old: StoredFile, file: CorpusFile, taken: Container[str]) -> str:
    """A newer version keeps its own name, whose ending may matter, in the old one's folder."""
    name = str(PurePosixPath(old.name).with_name(file.source.path.name))
    if name.casefold() != old.name.casefold() and name.casefold() in taken:
        raise ProjectError(
            f"{file.source.name} has the text of {old.name}, but the project has another {name}. "
            "Withdraw the one that it is to replace, and import it again."
        )
    return name


def _free_name(file: CorpusFile, taken: Mapping[str, Split], old: StoredFile | None) -> str:
    """The name to store a file under, which differs from all others even if case is ignored."""
    if old and replacing.is_namesake(old, file):
        raise ProjectError(
            f"The project already has another {old.name}. If this is a newer version, "
            f"{HOW_TO_REPLACE}. To keep both, import this one into another split, or as a part "
            "of a folder."
        )
    for name in (file.source.name, f"{file.split}/{file.source.name}"):
        if name.casefold() not in taken:
            return name
        if taken[name.casefold()] is file.split:
            break
    raise ProjectError(
        f"The project or this import already has another {file.source.name} in {file.split}. "
        "Import the folder that holds them both, so that their folders tell them apart."
    )


def _repeated_sentences(database: Database) -> str | None:
    """A warning about the sentences of dev or test that are also in train, if any."""
    with database.read() as connection:
        splits = {split for _, split in stored_files.counts(connection)}
    if Split.TRAIN not in splits or len(splits) == 1:
        return None
    # The sentences themselves would fill the memory.
    in_train, others, other_ids = array("q"), array("q"), array("q")
    for stored in all_sentences(database):
        if len(stored.sentence.tokens) < MIN_REPEATED_TOKENS:
            continue
        if stored.split is Split.TRAIN:
            in_train.append(hash(stored.sentence.tokens))
        else:
            others.append(hash(stored.sentence.tokens))
            other_ids.append(stored.id)
    repeated = np.asarray(other_ids)[np.isin(others, in_train)]
    if not repeated.size:
        return None
    with database.read() as connection:
        [first] = corpus.sentences_by_id(connection, repeated[:1].tolist()).values()
    return (
        f"Sentences of dev or test that are also in train: {len(repeated)}. They flatter a "
        f"detector's scores. The first is sentence {first.position + 1} of {first.document}."
    )
