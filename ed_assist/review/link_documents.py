"""A project's TimeML documents with their links, as the verdicts have revised them."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import lru_cache

import pandas as pd

from ed_assist.core.corpus import Document
from ed_assist.core.kinds import LINKS
from ed_assist.core.link import Event, Link, LinkedDocument, Pair, Place, Relation
from ed_assist.core.verdict import State
from ed_assist.errors import FormatError, ProjectError
from ed_assist.formats import timeml
from ed_assist.formats.support.loading import some_of
from ed_assist.formats.support.source import Source
from ed_assist.formats.timeml.links import Stated, has_links, read_link_table, tabled_links
from ed_assist.models.links.graph import Timeline, consistent_timeline
from ed_assist.store import corpus, files, links, verdicts
from ed_assist.store.database import Database
from ed_assist.store.links import LinkSettings, TimeMLDocument


def any_links(database: Database) -> bool:
    with database.read() as connection:
        listed = links.timeml_documents(connection)
        if listed and links.any_settings(connection):
            return True
    return _any_in_files(database, tuple(listed))


@lru_cache(maxsize=8)
def _any_in_files(database: Database, listed: tuple[TimeMLDocument, ...]) -> bool:
    for each in listed:
        with database.read() as connection:
            if has_links(files.source(connection, files.by_id(connection, each.file_id))):
                return True
    return False


@lru_cache(maxsize=1024)
def as_imported(database: Database, own: TimeMLDocument) -> tuple[LinkedDocument, dict[str, Place]]:
    """With the place of each `eid`."""
    with database.read() as connection:
        source = files.source(connection, files.by_id(connection, own.file_id))
        document = corpus.documents_by_id(connection, [own.id]).get(own.id, Document(own.name, ()))
    return timeml.read_links(source, document)


def revised(
    database: Database, linkable: TimeMLDocument, hidden: Collection[Pair] = ()
) -> LinkedDocument:
    """The document with its accepted triggers, and its settled links but for the `hidden` pairs."""
    ids = linkable.sentence_ids
    with database.read() as connection:
        mark = links.settings(connection, linkable.id).get(linkable.id, LinkSettings())
        on_triggers = verdicts.outcomes(connection, ids, State.ACCEPTED)
        on_links = verdicts.outcomes_of(connection, LINKS, ids)
    document = _with_settings(as_imported(database, linkable)[0], mark)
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


def all_revised(database: Database) -> dict[TimeMLDocument, LinkedDocument]:
    with database.read() as connection:
        listed = links.timeml_documents(connection)
    return {linkable: revised(database, linkable) for linkable in listed}


def accepted_links(database: Database) -> defaultdict[int, list[Link]]:
    """For each file's id, the accepted links whose events are both still there."""
    by_document, by_file = defaultdict(set), defaultdict[int, list[Link]](list)
    with database.read() as connection:
        listed = links.timeml_documents(connection)
        for outcome in verdicts.outcomes_of(connection, LINKS, state=State.ACCEPTED):
            by_document[outcome.document_id].add(outcome.accepted)
    for linkable in listed:
        if accepted := by_document.get(linkable.id):
            present = revised(database, linkable).links
            by_file[linkable.file_id] = sorted(link for link in present if link in accepted)
    return by_file


def _with_settings(document: LinkedDocument, mark: LinkSettings) -> LinkedDocument:
    """A table names its vague pairs. Without one, they are all that a full document leaves open."""
    if mark.links is not None:
        return replace(document, links=mark.links, is_full=mark.is_full)
    if not mark.is_full:
        return document
    timeline = consistent_timeline(document.links)
    rest = (Link(*x, timeline.relation(x)) for x in document.pairs if x not in document.given)
    return replace(document, links=[*document.links, *rest], is_full=True)


def require_documents(database: Database) -> list[TimeMLDocument]:
    with database.read() as connection:
        if listed := links.timeml_documents(connection):
            return listed
    raise ProjectError("The project has no TimeML files, and so no links. Import some first.")


def add_tables(database: Database, sources: Iterable[Source], *, skip_unknown: bool) -> list[str]:
    """Their documents become fully annotated ones: all or none. Gives a summary, then warnings."""
    table: dict[str, list[Stated]] = defaultdict(list)
    for source in sources:
        for name, rows in read_link_table(source).items():
            table[name] += rows
    listed, marks, unknown, sparse = require_documents(database), {}, [], []
    for each in (each for each in listed if each.name in table):
        document, placed = as_imported(database, each)
        found, strays = tabled_links(table[each.name], placed)
        sparse += [each.name] * (len(found) < len(document.links))
        marks[each.id] = LinkSettings(is_full=True, links=found)
        unknown += [f'{place}: {each.name} has no event "{eid}".' for place, eid in strays]
    absent = sorted(table.keys() - {each.name for each in listed})
    if not marks:
        raise FormatError(
            f"None of the table's documents is in the project: {some_of(absent)}. "
            "Import their TimeML files first."
        )
    if unknown and not skip_unknown:
        raise FormatError(
            f"{unknown[0]} Links to unknown events: {len(unknown):,}. Nothing was stored. Check "
            "that the table was made for these files, or go on without them (--skip-unknown)."
        )
    with database.write() as connection:
        links.set_settings(connection, marks)
    pairs = sum(len(each.links or ()) for each in marks.values())
    notes = [f"Documents that are now fully annotated: {len(marks):,}, with {pairs:,} pairs."]
    notes += [f"Links left out: {len(unknown):,}. The first: {x}" for x in unknown[:1]]
    if sparse:
        notes.append(
            f"The table has fewer pairs than the file has links for: {some_of(sparse)}. If it is "
            "not whole there, mark those as partial, which brings their own links back."
        )
    return notes + [f"Not in the project, and so passed over: {some_of(absent)}."] * bool(absent)


def mark(database: Database, names: Collection[str], *, is_full: bool) -> None:
    listed = require_documents(database)
    if unknown := sorted(set(names) - {each.name for each in listed}):
        known = some_of([each.name for each in listed])
        raise ProjectError(f"There is no TimeML document {unknown[0]}. Choose from: {known}.")
    with database.write() as connection:
        marks = links.settings(connection) if is_full else {}  # a partial one loses its table
        ids = (each.id for each in listed if each.name in names)
        links.set_settings(
            connection, {x: replace(marks.get(x, LinkSettings()), is_full=is_full) for x in ids}
        )


def verdict_summary(database: Database) -> str | None:
    """None in a project without links."""
    if not any_links(database):
        return None
    with database.read() as connection:
        states = Counter(outcome.state for outcome in verdicts.outcomes_of(connection, LINKS))
    return (
        f"Temporal links: {states[State.ACCEPTED]:,} accepted, {states[State.REJECTED]:,} rejected "
        f"and {states[State.UNSETTLED]:,} unsettled."
    )


def overview(database: Database) -> tuple[pd.DataFrame, Sequence[tuple[str, Sequence[str]]]]:
    """A row for each document, and each contradiction's document and links."""
    rows, contradictions = [], []
    for own, document in all_revised(database).items():
        count = sum(each.relation is not Relation.VAGUE for each in document.links)
        kind = "fully" if document.is_full else "partly"
        rows.append((own.name, own.split, kind, len(document.events), count))
        contradictions += [
            (
                own.name,
                [
                    f"{document.describe(x)} ({_sentence_numbers(x.first[0], x.second[0])})"
                    for x in chain
                ],
            )
            for chain in Timeline(document.links).contradictions()
        ]
    columns = ["document", "split", "annotated", "events", "links"]
    return pd.DataFrame(rows, columns=columns), contradictions


def _sentence_numbers(one: int, other: int) -> str:
    return f"sentence {one}" if one == other else f"sentences {one} and {other}"
