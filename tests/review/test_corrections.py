import pytest

from ed_assist.core.corpus import Rejection, Trigger
from ed_assist.core.correction import Correction
from ed_assist.core.evidence import LabelEvidence
from ed_assist.core.kinds import CORRECTIONS
from ed_assist.core.verdict import State
from ed_assist.jobs.labelled import documents_of
from ed_assist.review import labels, ledger
from ed_assist.store import suggestions, verdicts
from tests.corpora import json_lines, oneie_line
from tests.studies import correction, entry, on, send

ASSAULT, INJURED, DEAD = Trigger(0, 2, "Attack"), Trigger(4, 5, "Die"), Trigger(7, 8, "Die")
INJURE = Trigger(4, 5, "Injure")


@pytest.fixture
def small(empty_project, tmp_path):
    text = "the assault left 38 injured and 2 dead"
    line = oneie_line(text, (0, 2, "Attack"), (4, 5, "Die"), (7, 8, "Die"))
    (file := tmp_path / "dev.jsonl").write_bytes(json_lines(line))
    empty_project.import_files(file)
    empty_project.set_event_type("Injure")
    return empty_project


def learned(project):
    """The one sentence, as a model would learn from it."""
    with project.database.read() as connection:
        assert not ledger.stale_sentences(connection)
        outcomes = labels.outcomes(connection)
    stored = list(labels.all_sentences(project.database))
    return documents_of(project.database, stored, outcomes)[0].sentences[0]


def states(project):
    with project.database.read() as connection:
        return [x.state for x in verdicts.outcomes_of(connection, CORRECTIONS)]


@pytest.mark.on_both
def test_training_learns_from_a_retype_a_move_and_a_removal(small):
    narrowed = Trigger(1, 2, "Attack")
    changes = [(INJURED, INJURE), (ASSAULT, narrowed), (DEAD, None)]
    assert not send(small, "Ann", *(correction(1, *change) for change in changes))
    sentence = learned(small)
    assert set(sentence.triggers) == {narrowed, INJURE}
    ruled_out = {Rejection(4, 5, "Die"), Rejection(0, 2, "Attack"), Rejection(7, 8, None)}
    assert set(sentence.rejections) == ruled_out


def test_a_disputed_correction_leaves_the_label_until_it_is_ruled_on(small):
    assert not send(small, "Ann", correction(1, INJURED, INJURE))
    assert not send(small, "Bo", correction(1, INJURED, None))
    assert states(small) == [State.UNSETTLED]
    assert INJURED in learned(small).triggers
    assert not send(
        small, "Jo", correction(1, INJURED, INJURE, purpose="adjudication"), may_settle=True
    )
    assert set(learned(small).triggers) == {ASSAULT, INJURE, DEAD}


def test_a_correction_replaces_the_same_trigger_added_beside_its_label(small):
    assert not send(small, "Ann", entry(on(1, INJURE), "accept"))
    assert not send(small, "Ann", retype := correction(1, INJURED, INJURE))
    assert sorted(learned(small).triggers) == [ASSAULT, INJURE, DEAD]
    assert not send(small, "Ann", entry(on(1, INJURED), "undo", undoes=retype["uid"]))
    assert sorted(learned(small).triggers) == [ASSAULT, INJURED, INJURE, DEAD]


def test_a_label_grows_over_another_only_while_that_is_removed(small):
    both = Trigger(4, 8, "Die")
    assert '"dead" is already labelled Die' in send(small, "Ann", correction(1, INJURED, both))[0]
    removal = correction(1, DEAD, None)
    assert not send(small, "Ann", removal, correction(1, INJURED, both))
    assert sorted(learned(small).triggers) == [ASSAULT, both]
    assert not send(small, "Ann", entry(on(1, DEAD), "undo", undoes=removal["uid"]))
    assert sorted(learned(small).triggers) == [ASSAULT, INJURED, DEAD]


@pytest.mark.parametrize(
    ("before", "after", "cause"),
    [
        (INJURE, None, "no such label"),
        (INJURED, INJURED, "changes nothing"),
        (INJURED, Trigger(4, 9, "Die"), "outside its sentence"),
        (INJURED, Trigger(4, 5, "Hurt"), 'no event type "Hurt"'),
    ],
)
def test_an_impossible_correction_is_refused(small, before, after, cause):
    assert cause in send(small, "Ann", correction(1, before, after))[0]
    assert states(small) == []


def test_a_correction_follows_its_types_through_a_merge_and_back(small):
    small.event_types.rename("Die", "Attack", merge=True)
    small.event_types.rename("Injure", "Hurt")
    assert not send(small, "Ann", correction(1, Trigger(4, 5, "Attack"), Trigger(4, 5, "Hurt")))
    small.event_types.undo(1)
    small.event_types.undo(0)
    assert sorted(learned(small).triggers) == [ASSAULT, INJURE, DEAD]


@pytest.mark.on_both
def test_a_script_applies_a_proposal_or_keeps_the_label(small):
    doubts = [(DEAD, None, 0.2), (INJURED, INJURE, 0.9), (ASSAULT, None, 0.1)]
    with small.database.write() as connection:
        rows = [(1, Correction(old, new), LabelEvidence(0.5, score)) for old, new, score in doubts]
        suggestions.replace_current(connection, CORRECTIONS, rows)
    first, second, third = small.suggestions(kind="label")
    assert (first.text, first.type, first.proposed) == ("injured", "Die", INJURE)
    assert (second.proposed, small.suggestions("test", kind="label")) == (None, [])
    small.decide([(first.id, "accept"), (second.id, "reject")], reviewer="Ann")
    assert small.suggestions(kind="label") == [third]
    assert sorted(learned(small).triggers) == [ASSAULT, INJURE, DEAD]
