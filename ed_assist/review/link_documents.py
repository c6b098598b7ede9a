"""A project's TimeML documents: their links as revised, tables of links, and summaries."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import lru_cache

import pandas as pd

from ed_assist.core.corpus import Document, Split
from ed_assist.core.kinds import CORRECTIONS, LINKS
from ed_assist.core.kinds.correction import LabelOutcome
from ed_assist.core.link import Event, Link, LinkedDocument, Pair, Place, Relation
from ed_assist.core.verdict import State
from ed_assist.errors import FormatError, ProjectError
from ed_assist.formats import timeml
from ed_assist.formats.support.loading import some_of
from ed_assist.formats.support.source import Source
from ed_assist.formats.timeml.links import Stated, has_links, read_link_table, tabled_links
from ed_assist.models.links.graph import Timeline, consistent_timeline
from ed_assist.review import history
from ed_assist.review.labels import current_outcomes
from ed_assist.store import corpus, files, links, verdicts
from ed_assist.store.database import Database
from ed_assist.store.links import LinkSettings, TimeMLDocument

CHANGE_COLUMNS = [
    *("split", "doc", "sentence", "start", "to_sentence", "to_start"),
    *("event", "relation", "to_event", "reviewers"),
]


class TableError(FormatError):
    """A table of links is refused, unless the user chooses otherwise."""

    def __init__(self, message: str, option: str) -> None:
        super().__init__(message)
        self.option = option  # how the command line makes that choice


def any_links(database: Database) -> bool:
    """Whether the project has any temporal link, or a document marked for them."""
    with database.read() as connection:
        documents = links.timeml_documents(connection)
        if documents and links.any_settings(connection):
            return True
    return _any_in_files(database, tuple(documents))


@lru_cache(maxsize=8)
def _any_in_files(database: Database, documents: tuple[TimeMLDocument, ...]) -> bool:
    for document in documents:
        with database.read() as connection:
            if has_links(files.source(connection, files.by_id(connection, document.file_id))):
                return True
    return False


@lru_cache(maxsize=1024)
def as_imported(
    database: Database, stored: TimeMLDocument
) -> tuple[LinkedDocument, dict[str, Place]]:
    """A document with the links of its file, and the place of each event by its `eid`."""
    with database.read() as connection:
        source = files.source(connection, files.by_id(connection, stored.file_id))
        document = corpus.documents_by_id(connection, [stored.id]).get(
            stored.id, Document(stored.name, ())
        )
    return timeml.read_links(source, document)


def revised(
    database: Database,
    stored: TimeMLDocument,
    hidden: Collection[Pair] = (),
    *,
    corrected: bool = True,
) -> LinkedDocument:
    """The document with its revised events and its settled links, except the `hidden` pairs.

    A full document has its table's links in place of its file's. Without a table, each pair that
    has no link gets the relation that the others imply, which may be vague. Unless `corrected`,
    the file's own events stay as they came.
    """
    ids = stored.sentence_ids
    with database.read() as connection:
        settings = links.settings(connection, stored.id).get(stored.id, LinkSettings())
        on_triggers = verdicts.outcomes(connection, ids, State.ACCEPTED)
        on_labels = verdicts.outcomes_of(connection, CORRECTIONS, ids) if corrected else []
        on_links = verdicts.outcomes_of(connection, LINKS, ids)
    document = replace(as_imported(database, stored)[0], is_full=settings.is_full)
    if settings.is_full and settings.links is not None:
        document = replace(document, links=settings.links)
    added = {
        (outcome.verdict.sentence_id - ids.start, x.start): Event(
            x.start, x.end, x.type, is_new=True
        )
        for outcome in on_triggers
        if (x := outcome.accepted)
    }
    remaining = _corrected_events(document, ids.start, on_labels)
    events = added | remaining
    settled = {
        link.pair: link
        for link in map(LINKS.settled, on_links)
        if link and link.pair not in hidden and all(place in events for place in link.pair)
    }
    original = [x for x in document.links if x.pair not in settled or x.relation != Relation.VAGUE]
    implied = []
    if settings.is_full and settings.links is None:
        # A pair that is disputed, or hidden, is not known to be vague.
        judged = {*document.given, *(outcome.verdict.shown.pair for outcome in on_links), *hidden}
        timeline = consistent_timeline([*dict.fromkeys([*original, *settled.values()])])
        implied = [Link(*x, timeline.relation(x)) for x in document.pairs if x not in judged]
    # A removed event's links go only now, since what they implied of other events still holds.
    removed = document.events.keys() - remaining.keys()
    original, implied = ([x for x in y if removed.isdisjoint(x.pair)] for y in (original, implied))
    present = dict.fromkeys([*original, *settled.values(), *implied])
    return replace(document, events=events, links=list(present))


def _corrected_events(
    document: LinkedDocument, first_sentence_id: int, outcomes: Iterable[LabelOutcome]
) -> dict[Place, Event]:
    """The file's events that review has not removed, each under the place that it came with."""
    events = dict(document.events)
    for outcome in outcomes:
        place = outcome.verdict.sentence_id - first_sentence_id, outcome.verdict.shown.start
        if outcome.accepted and place in events:
            if new := outcome.accepted.after:
                events[place] = replace(events[place], start=new.start, end=new.end, type=new.type)
            else:
                del events[place]
    return events


def all_revised(database: Database) -> dict[TimeMLDocument, LinkedDocument]:
    with database.read() as connection:
        documents = links.timeml_documents(connection)
    return {stored: revised(database, stored) for stored in documents}


def accepted_links(
    database: Database, file_id: int | None = None, *, corrected: bool = True
) -> defaultdict[int, list[Link]]:
    """For each file's id, or for one, the accepted links whose events are both still there.

    Unless `corrected`, that includes the events that review has removed.
    """
    by_document, by_file = defaultdict(set), defaultdict[int, list[Link]](list)
    with database.read() as connection:
        documents = [x for x in links.timeml_documents(connection) if file_id in (None, x.file_id)]
        ids = None if file_id is None else [x for y in documents for x in y.sentence_ids]
        for outcome in verdicts.outcomes_of(connection, LINKS, ids, State.ACCEPTED):
            by_document[outcome.document_id].add(outcome.accepted)
    for stored in documents:
        if accepted := by_document.get(stored.id):
            document = revised(database, stored, corrected=corrected)
            # A newer version of the file may have the link, but not for an event that is new.
            new = {place for place, event in document.events.items() if event.is_new}
            in_file = as_imported(database, stored)[0].links
            accepted -= {link for link in in_file if new.isdisjoint(link.pair)}
            by_file[stored.file_id] = sorted(link for link in document.links if link in accepted)
    return by_file


def added(database: Database, splits: Collection[Split]) -> pd.DataFrame:
    """A row for each accepted link whose events are both still there."""
    by_document, rows = defaultdict(list), []
    with database.read() as connection:
        documents = links.timeml_documents(connection)
        accepted = verdicts.outcomes_of(connection, LINKS, state=State.ACCEPTED)
        for case in history.cases(connection, accepted):
            by_document[case.outcome.document_id].append(case)
    for stored in (x for x in documents if x.split in splits and x.id in by_document):
        document = revised(database, stored)
        for case in sorted(by_document[stored.id], key=lambda x: x.outcome.verdict.shown):
            first, second = pair = case.outcome.verdict.shown.pair
            if all(place in document.events for place in pair):
                relation = LINKS.answer(case.outcome.verdict)
                people = ", ".join(verdict.reviewer for verdict in case.sides)
                link = document.text(first), relation, document.text(second)
                starts = (x for at in pair for x in (at[0], document.events[at].start))
                rows.append((stored.split.value, stored.name, *starts, *link, people))
    return pd.DataFrame(rows, columns=CHANGE_COLUMNS)


def require_documents(database: Database) -> list[TimeMLDocument]:
    """The project's TimeML documents. Raises an error if there are none."""
    with database.read() as connection:
        if documents := links.timeml_documents(connection):
            return documents
    raise ProjectError("The project has no TimeML files, and so no links. Import some first.")


def add_tables(
    database: Database, sources: Iterable[Source], *, skip_unknown: bool, overwrite: bool = False
) -> list[str]:
    """Stores tables of links, all or none, and marks their documents as fully annotated.

    The links are added to a document's earlier table, unless they are to `overwrite` it. Returns a
    summary, followed by any warnings.
    """
    with database.read() as connection:
        earlier = {} if overwrite else links.settings(connection)
    table: dict[str, list[Stated]] = defaultdict(list)
    for source in sources:
        for name, rows in read_link_table(source).items():
            table[name] += rows
    documents, settings, unknown, sparse = require_documents(database), {}, [], []
    for stored in (stored for stored in documents if stored.name in table):
        document, places = as_imported(database, stored)
        table_links, unknown_events = tabled_links(table[stored.name], places)
        if stored.id in earlier:
            table_links = _joined(document, earlier[stored.id].links or [], table_links)
        sparse += [stored.name] * (len(table_links) < len(document.links))
        settings[stored.id] = LinkSettings(is_full=True, links=table_links)
        unknown += [
            f'{place}: {stored.name} has no event "{eid}".' for place, eid in unknown_events
        ]
    absent = sorted(table.keys() - {stored.name for stored in documents})
    if not settings:
        raise FormatError(
            f"None of the table's documents is in the project: {some_of(absent)}. "
            "Import their TimeML files first."
        )
    if unknown and not skip_unknown:
        raise TableError(
            f"{unknown[0]} Links to unknown events: {len(unknown):,}. Nothing was stored. Check "
            "that the table was made for these files, or go on without them.",
            "--skip-unknown",
        )
    with database.write() as connection:
        links.set_settings(connection, settings)
    pairs = sum(len(stored.links or ()) for stored in settings.values())
    notes = [f"Documents that are now fully annotated: {len(settings):,}, with {pairs:,} pairs."]
    notes += [f"Links left out: {len(unknown):,}. The first: {x}" for x in unknown[:1]]
    if sparse:
        notes.append(
            f"The table has fewer pairs than the file has links for: {some_of(sparse)}. If it is "
            "not whole there, mark those as partial, which brings their own links back."
        )
    return notes + [f"Not in the project, and so passed over: {some_of(absent)}."] * bool(absent)


def _joined(document: LinkedDocument, earlier: Sequence[Link], new: Sequence[Link]) -> list[Link]:
    """The links of two tables for one document. Tables that differ on a pair are refused."""
    known, relations = set(earlier), {link.pair: link.relation for link in earlier}
    added = [link for link in new if link not in known]
    if differing := [link for link in added if link.pair in relations]:
        example = f'"{relations[differing[0].pair]}" in place of {document.describe(differing[0])}'
        raise TableError(
            f"{document.name} already has a table, which differs on {len(differing):,} of these "
            f"links: it has {example}. Nothing was stored. Choose to replace the earlier table.",
            "--replace",
        )
    return [*earlier, *added]


def _named(database: Database, names: Collection[str]) -> dict[TimeMLDocument, LinkSettings]:
    documents = require_documents(database)
    if unknown := sorted(set(names) - {document.name for document in documents}):
        known = some_of([document.name for document in documents])
        raise ProjectError(f"There is no TimeML document {unknown[0]}. Choose from: {known}.")
    with database.read() as connection:
        settings = links.settings(connection)
    return {x: settings.get(x.id, LinkSettings()) for x in documents if x.name in names}


def mark(database: Database, names: Collection[str], *, is_full: bool) -> None:
    """Marks the named documents as fully or as partly annotated. Their tables stay stored."""
    marked = {x.id: replace(old, is_full=is_full) for x, old in _named(database, names).items()}
    with database.write() as connection:
        links.set_settings(connection, marked)


def vague_pairs_warning(database: Database, names: Collection[str]) -> str | None:
    """Says how many pairs would be learned as vague only because these documents are made full."""
    vague, pairs = 0, 0
    for stored, settings in _named(database, names).items():
        if not settings.is_full and settings.links is None:
            document = revised(database, stored)
            implied = consistent_timeline(document.links).implied(document.open_pairs)
            vague += len(document.open_pairs) - len(implied)
            pairs += len(document.pairs)
    if not vague:
        return None
    return (
        f"Nearby pairs of events without a link: {vague:,} of {pairs:,}. In a fully annotated "
        "document, a scan learns that these have no clear order, and suggests no link for them."
    )


def verdict_summary(database: Database) -> str | None:
    """A sentence that counts the verdicts on links, or None in a project without links."""
    if not any_links(database):
        return None
    with database.read() as connection:
        states = Counter(outcome.state for outcome in current_outcomes(connection, LINKS))
    return (
        f"Temporal links: {states[State.ACCEPTED]:,} accepted, {states[State.REJECTED]:,} rejected "
        f"and {states[State.UNSETTLED]:,} unsettled."
    )


def overview(database: Database) -> tuple[pd.DataFrame, Sequence[tuple[str, Sequence[str]]]]:
    """A table with a row for each document, and each contradiction's document and links."""
    rows, contradictions = [], []
    with database.read() as connection:
        with_table = {x for x, settings in links.settings(connection).items() if settings.links}
    for stored, document in all_revised(database).items():
        count = sum(link.relation is not Relation.VAGUE for link in document.links)
        kind = "fully" if document.is_full else "partly"
        table = ("in use" if document.is_full else "set aside") if stored.id in with_table else ""
        rows.append((stored.name, stored.split, kind, len(document.events), count, table))
        contradictions += [
            (
                stored.name,
                [
                    f"{document.describe(x)} ({_sentence_numbers(x.first[0], x.second[0])})"
                    for x in chain
                ],
            )
            for chain in Timeline(document.links).contradictions()
        ]
    columns = ["document", "split", "annotated", "events", "links", "table"]
    return pd.DataFrame(rows, columns=columns), contradictions


def _sentence_numbers(one: int, other: int) -> str:
    return f"sentence {one + 1}" if one == other else f"sentences {one + 1} and {other + 1}"
