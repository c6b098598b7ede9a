"""Each label's chance of being wrong, the correction that is proposed for it, and the reason.

A label competes with the other readings of its words: other types, other edges, and no event.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import log_expit, softmax

from ed_assist.core.arrays import Floats, Indexes
from ed_assist.core.corpus import Sentence, Trigger
from ed_assist.core.correction import Correction
from ed_assist.core.evidence import LabelEvidence
from ed_assist.models.triggers.ranking import FITTED_MARGIN, LabelCounts, as_fitted, how_often
from ed_assist.models.triggers.sampling import LabelScores

#: The weights were fitted to one corpus's real errors and four corpora's simulated ones, and
#: rounded. docs/method.md explains each signal.
MARGIN_WEIGHT, LOG_CHANCE_WEIGHT, LENGTH_WEIGHT = 0.1, 0.6, 0.3
SPAN_RATE_WEIGHT, STEM_RATE_WEIGHT, LETTERS_WEIGHT = 0.15, 0.15, 1.05
TYPE_SHARE_WEIGHT, CONFUSION_WEIGHT = -0.55, 0.6
#: What each kind of correction starts with, against keeping the label.
REMOVAL_BIAS, RETYPE_BIAS, MOVE_BIAS = -4.7, -3.7, -5.8
STEM_LETTERS = 4
#: The first two of a label's readings.
KEEP, REMOVE = 0, 1


@dataclass(frozen=True, slots=True)
class Doubt:
    """The likeliest correction of a label, with the evidence that the label needs it."""

    sentence: int  # its index
    correction: Correction
    evidence: LabelEvidence


@dataclass(frozen=True)
class Readings:
    """What each label's words could be. Each array starts with [labels, readings]."""

    rows: Indexes
    lengths: Indexes
    types: Indexes  # -1 for a type that the model has not learned
    margins: Floats  # [..., samples], and -inf where the reading is impossible
    length_log_chances: Floats


def doubt_labels(scores: LabelScores, counts: LabelCounts, positive_margin: float) -> list[Doubt]:
    """A doubt for each of `Examples.open_labels`. All the corrections can be made together."""
    labels = counts.examples.open_labels
    if not labels:
        return []
    readings = _readings(scores, counts)
    labelled, uses = counts.spans_elsewhere(readings.rows, readings.lengths, readings.types)
    margins = as_fitted(readings.margins, positive_margin)
    samples = MARGIN_WEIGHT * margins + LOG_CHANCE_WEIGHT * log_expit(margins - FITTED_MARGIN)
    samples += _corpus_support(readings, labelled, uses, counts)[..., None]
    samples[:, REMOVE] = REMOVAL_BIAS
    support = samples.mean(axis=2)
    chances = softmax(support, axis=1)[:, REMOVE:].sum(axis=1)

    corrections, chosen = _propose(readings, support, chances, counts)
    proposals = np.arange(len(labels)), chosen
    confidences = softmax(samples, axis=1)[proposals].mean(axis=1)
    reasons = _reasons(
        corrections, labelled[:, KEEP], uses[:, KEEP], labelled[proposals], uses[proposals]
    )
    evidence = map(LabelEvidence, confidences.tolist(), chances.tolist(), reasons)
    return list(map(Doubt, (index for index, _ in labels), corrections, evidence))


def _readings(scores: LabelScores, counts: LabelCounts) -> Readings:
    """The label itself, its removal, its rival types, and the best other span from each start."""
    rows, types, lengths, _ = counts.examples.open_table[:, :, None]
    is_known = types[:, 0] >= 0
    # The longest length that the model predicts stands for all longer ones too.
    own_length = np.arange(len(rows))[:, None], 0, lengths.clip(max=scores.lengths.shape[2]) - 1
    of_own_length, of_other_lengths = scores.lengths[own_length], scores.lengths.copy()
    of_other_lengths[own_length] = -np.inf
    own, retypes, moves = (x.copy() for x in (scores.margins, scores.rival_margins, scores.margins))
    own[~is_known] = 0
    # A type that the word already has, in this label or a second one, is no rival.
    width, (starts, their_types, _) = len(counts.examples.types), counts.examples.triggers
    retypes[np.isin(rows * width + scores.rival_types, starts * width + their_types)] = -np.inf
    moves[~is_known] = -np.inf
    for later in range(1, moves.shape[1]):  # each start counts once
        moves[(scores.starts[:, :later] == scores.starts[:, [later]]).any(axis=1), later] = -np.inf
    unmoved = 2 + retypes.shape[1]
    return Readings(
        np.hstack([rows.repeat(unmoved, axis=1), scores.starts]),
        np.hstack([lengths.repeat(unmoved, axis=1), of_other_lengths.argmax(axis=2) + 1]),
        np.hstack([types, types, scores.rival_types, types.repeat(moves.shape[1], axis=1)]),
        np.hstack([own[:, [0, 0]], retypes, moves]),
        np.hstack([of_own_length.repeat(unmoved, axis=1), of_other_lengths.max(axis=2)]),
    )


def _corpus_support(
    readings: Readings, labelled: Indexes, uses: Indexes, counts: LabelCounts
) -> Floats:
    """The part of each reading's log-odds that is the same in every sample.

    `uses` counts the other uses of its words, and `labelled` those with its type and edges.
    """
    examples, rows, types = counts.examples, readings.rows, readings.types
    stems = pd.factorize(pd.Series([word[:STEM_LETTERS] for word in examples.vocabulary]))[0]
    stem_labelled, stem_uses = counts.elsewhere(stems[examples.words], rows, types)
    # The last entry serves type -1.
    of_type = np.bincount(counts.triggers[1], minlength=len(examples.types) + 1) + 1
    is_retype = types != types[:, [KEEP]]
    is_move = (rows != rows[:, [KEEP]]) | (readings.lengths != readings.lengths[:, [KEEP]])
    confusion = np.log(_confusion(counts)[types, types[:, [KEEP]]])
    support: Floats = (
        LENGTH_WEIGHT * readings.length_log_chances
        + SPAN_RATE_WEIGHT * np.log((labelled + 0.1) / (uses + 2))
        + STEM_RATE_WEIGHT * np.log((stem_labelled + 0.1) / (stem_uses + 2))
        + LETTERS_WEIGHT * np.log(counts.longest_word(rows, readings.lengths))
        + TYPE_SHARE_WEIGHT * np.log(of_type / of_type.sum())[types]
        + is_retype * (RETYPE_BIAS + CONFUSION_WEIGHT * confusion)
        + is_move * MOVE_BIAS
    )
    return support


def _confusion(counts: LabelCounts) -> Floats:
    """For each type, the share of its mix-ups that go to each other type, by their shared words."""
    examples, (rows, types, _) = counts.examples, counts.triggers
    shape = len(examples.vocabulary), len(examples.types) + 1
    has_type = sparse.csr_array((np.ones(len(rows)), (examples.words[rows], types)), shape).sign()
    shared = (has_type.T @ has_type).toarray()
    np.fill_diagonal(shared, 0)
    shares: Floats = (shared + 0.5) / (shared + 0.5).sum(axis=1, keepdims=True)
    return shares


def _propose(
    readings: Readings, support: Floats, chances: Floats, counts: LabelCounts
) -> tuple[list[Correction], Indexes]:
    """Each label's best reading that fits its sentence. The most doubtful labels choose first."""
    examples = counts.examples
    labels, best_first = examples.open_labels, (-support[:, REMOVE:]).argsort(axis=1) + REMOVE
    _, starts = examples.places(readings.rows)
    columns = [x.tolist() for x in (best_first, starts, starts + readings.lengths, readings.types)]
    corrections = [Correction(label, None) for _, label in labels]
    chosen = np.full(len(labels), REMOVE)
    proposed: defaultdict[int, list[Trigger]] = defaultdict(list)
    for position in np.argsort(-chances, kind="stable").tolist():
        index, label = labels[position]
        order, start, end, type_id = (column[position] for column in columns)
        for reading in order[: order.index(REMOVE)]:
            new = Trigger(start[reading], end[reading], examples.types[type_id[reading]])
            if _fits(label, new, examples.sentences[index], proposed[index]):
                proposed[index].append(new)
                corrections[position], chosen[position] = Correction(label, new), reading
                break
    return corrections, chosen


def _fits(old: Trigger, new: Trigger, sentence: Sentence, proposed: list[Trigger]) -> bool:
    """Whether a label can become `new`, whichever of the other proposals are accepted."""
    overlapped = (x for x in (*sentence.triggers, *proposed) if x != old and x.overlaps(new))
    if any(x.type == new.type or not x.overlaps(old) for x in overlapped):
        return False
    return not any(x.start == new.start and x.type in (None, new.type) for x in sentence.rejections)


def _reasons(corrections: list[Correction], *counts: Indexes) -> Iterator[str]:
    """`counts` are the labels and the uses elsewhere: of each label, and then of its proposal."""
    for correction, labelled, uses, new_labelled, new_uses in zip(
        corrections, *(x.tolist() for x in counts), strict=True
    ):
        old, new = correction.before, correction.after
        if new and new_labelled * (uses + 1) > labelled * (new_uses + 1):
            subject = "the proposed words are " if new.type == old.type else ""
            yield subject + how_often(new.type, new_labelled, new_uses)
        elif uses:
            yield how_often(old.type, labelled, uses)
        else:
            yield f"this {'word' if old.end - old.start == 1 else 'phrase'} is used nowhere else"
