"""The second queue: the corpus's own labels, the most doubtful first, each with a proposal."""

import math
from collections.abc import Collection, Iterator, Sequence
from itertools import islice

from sqlalchemy import Connection

from ed_assist.core.corpus import Split
from ed_assist.core.correction import Correction
from ed_assist.core.evidence import LabelEvidence
from ed_assist.core.item import Suggestion
from ed_assist.review import cards
from ed_assist.review.cards import Card
from ed_assist.store import corpus, review_queue, suggestions, type_changes
from ed_assist.store.database import Database
from ed_assist.store.review_queue import CardFilter, Word

Doubt = Suggestion[Correction, LabelEvidence]
#: Each is reserved. Few labels are wrong, so a larger batch would leave others no good cards.
BATCH_SIZE = 25
DOUBTS_PER_READ = 200


def undecided(
    connection: Connection, splits: Collection[Split], limit: int | None = None
) -> list[Doubt]:
    """The labels that nobody has judged, in these splits or else in all."""
    ids = review_queue.undecided_labels(connection, CardFilter(splits))
    return list(islice(filter(None, _read(connection, ids)), limit))


def next_batch(
    database: Database,
    reviewer: str,
    card_filter: CardFilter,
    skipped: Collection[Word] = (),
    showing: Word | None = None,
    reviewers_present: int = 1,
    undoable: Collection[Word] = (),
) -> tuple[list[Card], int]:
    """A reviewer's next cards, which are reserved, and how many are left."""
    with cards.batch_lock:
        with database.read() as connection:
            excluded = {*skipped, *review_queue.reserved_by_others(connection, reviewer)}
            ids = review_queue.undecided_labels(connection, card_filter)
            left, chosen = len(ids), dict[Word, Doubt]()
            for doubt in _read(connection, ids):
                if doubt is None:
                    left -= 1
                elif (key := cards.key_of(doubt.sentence_id, doubt.label)) not in excluded:
                    chosen[key] = doubt
                if len(chosen) >= min(BATCH_SIZE, math.ceil(len(ids) / reviewers_present)):
                    break
        with database.write() as connection:
            on_screen = [] if showing is None else [showing]
            review_queue.reserve(connection, reviewer, [*on_screen, *chosen, *undoable])
    with database.read() as connection:
        blank = cards.blank_cards(connection, {x.sentence_id for x in chosen.values()})
    return [blank[x.sentence_id].asking(x.label, x.evidence) for x in chosen.values()], left


def _read(connection: Connection, ids: Sequence[int]) -> Iterator[Doubt | None]:
    """These suggestions, with None for one that a change of types or a newer file has outdated."""
    removed = type_changes.removed_names(connection)
    for first in range(0, len(ids), DOUBTS_PER_READ):
        part = suggestions.by_ids(connection, ids[first : first + DOUBTS_PER_READ])
        sentences = corpus.sentences_by_id(connection, (x.sentence_id for x in part))
        for doubt in part:
            old, new = doubt.label.before, doubt.label.after
            is_possible = new != old and not (new and new.type in removed)
            is_there = old in sentences[doubt.sentence_id].sentence.triggers
            yield doubt if is_possible and is_there else None
