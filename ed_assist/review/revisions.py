"""The settled edits, sorted into the imported files whose writers will make them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import Connection

from ed_assist.core.corpus import Split, Trigger
from ed_assist.core.correction import Correction
from ed_assist.core.edit import ChangeKind, Edit
from ed_assist.core.kinds import CORRECTIONS, TRIGGERS, Kind
from ed_assist.core.link import Link
from ed_assist.core.verdict import State
from ed_assist.formats.support.revision import Revision, TriggerEdit
from ed_assist.review.link_documents import accepted_links
from ed_assist.store import corpus, label_json, type_changes, verdicts
from ed_assist.store import files as stored_files
from ed_assist.store.corpus import StoredSentence
from ed_assist.store.database import Database, in_parts
from ed_assist.store.files import StoredFile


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
    change: ChangeKind = ChangeKind.ADDED
    #: The span that it had in the file, if it is not added.
    was_start: int | None = None
    was_end: int | None = None
    was_text: str = ""
    #: The arguments, relations and the like that the file lost by this change.
    went_with: str = ""
    id: str = ""  # the one that an added trigger has in the file, in a format with ids
    sentence_text: str = ""  # the tokens that `start` and `end` count, with spaces between them


#: For each file's id, the edits of its triggers, each with its row in the table of changes.
FileChanges = Mapping[int, Mapping[TriggerEdit, Change]]
#: For each sentence's id, the edits of its triggers. A `before` is a label as it was imported.
SentenceEdits = dict[int, dict[Edit[Trigger], Credit]]


def trigger_edits(database: Database, *, additions_only: bool = False) -> SentenceEdits:
    """The settled edits of triggers. With `additions_only`, the files' labels stay as they are.

    The changes of event types are edits too, if the lead has chosen to export them. If not, a new
    or retyped trigger's type has the name that the files have for it.
    """
    with database.read() as connection:
        renames = type_changes.are_exported(connection) and not additions_only
        names = {} if renames else corpus.imported_names(connection)
        edits = reviewed_edits(connection, names)
        changed = corpus.with_changed_types(connection) if renames else []
        if additions_only:
            return _additions(connection, edits, names)
    for sentence_id, label, name in changed:
        in_sentence = edits.setdefault(sentence_id, {})
        correction = next((edit for edit in in_sentence if edit.before == label), None)
        if correction is None:
            after = replace(label, type=name) if name else None
            reason = "type renamed" if name else "type removed"
            in_sentence[Edit(label, after)] = Credit("", reason, "")
        elif name and correction.after and correction.after.type == label.type:  # only moved
            after = replace(correction.after, type=name)
            in_sentence[Edit(label, after)] = in_sentence.pop(correction)
    return edits


def reviewed_edits(
    connection: Connection, names: Mapping[str, str], sentence_ids: Iterable[int] | None = None
) -> SentenceEdits:
    """The edits that verdicts have settled. `names` are those to write for the types chosen."""
    kinds: list[Kind[Any, Any]] = [TRIGGERS, CORRECTIONS]
    accepted = [
        (outcome.verdict, outcome.accepted)
        for part in ([None] if sentence_ids is None else in_parts(sentence_ids))
        for kind in kinds
        for outcome in verdicts.outcomes_of(connection, kind, part, State.ACCEPTED)
    ]
    corrected = (verdict.sentence_id for verdict, x in accepted if isinstance(x, Correction))
    sentences = corpus.sentences_by_id(connection, corrected, as_imported=True)
    current = label_json.current_names(connection)
    edits: SentenceEdits = defaultdict(dict)
    for verdict, chosen in accepted:
        credit = Credit(verdict.reviewer, verdict.reason, verdict.comment)
        if isinstance(chosen, Trigger):
            edits[verdict.sentence_id][Edit(None, chosen.renamed(names))] = credit
        elif isinstance(chosen, Correction):
            # After a merge of types, one label on screen can be several in the file.
            for label in sentences[verdict.sentence_id].sentence.triggers:
                if label.renamed(current) == chosen.before:
                    after = chosen.renamed({**names, chosen.before.type: label.type}).after
                    edits[verdict.sentence_id][Edit(label, after)] = credit
    return dict(edits)


def _additions(
    connection: Connection, edits: SentenceEdits, names: Mapping[str, str]
) -> SentenceEdits:
    """The added triggers, except those that would repeat a label that is left uncorrected."""
    additions: SentenceEdits = {}
    for stored in corpus.sentences_by_id(connection, edits).values():
        labels = [label.renamed(names) for label in stored.sentence.triggers]
        additions[stored.id] = {
            edit: credit
            for edit, credit in edits[stored.id].items()
            if not edit.before and not any(map(edit.label.is_same_event, labels))
        }
    return additions


def link_edits(
    database: Database, file_id: int | None = None, *, additions_only: bool = False
) -> dict[int, list[Edit[Link]]]:
    """The settled edits of links, for the id of each file that has any.

    Links to removed events are among them, so that the writer can say what went with each removal.
    """
    links = accepted_links(database, file_id, corrected=False)
    if not additions_only:
        for file, remaining in accepted_links(database, file_id).items():
            links[file] = sorted({*links[file], *remaining})
    return {file: [Edit(None, link) for link in links[file]] for file in links if links[file]}


def changes_by_file(
    database: Database, files: Sequence[StoredFile], *, additions_only: bool = False
) -> FileChanges:
    """The edits of triggers in each of the project's files, in the order of the text."""
    edits = trigger_edits(database, additions_only=additions_only)
    with database.read() as connection:
        sentences = corpus.sentences_by_id(connection, edits)
    names = {file.id: file.name for file in files}
    changes: dict[int, dict[TriggerEdit, Change]] = {file.id: {} for file in files}
    for sentence_id in sorted(edits):
        stored = sentences[sentence_id]
        for edit, credit in sorted(edits[sentence_id].items(), key=lambda item: item[0].label):
            placed = TriggerEdit(edit.before, edit.after, stored.document_position, stored.position)
            row = _change(names[stored.source_id], stored, placed, credit)
            changes[stored.source_id][placed] = row
    return changes


def _change(file: str, stored: StoredSentence, edit: TriggerEdit, credit: Credit) -> Change:
    text, label, old = stored.sentence.text, edit.label, edit.before
    row = Change(
        *(file, stored.split, stored.document, stored.position),
        *(label.start, label.end, text(label.start, label.end), label.type if edit.after else ""),
        *(credit.reviewer, credit.reason, credit.comment),
        sentence_text=text(),
    )
    if old is None:
        return row
    return replace(
        row,
        was=old.type,
        change=ChangeKind.of(edit),
        was_start=old.start,
        was_end=old.end,
        was_text=text(old.start, old.end),
    )


def any_corrections(database: Database) -> bool:
    """Whether an export would do more to the files than add to them."""
    with database.read() as connection:
        renames = type_changes.are_exported(connection) and type_changes.listed(connection)
        return bool(renames) or not corpus.corrected_triggers(connection)[0].empty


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
    documents = stored_files.imported_documents(database, file.id, edited)
    return Revision(source, list(edits), documents, links)
