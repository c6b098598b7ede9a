"""The verdicts that a script or a notebook can give."""

from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest

from ed_assist import EdAssistError
from ed_assist.core.corpus import Split
from ed_assist.transfer.exporting import changes_table


def changes(project, *columns):
    table = changes_table(project.exports.revised_files(list(Split)))
    return table[list(columns)].to_numpy().tolist()


def other_type(project, name):
    return next(x for x in project.event_types.names() if x != name)


def test_an_acceptance_can_retype_and_move_with_a_reason_and_undo_takes_it_back(project):
    best = next(x for x in project.suggestions() if x.start)
    new = {"type": other_type(project, best.type), "start": best.start - 1}
    notes = {"reason": "rare word", "comment": "see the guideline"}
    project.decide([(np.int64(best.id), "unsure")], reviewer="Ann")
    project.decide([{"id": best.id, "verdict": "accept"} | new | notes], reviewer="Ann")
    assert changes(project, *new, *notes, "end") == [[*new.values(), *notes.values(), best.end]]

    with pytest.raises(EdAssistError, match="Bo has no verdict on it to undo"):
        project.decide([(best.id, "undo")], reviewer="Bo")
    project.decide([(best.id, "undo")], reviewer="ann")
    assert project.status()[best.split].unsettled == 1
    project.decide([(best.id, x) for x in ("undo", "accept", "undo")], reviewer="Ann")
    assert best.id in {x.id for x in project.suggestions()}
    assert not project.backups.problems()


def test_reject_closes_one_type_and_not_event_closes_the_word(project):
    def by_word():
        table = pd.DataFrame(project.suggestions())
        return table.groupby(["doc", "sentence", "start"])["id"].agg(list)

    word, ids = next((word, ids) for word, ids in by_word().items() if len(ids) > 1)
    project.decide([(ids[0], "reject")], reviewer="Ann")
    assert by_word()[word] == ids[1:]
    project.decide([(ids[0], "not_event")], reviewer="Ann")
    assert word not in by_word()


def test_a_label_is_corrected_as_proposed_or_otherwise_or_removed(project):
    as_proposed, retyped, removed = project.suggestions(limit=3, kind="label")
    name = other_type(project, retyped.type)
    lines = [
        asdict(as_proposed) | {"verdict": "accept"},  # its own fields change nothing
        {"id": retyped.id, "verdict": "accept", "type": name},
        (removed.id, "not_event"),
    ]
    project.decide(lines, reviewer="Ann")
    types = [as_proposed.proposed.type if as_proposed.proposed else "", name, ""]
    labels = zip([as_proposed, retyped, removed], types, strict=True)
    due = [[x.doc, x.sentence, x.type, new] for x, new in labels]
    assert sorted(changes(project, "doc", "sentence", "was", "type")) == sorted(due)


def test_a_trigger_without_a_suggestion_is_added_by_its_place(project):
    best = project.suggestions()[0]
    place = {"doc": best.doc, "sentence": best.sentence, "start": 0, "end": 1, "type": best.type}
    project.decide([place | {"verdict": "accept"}], reviewer="Ann")
    assert changes(project, *place) == [list(place.values())]
    project.decide([place | {"verdict": "undo"}], reviewer="Ann")
    assert changes(project, *place) == []


def test_a_frames_rows_are_decided_where_they_have_a_verdict(project):
    table = pd.DataFrame(project.suggestions(limit=3), index=["a", "b", "c"])
    with pytest.raises(EdAssistError, match='no column "verdict"'):
        project.decide(table, reviewer="Ann")
    table.loc["b", ["verdict", "comment"]] = "accept", "yes"
    table.loc["c", "verdict"] = "maybe"
    with pytest.raises(EdAssistError, match=r"row c\..*'maybe'.*Use accept, reject"):
        project.decide(table, reviewer="Ann")
    project.decide(table.replace("maybe", "unsure"), reviewer="Ann")
    assert changes(project, "text", "comment") == [[table.loc["b", "text"], "yes"]]


def test_a_bad_verdict_is_named_and_stores_nothing(project):
    best, second = project.suggestions(limit=2)
    accept = {"id": second.id, "verdict": "accept"}
    place = {"verdict": "accept", "doc": best.doc, "start": 0, "end": 1, "type": best.type}
    for bad, message in [
        (second.id, "Give a list of pairs"),
        ((second, "accept"), "Expected `int"),
        ({"id": second.id}, "Use accept, reject"),
        (accept | {"type": "Nonesuch"}, 'no event type "Nonesuch"'),
        (accept | {"end": 999}, "outside its sentence"),
        (accept | {"comment": "x" * 2001}, "Shorten the comment"),
        (accept | {"verdict": "reject", "start": second.start + 1}, "Only accept"),
        (place, "Give the id of a suggestion"),
        (place | {"sentence": -1}, "has no sentence -1"),
        (place | {"sentence": 0, "doc": "nonesuch"}, 'no document "nonesuch"'),
    ]:
        with pytest.raises(EdAssistError, match=rf"because of decisions\[1\].*{message}"):
            project.decide([(best.id, "accept"), bad], reviewer="Ann")
    assert project.suggestions()[0] == best


def test_a_refusal_names_the_earlier_correction_that_it_would_repeat(project):
    label = project.suggestions(kind="label")[0]
    retype = asdict(label) | {"verdict": "accept", "type": other_type(project, label.type)}
    clash = rf"decisions\[1\].*already labelled.*clashes with decisions\[0\] .*{label.id}"
    with pytest.raises(EdAssistError, match=clash):
        project.decide([retype, retype | {"id": None}], reviewer="Ann")
