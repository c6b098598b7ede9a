"""What the verdicts add to each imported file."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from ed_assist.core.corpus import Document, Split
from ed_assist.core.link import Link
from ed_assist.formats.support.revision import Addition, Revision
from ed_assist.store import corpus, verdicts
from ed_assist.store import files as stored_files
from ed_assist.store.database import Database, in_parts
from ed_assist.store.files import StoredFile

DOCUMENTS_PER_READ = 500


@dataclass(frozen=True)
class Change:
    file: str
    split: Split
    doc: str
    sentence: int
    start: int
    end: int
    text: str
    type: str
    reviewer: str
    reason: str
    comment: str


#: For each file's id, its accepted triggers.
Accepted = Mapping[int, Mapping[Addition, Change]]


def accepted_in(database: Database, files: Sequence[StoredFile]) -> Accepted:
    with database.read() as connection:
        accepted = {
            (outcome.verdict.sentence_id, outcome.accepted): outcome.verdict
            for outcome in verdicts.outcomes(connection)
            if outcome.accepted
        }
        sentences = corpus.sentences_by_id(connection, (owner for owner, _ in accepted))
    names = {file.id: file.name for file in files}
    changes: dict[int, dict[Addition, Change]] = {file.id: {} for file in files}
    for (sentence_id, trigger), verdict in sorted(accepted.items(), key=lambda item: item[0]):
        at = sentences[sentence_id]
        changes[at.source_id][Addition(at.document_position, at.position, trigger)] = Change(
            names[at.source_id],
            at.split,
            at.document,
            at.position,
            trigger.start,
            trigger.end,
            at.sentence.text(trigger.start, trigger.end),
            trigger.type,
            verdict.reviewer,
            verdict.reason,
            verdict.comment,
        )
    return changes


def documents_of(
    database: Database, file: StoredFile, only: Collection[int] | None = None
) -> dict[int, Document]:
    """By position. Read in parts, since a long read would hold up verdicts."""
    with database.read() as connection:
        ids = corpus.document_ids(connection, file.id)
    wanted = ids if only is None else [ids[position] for position in only]
    found: dict[int, Document] = {}
    for part in in_parts(wanted, DOCUMENTS_PER_READ):
        with database.read() as connection:
            found |= corpus.documents_by_id(connection, part)
    return {position: found[each] for position, each in enumerate(ids) if each in found}


def revision_of(
    database: Database,
    file: StoredFile,
    additions: Collection[Addition],
    links: Sequence[Link] = (),
) -> Revision:
    with database.read() as connection:
        source = stored_files.source(connection, file)
    changed = {addition.document for addition in additions} | ({0} if links else set())
    documents = documents_of(database, file, changed) if changed else {}
    return Revision(source, list(additions), documents, links)
