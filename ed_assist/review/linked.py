"""A project's TimeML documents with their links, as the verdicts have revised them."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from functools import lru_cache

from ed_assist.core.corpus import Document
from ed_assist.core.kinds import LINKS
from ed_assist.core.link import Event, Link, LinkedDocument, Pair, Place, Relation
from ed_assist.core.verdict import State
from ed_assist.formats import timeml
from ed_assist.formats.timeml.links import has_links
from ed_assist.models.links.graph import consistent_timeline
from ed_assist.store import corpus, files, links, verdicts
from ed_assist.store.database import Database
from ed_assist.store.links import Linkable, Mark


def any_links(database: Database) -> bool:
    with database.read() as connection:
        listed = links.linkable(connection)
        if listed and links.any_marks(connection):
            return True
    return _any_in_files(database, tuple(listed))


@lru_cache(maxsize=8)
def _any_in_files(database: Database, listed: tuple[Linkable, ...]) -> bool:
    for each in listed:
        with database.read() as connection:
            if has_links(files.source(connection, files.by_id(connection, each.file_id))):
                return True
    return False


@lru_cache(maxsize=1024)
def as_imported(database: Database, own: Linkable) -> tuple[LinkedDocument, dict[str, Place]]:
    """With the place of each `eid`."""
    with database.read() as connection:
        source = files.source(connection, files.by_id(connection, own.file_id))
        document = corpus.documents_by_id(connection, [own.id]).get(own.id, Document(own.name, ()))
    return timeml.read_links(source, document)


def revised(
    database: Database, linkable: Linkable, hidden: Collection[Pair] = ()
) -> LinkedDocument:
    """The document with its accepted triggers, and its settled links but for the `hidden` pairs."""
    ids = linkable.sentence_ids
    with database.read() as connection:
        mark = links.marks(connection, linkable.id).get(linkable.id, Mark())
        on_triggers = verdicts.outcomes(connection, ids, State.ACCEPTED)
        on_links = verdicts.outcomes_of(connection, LINKS, ids)
    document = _marked(as_imported(database, linkable)[0], mark)
    added = {
        (outcome.verdict.sentence_id - ids.start, x.start): Event(x.end, x.type, is_new=True)
        for outcome in on_triggers
        if (x := outcome.accepted)
    }
    events = {**added, **document.events}
    settled = {
        link.pair: link
        for link in map(LINKS.settled, on_links)
        if link and link.pair not in hidden and all(place in events for place in link.pair)
    }
    kept = (x for x in document.links if x.pair not in settled or x.relation != Relation.VAGUE)
    return replace(document, events=events, links=list(dict.fromkeys([*kept, *settled.values()])))


def all_revised(database: Database) -> dict[Linkable, LinkedDocument]:
    with database.read() as connection:
        listed = links.linkable(connection)
    return {linkable: revised(database, linkable) for linkable in listed}


def accepted_links(database: Database) -> defaultdict[int, list[Link]]:
    """For each file's id, the accepted links whose events are both still there."""
    by_document, by_file = defaultdict(set), defaultdict[int, list[Link]](list)
    with database.read() as connection:
        listed = links.linkable(connection)
        for outcome in verdicts.outcomes_of(connection, LINKS, state=State.ACCEPTED):
            by_document[outcome.document_id].add(outcome.accepted)
    for linkable in listed:
        if accepted := by_document.get(linkable.id):
            present = revised(database, linkable).links
            by_file[linkable.file_id] = sorted(link for link in present if link in accepted)
    return by_file


def _marked(document: LinkedDocument, mark: Mark) -> LinkedDocument:
    """A table names its vague pairs. Without one, they are all that a full document leaves open."""
    if mark.links is not None:
        return replace(document, links=mark.links, is_full=mark.is_full)
    if not mark.is_full:
        return document
    timeline = consistent_timeline(document.links)
    rest = (Link(*x, timeline.relation(x)) for x in document.pairs if x not in document.given)
    return replace(document, links=[*document.links, *rest], is_full=True)
