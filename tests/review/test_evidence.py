"""The nearest uses, the examples and the colours that stand beside a card."""

import pytest

from ed_assist.core.corpus import Trigger
from ed_assist.project import CardFilter
from ed_assist.project.cards import Request
from ed_assist.review import cards, colours, nearest
from ed_assist.store import corpus
from tests.corpora import json_lines, oneie_line
from tests.studies import correction, entry, on, open_round, send, undo_of, waiting

MEET, TALK = "Meet", "Talk"
#: Each line's number, counted from 1, is its sentence's id.
LINES = [
    ("The two leaders met in Paris on Monday", None),
    ("Officials said that nothing was agreed", (1, 2, MEET)),
    ("Some shareholders meet every spring", (2, 3, MEET)),
    ("The union leaders met in Rome", (3, 4, MEET)),
    ("They met to argue", (1, 2, TALK)),
    ("The plant met its targets", None),
    ("Both leaders met in Paris again", None),
    ("The union leaders met in Rome", (3, 4, MEET)),
]
CARD = 1, Trigger(3, 4, MEET)


def imported(project, folder, lines, name="train.jsonl"):
    records = (
        oneie_line(text, *filter(None, labels), doc=f"{name}{at}")
        for at, (text, *labels) in enumerate(lines)
    )
    (folder / name).write_bytes(json_lines(*records))
    project.import_files(folder / name)
    return project


@pytest.fixture
def meetings(empty_project, tmp_path):
    return imported(empty_project, tmp_path, LINES)


def near(project, card=CARD):
    [found] = nearest.to_triggers(project.database, [card])
    return [[(" ".join(x.excerpt), x.type) for x in uses] for uses in vars(found).values()]


def line(number, type_name):
    return LINES[number - 1][0], type_name


@pytest.mark.on_both
def test_the_same_word_in_the_likest_context_is_nearest_and_verdicts_join_in(meetings):
    assert near(meetings) == [[line(4, MEET), line(3, MEET), line(2, MEET), line(5, TALK)], []]
    accepted = entry(on(7, Trigger(2, 3, MEET)), "accept")
    assert not send(meetings, "Ann", accepted, entry(on(6, Trigger(2, 3, MEET)), "not_event"))
    assert near(meetings) == [
        [line(7, MEET), line(4, MEET), line(3, MEET), line(5, TALK)],
        [line(6, None)],
    ]
    assert not send(meetings, "Ann", undo_of(accepted))
    assert line(7, MEET) not in near(meetings)[0]


def test_a_card_is_never_shown_its_own_label_or_verdict(meetings):
    assert line(3, MEET) not in near(meetings, (3, Trigger(2, 3, MEET)))[0]
    before = near(meetings)
    for decision in ("accept", "not_event"):
        assert not send(meetings, "Ann", entry(on(*CARD), decision))
        assert near(meetings) == before


def test_labels_that_were_removed_retyped_or_questioned_are_not_shown_as_they_came(meetings):
    assert not send(
        meetings,
        "Ann",
        correction(3, Trigger(2, 3, MEET), None),
        correction(2, Trigger(1, 2, MEET), None, "unsure"),
        correction(5, Trigger(1, 2, TALK), Trigger(1, 2, MEET)),
    )
    assert near(meetings)[0] == [line(4, MEET), line(5, MEET)]


def test_a_word_that_is_never_labelled_is_shown_one_that_starts_alike(empty_project, tmp_path):
    lines = [("A loud explosion followed",), ("A loud blast followed", (2, 3, "Blast"))]
    imported(empty_project, tmp_path, [*lines, ("It exploded twice", (1, 2, "Blast"))])
    assert near(empty_project, (1, Trigger(2, 3, "Blast")))[0][0] == ("It exploded twice", "Blast")


def test_a_later_import_is_searched_and_a_merged_type_has_its_new_name(meetings, tmp_path):
    near(meetings)
    text = "The two leaders met in Paris today"
    imported(meetings, tmp_path, [(text, (3, 4, TALK))], "dev.jsonl")
    meetings.event_types.rename(TALK, MEET, merge=True)
    assert near(meetings)[0][0] == (text, MEET)


def test_a_type_without_labels_takes_accepted_examples_but_not_into_a_round(meetings):
    meetings.set_event_type("Achieve")
    assert not send(meetings, "Ann", entry(on(6, Trigger(2, 3, "Achieve")), "accept"))
    with meetings.database.read() as connection:
        seen, blind = (cards.guides(connection, blind=x)[0] for x in (False, True))
    assert (seen.examples, blind.examples) == ((("The plant", "met", "its targets"),), ())


def test_only_the_first_cards_get_evidence_and_a_round_gets_none(project):
    def source(**request):
        return project.cards.source("Ann", Request(source_of=1, **request), 1)

    ids = [card.id for card in source().queue(CardFilter())["cards"].values()]
    answer = source(showing=ids[20]).queue(CardFilter())
    with_uses = [key for key, _ in answer["nearest"]]
    assert (with_uses[0], len(with_uses)) == (ids[20], cards.UPCOMING_CARDS)
    assert answer["source"].sentence_id == 1

    round_id = open_round(project, cards=60)
    assert not {"nearest", "source"} & source().round(project.rounds.current_for("Ann")).keys()
    asked = waiting(project, round_id, "Ann")
    with project.database.read() as connection:
        sentences = corpus.sentences_by_id(connection, [x.sentence_id for x in asked])
        examples = {x for guide in cards.guides(connection, blind=True) for x in guide.examples}
    assert any(x.origin.is_check for x in asked)
    assert examples.isdisjoint(
        cards.excerpt(sentences[x.sentence_id].sentence.tokens, x.label.start, x.label.end)
        for x in asked
    )


def test_types_that_occur_together_get_hues_far_apart(empty_project, tmp_path):
    names = [f"T{number:02}" for number in range(30)]
    alone = [("one two", (0, 1, name)) for name in names]
    # Numbered in order, these pairs would be within 13 degrees of each other.
    pairs = [(names[0], names[13]), (names[1], names[22]), (names[2], names[15])]
    together = [("one two", (0, 1, one), (1, 2, other)) for one, other in pairs] * 5
    imported(empty_project, tmp_path, alone + together)

    def hues():
        with empty_project.database.read() as connection:
            return {name: colours.hue(x) for name, x in colours.of_types(connection).items()}

    before = hues()
    assert all(90 < abs(before[one] - before[other]) < 270 for one, other in pairs)
    empty_project.set_event_type("A new type")
    assert before.items() < hues().items()
