from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ed_assist import demo
from ed_assist.core.corpus import (
    Document,
    Rejection,
    Sentence,
    Split,
    Trigger,
    sentences_of,
    splits_of,
)
from ed_assist.errors import ScanError
from ed_assist.models.triggers import finder, training
from ed_assist.models.triggers.data import Partition, make_folds
from ed_assist.models.triggers.finder import without_overlaps
from ed_assist.models.triggers.settings import LearnFrom, Settings, Threshold
from ed_assist.research.hide_and_find import Hiding, Trial
from ed_assist.runtime.progress import Progress

BRIEF = Settings(min_steps=40, samples=5)
DOCUMENTS = [document for split in Split for document in demo.documents(split)]


@pytest.fixture(scope="module")
def find(tmp_path_factory):
    cache = tmp_path_factory.mktemp("cache")

    def run(documents, **settings):
        return finder.find_misses(documents, replace(BRIEF, **settings), cache, Progress())

    return run


def changed(change, splits=tuple(Split)):
    return [
        replace(each, sentences=tuple(map(change, each.sentences)))
        if each.split in splits
        else each
        for each in DOCUMENTS
    ]


def relabelled(sentence):
    triggers = tuple(replace(each, type="Other") for each in sentence.triggers)
    return replace(sentence, triggers=triggers, rejections=(Rejection(0, 1, None),))


def margins(findings, indexes):
    scored = findings.candidates
    placed = scored.triggers(np.arange(len(scored.rows)), findings.examples)
    return {key: m for key, m in zip(placed, scored.margin, strict=True) if key[0] in indexes}


def test_no_sentence_is_scored_by_a_head_that_trained_on_it(find, monkeypatch):
    trained, scored = {}, []
    real_train, real_sample = finder.train, finder.sample_candidates

    def train(head, examples, plan, *rest):
        real_train(head, examples, plan, *rest)
        trained[head] = set(plan.sentences)

    def sample(head, examples, indexes, *rest):
        assert trained[head].isdisjoint(indexes)
        scored.extend(indexes)
        return real_sample(head, examples, indexes, *rest)

    monkeypatch.setattr(finder, "train", train)
    monkeypatch.setattr(finder, "sample_candidates", sample)
    for learn_from in LearnFrom:
        scored.clear()
        find(DOCUMENTS, learn_from=learn_from, min_steps=1)
        assert sorted(scored) == list(range(len(sentences_of(DOCUMENTS))))


def test_nothing_from_dev_or_test_reaches_the_detector(find):
    plain, other = find(DOCUMENTS), find(changed(relabelled, [Split.DEV, Split.TEST]))
    assert plain.predictions
    assert plain.predictions == other.predictions
    assert plain.detector.config == other.detector.config, "nor its threshold"
    in_train = range(len(sentences_of(demo.documents(Split.TRAIN))))
    assert margins(plain, in_train) != margins(other, in_train), "the finder does learn from them"


def test_learning_from_train_ignores_the_other_splits(find):
    everything = range(len(sentences_of(DOCUMENTS)))
    plain = find(DOCUMENTS, learn_from=LearnFrom.TRAIN)
    other = find(changed(relabelled, [Split.DEV, Split.TEST]), learn_from=LearnFrom.TRAIN)
    assert margins(plain, everything) == margins(other, everything)


def test_rejections_on_dev_and_test_lower_that_word_in_train(find):
    def reject_said(sentence):
        places = [at for at, token in enumerate(sentence.tokens) if token == "said"]
        return replace(sentence, rejections=tuple(Rejection(at, at + 1, "Meet") for at in places))

    def label_said(documents):
        """Every other "said" in train, so that the word is a candidate."""
        numbers = iter(range(10**6))

        def label(sentence):
            if "said" in sentence.tokens and next(numbers) % 2:
                at = sentence.tokens.index("said")
                return replace(sentence, triggers=(*sentence.triggers, Trigger(at, at + 1, "Meet")))
            return sentence

        return [
            replace(d, sentences=tuple(map(label, d.sentences))) if d.split is Split.TRAIN else d
            for d in documents
        ]

    def mean_margin(documents):
        train = sentences_of(each for each in documents if each.split is Split.TRAIN)
        found = margins(find(documents), range(len(train))).items()
        said = [m for (i, x), m in found if (train[i].tokens[x.start], x.type) == ("said", "Meet")]
        return sum(said) / len(said)

    rejecting = changed(reject_said, [Split.DEV, Split.TEST])
    assert mean_margin(label_said(rejecting)) < mean_margin(label_said(DOCUMENTS)) - 0.5


def test_a_corpus_with_no_train_split_gets_suggestions_and_no_detector(find):
    empty = Document("empty", (Sentence(()),), Split.DEV)
    found = find([*demo.documents(Split.DEV), empty])
    assert found.suggestions
    assert found.detector is None


def test_unannotated_text_gets_suggestions_and_is_not_learned_as_empty(find):
    blank = changed(lambda each: Sentence(each.tokens, annotated=False), [Split.TRAIN])
    taught = changed(lambda each: Sentence(each.tokens), [Split.TRAIN])
    train = len(sentences_of(demo.documents(Split.TRAIN)))

    def confident(documents):
        return sum(
            s.sentence < train and s.evidence.confidence > 0.8 for s in find(documents).suggestions
        )

    assert confident(blank) > 1.5 * confident(taught)


def test_too_few_labels_are_refused(find):
    with pytest.raises(ScanError, match="too few labels to learn from: 0"):
        find(changed(lambda each: Sentence(each.tokens)))


@given(st.lists(st.integers(0, 60), min_size=1, max_size=40).filter(lambda sizes: sum(sizes) >= 4))
def test_folds_share_out_every_sentence_once(sizes):
    numbers = iter(range(sum(sizes)))
    folds = make_folds([[next(numbers) for _ in range(size)] for size in sizes], 4, seed=0)
    assert len(folds) == 4
    assert sorted(index for fold in folds for index in fold) == list(range(sum(sizes)))


def test_folds_keep_documents_whole_when_there_are_enough():
    documents = [list(range(first, first + 30)) for first in range(0, 600, 30)]
    folds = make_folds(documents, 4, seed=0)
    assert all(any(set(document) <= set(fold) for fold in folds) for document in documents)


def test_every_fold_gets_labels_beside_much_unlabelled_text():
    plain = Document("plain", (Sentence(("Rain",), annotated=False),) * 50)
    partition = Partition([DOCUMENTS[0], *[plain] * 40], Settings())
    assert [partition.label_count(rest) > 0 for rest, _ in partition.scoring_folds()] == [True] * 4


def test_suggestions_stay_clear_of_labels_verdicts_and_one_another():
    rejections = (Rejection(4, 6, "A"), Rejection(7, 8, None))
    sentence = Sentence(tuple("abcdefghijk"), (Trigger(2, 3, "A"),), rejections, unsettled=(8,))
    spans = [(0, 3, "A"), (1, 2, "A"), (2, 3, "B"), (5, 6, "A"), (5, 6, "B"), (7, 8, "B")]
    ranked = enumerate((0, Trigger(*span)) for span in [*spans, (8, 9, "B")])
    chosen = list(without_overlaps(ranked, [sentence]))
    assert chosen == [(0, 0, Trigger(0, 2, "A")), (4, 0, Trigger(5, 6, "B"))]


def test_a_word_that_is_never_labelled_is_still_in_the_queue(find):
    def overlook(sentence):
        kept = (x for x in sentence.triggers if sentence.tokens[x.start] != "killed")
        return replace(sentence, triggers=tuple(kept))

    complete = [each for split in Split for each in demo.documents(split, with_misses=True)]
    documents = [replace(each, sentences=tuple(map(overlook, each.sentences))) for each in complete]
    sentences = sentences_of(documents)
    queue = find(documents).suggestions
    killed = [x for x in queue if sentences[x.sentence].tokens[x.trigger.start] == "killed"]
    assert {x.sentence for x in killed} == {
        index for index, sentence in enumerate(sentences) if "killed" in sentence.tokens
    }
    # Early enough to be met, after which a verdict brings up the word's other uses.
    assert queue.index(killed[0]) < len(queue) / 4
    assert all(each.evidence.new_word for each in killed)


def test_the_triggers_of_skipped_documents_lead_the_queue(find):
    complete = [each for split in Split for each in demo.documents(split, with_misses=True)]
    skipped = [
        replace(each, sentences=tuple(Sentence(x.tokens) for x in each.sentences))
        for each in complete[:4]
    ]
    misses = {(i, x.start) for i, s in enumerate(sentences_of(complete[:4])) for x in s.triggers}
    best = find([*skipped, *complete[4:]]).suggestions[: len(misses)]
    assert len(misses & {(each.sentence, each.trigger.start) for each in best}) > 0.7 * len(misses)


def test_the_queue_holds_at_most_a_quarter_of_the_unlabelled_words_unless_it_is_deepened(
    find, monkeypatch
):
    def dev_words(**settings):
        suggestions = find(DOCUMENTS, **settings).suggestions
        return {(x.sentence, x.trigger.start) for x in suggestions if splits[x.sentence] == "dev"}

    splits = splits_of(DOCUMENTS)
    unlabelled = sum(
        len(each.tokens) - sum(x.end - x.start for x in each.triggers)
        for each in sentences_of(demo.documents(Split.DEV))
    )
    usual = dev_words()
    assert 0 < len(usual) <= unlabelled // 4
    # More than twice as many, since a deeper scan also samples less likely words.
    assert 2 * len(usual) <= len(dev_words(depth=2)) <= 2 * (unlabelled // 4)
    monkeypatch.setattr("ed_assist.models.triggers.finder.MIN_CHANCE", 0)
    monkeypatch.setattr("ed_assist.models.triggers.sampling.SCORE_FLOOR", -50)
    assert len(dev_words()) == unlabelled // 4


def test_a_tuned_threshold_keeps_a_detector_that_has_few_of_its_labels(find):
    complete = [each for split in Split for each in demo.documents(split, with_misses=True)]
    trial = Trial(complete, 0.7, 0, Hiding.RANDOM, Split.TEST)
    tuned, fixed = (find(trial.given, threshold=x) for x in (Threshold.TUNED, Threshold.NO_EVENT))
    assert tuned.detector.config.tuned_threshold < 0 == fixed.detector.config.tuned_threshold
    assert trial.detection(tuned.predictions).f1 > trial.detection(fixed.predictions).f1 + 10


def test_the_reason_gives_the_corpuss_own_counts(find):
    sentences = sentences_of(DOCUMENTS)
    plain = (x for x in find(DOCUMENTS).suggestions if x.trigger.end - x.trigger.start == 1)
    best = next(each for each in plain if not each.evidence.new_word)
    word, name = sentences[best.sentence].tokens[best.trigger.start].lower(), best.trigger.type
    uses = sum(token.lower() == word for each in sentences for token in each.tokens)
    labels = sum(
        (each.tokens[x.start].lower(), x.type) == (word, name)
        for each in sentences
        for x in each.triggers
    )
    assert best.evidence.why.startswith(f"labelled {name} {labels} of {uses - 1} time")


def test_a_retraining_starts_warm_only_from_the_same_sentences_and_settings(tmp_path, monkeypatch):
    plans = []
    real_train = training.train

    def train(scorer, examples, plan, *rest):
        plans.append(plan)
        real_train(scorer, examples, plan, *rest)

    def scan(documents, **changes):
        plans.clear()
        settings = Settings(folds=2, batch_size=16, min_steps=10, samples=2, **changes)
        found = finder.find_misses(documents, settings, tmp_path, Progress(), warm=True)
        return found, [plan.rate_scale < 1 for plan in plans]

    monkeypatch.setattr(training, "train", train)
    first, warm = scan(DOCUMENTS)
    assert warm == [False] * 4, "two folds, the detector, and the model for its threshold"
    again, warm = scan(DOCUMENTS)
    assert (warm, again.suggestions) == ([], first.suggestions)

    *others, last = DOCUMENTS
    rejecting = replace(last.sentences[0], rejections=(Rejection(0, 1, None),))
    judged = [*others, replace(last, sentences=(rejecting, *last.sentences[1:]))]
    retrained, warm = scan(judged)
    assert warm == [True], "only the fold that learns from that test sentence"
    assert retrained.predictions == first.predictions

    start, *rest = DOCUMENTS
    rejecting = [replace(x, rejections=(Rejection(0, 1, None),)) for x in start.sentences[:1]]
    retrained, warm = scan([replace(start, sentences=(*rejecting, *start.sentences[1:])), *rest])
    assert warm == [True, True], "a fold and the detector, which keeps its threshold"
    assert retrained.detector.config == first.detector.config

    moved = [replace(DOCUMENTS[0], split=Split.TEST), *DOCUMENTS[1:]]
    assert scan(moved)[1] == [False] * 2, "the detector must forget what has left train"
    (tmp_path / "quick-fold-1-of-2.safetensors").write_bytes(b"damaged")
    assert scan(moved)[1] == [False]
