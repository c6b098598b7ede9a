"""A project's TimeML documents with their links, as the verdicts have revised them."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache

from ed_assist.core.corpus import Document
from ed_assist.core.link import Event, Link, LinkedDocument, Pair, Place, Relation
from ed_assist.core.verdict import State
from ed_assist.formats import timeml
from ed_assist.formats.timeml.links import has_links
from ed_assist.models.links.graph import consistent_timeline
from ed_assist.review import link_rule
from ed_assist.review.link_rule import Case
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


def revised(database: Database, own: Linkable, cases: Mapping[Pair, Case]) -> LinkedDocument:
    with database.read() as connection:
        mark = links.marks(connection, own.id).get(own.id, Mark())
        ids = corpus.sentence_ids_of(connection, own.id)
        outcomes = verdicts.outcomes(connection, ids, State.ACCEPTED)
    document = _marked(as_imported(database, own)[0], mark)
    added = {
        (each.verdict.sentence_id - ids.start, x.start): Event(x.end, x.type, is_new=True)
        for each in outcomes
        if (x := each.accepted)
    }
    events = {**added, **document.events}
    settled = {
        pair: each.settled
        for pair, each in cases.items()
        if each.settled and all(place in events for place in pair)
    }
    kept = (x for x in document.links if x.pair not in settled or x.relation != Relation.VAGUE)
    return replace(document, events=events, links=list(dict.fromkeys([*kept, *settled.values()])))


def all_revised(database: Database) -> dict[Linkable, LinkedDocument]:
    with database.read() as connection:
        listed, cases = links.linkable(connection), link_rule.stored(connection)
    return {each: revised(database, each, cases[each.id]) for each in listed}


def accepted_links(database: Database) -> defaultdict[int, list[Link]]:
    """For each file's id."""
    with database.read() as connection:
        listed, cases = links.linkable(connection), link_rule.stored(connection)
    found = defaultdict[int, list[Link]](list)
    for own in (each for each in listed if each.id in cases):
        accepted = {each.accepted for each in cases[own.id].values()}
        standing = revised(database, own, cases[own.id]).links  # a trigger may have been undone
        found[own.file_id] = sorted(each for each in standing if each in accepted)
    return found


def _marked(document: LinkedDocument, mark: Mark) -> LinkedDocument:
    """A table names its vague pairs. Without one, they are all that a full document leaves open."""
    if mark.links is not None:
        return replace(document, links=mark.links, is_full=mark.is_full)
    if not mark.is_full:
        return document
    timeline = consistent_timeline(document.links)
    rest = (Link(*x, timeline.relation(x)) for x in document.pairs if x not in document.given)
    return replace(document, links=[*document.links, *rest], is_full=True)
