"""Each candidate's chance of being a missed trigger before any verdict, and the reason shown.

The chance is a weighted sum, in log-odds, of the model's score and of how the corpus labels the
word elsewhere. Scarce labels nearby do not count against a word, since skipped passages are where
real misses gather. `review/feedback.py` corrects the weights as verdicts come.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import expit, log_expit
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression

from ed_assist.core.arrays import Flags, Floats, Indexes, ranges
from ed_assist.core.evidence import Signals
from ed_assist.models.triggers.data import Examples, Partition
from ed_assist.models.triggers.sampling import Candidates
from ed_assist.runtime.threads import thread_per_core

#: The first five weights were fitted to the real misses of three corpora together, and rounded.
#: The next two were set from the signals' meaning. The other signals point different ways in
#: different corpora, so only verdicts give them a weight.
WEIGHTS = Signals(
    margin=0.15,
    log_chance=0.75,
    spelling=0.22,
    label_rate=0.45,
    length=1.2,
    unannotated=1.5,
    labelled=-4.0,
)
INTERCEPT = -1.0
#: A candidate word is always sampled for a type that more than this share of its other uses have.
KNOWN_TYPE_RATE = 0.01
#: A type is not suggested if its log-odds are further than this behind the word's best type.
MAX_TYPE_GAP = 1.5
#: The positive margin of the models that the weights were fitted with.
FITTED_MARGIN = 2.0
#: The `spelling` signal where there are no labels to learn it from.
UNKNOWN_SPELLING = -2.0
MAX_WORD_LENGTH = 16
#: A word's labels elsewhere are given as the reason only above this share of its uses.
MIN_REASON_RATE = 0.02
_AFFIXES = [slice(None), *map(slice, range(4, 8)), *(slice(-n, None) for n in range(2, 7))]


class LabelCounts:
    """Counts how words are labelled in the sentences that the finder may learn from."""

    def __init__(self, examples: Examples, learnable: Indexes, document_of: Indexes) -> None:
        self.examples = examples
        size = len(examples.sentence_of)
        is_learnable = np.isin(examples.sentence_of, learnable)
        self.triggers, self.rejections, self.originals = (
            table[:, is_learnable[table[0]]]
            for table in (examples.triggers, examples.rejections, examples.originals)
        )
        #: For each row: its document, whether a label starts there, whether one covers it, and
        #: whether anyone has read it, so that it counts among its word's uses.
        self.documents = document_of[examples.sentence_of]
        self.starts = np.bincount(self.triggers[0], minlength=size) > 0
        self.covered = np.bincount(ranges(self.triggers[0], self.triggers[2]), minlength=size) > 0
        rejected = np.bincount(self.rejections[0], minlength=size) > 0
        self.counted = (is_learnable & examples.annotated) | self.starts | rejected
        tokens = (token for sentence in examples.sentences for token in sentence.tokens)
        self._letters = np.fromiter(map(len, tokens), np.int64).clip(1, MAX_WORD_LENGTH)

    def elsewhere(
        self, keys: Indexes, rows: Indexes, types: Indexes, length: int | None = None
    ) -> tuple[Indexes, Indexes]:
        """For each row and type: how many other rows with the same key have a label of that type,
        and how many such rows there are. `keys` has a key, such as the word, for every row.

        With `length`, only the labels of that many words count. Type -1 has no labels.
        """
        width = len(self.examples.types)
        starts, of_types, _ = self.triggers[:, self.triggers[2] == (length or self.triggers[2])]
        labelled = np.sort(keys[starts] * width + of_types)
        wanted = keys[rows] * width + types
        labels = np.searchsorted(labelled, wanted, "right") - np.searchsorted(labelled, wanted)
        is_labelled = np.isin(rows * width + types, starts * width + of_types)
        return (labels - is_labelled) * (types >= 0), _count_others(keys, self.counted)[rows]

    def spans_elsewhere(
        self, rows: Indexes, lengths: Indexes, types: Indexes
    ) -> tuple[Indexes, Indexes]:
        """As `elsewhere`, for whole spans: the same words, labelled with the same edges."""
        labels, uses = np.zeros_like(rows), np.zeros_like(rows)
        keys = words = self.examples.words
        for length in range(1, lengths.max() + 1):
            if (has := lengths == length).any():
                labels[has], uses[has] = self.elsewhere(keys, rows[has], types[has], length)
            keys = _pair_keys(keys, np.roll(words, -length))
        return labels, uses

    def longest_word(self, rows: Indexes, lengths: Indexes) -> Indexes:
        """The number of letters in the longest word of each span."""
        sizes = lengths.ravel()
        letters = self._letters.take(ranges(rows.ravel(), sizes), mode="clip")
        return np.maximum.reduceat(letters, np.cumsum(sizes) - sizes).reshape(rows.shape)

    def known_types(self) -> Indexes:
        """A table of rows, ascending, and the types that their words are labelled elsewhere."""
        words = self.examples.words
        shape = len(self.examples.vocabulary), len(self.examples.types)
        pairs = words[self.triggers[0]], self.triggers[1]
        known = sparse.csr_array((np.ones(len(pairs[0])), pairs), shape)[words].tocoo()
        rows, types = known.row.astype(np.int64), known.col.astype(np.int64)
        labels, uses = self.elsewhere(words, rows, types)
        return np.stack([rows, types])[:, labels > KNOWN_TYPE_RATE * uses]


@dataclass(frozen=True)
class Ranking:
    """The result of ranking. Each array has one entry for each candidate."""

    chances: Floats  # 0 for a type that is not worth suggesting
    signals: Floats  # with the columns of `Signals`
    new_word: Flags  # the corpus as it came never labels this word


def rank(
    candidates: Candidates,
    labels: LabelCounts,
    partition: Partition,
    positive_margin: float,
    disagreement: Floats | None = None,
) -> Ranking:
    """Gives each word's likeliest type the word's chance, and its other types a lower one.

    `disagreement` is that signal for each row, where several models have scored the corpus.
    """
    rows, words = candidates.rows, labels.examples.words
    margins = as_fitted(candidates.margin, positive_margin)
    of_any_type = np.log(np.bincount(rows, np.exp(margins.clip(-50, 50)))[rows])
    labelled, uses = labels.elsewhere(words, rows, candidates.types)
    of_type = margins + np.log1p(labelled)
    most_labels, best_type = (
        pd.Series(x).groupby(rows).transform("max").to_numpy() for x in (labelled, of_type)
    )
    signals = _signals(candidates, of_any_type, most_labels, uses, labels, partition, disagreement)
    behind_best_type = best_type - of_type
    chances = expit(INTERCEPT + signals @ WEIGHTS - behind_best_type)
    chances[behind_best_type > MAX_TYPE_GAP] = 0
    return Ranking(chances, signals, ~np.isin(words[rows], words[labels.originals[0]]))


def as_fitted(margins: Floats, positive_margin: float) -> Floats:
    """Rescales the scores of a model that was trained with another margin, such as a detector."""
    return margins * (7 + FITTED_MARGIN) / (7 + positive_margin)


def _signals(
    candidates: Candidates,
    margins: Floats,
    labelled: Indexes,
    uses: Indexes,
    labels: LabelCounts,
    partition: Partition,
    disagreement: Floats | None,
) -> Floats:
    """The signals, [candidates, signals], that are described in `Signals`.

    `uses` counts the other uses of each word, and `labelled` those with its commonest type.
    """
    examples, rows = labels.examples, candidates.rows
    sentence_of = examples.sentence_of
    tokens = [token for sentence in examples.sentences for token in sentence.tokens]
    label_before = np.roll(labels.covered, 1) & (np.roll(sentence_of, 1) == sentence_of)
    label_after = np.roll(labels.covered, -1) & (np.roll(sentence_of, -1) == sentence_of)
    columns = {
        "margin": margins,
        "log_chance": log_expit(margins - FITTED_MARGIN),
        "spelling": _by_spelling(labels, partition)[rows],
        "label_rate": np.log((labelled + 0.1) / (uses + 2)),
        "length": np.log(labels.longest_word(rows, candidates.lengths)),
        "unannotated": ~examples.annotated[rows],
        "labelled": labels.covered[rows],
        "uses": np.log1p(uses),
        "bare_sentence": (np.bincount(sentence_of, labels.starts) == 0)[sentence_of[rows]],
        "beside_label": (label_before | label_after)[rows],
        "capitalized": [tokens[row][:1].isupper() for row in rows.tolist()],
        "disagreement": np.zeros(len(rows)) if disagreement is None else disagreement[rows],
        "few_labels": np.zeros(len(rows)),
    }
    return np.column_stack([columns[name] for name in Signals._fields]).round(2)


def _by_spelling(labels: LabelCounts, partition: Partition) -> Floats:
    """For each row, the log-odds of a label from its word's letters alone, out of fold.

    Where words inflect, most are too rare to have a rate of their own, but share a stem or an
    ending with more common words.
    """
    examples = labels.examples
    words, size = examples.words, len(examples.vocabulary)
    affixes = CountVectorizer(analyzer=_affixes, binary=True).fit_transform(examples.vocabulary)
    log_odds = np.full(len(words), UNKNOWN_SPELLING)

    def fill(training: Indexes, fold: Indexes) -> None:
        seen = examples.batch(training).rows
        seen = seen[labels.counted[seen]]
        # One weighted example stands for a word's unlabelled uses, and one for its labelled uses.
        counts = np.bincount(words[seen] + size * labels.starts[seen], minlength=2 * size)
        is_label, word = np.divmod(np.flatnonzero(counts), size)
        if is_label.any() and not is_label.all():
            model = LogisticRegression(solver="liblinear", tol=1e-3, random_state=0)
            model.fit(affixes[word], is_label, counts[counts > 0])
            scored = examples.batch(fold).rows
            log_odds[scored] = model.decision_function(affixes)[words[scored]]

    with thread_per_core() as pool:
        list(pool.map(fill, *zip(*partition.scoring_folds(), strict=True)))
    return log_odds


def _affixes(word: str) -> list[str]:
    """The word itself, its first three to six letters, and its last one to five."""
    marked = f"<{word}>"
    return [marked[part] for part in _AFFIXES]


def reasons(
    labels: LabelCounts, rows: Indexes, types: Indexes, lengths: Indexes, is_ours: Flags
) -> Iterator[str]:
    """For each suggested trigger, one line that tells the reviewer why it is suggested.

    Only of one that `is_ours`, and not just another model's, is it known how it reads.
    """
    words, documents = labels.examples.words, labels.documents
    counts = (
        *labels.elsewhere(words, rows, types),
        *labels.elsewhere(_pair_keys(words, np.roll(words, -1)), rows, types),
        labels.elsewhere(_pair_keys(words, documents), rows, types)[0],
        labels.elsewhere(documents, rows, types)[0],
    )
    columns = (column.tolist() for column in (types, lengths, is_ours, *counts))
    for type_id, length, ours, labelled, uses, *others in zip(*columns, strict=True):
        bigram_labelled, bigram_uses, word_here, type_here = others
        name = labels.examples.types[type_id]
        if length > 1 and bigram_labelled:
            subject = "its first two words are " if length > 2 else ""
            yield subject + how_often(name, bigram_labelled, bigram_uses)
        elif labelled > MIN_REASON_RATE * uses:
            subject = "its first word is " if length > 1 else ""
            in_document = f", {word_here:,} in this document" if word_here else ""
            yield subject + how_often(name, labelled, uses) + in_document
        elif not ours:
            yield how_often(name, labelled, uses) if uses else "the word is used nowhere else"
        else:
            in_document = f"; this document has {type_here:,}" if type_here else ""
            against = f"; {how_often('so', labelled, uses)}" if uses and length == 1 else ""
            yield f"reads like other {name} triggers{in_document}{against}"


def how_often(name: str, labelled: int, uses: int) -> str:
    return f"labelled {name} {labelled:,} of {uses:,} time{'s' * (uses != 1)} elsewhere"


def _pair_keys(firsts: Indexes, seconds: Indexes) -> Indexes:
    """A key for each row, which is equal where both of the given keys are."""
    pairs: Indexes = firsts * (seconds.max() + 1) + seconds
    return pd.factorize(pairs)[0]


def _count_others(keys: Indexes, flags: Flags) -> Indexes:
    """For each row, how many other rows with its key are flagged."""
    counts: Indexes = np.bincount(keys, flags).astype(np.int64)[keys] - flags
    return counts
