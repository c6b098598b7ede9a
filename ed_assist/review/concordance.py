"""The lines of a concordance: the uses of words, aligned on the word, to be judged in groups."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sqlalchemy import Connection

from ed_assist.core.corpus import Split, Trigger
from ed_assist.core.evidence import Evidence
from ed_assist.core.verdict import State
from ed_assist.review import order, word_uses
from ed_assist.review.feedback import Feedback
from ed_assist.store import columns, corpus, review_queue, verdicts, words
from ed_assist.store.corpus import StoredSentence
from ed_assist.store.database import Database
from ed_assist.store.review_queue import CardFilter, Word
from ed_assist.store.words import Integers, WordIndex

#: The most lines in a batch, and so in one verdict.
MAX_LINES = 200
#: A batch's first lines are reserved for their reviewer.
RESERVED_LINES = 40
CONTEXT_TOKENS = 16
#: Lines come in bands that start at these chances. Lines that are about as likely mostly get the
#: same verdict, and nobody reads a word's unlikely uses before another word's likely ones.
BANDS = (0.5, 0.3, 0.2, 0.1, 0.05, 0)
#: The labelled uses that are sent for comparison: for a word at most, and in all.
LABELLED_PER_WORD, LABELLED_PER_BATCH = 20, 200
TYPES_OFFERED = 3


class Show(StrEnum):
    UNLABELLED = "Unlabelled"  # and not yet judged
    LABELLED = "Labelled"
    ALL = "All"


class LineState(StrEnum):
    OPEN = "open"  # the only lines that a group's verdict is given on
    ORIGINAL = "original"
    ADDED = "added"  # or corrected
    REJECTED = "rejected"
    UNSETTLED = "unsettled"  # or in an open round


@dataclass(frozen=True)
class Search:
    """Which uses to show. Without a query, they are the suggested uses of all words."""

    query: str = ""
    splits: Collection[Split] = tuple(Split)
    type: str | None = None
    show: Show = Show.UNLABELLED


@dataclass(frozen=True)
class Line:
    """One use of a word, among the tokens around it."""

    key: Word
    word: int  # the number of its lemma
    place: str
    first_token: int
    tokens: Sequence[str]
    state: LineState
    #: Its label, or what can be accepted, best first. The type is "" where none is known.
    triggers: Sequence[Trigger]
    #: What the model suggested, if anything.
    shown: Trigger | None = None
    evidence: Evidence | None = None


@dataclass(frozen=True)
class WordSummary:
    """How the whole corpus labels a word."""

    text: str
    uses: int
    labelled: int
    types: str
    examples: Sequence[Line]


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
    with database.read() as connection:
        if search.query:
            uses, queue, length = _matches(connection, feedback, index, search)
        else:
            (uses, queue), length = _suggested(connection, feedback, index, search), 1
        matches = len(uses)
        unwanted = _keys(skipped)
        if not search.query:  # whoever asks for a word gets all of it
            reserved = review_queue.keys_reserved_by_others(connection, reviewer)
            unwanted = np.append(unwanted, reserved)
        uses = _first_in_order(index, uses[~uses.index.isin(unwanted)], search, length)
        summaries, usual_types = _summaries(connection, index, uses["position"].to_numpy())
        if search.type:
            usual_types = defaultdict(lambda: [search.type or ""])
        lines = _lines(connection, index, uses, queue, length, usual_types)
    upcoming = [line.key for line in lines[:RESERVED_LINES] if line.state is LineState.OPEN]
    with database.write() as connection:
        review_queue.reserve(connection, reviewer, [*on_screen, *upcoming])
    return LineBatch(lines, summaries, matches)


def _keys(wanted: Iterable[Word]) -> Integers:
    return columns.word_keys(columns.table_of(wanted, ["sentence_id", "start"]))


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
    uses = _with_labels(connection, index, positions, search.splits, length)
    forms = [index.forms[x] for x in np.unique(index.form_at[positions])]
    scan = review_queue.rows_of_forms(review_queue.scan_table(connection), forms)
    queue = word_uses.suggested_tokens(connection, feedback, CardFilter(), scan)
    best = queue[~queue.index.duplicated()]
    is_labelled = uses["type"].notna()
    uses["chance"] = best["chance"].reindex(uses.index).where(~is_labelled)
    uses["type"] = uses["type"].astype(str).fillna(best["type"].astype(str))

    judged = verdicts.judged_words(connection).reindex(uses.index)
    in_rounds = review_queue.words_in_open_rounds(connection)
    states: dict[LineState, Any] = {
        LineState.ORIGINAL: is_labelled & uses["is_original"],
        LineState.ADDED: is_labelled,
        LineState.UNSETTLED: (judged == State.UNSETTLED) | uses.index.isin(_keys(in_rounds)),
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


def _with_labels(
    connection: Connection,
    index: WordIndex,
    positions: Integers,
    splits: Collection[Split],
    length: int = 1,
) -> pd.DataFrame:
    """The uses at these positions by their `columns.word_keys`, each with its label, if any.

    A phrase of this `length` has the label of its first labelled token.
    """
    uses = word_uses.in_splits(connection, index.words_at(positions), splits)
    labels = word_uses.labelled_tokens(connection, uses["sentence_id"].to_numpy())
    labels = labels.rename(columns={"start": "label_start", "end": "label_end"})
    keys = labelled_keys = columns.word_keys(uses)
    for offset in range(1, length):
        labelled_keys = np.where(np.isin(labelled_keys, labels.index), labelled_keys, keys + offset)
    labels = labels[["label_start", "label_end", "type", "is_original"]].reindex(labelled_keys)
    uses = pd.concat([uses.set_axis(keys), labels.set_axis(keys)], axis=1)
    return uses.assign(is_original=uses["is_original"].eq(True))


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


def _summaries(
    connection: Connection, index: WordIndex, positions: Integers
) -> tuple[dict[int, WordSummary], dict[int, list[str]]]:
    """For the lemma at each of these positions, its summary and the types that it usually has."""
    lemmas = np.unique(index.lemma_at(positions)).tolist()
    forms = np.flatnonzero(np.isin(index.lemma_of_form, lemmas))
    uses = _with_labels(connection, index, index.positions(forms), list(Split))
    uses["lemma"] = index.lemma_at(uses["position"].to_numpy())
    labelled = uses[uses["type"].notna()]
    types = word_uses.commonest_types(labelled["lemma"].to_numpy(), labelled["type"])
    usual_types = defaultdict(list)
    by_type = labelled.value_counts(["lemma", "type"]).loc[lambda counts: counts > 0]
    for lemma, name in by_type.index:
        usual_types[lemma].append(name)

    # The first use of each kind of context, with the commonest kinds first.
    labelled["next"] = index.form_at[labelled["position"].to_numpy() + 1]
    kinds = labelled.groupby(["lemma", "type", "next"], observed=True)
    examples = labelled.assign(alike=kinds["start"].transform("size"))[kinds.cumcount() == 0]
    count = min(LABELLED_PER_WORD, max(2, LABELLED_PER_BATCH // max(1, len(lemmas))))
    examples = examples.sort_values("alike", ascending=False).groupby("lemma").head(count)
    examples["state"] = np.where(examples["is_original"], LineState.ORIGINAL, LineState.ADDED)
    lines = defaultdict(list)
    for line in _lines(connection, index, examples):
        lines[line.word].append(line)
    use_counts, label_counts = uses["lemma"].value_counts(), labelled["lemma"].value_counts()
    summaries = {
        lemma: WordSummary(
            index.forms[index.commonest_forms[lemma]],
            int(use_counts[lemma]),
            int(label_counts.get(lemma, 0)),
            types.get(lemma, ""),
            lines[lemma],
        )
        for lemma in lemmas
    }
    return summaries, usual_types


def _lines(
    connection: Connection,
    index: WordIndex,
    uses: pd.DataFrame,
    queue: pd.DataFrame | None = None,
    length: int = 1,
    usual_types: Mapping[int, Sequence[str]] | None = None,
) -> list[Line]:
    sentences = corpus.sentences_by_id(connection, uses["sentence_id"].tolist())
    offers = defaultdict(list)
    if queue is not None:
        rows = queue[queue.index.isin(uses.index)].groupby(level=0).head(TYPES_OFFERED)
        for offer in order.as_suggestions(connection, rows):
            offers[offer.sentence_id, offer.label.start].append(offer)
    lines = []
    use: Any
    for use in uses.itertuples():
        key, word = (use.sentence_id, use.start), int(index.lemma_at(use.position))
        state, shown, evidence = LineState(use.state), None, None
        if state in (LineState.ORIGINAL, LineState.ADDED):
            triggers = [Trigger(int(use.label_start), int(use.label_end), use.type)]
        else:
            if state is LineState.OPEN and offers[key]:
                shown, evidence = offers[key][0].label, offers[key][0].evidence
            usual = usual_types[word] if usual_types is not None else []
            triggers = _on_offer(use.start, length, [x.label for x in offers[key]], usual)
        lines.append(_line(sentences[key[0]], key, word, state, triggers, shown, evidence))
    return lines


def _on_offer(
    start: int, length: int, suggested: Sequence[Trigger], usual_types: Sequence[str]
) -> list[Trigger]:
    """What a line can be accepted as. A phrase that was searched for is accepted whole."""
    ends = {x.type: x.end if length == 1 else start + length for x in suggested}
    ends |= {name: start + length for name in usual_types if name not in ends}
    offered = [Trigger(start, end, name) for name, end in ends.items()]
    return offered[:TYPES_OFFERED] or [Trigger(start, start + length, "")]


def _line(
    stored: StoredSentence,
    key: Word,
    word: int,
    state: LineState,
    triggers: Sequence[Trigger],
    shown: Trigger | None,
    evidence: Evidence | None,
) -> Line:
    first = max(0, min(key[1], triggers[0].start) - CONTEXT_TOKENS)
    tokens = stored.sentence.tokens[first : max(x.end for x in triggers) + CONTEXT_TOKENS]
    place = f"{stored.split}, {stored.document}, sentence {stored.position + 1}"
    return Line(key, word, place, first, tokens, state, triggers, shown, evidence)
