"""The revised corpus, its changes and its verdicts as frames, with each sentence's row."""

import logging
from collections.abc import Collection, Hashable, Iterable, Sequence
from dataclasses import fields
from functools import lru_cache
from pathlib import PurePosixPath

import pandas as pd

from ed_assist.core.corpus import Split
from ed_assist.errors import ProjectError
from ed_assist.formats import table
from ed_assist.formats.support.revision import TriggerEdit
from ed_assist.formats.support.source import READER_VERSION, Source
from ed_assist.formats.table import frames
from ed_assist.review import revisions
from ed_assist.review.revisions import Change
from ed_assist.store import corpus, files, verdicts
from ed_assist.store.corpus import StoredSentence
from ed_assist.store.database import Database
from ed_assist.store.files import StoredFile
from ed_assist.transfer import exporting, interchange
from ed_assist.transfer.export_losses import loss_notes

_log = logging.getLogger("ed_assist.exporting")  # a public name
SENTENCE_COLUMNS = ["file", "row", "tokens", "sentence_text"]
#: These columns of the table of changes are filled in only when files are written.
_OF_WRITTEN_FILES = ("went_with", "id")


def revised_frame(database: Database, splits: Collection[Split]) -> pd.DataFrame:
    """These splits with their edits: a table's own rows, and a row a sentence for other files."""
    with database.read() as connection:
        stored = files.listed(connection)
    wanted = [file for file in stored if set(file.splits) & set(splits)]
    if not wanted:
        what = "corpus" if len(splits) > 1 else f"{' '.join(splits)} split"
        raise ProjectError(f"The project has no {what}. Import one first.")
    tables = [file for file in wanted if file.format == table.FORMAT.name]
    changes = revisions.changes_by_file(database, stored) if tables else {}
    parts = [_revised_table(database, file, changes[file.id], splits) for file in tables]
    if len(tables) < len(wanted):
        parts.append(_converted(database, splits, {file.name for file in tables}))
    return pd.concat(parts)


def _revised_table(
    database: Database, file: StoredFile, edits: Collection[TriggerEdit], splits: Collection[Split]
) -> pd.DataFrame:
    revision = revisions.revision_of(database, file, edits)
    [source] = table.FORMAT.revise([revision]) if edits else [revision.source]
    for note in loss_notes(table.FORMAT, [revision], ())[0]:
        _log.warning("%s", note)
    frame = _frame_of(source)
    if edits:
        _restore(frame, _frame_of(revision.source))
    if set(file.splits) <= set(splits):
        return frame
    with database.read() as connection:
        is_wanted = [split in splits for split in corpus.document_splits(connection, file.id)]
    return frame.iloc[table.rows_of_documents(source, is_wanted)]


def _restore(revised: pd.DataFrame, original: pd.DataFrame) -> None:
    """Puts back the order of categories, and numbers the rows that new triggers have added."""
    for name, cells in original.select_dtypes("category").items():
        categories = cells.cat.categories.union(revised[name].cat.categories, sort=False)
        revised[name] = revised[name].cat.set_categories(categories)
    index = original.index
    if len(revised) > len(original) and index.dtype.kind in "iu":
        numbers = pd.RangeIndex(len(revised) - len(original), name=index.name)
        revised.index = index.append(numbers + int(index.max()) + 1)


def _frame_of(source: Source) -> pd.DataFrame:
    if (frame := frames.to_frame(source)) is not None:
        return frame
    sheet, _ = table.open_table(source)
    return pd.DataFrame([row.cells for row in sheet.rows], columns=[*dict.fromkeys(sheet.columns)])


def _converted(
    database: Database, splits: Collection[Split], tables: Collection[str]
) -> pd.DataFrame:
    """The files of other formats, converted to one table. `tables` names those to pass over."""
    converted = []
    for file in exporting.revised_files(database, splits, table.FORMAT.name):
        path = PurePosixPath(file.name)
        whole = path.with_stem(path.stem.removesuffix(f".{file.split}"))
        if file.name not in tables and str(whole) not in tables:
            converted.append(file)
    for note in exporting.notes_on(converted):
        _log.warning("%s", note)
    parts = [
        _frame_of(Source(x.name, x.data, options=READER_VERSION)).assign(split=x.split.value)
        for x in converted
    ]
    return pd.concat(parts, ignore_index=True)


def origins(
    database: Database, sentences: Iterable[StoredSentence]
) -> dict[int, tuple[str, Hashable]]:
    """The name of each sentence's file, and its row if that is a table, by the sentence's id."""
    sentences = list(sentences)
    with database.read() as connection:
        stored = [*files.listed(connection), *files.listed(connection, withdrawn=True)]
    names, needed = {x.id: x.name for x in stored}, {x.source_id for x in sentences}
    rows = {
        file.id: _sentence_rows(database, file.id, file.checksum)
        for file in stored
        if file.id in needed and file.format == table.FORMAT.name and not file.withdrawn
    }
    return {
        x.id: (
            names[x.source_id],
            rows[x.source_id][x.document_position][x.position] if x.source_id in rows else None,
        )
        for x in sentences
    }


@lru_cache(maxsize=16)
def _sentence_rows(database: Database, file_id: int, _checksum: str) -> list[list[Hashable]]:
    """The checksum is a part of the key, since another project can take a folder's place."""
    with database.read() as connection:
        source = files.source(connection, files.by_id(connection, file_id))
    labels = frames.row_labels(source)
    return [[labels[at] for at in rows] for rows in table.sentence_rows(source)]


def changes(database: Database, splits: Collection[Split]) -> pd.DataFrame:
    """The table of changes, with every settled edit of a trigger."""
    with database.read() as connection:
        stored = files.listed(connection)
    by_file = revisions.changes_by_file(database, stored)
    with database.read() as connection:
        placed = [
            (corpus.sentence_id(connection, file_id, edit.document, edit.sentence), change)
            for file_id, edits in by_file.items()
            for edit, change in edits.items()
            if change.split in splits
        ]
    columns = [x.name for x in fields(Change) if x.name not in _OF_WRITTEN_FILES]
    frame = pd.DataFrame([vars(change) for _, change in placed], columns=columns)
    frame = frame.astype({"was_start": "Int64", "was_end": "Int64"})
    frame = frame.assign(split=frame["split"].map(str), change=frame["change"].map(str))
    return _with_sentences(database, frame, [sentence_id for sentence_id, _ in placed])


def verdict_log(database: Database, splits: Collection[Split]) -> pd.DataFrame:
    """Every verdict, also those that were changed or undone, oldest first."""
    log = interchange.verdict_log(database, splits)
    with database.read() as connection:
        sentence_of = verdicts.sentences_of(connection, log["id"])
    log = log.assign(purpose=log["purpose"].map(str)).convert_dtypes()
    return _with_sentences(database, log, [sentence_of[uid] for uid in log["id"]])


def _with_sentences(
    database: Database, frame: pd.DataFrame, sentence_ids: Sequence[int]
) -> pd.DataFrame:
    with database.read() as connection:
        sentences = corpus.sentences_by_id(connection, sentence_ids)
    origin = origins(database, sentences.values())
    rows = [
        (*origin[x], sentences[x].sentence.tokens, sentences[x].sentence.text())
        for x in sentence_ids
    ]
    added = pd.DataFrame(rows, columns=SENTENCE_COLUMNS)
    return frame.drop(columns=SENTENCE_COLUMNS, errors="ignore").join(added)
