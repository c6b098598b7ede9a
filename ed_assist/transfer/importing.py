"""Stores files that have been read in a project, all of them or none, and withdraws them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from sqlalchemy import Connection

from ed_assist.core.corpus import Split, sentences_of
from ed_assist.errors import ProjectError
from ed_assist.formats import FORMATS
from ed_assist.formats.support.loading import CorpusFile, some_of
from ed_assist.models.triggers.settings import FEW_EXAMPLES
from ed_assist.review import ledger
from ed_assist.review.labels import all_sentences
from ed_assist.store import corpus, event_types
from ed_assist.store import files as stored_files
from ed_assist.store.database import Database, in_parts
from ed_assist.store.event_types import EventType
from ed_assist.store.files import StoredFile

#: Shorter sentences, such as "Read more", repeat by chance.
MIN_REPEATED_TOKENS = 5
#: More files than this, from one folder and of one format and split, are shown as one.
MAX_LISTED_FILES = 3


@dataclass(frozen=True)
class ImportedFile:
    name: str
    format: str
    split: Split
    documents: int
    sentences: int
    triggers: int

    @property
    def counts(self) -> str:
        numbers = {"document": self.documents, "sentence": self.sentences, "trigger": self.triggers}
        return ", ".join(f"{n:,} {noun}{'s' * (n != 1)}" for noun, n in numbers.items())


@dataclass(frozen=True)
class ImportReport:
    files: list[ImportedFile]
    warnings: list[str]


def describe(file: CorpusFile, name: str | None = None) -> ImportedFile:
    sentences = sentences_of(file.documents)
    counts = len(file.documents), len(sentences), sum(len(x.triggers) for x in sentences)
    return ImportedFile(name or file.source.name, file.format, file.split, *counts)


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
        totals = map(sum, zip(*counts, strict=True))
        lines.append((ImportedFile(name, format, split, *totals), places))
    return sorted(lines, key=lambda line: line[1])


def store_files(database: Database, files: Sequence[CorpusFile]) -> ImportReport:
    """Adds files to a project in one transaction. One that is already there is passed over."""
    imported, added, warnings = [], [], []
    with database.write() as connection:
        stored = stored_files.listed(connection)
        withdrawn = stored_files.listed(connection, withdrawn=True)
        known = {x.checksum: (x.name, x.split) for x in stored}
        taken = {x.name.casefold(): x.split for x in stored}
        for file in files:
            checksum = stored_files.checksum(file.format, file.source)
            if checksum in known:
                warnings.append(_already_imported(file, *known[checksum]))
                continue
            name = _free_name(file, taken)
            alike = (x for x in withdrawn if x.checksum == checksum)
            if same := next((x for x in alike if _reads_alike(connection, x, file)), None):
                stored_files.restore(connection, same, file, name)
                ledger.resettle(
                    connection, stored_files.sentence_ids_with_verdicts(connection, same.id)
                )
                warnings.append(f"{name} had been withdrawn. It is back, with its verdicts.")
            else:
                stored_files.add(connection, file, name)
            known[checksum], taken[name.casefold()] = (name, file.split), file.split
            imported.append(describe(file, name))
            added.append(file)
            warnings += [f"Left out: {message}" for message in file.bad_triggers]
        types = event_types.listed(connection)
    if imported:
        with database.read() as connection:
            stored_files.counts(connection)  # fills the cache, so that no page has to
        warnings += cautions(added)
        warnings += filter(
            None, [_labels(added), few_examples(types), _repeated_sentences(database)]
        )
    return ImportReport(imported, warnings)


def _reads_alike(connection: Connection, stored: StoredFile, file: CorpusFile) -> bool:
    """Whether a stored file has the documents and labels that `file` has just been read to."""
    ids = corpus.document_ids(connection, stored.id)
    stored_documents = (
        x for part in in_parts(ids) for x in corpus.documents_by_id(connection, part).values()
    )
    read = [(x.id, x.sentences) for x in file.documents if x.sentences]
    return len(ids) == len(file.documents) and read == [
        (x.id, x.sentences) for x in stored_documents
    ]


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
        stored_files.withdraw(connection, list(chosen.values()))
    return [file.name for file in chosen.values()]


def cautions(files: Sequence[CorpusFile]) -> list[str]:
    """The readers' warnings about files, and a warning about any unlabelled text in them."""
    warnings = [warning for file in files for warning in file.warnings]
    unlabelled = [
        file.source.name
        for file in files
        if not all(sentence.annotated for sentence in sentences_of(file.documents))
    ]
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
        "Little will be found for them until you add examples in review and retrain."
    )


def _already_imported(file: CorpusFile, name: str, split: Split) -> str:
    message = f"{file.source.name} is already in the project, as {name} in {split}."
    if split is file.split:
        return message
    return f"{message} To move it to {file.split}, use the Corpus page or set-split."


def _free_name(file: CorpusFile, taken: Mapping[str, Split]) -> str:
    """The name to store a file under, which differs from all others even if case is ignored."""
    for name in (file.source.name, f"{file.split}/{file.source.name}"):
        if name.casefold() not in taken:
            return name
        if taken[name.casefold()] is file.split:
            break
    raise ProjectError(
        f"The project already has another {file.source.name} in {file.split}. "
        "Rename this file to add it too, or import it into a new project."
    )


def _repeated_sentences(database: Database) -> str | None:
    """A warning about the sentences of dev or test that are also in train, if any."""
    in_train, others = set(), []
    for stored in all_sentences(database):
        if len(stored.sentence.tokens) < MIN_REPEATED_TOKENS:
            continue
        text = hash(stored.sentence.tokens)  # the sentences themselves would fill the memory
        if stored.split is Split.TRAIN:
            in_train.add(text)
        else:
            others.append((text, stored.position, stored.document))
    repeated = [place for text, *place in others if text in in_train]
    if not repeated:
        return None
    position, document = repeated[0]
    return (
        f"Sentences of dev or test that are also in train: {len(repeated)}. They flatter a "
        f"detector's scores. The first is sentence {position} of {document}."
    )
