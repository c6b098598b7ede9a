"""Puts files that have been read into a project, all of them or none."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ed_assist.corpus import Split, sentences_of
from ed_assist.errors import ProjectError
from ed_assist.formats.files import CorpusFile
from ed_assist.localize.settings import FEW_EXAMPLES
from ed_assist.review.labels import all_sentences
from ed_assist.store import corpus, event_types
from ed_assist.store.database import Database
from ed_assist.store.event_types import EventType

#: Shorter sentences, such as "Read more", repeat by chance.
MIN_REPEATED_TOKENS = 5
MAX_NAMED_TYPES = 20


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
    counts = len(file.documents), len(sentences), sum(len(each.triggers) for each in sentences)
    return ImportedFile(name or file.source.name, file.format, file.split, *counts)


def store_files(database: Database, files: Sequence[CorpusFile]) -> ImportReport:
    imported, warnings = [], []
    with database.write() as connection:
        for file in files:
            stored = corpus.files(connection)
            checksum = corpus.checksum(file.source)
            if same := next((each for each in stored if each.checksum == checksum), None):
                warnings.append(_already_imported(file, same))
                continue
            name = _free_name(file, stored)
            corpus.add_file(connection, file, name)
            imported.append(describe(file, name))
            warnings += [f"Left out: {message}" for message in file.bad_triggers]
            warnings += filter(None, [unannotated(file)])
        types = event_types.listed(connection)
    if imported:
        warnings += filter(None, [few_examples(types), _repeated_sentences(database)])
    return ImportReport(imported, warnings)


def few_examples(types: Iterable[EventType]) -> str | None:
    few = [f"{each.name} ({each.labels})" for each in types if each.labels < FEW_EXAMPLES]
    if not few:
        return None
    more = f" and {len(few) - MAX_NAMED_TYPES} more" if len(few) > MAX_NAMED_TYPES else ""
    return (
        f"Types with fewer than {FEW_EXAMPLES} labels: {', '.join(few[:MAX_NAMED_TYPES])}{more}. "
        "Little will be found for them until you add examples in review and retrain."
    )


def unannotated(file: CorpusFile) -> str | None:
    if all(sentence.annotated for sentence in sentences_of(file.documents)):
        return None
    return (
        f"{file.source.name} has text whose labels are withheld, as in MAVEN's test file. It gets "
        "suggestions for all of its events, and only your verdicts on it are learned from."
    )


def _already_imported(file: CorpusFile, same: corpus.StoredFile) -> str:
    message = f"{file.source.name} is already in the project, as {same.name} in {same.split}."
    if same.split is file.split:
        return message
    return f"{message} To move it to {file.split}, use the Corpus page or set-split."


def _free_name(file: CorpusFile, stored: Sequence[corpus.StoredFile]) -> str:
    """Files go out under their names, which must differ even where case is ignored."""
    taken = {each.name.casefold(): each.split for each in stored}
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
    sentences = [
        s for s in all_sentences(database) if len(s.sentence.tokens) >= MIN_REPEATED_TOKENS
    ]
    in_train = {each.sentence.tokens for each in sentences if each.split is Split.TRAIN}
    repeated = [
        s for s in sentences if s.split is not Split.TRAIN and s.sentence.tokens in in_train
    ]
    if not repeated:
        return None
    first = repeated[0]
    return (
        f"Sentences of dev or test that are also in train: {len(repeated)}. They flatter a "
        f"detector's scores. The first is sentence {first.position} of {first.document}."
    )
