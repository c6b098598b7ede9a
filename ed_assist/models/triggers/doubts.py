"""Each label's chance of being wrong, the correction that is proposed for it, and the reason.

A label competes with the other readings of its words: other types, other edges, and no event.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logsumexp

from ed_assist.core.arrays import Floats, Indexes
from ed_assist.core.corpus import Sentence, Trigger
from ed_assist.core.correction import Correction
from ed_assist.core.evidence import LabelEvidence
from ed_assist.models.triggers.ranking import LabelCounts, as_fitted, how_often
from ed_assist.models.triggers.sampling import LabelScores

RATE_WEIGHT = 0.5
REMOVAL = -2.0
INTERCEPT = -3.0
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
    types: Indexes
    samples: Floats  # [..., samples]: the model's score, which is -inf where it is impossible


def doubt_labels(scores: LabelScores, counts: LabelCounts, positive_margin: float) -> list[Doubt]:
    """A doubt for each of `Examples.open_labels`. All the corrections can be made together."""
    examples = counts.examples
    if not examples.open_labels:
        return []
    readings = _readings(scores, counts)
    labelled, uses = counts.elsewhere(examples.words, readings.rows, readings.types)
    support = as_fitted(readings.samples.mean(axis=2), positive_margin)
    support += RATE_WEIGHT * np.log((labelled + 0.1) / (uses + 2))
    support[:, REMOVE] = REMOVAL
    chances = expit(INTERCEPT + (logsumexp(support[:, REMOVE:], axis=1) - support[:, KEEP]) / 2)

    corrections, chosen = _propose(readings, support, chances, counts)
    each = np.arange(len(chosen))
    confidences = expit(readings.samples[each, chosen] - readings.samples[:, KEEP]).mean(axis=1)
    columns = confidences.tolist(), chances.tolist()
    why = _reasons(corrections, labelled[:, KEEP], uses[:, KEEP], labelled[each, chosen])
    return [
        Doubt(index, correction, LabelEvidence(*evidence))
        for (index, _), correction, *evidence in zip(
            examples.open_labels, corrections, *columns, why, strict=True
        )
    ]


def _readings(scores: LabelScores, counts: LabelCounts) -> Readings:
    """The label itself, its removal, its rival types, and the best other span from each start."""
    rows, types, lengths, _ = counts.examples.open_table[:, :, None]
    is_known, types = types >= 0, types.clip(0)
    # The longest length that the model predicts stands for all longer ones too.
    own_length = np.arange(len(rows))[:, None], 0, lengths.clip(max=scores.lengths.shape[2]) - 1
    of_length, other_lengths = scores.lengths[own_length][..., None], scores.lengths.copy()
    other_lengths[own_length] = -np.inf
    moves = scores.margins + other_lengths.max(axis=2, keepdims=True)
    moves[:, 1:][scores.starts[:, 1:] == rows] = -np.inf
    moves[:, 3][scores.starts[:, 3] == scores.starts[:, 2]] = -np.inf
    moves[~is_known[:, 0]] = -np.inf
    retypes = scores.rival_margins + of_length
    retypes[(scores.rival_types == types) & is_known] = -np.inf
    own = np.where(is_known[..., None], scores.margins[:, :1] + of_length, 0)
    unmoved = 2 + retypes.shape[1]
    return Readings(
        np.hstack([rows.repeat(unmoved, axis=1), scores.starts]),
        np.hstack([lengths.repeat(unmoved, axis=1), other_lengths.argmax(axis=2) + 1]),
        np.hstack([types, types, scores.rival_types, types.repeat(moves.shape[1], axis=1)]),
        np.hstack([own, np.zeros_like(own), retypes, moves]),
    )


def _propose(
    readings: Readings, support: Floats, chances: Floats, counts: LabelCounts
) -> tuple[list[Correction], Indexes]:
    """Each label's best reading that fits its sentence. The most doubtful labels choose first."""
    examples = counts.examples
    labels, best_first = examples.open_labels, (-support[:, REMOVE:]).argsort(axis=1) + REMOVE
    starts = readings.rows - examples.starts[examples.sentence_of[readings.rows]]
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


def _reasons(
    corrections: list[Correction], as_labelled: Indexes, uses: Indexes, as_proposed: Indexes
) -> Iterator[str]:
    columns = (x.tolist() for x in (as_labelled, uses, as_proposed))
    for correction, same, used, other in zip(corrections, *columns, strict=True):
        old, new = correction.before, correction.after
        if new and new.type != old.type and other > same:
            yield how_often(new.type, other, used)
        elif used:
            yield how_often(old.type, same, used)
        else:
            yield "this word is used nowhere else"
