import re

import pytest

from ed_assist import demo
from ed_assist.core.corpus import Document, Sentence, Split, Trigger
from ed_assist.models.triggers.finder import find_misses
from ed_assist.models.triggers.settings import Settings
from ed_assist.runtime.progress import Progress

#: A sentence, its wrong label, and what that should become.
WRONG = {
    "retyped": ("Police said 38 were injured .", Trigger(4, 5, "Die"), Trigger(4, 5, "Injure")),
    "wide": ("Many fled after the attack .", Trigger(3, 5, "Attack"), Trigger(4, 5, "Attack")),
    "shifted": ("The blast killed four people .", Trigger(3, 4, "Die"), Trigger(2, 3, "Die")),
    "spurious": ("It is a small town .", Trigger(4, 5, "Meet"), None),
}
TWO_TYPES = Sentence(("Six", "were", "injured"), (Trigger(2, 3, "Attack"), Trigger(2, 3, "Injure")))


@pytest.fixture(scope="module")
def doubts(tmp_path_factory):
    """The demo's doubts, the worst first. Its first sentences are those of `WRONG`."""
    added = tuple(Sentence(tuple(text.split()), (label,)) for text, label, _ in WRONG.values())
    documents = [Document("wrong", (*added, TWO_TYPES))]
    documents += [x for split in Split for x in demo.documents(split, with_misses=True)]
    cache = tmp_path_factory.mktemp("cache")
    found = find_misses(documents, Settings(), cache, Progress(), with_detector=False)
    return sorted(found.doubts, key=lambda x: -x.evidence.score)


def doubt_about(name, doubts):
    [doubt] = (x for x in doubts if x.sentence == list(WRONG).index(name))
    return doubt


@pytest.mark.parametrize("name", WRONG)
def test_a_wrong_label_comes_early_with_the_correction_that_mends_it(name, doubts):
    doubt = doubt_about(name, doubts)
    assert doubts.index(doubt) < len(doubts) / 20
    assert doubt.correction.after == WRONG[name][2]


def test_a_reason_counts_the_uses_of_the_words_that_it_speaks_of(doubts):
    reasons = {name: doubt_about(name, doubts).evidence.why for name in WRONG}
    assert re.fullmatch(r"labelled Injure [1-9]\d* of \d+ times elsewhere", reasons["retyped"])
    assert re.match(r"the proposed words are labelled Attack [1-9]", reasons["wide"])
    assert re.match(r"labelled Meet 0 of |this word is used nowhere else", reasons["spurious"])


def test_a_second_label_on_a_word_is_no_rival_of_the_first(doubts):
    [attack] = (
        x for x in doubts if x.sentence == len(WRONG) and x.correction.before.type == "Attack"
    )
    assert attack.correction.after != TWO_TYPES.triggers[1]
    assert attack.evidence.confidence > attack.evidence.score / 2
