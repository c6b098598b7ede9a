"""The labelled and the rejected uses that are most like a card's word.

Uses of the same word come first, in any inflection, and then words that start alike. Among those,
the nearest has the most similar context. Only a fixed number of candidates is compared, the closest
in the corpus, so a card costs the same in a corpus of any size.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sqlalchemy import Connection

from ed_assist.core.corpus import Sentence, Trigger
from ed_assist.core.verdict import State
from ed_assist.review import labels, reuse
from ed_assist.review.cards import Excerpt, excerpt
from ed_assist.store import corpus, uses, words
from ed_assist.store.database import Database
from ed_assist.store.words import Integers, WordIndex

#: How many uses are shown: of the card's type, of the word as other types, and rejected.
OF_THE_TYPE, OF_OTHER_TYPES, REJECTED = 3, 2, 1
#: Read beyond those, in case some repeat each other or have been corrected.
SPARE = 2
CANDIDATES_EACH_SIDE = 100
#: Words that share this many first letters count as related, as "explode" and "explosion" do.
PREFIX = 5
_OFFSETS = np.array([-6, -5, -4, -3, -2, -1, 1, 2, 3, 4, 5, 6])
#: The word counts for more than any context can.
_SAME_LEMMA, _RELATED = 200, 100

_Word = tuple[Sentence, int]


@dataclass(frozen=True)
class Use:
    excerpt: Excerpt
    type: str | None  # None for a word that was rejected for all types
    is_added: bool = False  # added or corrected in review


@dataclass(frozen=True)
class Nearest:
    labelled: list[Use]  # those of the card's type first
    rejected: list[Use]


class _Pool(NamedTuple):
    """Uses to compare with a card's word."""

    position: Integers
    type_id: Integers
    is_label: NDArray[np.bool_]


class _Candidates(NamedTuple):
    """Positions in the word index, each list with the nearest first."""

    of_type: Integers
    of_other_types: Integers
    rejected: Integers


def to_triggers(
    database: Database, asked: Sequence[tuple[int, Trigger]], *, large_team: bool = False
) -> list[Nearest]:
    """The nearest uses for each (sentence id, trigger), all from other sentences than its own.

    A large team's candidates may lack the verdicts of the last seconds.
    """
    if not asked:
        return []
    index = words.index(database)
    with database.read(snapshot=False) as connection:
        prepare, type_ids = partial(_Search, connection, index), corpus.event_type_ids(connection)
        # The search keeps its index alive, so no other index can get the same id.
        search = reuse.recent((database, id(index)), prepare, may_reuse=large_team)
        found = [search.near(key, x.start, type_ids[x.type]) for key, x in asked]
        positions = np.unique(np.concatenate([part for x in found for part in x]))
        places = index.words_at(positions)
        sentences = _revised(connection, set(places["sentence_id"].tolist()))
    word_at = {
        position: (sentences[sentence_id], start)
        for position, sentence_id, start in places[["position", "sentence_id", "start"]].to_numpy()
        if sentence_id in sentences
    }
    return [
        _choose(trigger.type, *([word_at[x] for x in part if x in word_at] for part in candidates))
        for (_, trigger), candidates in zip(asked, found, strict=True)
    ]


class _Search:
    def __init__(self, connection: Connection, index: WordIndex) -> None:
        self._index = index
        self._by_lemma = _arrays(uses.labelled(connection, index, "lemma"))
        self._by_type = _arrays(uses.labelled(connection, index, "type_id"))
        self._judged = _arrays(uses.judged(connection, index))

    def near(self, sentence_id: int, start: int, type_id: int) -> _Candidates:
        index = self._index
        row = np.searchsorted(index.sentence_ids, sentence_id)
        position = int(index.sentence_starts[row]) + start
        lemma = int(index.lemma_of_form[index.form_at[position]])
        # Lemmas are sorted, so the labels on either side of a rare one have words that start alike.
        pools = [
            _around(self._by_lemma, lemma, position),
            _around(self._by_type, type_id, position),
            *self._judged_near(position, lemma, type_id),
        ]
        positions, types, is_label = map(np.concatenate, zip(*pools, strict=True))
        elsewhere = np.searchsorted(index.sentence_starts, positions, "right") - 1 != row
        scores = _similarity(index, position, positions)

        def best(wanted: NDArray[np.bool_], count: int) -> Integers:
            ranked = positions[wanted & elsewhere][np.argsort(-scores[wanted & elsewhere])]
            return np.array([*dict.fromkeys(ranked.tolist())][: count + SPARE], np.int64)

        return _Candidates(
            best(is_label & (types == type_id), OF_THE_TYPE),
            best(is_label & (types != type_id) & (scores >= _SAME_LEMMA), OF_OTHER_TYPES),
            best(~is_label & (scores >= _RELATED), REJECTED),
        )

    def _judged_near(self, position: int, lemma: int, type_id: int) -> Iterator[_Pool]:
        """The closest accepted and rejected uses of the lemma, and of the type."""
        judged = self._judged
        for alike in (judged["lemma"] == lemma, judged["type_id"] == type_id):
            for rows in map(
                np.flatnonzero, (alike & judged["is_label"], alike & ~judged["is_label"])
            ):
                closest = rows[np.argsort(abs(judged["position"][rows] - position))]
                closest = closest[:CANDIDATES_EACH_SIDE]
                yield _Pool(*(judged[name][closest] for name in _Pool._fields))


def _arrays(table: pd.DataFrame) -> dict[str, NDArray[Any]]:
    return {name: table[name].to_numpy() for name in table.columns}


def _around(table: dict[str, NDArray[Any]], group: int, position: int) -> _Pool:
    """The rows of a table of `uses.labelled` on either side of where this word would stand."""
    at = int(np.searchsorted(table["key"], (group << uses.POSITION_BITS) + position))
    rows = slice(max(0, at - CANDIDATES_EACH_SIDE), at + CANDIDATES_EACH_SIDE)
    positions = table["position"][rows]
    return _Pool(positions, table["type_id"][rows], np.ones(len(positions), bool))


def _similarity(index: WordIndex, position: int, others: Integers) -> NDArray[np.float64]:
    """How alike the word at `position` and each of the others are, with their contexts."""
    form, forms = index.form_at[position], index.form_at[others]
    spelling = index.forms[form]
    related = index.starting_with(spelling[:PREFIX]) if len(spelling) >= PREFIX else [form]
    is_related = (related[0] <= forms) & (forms <= related[-1])
    has_lemma = index.lemma_of_form[forms] == index.lemma_of_form[form]
    [context], contexts = _contexts(index, np.array([position])), _contexts(index, others)
    uses_of = index.form_starts[context + 1] - index.form_starts[context]
    rarity = 1 - np.log(uses_of) / np.log(len(index.form_at))  # from 0 to 1
    # (others, their tokens, this word's tokens)
    matches = (contexts[:, :, None] == context) & (context != 0)
    in_place = matches.diagonal(axis1=1, axis2=2) @ (1 / _OFFSETS**2)
    in_context = in_place + matches.any(axis=1) @ rarity + (forms == form)
    scores: NDArray[np.float64] = (
        np.where(has_lemma, _SAME_LEMMA, _RELATED * is_related) + in_context
    )
    return scores


def _contexts(index: WordIndex, positions: Integers) -> Integers:
    """The forms at `_OFFSETS` from each position. Beyond its sentence they are 0, the boundary."""
    forms = index.form_at.take(positions[:, None] + _OFFSETS, mode="clip")
    before, after = np.split(forms != 0, 2, axis=1)
    inside = np.hstack([before[:, ::-1].cumprod(axis=1)[:, ::-1], after.cumprod(axis=1)])
    contexts: Integers = forms * inside
    return contexts


def _revised(connection: Connection, ids: set[int]) -> dict[int, Sentence]:
    """These sentences as review has left them, without the labels that are in question."""
    outcomes = labels.outcomes(connection, ids)
    in_question = {x.verdict.word for x in outcomes if x.state is State.UNSETTLED}
    stored = labels.with_outcomes(corpus.sentences_by_id(connection, ids).values(), outcomes)
    return {
        x.id: replace(x.sentence, triggers=settled)
        for x in stored
        for settled in [tuple(t for t in x.sentence.triggers if (x.id, t.start) not in in_question)]
        if not x.withdrawn
    }


def _choose(
    type_name: str, of_type: list[_Word], of_other_types: list[_Word], rejected: list[_Word]
) -> Nearest:
    """The uses to show, by what the candidates' labels are now."""
    # A label that was corrected to the card's type is among the candidates for other types.
    alike = [x for x in _labels_at([*of_type, *of_other_types]) if x.type == type_name]
    by_type: dict[str | None, Use] = {}
    for use in _labels_at(of_other_types):
        if use.type != type_name:
            by_type.setdefault(use.type, use)
    refusals = [
        Use(excerpt(sentence.tokens, x.start, x.end), x.type)
        for sentence, start in rejected
        for x in sentence.rejections
        if x.start == start and x.type in (None, type_name)
    ]
    others = list(by_type.values())[:OF_OTHER_TYPES]
    return Nearest(alike[:OF_THE_TYPE] + others, refusals[:REJECTED])


def _labels_at(places: list[_Word]) -> list[Use]:
    """The labels on these words. Corpora repeat sentences, so each text is given once."""
    found = (
        Use(excerpt(sentence.tokens, x.start, x.end), x.type, x in sentence.accepted)
        for sentence, start in places
        for x in sentence.triggers
        if x.start <= start < x.end
    )
    return list({(use.excerpt, use.type): use for use in found}.values())
