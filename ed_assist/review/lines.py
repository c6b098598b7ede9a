"""A concordance's lines: each use in its context, and the labelled uses to compare it with."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

import numpy as np
import pandas as pd
from sqlalchemy import Connection

from ed_assist.core.corpus import Split, Trigger
from ed_assist.core.evidence import Evidence
from ed_assist.review import order, word_uses
from ed_assist.store import corpus
from ed_assist.store.corpus import StoredSentence
from ed_assist.store.review_queue import Word
from ed_assist.store.words import WordIndex

CONTEXT_TOKENS = 16
#: The labelled uses that are sent for comparison: for a word at most, and in all.
LABELLED_PER_WORD, LABELLED_PER_BATCH = 20, 200
TYPES_OFFERED = 3


class LineState(StrEnum):
    OPEN = "open"  # the only lines that a group's verdict is given on
    ORIGINAL = "original"
    ADDED = "added"  # or corrected
    REJECTED = "rejected"
    UNSETTLED = "unsettled"  # or in an open round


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


def lines_of(
    connection: Connection,
    index: WordIndex,
    uses: pd.DataFrame,
    queue: pd.DataFrame,
    length: int,
    chosen_type: str | None,
) -> tuple[list[Line], dict[int, WordSummary]]:
    """A line for each use of `length` tokens, and a summary for each of their lemmas.

    A use that the `queue` lacks is offered as the `chosen_type`, or as its word's usual types.
    """
    lemmas = np.unique(index.lemma_at(uses["position"].to_numpy())).tolist()
    forms = np.flatnonzero(np.isin(index.lemma_of_form, lemmas))
    everywhere = word_uses.with_labels(connection, index, index.positions(forms), list(Split))
    everywhere["lemma"] = index.lemma_at(everywhere["position"].to_numpy())
    labelled = everywhere[everywhere["type"].notna()]
    usual_types = _by_lemma(labelled["lemma"], labelled["type"])
    usual_lengths = _by_lemma(labelled["lemma"], labelled["label_end"] - labelled["start"])

    offers = defaultdict(list)
    rows = queue[queue.index.isin(uses.index)].groupby(level=0).head(TYPES_OFFERED)
    for offer in order.as_suggestions(connection, rows):
        offers[offer.sentence_id, offer.label.start].append(offer)
    sentences, lines = corpus.sentences_by_id(connection, uses["sentence_id"].tolist()), []
    use: Any
    for use in uses.itertuples():
        word, suggested = int(index.lemma_at(use.position)), offers[use.sentence_id, use.start]
        if use.state in (LineState.ORIGINAL, LineState.ADDED):
            triggers = [_label_of(use)]
        else:
            types = [chosen_type] if chosen_type else usual_types[word]
            labels = [x.label for x in suggested]
            triggers = _on_offer(use.start, length, labels, types, usual_lengths[word])
        line = _line(sentences[use.sentence_id], use, word, triggers)
        if line.state is LineState.OPEN and suggested:
            line = replace(line, shown=suggested[0].label, evidence=suggested[0].evidence)
        lines.append(line)
    return lines, _summaries(connection, index, everywhere)


def _by_lemma(lemmas: pd.Series, values: pd.Series) -> Mapping[int, list[Any]]:
    """For each lemma, its distinct values with the commonest first."""
    counts = pd.DataFrame({"lemma": lemmas, "value": values}).value_counts()
    by_lemma = defaultdict(list)
    for lemma, value in counts[counts > 0].index:
        by_lemma[lemma].append(value)
    return by_lemma


def _on_offer(
    start: int,
    length: int,
    suggested: Sequence[Trigger],
    other_types: Sequence[str],
    usual_lengths: Sequence[int],
) -> list[Trigger]:
    """What a line can be accepted as. A phrase that was searched for is accepted whole.

    An odd span is easily overlooked among many lines. So a suggestion keeps its end only if the
    word has been labelled at that length, or never at all.
    """

    def end_of(trigger: Trigger) -> int:
        is_usual = not usual_lengths or trigger.end - start in usual_lengths
        return trigger.end if is_usual and length == 1 else start + length

    ends = {x.type: end_of(x) for x in suggested}
    ends |= {name: start + length for name in other_types if name not in ends}
    offered = [Trigger(start, end, name) for name, end in ends.items()]
    return offered[:TYPES_OFFERED] or [Trigger(start, start + length, "")]


def _label_of(use: Any) -> Trigger:
    return Trigger(int(use.label_start), int(use.label_end), use.type)


def _line(stored: StoredSentence, use: Any, word: int, triggers: Sequence[Trigger]) -> Line:
    first = max(0, min(use.start, triggers[0].start) - CONTEXT_TOKENS)
    tokens = stored.sentence.tokens[first : max(x.end for x in triggers) + CONTEXT_TOKENS]
    place = f"{stored.split}, {stored.document}, sentence {stored.position + 1}"
    return Line((stored.id, use.start), word, place, first, tokens, LineState(use.state), triggers)


def _summaries(
    connection: Connection, index: WordIndex, uses: pd.DataFrame
) -> dict[int, WordSummary]:
    """A summary for each lemma, from all its uses."""
    labelled = uses[uses["type"].notna()]
    use_counts, label_counts = uses["lemma"].value_counts(), labelled["lemma"].value_counts()
    types = word_uses.commonest_types(labelled["lemma"].to_numpy(), labelled["type"])

    # The first use of each kind of context, with the commonest kinds first.
    labelled["next"] = index.form_at[labelled["position"].to_numpy() + 1]
    kinds = labelled.groupby(["lemma", "type", "next"], observed=True)
    examples = labelled.assign(alike=kinds["start"].transform("size"))[kinds.cumcount() == 0]
    count = min(LABELLED_PER_WORD, max(2, LABELLED_PER_BATCH // max(1, len(use_counts))))
    examples = examples.sort_values("alike", ascending=False).groupby("lemma").head(count)
    examples["state"] = np.where(examples["is_original"], LineState.ORIGINAL, LineState.ADDED)
    sentences = corpus.sentences_by_id(connection, examples["sentence_id"].tolist())
    lines = defaultdict(list)
    use: Any
    for use in examples.itertuples():
        lines[use.lemma].append(_line(sentences[use.sentence_id], use, use.lemma, [_label_of(use)]))
    return {
        lemma: WordSummary(
            index.forms[index.commonest_forms[lemma]],
            int(use_counts[lemma]),
            int(label_counts.get(lemma, 0)),
            types.get(lemma, ""),
            lines[lemma],
        )
        for lemma in use_counts.index.tolist()
    }
