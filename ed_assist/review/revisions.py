"""The settled edits, sorted into the imported files whose writers will make them."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from ed_assist.core.corpus import Document, Split, Trigger
from ed_assist.core.edit import Edit
from ed_assist.core.link import Link
from ed_assist.formats.support.revision import Revision, TriggerEdit
from ed_assist.review.link_documents import accepted_links
from ed_assist.store import corpus, type_changes, verdicts
from ed_assist.store import files as stored_files
from ed_assist.store.database import Database, in_parts
from ed_assist.store.files import StoredFile

DOCUMENTS_PER_READ = 500


@dataclass(frozen=True)
class Credit:
    """Who settled an edit, and why."""

    reviewer: str
    reason: str
    comment: str


@dataclass(frozen=True)
class Change:
    """A row of the table of changes that comes with an export or a release."""

    file: str
    split: Split
    doc: str
    sentence: int
    start: int
    end: int
    text: str
    type: str  # empty if the trigger is removed
    reviewer: str
    reason: str
    comment: str
    was: str = ""  # the type that it had in the file; empty if it is added


#: For each file's id, the edits of its triggers, each with its row in the table of changes.
FileChanges = Mapping[int, Mapping[TriggerEdit, Change]]


def trigger_edits(database: Database) -> dict[int, dict[Edit[Trigger], Credit]]:
    """The settled edits of triggers, for each sentence's id.

    The changes of event types are edits too, if the lead has chosen to export them. If not, an
    added trigger's type has the name that the files have for it.
    """
    edits: dict[int, dict[Edit[Trigger], Credit]] = defaultdict(dict)
    with database.read() as connection:
        names = {}
        if type_changes.are_exported(connection):
            for sentence_id, label, name in corpus.with_changed_types(connection):
                after = replace(label, type=name) if name else None
                reason = "type renamed" if name else "type removed"
                edits[sentence_id][Edit(label, after)] = Credit("", reason, "")
        else:
            names = corpus.imported_names(connection)
        for outcome in verdicts.outcomes(connection):
            if outcome.accepted:
                verdict = outcome.verdict
                credit = Credit(verdict.reviewer, verdict.reason, verdict.comment)
                edits[verdict.sentence_id][Edit(None, outcome.accepted.renamed(names))] = credit
    return edits


def link_edits(database: Database) -> dict[int, list[Edit[Link]]]:
    """The settled edits of links, for the id of each file that has any."""
    links = accepted_links(database)
    return {file: [Edit(None, link) for link in links[file]] for file in links if links[file]}


def changes_by_file(database: Database, files: Sequence[StoredFile]) -> FileChanges:
    """The edits of triggers in each of the project's files, in the order of the text."""
    edits = trigger_edits(database)
    with database.read() as connection:
        sentences = corpus.sentences_by_id(connection, edits)
    names = {file.id: file.name for file in files}
    changes: dict[int, dict[TriggerEdit, Change]] = {file.id: {} for file in files}
    for sentence_id in sorted(edits):
        stored = sentences[sentence_id]
        for edit, credit in sorted(edits[sentence_id].items(), key=lambda item: item[0].label):
            trigger = edit.label
            placed = TriggerEdit(edit.before, edit.after, stored.document_position, stored.position)
            changes[stored.source_id][placed] = Change(
                names[stored.source_id],
                stored.split,
                stored.document,
                stored.position,
                trigger.start,
                trigger.end,
                stored.sentence.text(trigger.start, trigger.end),
                edit.after.type if edit.after else "",
                credit.reviewer,
                credit.reason,
                credit.comment,
                edit.before.type if edit.before else "",
            )
    return changes


def documents_of(
    database: Database, file: StoredFile, only: Collection[int] | None = None
) -> dict[int, Document]:
    """A file's documents as they were imported, by position: all, or `only` some."""
    with database.read() as connection:
        ids = corpus.document_ids(connection, file.id)
    wanted = ids if only is None else [ids[position] for position in only]
    by_id: dict[int, Document] = {}
    for part in in_parts(wanted, DOCUMENTS_PER_READ):  # a long read would hold up verdicts
        with database.read() as connection:
            by_id |= corpus.documents_by_id(connection, part)
    return {at: by_id[document_id] for at, document_id in enumerate(ids) if document_id in by_id}


def revision_of(
    database: Database,
    file: StoredFile,
    edits: Collection[TriggerEdit],
    links: Sequence[Edit[Link]] = (),
) -> Revision:
    """All that a format's writer needs to make these edits in a stored file."""
    with database.read() as connection:
        source = stored_files.source(connection, file)
    edited = {edit.document for edit in edits} | ({0} if links else set())
    documents = documents_of(database, file, edited) if edited else {}
    return Revision(source, list(edits), documents, links)
