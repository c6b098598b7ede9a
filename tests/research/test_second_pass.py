import json

import pytest

from ed_assist import EdAssistError, Project
from ed_assist.core.corpus import Document, Sentence, Split, Trigger
from ed_assist.formats.support.loading import read_paths, read_source
from ed_assist.research.second_pass import SecondPass
from tests.corpora import demo_misses, oneie_line, source, write_demo

TEXTS = ["Rebels opened fire and killed two", "They met and talked", "He died"]
FIRST = [
    Document(
        "d1",
        tuple(
            Sentence(tuple(text.split()), (Trigger(4, 5, "Die"),) * (at == 0))
            for at, text in enumerate(TEXTS)
        ),
        Split.DEV,
    )
]


def second_pass(*lines, split=None):
    return SecondPass(FIRST, [read_source(source(*lines))], split)


def test_figures_worked_out_by_hand():
    second = second_pass(
        oneie_line(TEXTS[0], (1, 3, "Attack"), (4, 6, "Injure")),
        oneie_line(TEXTS[1], (1, 2, "Meet"), number=1, doubtful=[3]),
        oneie_line(TEXTS[2], (1, 2, "Die"), number=2, checked=False),
    )
    ranking = [
        (2, Trigger(1, 2, "Die")),  # not read again
        (1, Trigger(3, 4, "Meet")),  # doubtful
        (0, Trigger(0, 1, "Attack")),
        (0, Trigger(2, 3, "Die")),  # finds "opened fire", under the wrong type
        (0, Trigger(2, 3, "Attack")),  # the same card
        (0, Trigger(1, 2, "Attack")),  # found already
    ]
    figures = second.figures(ranking, seed=0)
    assert (figures.sentences, figures.misses, figures.in_first_100) == (2, 2, 1)
    assert (figures.ap, figures.in_queue, figures.type_accuracy) == (25, 50, 0)
    assert figures.queue_share == 100 * 3 / 8


def test_a_second_pass_may_cut_tokens_and_sentences_otherwise():
    whole = "Rebels opened fire and killed two They met and talk ed He died"
    second = second_pass(oneie_line(whole, (9, 10, "Meet"), (12, 13, "Die"), doc="other"))
    assert second.misses == {0: [], 1: [Trigger(3, 4, "Meet")], 2: [Trigger(1, 2, "Die")]}


def test_a_second_pass_may_be_a_sample_of_the_sentences():
    second = second_pass(oneie_line(TEXTS[2], (1, 2, "Die")), oneie_line("Unknown text", number=1))
    assert second.misses == {2: [Trigger(1, 2, "Die")]}
    assert '"Unknown text"' in second.warning


@pytest.mark.parametrize(
    ("line", "split", "message"),
    [
        (oneie_line("Other text", (0, 1, "Die")), None, "not in the corpus"),
        (oneie_line(TEXTS[0], (4, 5, "Die")), None, "adds no label"),
        (oneie_line(TEXTS[2], (1, 2, "Die")), Split.TEST, "no sentence of test"),
        (oneie_line(TEXTS[2], doubtful="all"), None, "dev.jsonl, line 1"),
    ],
)
def test_a_second_pass_that_measures_nothing_is_refused(line, split, message):
    with pytest.raises(EdAssistError, match=message):
        second_pass(line, split=split)


@pytest.mark.parametrize("format", ["brat", "conll", "doccano", "table"])
def test_a_second_pass_in_another_format_has_the_same_misses(format, tmp_path):
    project = Project(tmp_path / "project", create=True)
    project.import_files(write_demo(tmp_path / "second", with_misses=True))
    project.export(tmp_path / "converted", format=format)
    first = [x for file in read_paths([write_demo(tmp_path / "first")]) for x in file.documents]
    converted, plain = (
        SecondPass(first, read_paths([tmp_path / name]), None) for name in ("converted", "second")
    )
    assert converted.misses == plain.misses
    assert converted.miss_count == len(demo_misses())


def test_the_finder_beats_the_word_list_on_the_demos_misses(cli, tmp_path):
    first, second = write_demo(tmp_path / "a"), write_demo(tmp_path / "b", with_misses=True)
    figures = json.loads(cli("evaluate", first, "--against", second, "--json").stdout)
    assert figures["misses"] == len(demo_misses())
    assert 0 < figures["ap_word_list"] < figures["ap"]
    assert figures["ap_token_classifier"] > 0
    assert figures["in_queue"] >= 95 > 25 >= figures["queue_share"]
    assert "leave out --hide" in cli("evaluate", first, "--against", second, "--hide", 0).stderr
