from dataclasses import replace

import pytest

from ed_assist.core.corpus import Split, Trigger
from ed_assist.core.correction import Correction
from ed_assist.core.evidence import LabelEvidence
from ed_assist.core.kinds import CORRECTIONS, LINKS
from ed_assist.project import CardFilter
from ed_assist.project.cards import Request
from ed_assist.review import judged
from ed_assist.store import suggestions, verdicts
from tests.corpora import json_lines, oneie_line
from tests.studies import correction, dispute_a_link, entry, on, send

# Two labels of one word, which must be two cards.
SHOT, KILLED, DEAD = Trigger(2, 3, "Attack"), Trigger(2, 3, "Die"), Trigger(3, 4, "Die")
MET, RIOTS = Trigger(6, 7, "Meet"), Trigger(5, 6, "Attack")


@pytest.fixture
def small(empty_project, tmp_path):
    ranked = [KILLED, SHOT, DEAD, MET]
    line = oneie_line(
        "He was shot dead in riots today", *((x.start, x.end, x.type) for x in ranked)
    )
    (file := tmp_path / "dev.jsonl").write_bytes(json_lines(line))
    empty_project.import_files(file)
    rows = [
        (1, Correction(label, None), LabelEvidence(share, share))
        for label, share in zip(ranked, [0.9, 0.7, 0.5, 0.3], strict=True)
    ]
    with empty_project.database.write() as connection:
        suggestions.replace_current(connection, CORRECTIONS, rows)
    return empty_project


def source(project, reviewer="Ann", **request):
    return project.cards.source(reviewer, Request(**request), 2)


def labels_on(answer):
    return [card.proposal.before for card in answer["cards"].values()]


def shown(project, reviewer, **options):
    with project.database.read() as connection:
        return {x.shown: x for x in judged.in_sentences(connection, [1], reviewer, **options)}


def test_two_reviewers_get_different_labels_and_a_skip_passes_one_label(small):
    first = source(small).doubts(CardFilter())
    assert (labels_on(first), first["left"]) == ([KILLED, SHOT], 4)
    assert labels_on(source(small, "Bo").doubts(CardFilter())) == [DEAD, MET]
    skipped = [next(iter(first["cards"].values())).key]
    assert labels_on(source(small, skipped=skipped).doubts(CardFilter())) == [SHOT]


@pytest.mark.on_both
def test_the_filters_and_verdicts_narrow_the_doubtful_labels(small):
    small.event_types.rename("Meet", "Talk")
    assert not send(small, "Ann", correction(1, KILLED, None, "unsure"))
    for card_filter, first, left in [
        (CardFilter(), [SHOT], 3),
        (CardFilter(types=["Talk"]), [replace(MET, type="Talk")], 1),
        (CardFilter(confidence=(0.4, 0.6)), [DEAD], 1),
        (CardFilter([Split.TEST]), [], 0),
        (CardFilter(document="d2"), [], 0),
    ]:
        answer = source(small).doubts(card_filter)
        assert (labels_on(answer)[:1], answer["left"]) == (first, left)


def test_everyone_but_a_blind_reader_sees_an_open_question(small):
    asked = correction(1, DEAD, None, "unsure", comment="A state?")
    assert not send(small, "Ann", asked, correction(1, MET, None))
    seen = shown(small, "Bo")
    assert (seen[MET].trigger, seen[DEAD].trigger) == (None, DEAD)
    assert [(x.reviewer, x.comment) for x in seen[DEAD].sides] == [("Ann", "A state?")]
    assert set(shown(small, "Bo", blind=True)) == {MET}


def test_an_added_trigger_stays_in_view_while_its_author_questions_it(small):
    moved, unsure = Trigger(4, 6, "Attack"), entry(on(1, RIOTS), "unsure")
    assert not send(small, "Ann", unsure)
    assert shown(small, "Bo") == {}
    assert not send(small, "Ann", entry(on(1, RIOTS), "accept", accepted=moved))
    assert not send(small, "Ann", entry(on(1, RIOTS), "unsure"))
    assert [(x.trigger, len(x.sides)) for x in shown(small, "Bo").values()] == [(moved, 1)]


def test_a_past_question_reopens_without_proposing_a_removal(small):
    assert not send(small, "Ann", correction(1, DEAD, None, "unsure"), correction(1, MET, None))
    with small.database.read() as connection:
        past = [x.verdict for x in verdicts.log_of(connection, CORRECTIONS)]
    cards = [card for x in past for card in source(small).past_verdict(x)["cards"].values()]
    assert [card.proposal for card in cards] == [Correction(DEAD, DEAD), Correction(MET, None)]


def test_a_past_verdict_on_a_link_reopens_its_card(empty_project, tmp_path):
    dispute_a_link(empty_project, tmp_path)
    with empty_project.database.read() as connection:
        verdict = verdicts.log_of(connection, LINKS)[0].verdict
    [document] = source(empty_project).past_verdict(verdict)["sheets"]
    assert [card.shown.link for card in document.cards] == [verdict.shown]
