import json
from collections import Counter

import pytest
from sklearn.metrics import average_precision_score

from ed_assist import demo
from ed_assist.core.corpus import Split, sentences_of
from ed_assist.core.metrics import Scores, average_precision
from ed_assist.models.triggers.settings import Settings
from ed_assist.research.hide_and_find import Hiding, Method, Trial, evaluate, hide
from ed_assist.runtime.progress import Progress
from tests.corpora import write_demo


def test_average_precision_counts_answers_that_were_never_suggested():
    hits = [True, False, False, True, True, False]
    reference = 100 * average_precision_score(hits, range(6, 0, -1))
    assert average_precision(hits, 3) == pytest.approx(reference)
    assert average_precision(hits, 6) == pytest.approx(reference / 2)
    assert average_precision([], 3) == 0


def test_precision_recall_and_f1():
    assert Scores.from_sets({1, 2}, {2, 3, 4, 5}) == Scores(50, 25, pytest.approx(100 / 3))
    assert Scores.from_sets(set(), {1}) == Scores(0, 0, 0)


def test_hiding_takes_its_share_by_the_seed():
    documents = demo.documents(Split.TRAIN)
    left = hide(documents, 0.3, seed=1)
    assert sum(len(each.triggers) for each in sentences_of(left)) == 175  # of 250
    assert left == hide(documents, 0.3, seed=1) != hide(documents, 0.3, seed=2)


@pytest.mark.parametrize("hiding", [Hiding.WORDS, Hiding.RARE])
def test_a_hidden_word_is_hidden_in_every_use(hiding):
    def labelled(documents):
        sentences = sentences_of(documents)
        return Counter(each.tokens[x.start].lower() for each in sentences for x in each.triggers)

    documents = demo.documents(Split.TRAIN)
    before, after = labelled(documents), labelled(hide(documents, 0.3, 1, hiding))
    assert after.total() == pytest.approx(175, abs=2)
    assert all(before[word] == count for word, count in after.items())
    uses = Counter(token.lower() for each in sentences_of(documents) for token in each.tokens)
    rarest_first = (
        max(uses[word] for word in before - after) <= min(uses[word] for word in after) + 1
    )
    assert rarest_first == (hiding is Hiding.RARE)


def test_a_hidden_passage_loses_all_its_triggers():
    documents = demo.documents(Split.TRAIN)
    before, after = sentences_of(documents), sentences_of(hide(documents, 0.3, 1, Hiding.PASSAGES))
    assert sum(len(each.triggers) for each in after) == pytest.approx(175, abs=2)
    for first in range(0, len(before), 5):
        passage = after[first : first + 5]
        assert passage == before[first : first + 5] or not any(x.triggers for x in passage)


def test_the_token_classifier_finds_hidden_triggers_too(tmp_path):
    documents = [each for split in Split for each in demo.documents(split, with_misses=True)]
    trial = Trial(documents, 0.3, 0, Hiding.RANDOM, Split.TEST)
    figures = evaluate(trial, Method.TOKEN_CLASSIFIER, Settings(), tmp_path, Progress())
    assert figures.ap > figures.ap_word_list


def test_the_finder_beats_the_word_list_on_the_demo(cli, tmp_path):
    result = cli("evaluate", write_demo(tmp_path / "corpus", with_misses=True), "--json")
    figures = json.loads(result.stdout)
    assert figures["hidden"] == 26
    assert 0 < figures["ap_word_list"] < min(figures["ap"], figures["ap_model_alone"])
    assert 40 < figures["f1"] < 100


def test_with_nothing_hidden_there_is_no_ap(cli, tmp_path):
    result = cli("evaluate", write_demo(tmp_path), "--hide", 0, "--detector", "word-list", "--json")
    figures = json.loads(result.stdout)
    assert figures["ap"] is None
    assert figures["f1"] > 0
