"""What hangs on a label, such as its arguments, and would go with it.

Only a format's writer knows, so the removal is tried in memory, on a small part of the file.
"""

from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache

from ed_assist.core.corpus import Trigger
from ed_assist.errors import FormatError
from ed_assist.formats import FORMATS
from ed_assist.formats.support.json_files import Part
from ed_assist.formats.support.revision import Revision, TriggerEdit
from ed_assist.formats.support.source import Source
from ed_assist.review import revisions
from ed_assist.store import corpus, files, label_json
from ed_assist.store.database import Database
from ed_assist.store.files import StoredFile


def of_label(database: Database, sentence_id: int, label: Trigger) -> list[str]:
    """A line on each thing that an export would lose if this original label were removed.

    The label has its type's current name. The other settled edits count as made.
    """
    with database.read() as connection:
        stored = corpus.sentences_by_id(connection, [sentence_id], as_imported=True).get(
            sentence_id
        )
        if stored is None:
            return []
        file = files.by_id(connection, stored.source_id)
        names = label_json.current_names(connection)
    parts, place = parts_of(database, file), (stored.document_position, stored.position)
    if (source := parts.get(place) or parts.get(place[:1])) is None:
        return []
    with database.read() as connection:
        ids, documents = range(sentence_id, sentence_id + 1), {}
        if place not in parts:
            ids = corpus.sentence_ids_of(connection, stored.document_id)
            [documents[0]] = corpus.documents_by_id(connection, [stored.document_id]).values()
        settled = revisions.reviewed_edits(connection, {}, ids)
    removed = {x for x in stored.sentence.triggers if x.renamed(names) == label}
    removals = [TriggerEdit(x, None, 0, sentence_id - ids.start) for x in sorted(removed)]
    others = [
        TriggerEdit(edit.before, edit.after, 0, other_id - ids.start)
        for other_id, edits in settled.items()
        for edit in edits
        if other_id != sentence_id or edit.before not in removed
    ]
    links = revisions.link_edits(database, file.id) if file.format == "timeml" else {}
    revision = Revision(source, [*others, *removals], documents, links.get(file.id, ()))
    with suppress(FormatError):  # the export will give that message
        FORMATS[file.format].revise([revision])
    return [str(x) for x in revision.dropped if not x.causes.isdisjoint(removals)]


def parts_of(database: Database, file: StoredFile) -> Mapping[Part, Source]:
    """A stored file, cut into documents or sentences that can be read quickly."""
    if not FORMATS[file.format].per_document:
        return _cut(database, file.id, file.checksum)
    with database.read() as connection:
        return {(0,): files.source(connection, file)}


@lru_cache(maxsize=8)
def _cut(database: Database, file_id: int, _checksum: str) -> Mapping[Part, Source]:
    with database.read() as connection:
        file = files.by_id(connection, file_id)
        source = files.source(connection, file)
    return FORMATS[file.format].apart(source)
