"""Suggests triggers for the types with few labels: few-shot scores, spans and evidence."""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit, log_expit

from ed_assist.core.arrays import Floats, Indexes
from ed_assist.core.corpus import Sentence, Trigger
from ed_assist.core.evidence import Evidence, Signals
from ed_assist.encoding.encoder import Encoder
from ed_assist.encoding.features import load_features
from ed_assist.models.triggers.data import Examples, Partition
from ed_assist.models.triggers.descriptions import EventWords, TypeDescription, terms_of
from ed_assist.models.triggers.few_shot import FewShotScorer
from ed_assist.models.triggers.finder import Suggested
from ed_assist.models.triggers.ranking import MAX_TYPE_GAP, UNKNOWN_SPELLING, LabelCounts
from ed_assist.models.triggers.settings import ENOUGH_IN_ALL, Settings
from ed_assist.runtime.progress import Progress
from ed_assist.runtime.workers import LOCAL, Workers

#: A word this close to a better one of its type, as in "pay the ransom", is mostly the same event.
NEAR_TOKENS, NEAR_PENALTY = 2, 1.5
#: A document tends to state its events in its opening sentences. The bonus halves after this many.
OPENING_BONUS, OPENING_SENTENCES = 1.0, 10
#: A capital inside a sentence mostly marks a name or a title, as in "Operation Rescue".
CAPITAL_PENALTY = 1.0
#: Where annotators looked for a type, a word that they left is seldom of it. This penalty fades as
#: review finds more triggers of the type than they did.
ANNOTATED_PENALTY = 3.0
#: A seed word with this many letters also stands for the longer words that it begins.
MIN_STEM = 4
#: At the usual depth, a suggestion needs this chance.
MIN_CHANCE = 0.003
Phrase = tuple[str, ...]


def suggest(
    partition: Partition,
    types: Sequence[TypeDescription],
    settings: Settings,
    cache: Path,
    progress: Progress,
    workers: Workers = LOCAL,
) -> tuple[list[Suggested], int]:
    """The suggestions for these types, and the number of sentences that had to be encoded."""
    encoder = Encoder(settings.encoder)
    reading = progress.part(0, 0.8, "Reading the corpus with the encoder")
    features = load_features(partition.sentences, encoder, cache, reading, workers)
    progress = progress.part(0.8, 1, "Types with few labels")

    def encode(sentences: Sequence[Sentence]) -> Floats:
        encoded = load_features(sentences, encoder, cache, Progress())
        return encoded.tokens(np.arange(len(sentences)))[0]

    names = [x.name for x in types]
    names += sorted({x.type for s in partition.sentences for x in s.triggers}.difference(names))
    examples = Examples(partition.sentences, names)
    labels = LabelCounts(examples, partition.learnable, partition.document_of)
    event_words = EventWords(encode)
    scorer = FewShotScorer(features, labels, event_words)
    models = [
        scorer.learn(type_id, terms, _seed_rows(examples, types[type_id]))
        for type_id, terms in enumerate(terms_of(types, encode, event_words))
    ]
    found = scorer.candidates(models, settings.depth, progress)
    found["log_odds"] -= NEAR_PENALTY * _is_beside_a_better(found, labels)
    found["log_odds"] += _by_place(found["row"].to_numpy(), examples, partition)
    found["unannotated"] = _is_unannotated(found, labels)
    originals, in_all = (
        np.bincount(x[1], minlength=len(names)) for x in (labels.originals, labels.triggers)
    )
    penalties = ANNOTATED_PENALTY * originals / in_all.clip(1)
    found["log_odds"] -= penalties[found["type"]] * ~found["unannotated"]
    behind_best_type = found.groupby("row")["log_odds"].transform("max") - found["log_odds"]
    found["log_odds"] -= behind_best_type
    is_likely = expit(found["log_odds"]) >= MIN_CHANCE / settings.depth
    found = found[is_likely & (behind_best_type <= MAX_TYPE_GAP)]
    return list(_as_suggested(found, labels, types)), features.encoded


def _seed_rows(examples: Examples, description: TypeDescription) -> Indexes:
    """The rows where a seed word or phrase starts, in any case, or the type's own name does."""
    phrases, name = description.seed_forms(), description.own_name()
    words = {phrase[0] for phrase in phrases if len(phrase) == 1}
    stems = tuple(word for word in words if len(word) >= MIN_STEM)
    matches = [x in words or x.startswith(stems) for x in examples.vocabulary if words]
    # The name stands for no longer word: "attackers" is no Attack.
    names = [at for at, word in enumerate(examples.vocabulary) if (word,) == name]
    rows = np.flatnonzero(np.isin(examples.words, [*np.flatnonzero(matches), *names]))
    starts = [start for start, _ in _uses(examples, [x for x in phrases if len(x) > 1])]
    return np.union1d(rows, np.array(starts, dtype=np.int64))


def _uses(examples: Examples, phrases: Collection[Phrase]) -> Iterator[tuple[int, int]]:
    """Yields the first row and the length of each use of these phrases, the shortest first."""
    ids = {word: at for at, word in enumerate(examples.vocabulary)} if phrases else {}
    for phrase in sorted(phrases, key=lambda x: (len(x), x)):
        rows = np.flatnonzero(examples.words[: 1 - len(phrase)] == ids.get(phrase[0], -1))
        rows = rows[examples.sentence_of[rows] == examples.sentence_of[rows + len(phrase) - 1]]
        for step, word in enumerate(phrase):
            rows = rows[examples.words[rows + step] == ids.get(word, -1)]
        yield from ((row, len(phrase)) for row in rows.tolist())


def _is_beside_a_better(found: pd.DataFrame, labels: LabelCounts) -> pd.Series:
    """Whether a label or a likelier word of the same type is close by in the sentence."""
    sentence_of = labels.examples.sentence_of
    # Rows on a scale that has a gap between sentences, and between types.
    places = np.arange(len(sentence_of)) + NEAR_TOKENS * sentence_of
    width = places[-1] + NEAR_TOKENS + 1
    keys = found["type"].to_numpy() * width + places[found["row"]]
    starts, types, lengths = labels.triggers
    edges = np.union1d(*(types * width + places[x] for x in (starts, starts + lengths - 1)))
    scores = pd.Series(np.inf, edges).combine_first(found["log_odds"].set_axis(keys))
    steps = (step for step in range(-NEAR_TOKENS, NEAR_TOKENS + 1) if step)
    nearby = [scores.reindex(keys + step, fill_value=-np.inf) for step in steps]
    best_nearby: Floats = np.max(nearby, axis=0)
    return found["log_odds"] < best_nearby


def _by_place(rows: Indexes, examples: Examples, partition: Partition) -> Floats:
    """What a word's place in its document, and its capital, add to its log-odds."""
    (indexes, starts), documents = examples.places(rows), partition.document_of
    positions = indexes - np.searchsorted(documents, documents[indexes])
    opening = OPENING_SENTENCES / (OPENING_SENTENCES + positions) - 0.5
    tokens = zip(indexes.tolist(), starts.tolist(), strict=True)
    is_capital = [at > 0 and examples.sentences[x].tokens[at][0].isupper() for x, at in tokens]
    shifts: Floats = OPENING_BONUS * opening - CAPITAL_PENALTY * np.array(is_capital)
    return shifts


def _is_unannotated(found: pd.DataFrame, labels: LabelCounts) -> pd.Series:
    """Whether nobody has looked for the type in the word's sentence.

    A type that the corpus came without is new to all of it. A corpus with few labels may have come
    with empty lists of them, so there only the sentences that have one count as annotated.
    """
    examples, (rows, types) = labels.examples, labels.originals
    annotated = examples.annotated
    if len(rows) < ENOUGH_IN_ALL:
        annotated = annotated & np.isin(examples.sentence_of, examples.sentence_of[rows])
    return ~(found["type"].isin(types) & annotated[found["row"]])


def _as_suggested(
    found: pd.DataFrame, labels: LabelCounts, types: Sequence[TypeDescription]
) -> Iterator[Suggested]:
    """Each word as a trigger. In a phrase that is a label or a seed word, it takes the phrase."""
    examples, (rows, type_ids) = labels.examples, found[["row", "type"]].to_numpy().T
    words, vocabulary = examples.words, examples.vocabulary
    phrases = [{x for x in description.seed_forms() if len(x) > 1} for description in types]
    for start, type_id, length in labels.triggers.T.tolist():
        if type_id < len(types) and length > 1:
            phrases[type_id].add(tuple(vocabulary[x] for x in words[start : start + length]))
    spans = {
        (row, type_id): (start, length)
        for type_id, of_type in enumerate(phrases)
        for start, length in _uses(examples, of_type)
        for row in range(start, start + length)
        if not labels.covered[start : start + length].any()
    }
    labelled, uses = labels.elsewhere(words, rows, type_ids)
    is_new = ~np.isin(words[rows], words[labels.originals[0]])
    columns = (x.tolist() for x in (labelled, uses, is_new))
    for (row, type_id, log_odds, why, unannotated), labelled, uses, new_word in zip(
        found.itertuples(index=False), *columns, strict=True
    ):
        index, (start, length) = int(examples.sentence_of[row]), spans.get((row, type_id), (row, 1))
        first, description = int(examples.starts[index]), types[type_id]
        token = examples.sentences[index].tokens[row - first]
        # A rare type that the annotators did look for, and that nobody describes, gets no favour.
        is_sought = unannotated or description.guideline or description.seed_words
        signals = Signals(
            margin=log_odds,
            log_chance=log_expit(log_odds),
            spelling=UNKNOWN_SPELLING,
            label_rate=np.log((labelled + 0.1) / (uses + 2)),
            length=np.log(len(token)),
            unannotated=unannotated,
            uses=np.log1p(uses),
            capitalized=token[0].isupper(),
            few_labels=bool(is_sought),
        )
        chance, rounded = float(expit(log_odds)), Signals(*(round(float(x), 2) for x in signals))
        yield Suggested(
            index,
            Trigger(start - first, start - first + length, description.name),
            Evidence(chance, None, chance, why, new_word, rounded),
        )
