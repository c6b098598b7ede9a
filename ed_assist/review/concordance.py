"""Which uses a concordance shows, and in what order, so that they can be judged in groups."""

from collections.abc import Collection
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sqlalchemy import Connection

from ed_assist.core.corpus import Split
from ed_assist.core.verdict import State
from ed_assist.review import order, word_uses
from ed_assist.review.feedback import Feedback
from ed_assist.review.lines import Line, LineState, WordSummary, lines_of
from ed_assist.store import columns, review_queue, verdicts, words
from ed_assist.store.database import Database
from ed_assist.store.review_queue import CardFilter, Word
from ed_assist.store.words import WordIndex

#: The most lines in a batch, and so in one verdict.
MAX_LINES = 200
#: A batch's first lines are reserved for their reviewer.
RESERVED_LINES = 40
#: Lines come in bands that start at these chances. Lines that are about as likely mostly get the
#: same verdict, and nobody reads a word's unlikely uses before another word's likely ones.
BANDS = (0.5, 0.3, 0.2, 0.1, 0.05, 0)


class Show(StrEnum):
    UNLABELLED = "Unlabelled"  # and not yet judged
    LABELLED = "Labelled"
    ALL = "All"


@dataclass(frozen=True)
class Search:
    """Which uses to show. Without a query, they are the suggested uses of all words."""

    query: str = ""
    splits: Collection[Split] = tuple(Split)
    type: str | None = None
    show: Show = Show.UNLABELLED


class LineBatch(NamedTuple):
    lines: list[Line]
    words: dict[int, WordSummary]
    matches: int  # in all, with the skipped ones


def next_batch(
    database: Database,
    reviewer: str,
    search: Search,
    skipped: Collection[Word] = (),
    on_screen: Collection[Word] = (),
) -> LineBatch:
    """A reviewer's next lines. The first ones are reserved, as are those `on_screen`."""
    index, feedback = words.index(database), order.recent_feedback(database)
    with database.read(snapshot=False) as connection:
        if search.query:
            uses, queue, length = _matches(connection, feedback, index, search)
        else:
            (uses, queue), length = _suggested(connection, feedback, index, search), 1
        matches = len(uses)
        unwanted = columns.keys_of(skipped)
        if not search.query:  # whoever asks for a word gets all of it
            reserved = review_queue.keys_reserved_by_others(connection, reviewer)
            unwanted = np.append(unwanted, reserved)
        uses = _first_in_order(index, uses[~uses.index.isin(unwanted)], search, length)
        lines, summaries = lines_of(connection, index, uses, queue, length, search.type)
    upcoming = [line.key for line in lines[:RESERVED_LINES] if line.state is LineState.OPEN]
    with database.write() as connection:
        review_queue.reserve(connection, reviewer, [*on_screen, *upcoming])
    return LineBatch(lines, summaries, matches)


def _suggested(
    connection: Connection, feedback: Feedback, index: WordIndex, search: Search
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The uses that the queue holds, and their suggestions."""
    card_filter = CardFilter(search.splits, [search.type] if search.type else [])
    scan = review_queue.scan_table(connection)
    queue = word_uses.suggested_tokens(connection, feedback, card_filter, scan)
    best = queue.loc[~queue.index.duplicated(), ["sentence_id", "start", "chance", "type"]]
    return best.assign(position=index.positions_of(best), state=LineState.OPEN), queue


def _matches(
    connection: Connection, feedback: Feedback, index: WordIndex, search: Search
) -> tuple[pd.DataFrame, pd.DataFrame, int]:
    """The uses that a search finds, their suggestions, and the number of tokens in a match."""
    positions, length = word_uses.find(index, search.query)
    uses = word_uses.with_labels(connection, index, positions, search.splits, length)
    forms = [index.forms[x] for x in np.unique(index.form_at[positions])]
    scan = review_queue.rows_of_forms(review_queue.scan_table(connection), forms)
    queue = word_uses.suggested_tokens(connection, feedback, CardFilter(), scan)
    best = queue[~queue.index.duplicated()]
    is_labelled = uses["type"].notna()
    uses["chance"] = best["chance"].reindex(uses.index).where(~is_labelled)
    uses["type"] = uses["type"].astype(str).fillna(best["type"].astype(str))

    judged = verdicts.judged_words(connection).reindex(uses.index)
    in_rounds = columns.keys_of(review_queue.words_in_open_rounds(connection))
    states: dict[LineState, Any] = {
        LineState.ORIGINAL: is_labelled & uses["is_original"],
        LineState.ADDED: is_labelled,
        LineState.UNSETTLED: (judged == State.UNSETTLED) | uses.index.isin(in_rounds),
        LineState.REJECTED: judged.notna(),
        LineState.OPEN: np.ones(len(uses), bool),
    }
    codes = np.argmax(np.column_stack(list(states.values())), axis=1)
    uses["state"] = pd.Categorical.from_codes(codes, pd.Index(states))

    if search.show is not Show.ALL:
        uses = uses[is_labelled if search.show is Show.LABELLED else uses["state"] == "open"]
    if search.type:  # an unlabelled use may be of any type, whatever the model says
        uses = uses[uses["label_start"].isna() | (uses["type"] == search.type)]
    return uses, queue, length


def _first_in_order(
    index: WordIndex, uses: pd.DataFrame, search: Search, length: int
) -> pd.DataFrame:
    """A batch's uses: by band, then by word, and then with like contexts together."""
    chances = uses["chance"].to_numpy(float)
    if search.show is Show.ALL and search.query:  # labelled and unlabelled ones side by side
        chances = np.zeros(len(uses))
    bands = np.searchsorted(-np.array(BANDS), -chances)  # a use without a chance comes last
    if len(uses) > MAX_LINES:
        is_needed = bands <= np.partition(bands, MAX_LINES)[MAX_LINES]
        uses, bands, chances = uses[is_needed], bands[is_needed], chances[is_needed]
    at = uses["position"].to_numpy()
    groups = pd.factorize(index.lemma_at(at) * (len(BANDS) + 1) + bands)[0]
    expected = np.bincount(groups, np.nan_to_num(chances))[groups]
    types = pd.factorize(uses["type"])[0] * (search.show is not Show.ALL)
    contexts = (index.form_at[at - 1], index.form_at[at + length], index.form_at[at])
    return uses.iloc[np.lexsort((*contexts, types, groups, -expected, bands))[:MAX_LINES]]
