"""Setting a project up for temporal links, and what its documents' links come to."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import pandas as pd

from ed_assist.core.kinds import LINKS
from ed_assist.core.link import Event, Link, Place, Relation
from ed_assist.core.verdict import State
from ed_assist.errors import FormatError, ProjectError
from ed_assist.formats.support.loading import some_of
from ed_assist.formats.support.source import Source
from ed_assist.formats.timeml.links import Stated, read_link_table, tabled_links
from ed_assist.models.links.graph import Timeline
from ed_assist.review import link_cards, linked
from ed_assist.store import links, verdicts
from ed_assist.store.database import Database
from ed_assist.store.links import Linkable, Mark


def documents(database: Database) -> list[Linkable]:
    with database.read() as connection:
        if listed := links.linkable(connection):
            return listed
    raise ProjectError("The project has no TimeML files, and so no links. Import some first.")


def add_tables(database: Database, sources: Iterable[Source], *, skip_unknown: bool) -> list[str]:
    """Their documents become fully annotated ones: all or none. Gives a summary, then warnings."""
    table: dict[str, list[Stated]] = defaultdict(list)
    for source in sources:
        for name, rows in read_link_table(source).items():
            table[name] += rows
    listed, marks, unknown, sparse = documents(database), {}, [], []
    for each in (each for each in listed if each.name in table):
        document, placed = linked.as_imported(database, each)
        found, strays = tabled_links(table[each.name], placed)
        sparse += [each.name] * (len(found) < len(document.links))
        marks[each.id] = Mark(is_full=True, links=found)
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
        links.set_marks(connection, marks)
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
    listed = documents(database)
    if unknown := sorted(set(names) - {each.name for each in listed}):
        known = some_of([each.name for each in listed])
        raise ProjectError(f"There is no TimeML document {unknown[0]}. Choose from: {known}.")
    with database.write() as connection:
        marks = links.marks(connection) if is_full else {}  # a partial one loses its table
        ids = (each.id for each in listed if each.name in names)
        links.set_marks(
            connection, {x: replace(marks.get(x, Mark()), is_full=is_full) for x in ids}
        )


def verdicts_told(database: Database) -> str | None:
    """None in a project without links."""
    if not linked.any_links(database):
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
    for own, document in linked.all_revised(database).items():
        count = sum(each.relation is not Relation.VAGUE for each in document.links)
        kind = "fully" if document.is_full else "partly"
        rows.append((own.name, own.split, kind, len(document.events), count))
        contradictions += [
            (
                own.name,
                [f"{document.told(x)} ({_sentences(x.first[0], x.second[0])})" for x in chain],
            )
            for chain in Timeline(document.links).contradictions()
        ]
    columns = ["document", "split", "annotated", "events", "links"]
    return pd.DataFrame(rows, columns=columns), contradictions


def undecided(database: Database) -> Iterator[dict[str, object]]:
    with database.read() as connection:
        waiting = link_cards.waiting_cards(connection, "", link_cards.Choice())
    for own in documents(database):
        sheet = link_cards.sheet_of(database, own, waiting[own])
        events = dict(sheet.events)
        for card in sheet.cards:
            yield {
                "id": card.id,
                "doc": own.name,
                **_described(card.shown.link, sheet.sentences, events),
                "confidence": card.shown.confidence,
                "implied_by": [_described(x, sheet.sentences, events) for x in card.chain],
            }


def _described(
    link: Link, sentences: Sequence[Sequence[str]], events: Mapping[Place, Event]
) -> dict[str, object]:
    first, second = (
        {
            "sentence": at,
            "start": start,
            "text": " ".join(sentences[at][start : events[at, start].end]),
        }
        for at, start in link.pair
    )
    return {"first": first, "relation": link.relation, "second": second}


def _sentences(one: int, other: int) -> str:
    return f"sentence {one}" if one == other else f"sentences {one} and {other}"
