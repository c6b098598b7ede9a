"""Every format adds, retypes, moves and removes labels in place."""

import json
import re
from collections import Counter
from dataclasses import replace
from functools import cache

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from ed_assist.core.corpus import Trigger
from ed_assist.core.edit import Edit, edited_labels
from ed_assist.core.link import Link, Relation
from ed_assist.formats import FORMATS, timeml
from ed_assist.formats.support.revision import NOT_IN_FILE, Revision, TriggerEdit
from tests.formats.linked_samples import IDS, LINKED
from tests.formats.samples import BINARY, DIED, SAMPLES, files_of, read, tokens

KEYS = [*SAMPLES, *LINKED]
LABELLED = [key for key in KEYS if key != "text"]
CASES = 20
OPENED, FIRE = Trigger(3, 4, "Attack"), Trigger(4, 5, "Attack")
RETYPE = TriggerEdit(OPENED, Trigger(3, 4, "Die"), 0, 0)
MOVE = TriggerEdit(OPENED, Trigger(2, 3, "Attack"), 0, 0)
MOVE_DIED = TriggerEdit(DIED.after, Trigger(1, 2, "Die"), 0, 1)
REMOVE = TriggerEdit(OPENED, None, 0, 0)
REMOVE_FIRE, REMOVE_DIED = TriggerEdit(FIRE, None, 0, 0), TriggerEdit(DIED.after, None, 0, 1)


@cache
def sample(key):
    """A sample as it is read, with a trigger in each of its two sentences if it has labels."""
    if key in LINKED or key == "text":
        return read((LINKED | SAMPLES)[key])
    return edited(read(SAMPLES[key]), [DIED])[0]


def edited(file, edits, links=()):
    """The file as it reads after the edits, and the writer's account of them."""
    revision = Revision(file.source, edits, dict(enumerate(file.documents)), links)
    [source] = FORMATS[file.format].revise([revision])
    if file.format == "text" and source.companions:
        return read(files_of(source)), revision
    reading = FORMATS[file.format].read(source)
    assert reading.bad_triggers == []
    return replace(file, source=source, documents=tuple(reading.documents)), revision


def labels(file):
    return [sorted(sentence.triggers) for sentence in file.documents[0].sentences]


def text_of(file):
    return "\n".join(data.decode() for data in files_of(file.source).values())


def random_edits(file, rng):
    """Leaves, retypes, moves or removes each label, and adds some. No label is then repeated.

    A label may take the span and the type that another has given up.
    """
    edits = []
    for at, triggers in enumerate(labels(file)):
        taken = list(triggers)
        for before in [*rng.sample(triggers, len(triggers)), *[None] * rng.randrange(3)]:
            start = rng.randrange(5)
            after = Trigger(
                start, min(5, start + rng.choice([1, 1, 2])), rng.choice(["Attack", "Die"])
            )
            if before:
                moved, retyped = replace(after, type=before.type), replace(before, type=after.type)
                after = rng.choice([None, after, moved, retyped, before])
            elif triggers:
                after = rng.choice([after, after, *triggers])
            if after not in taken:
                edits.append(TriggerEdit(before, after, 0, at))
                taken = [x for x in (*taken, after) if x and x != before]
    rng.shuffle(edits)
    return edits


def cannot_hold(key, edit, edits, file):
    """Whether the format has a reason to leave an edit out."""
    after = edit.after
    if file.format == "dygie":
        return key != "dygie spans" and after.end - after.start > 1
    others = [x.after for x in edits if x.after and x != edit and x.sentence == edit.sentence]
    others += [x for x in labels(file)[edit.sentence] if x != edit.before]
    if file.format == "timeml" and edit.sentence == 1:
        others.append(Trigger(3, 4, 'the element around "there"'))
    is_flat = file.format in ("conll", "timeml", "table") and key not in (
        "table rows",
        "table doccano",
        "table xlsx",
    )
    return is_flat and any(map(after.overlaps, others))


def hanging(dropped):
    """Counts what went with triggers, apart from what an edit can also bring about or part."""
    return Counter(x.noun for x in dropped if x.noun not in ("event", "coreference link"))


def hanging_in(file):
    everything = {(at, x) for at, triggers in enumerate(labels(file)) for x in triggers}
    return hanging(edited(file, [TriggerEdit(x, None, 0, at) for at, x in everything])[1].dropped)


def words(file):
    """The file's ids, field names and text, without its offsets and event types."""
    return Counter(re.findall(r"\b(?!Attack|Die|Conflict)[A-Za-z]\w*", text_of(file)))


#: Where reversed edits leave a trace: a number for a type or for a stacked span, an emptied row,
#: an event or a span that was parted from another or joined to it, or a label's control.
TRACES = ("maven", "webanno", "table rows", "table doccano", "doccano entities", "ace-apf linked")
TRACES += ("rams linked", "dygie linked")
TRACES += ("label-studio taxonomy", "label-studio linked", "label-studio two")


@pytest.mark.parametrize("key", KEYS)
@given(rng=st.randoms(use_true_random=False))
@settings(max_examples=CASES)
def test_any_mix_of_edits_gives_the_edited_labels_with_all_else_equal_and_no_dangling_id(key, rng):
    file = sample(key)
    edits = random_edits(file, rng)
    if key in ("label-studio html", "label-studio utf-16"):  # only a span shows how to read these
        assume(sum(bool(x.before) and not x.after for x in edits) < 2)
    result, revision = edited(file, edits)
    assert [x for x in revision.left_out if not cannot_hold(key, x, edits, file)] == []
    made = [edit for edit in edits if edit not in revision.left_out]
    assert labels(result) == [
        sorted(edited_labels(triggers, [edit for edit in made if edit.sentence == at]))
        for at, triggers in enumerate(labels(file))
    ]
    assert tokens(result) == tokens(file)
    if key in IDS:
        defined, referred = IDS[key](text_of(result))
        assert referred <= defined
    if key in LINKED:  # whatever hung on a label is still there, or has been reported
        assert hanging_in(file) <= hanging_in(result) + hanging(revision.dropped)

    # Only a removal loses anything: reversing the other edits gives what the removals alone give.
    # In MAVEN, a new trigger also takes a negative one away.
    is_repeated = any(len(set(x)) < len(x) for x in labels(result))
    if key not in (*BINARY, "text", "maven linked") and not is_repeated:
        reverse = [replace(x, before=x.after, after=x.before) for x in made if x.after]
        restored, _ = edited(result, reverse)
        expected, _ = edited(file, [edit for edit in made if not edit.after])
        if key.startswith(TRACES):
            assert words(restored) >= words(expected)
        else:
            assert text_of(restored) == text_of(expected)


@pytest.mark.parametrize("key", IDS)
def test_a_linked_sample_has_references_to_check(key):
    defined, referred = IDS[key](text_of(sample(key)))
    assert set() < referred <= defined


NOT_REVERSIBLE = {
    RETYPE: (
        *("maven linked", "maven-ere linked", "ace-apf linked"),  # coreferent mentions are parted
        *("label-studio two columns", "label-studio two fields"),  # it comes back last in its cell
        "label-studio taxonomy",  # no other span shows the path to its type
    ),
    MOVE: (
        "rams linked",  # it is parted from the span's other type
        "doccano entities",  # the spaces at its ends are dropped
    ),
}


@pytest.mark.parametrize("key", [key for key in LABELLED if key not in BINARY])
@pytest.mark.parametrize("edit", [RETYPE, MOVE], ids=["retype", "move"])
def test_a_correction_changes_nothing_else_so_that_its_reverse_restores_the_bytes(key, edit):
    file = sample(key)
    corrected, revision = edited(file, [edit])
    assert edit.after in labels(corrected)[0]
    restored, _ = edited(corrected, [replace(edit, before=edit.after, after=edit.before)])
    assert labels(restored) == labels(file)
    if key not in NOT_REVERSIBLE[edit]:
        assert not revision.dropped
        assert text_of(restored) == text_of(file)


#: JSON CAS gains the declaration of its layer, and doccano's table a row, which both stay.
GROWING = ("uima json", "table doccano")


@pytest.mark.parametrize("key", [x for x in SAMPLES if x not in (*BINARY, "text", *GROWING)])
def test_removing_an_added_trigger_restores_the_bytes(key):
    restored, _ = edited(sample(key), [REMOVE_DIED])
    assert text_of(restored) == text_of(read(SAMPLES[key]))


@pytest.mark.parametrize("key", KEYS)
def test_an_edit_of_a_label_that_the_file_lacks_is_left_out(key):
    edit = TriggerEdit(Trigger(3, 4, "Other"), None, 0, 0)
    result, revision = edited(sample(key), [edit])
    assert revision.left_out == {edit: NOT_IN_FILE}
    assert files_of(result.source) == files_of(sample(key).source)


def test_a_removal_in_brat_spares_the_events_that_had_it_as_an_argument():
    [labels_file] = edited(sample("brat linked"), [REMOVE])[0].source.companions
    assert labels_file.text.splitlines() == [
        "T1\tPerson 8 14\trebels",
        "T3\tAttack 22 26\tfire",
        "T4\tDie 39 43\tdied",
        "E2\tAttack:T3",
        "E3\tDie:T4 Agent:T1",
    ]


def test_coreferent_mentions_stay_one_event_only_if_they_are_retyped_alike():
    def events(*edits):
        line = json.loads(text_of(edited(sample("maven linked"), edits)[0]))
        return [
            (x["id"][:3], x["type_id"], [y["id"] for y in x["mention"]]) for x in line["events"]
        ]

    retype_fire = TriggerEdit(FIRE, Trigger(4, 5, "Die"), 0, 0)
    assert events(RETYPE, retype_fire) == [("EV1", 2, ["m1", "m2"]), ("EV2", 2, ["m3"])]
    first, _, (_, *split_off) = events(RETYPE)
    assert (first, split_off) == (("EV1", 1, ["m2"]), [2, ["m1"]])


def test_a_removed_maven_trigger_becomes_a_negative():
    line = json.loads(text_of(edited(sample("maven linked"), [REMOVE, MOVE_DIED])[0]))
    assert [negative["id"] for negative in line["negative_triggers"]] == ["m1"]


def test_an_ace_mention_that_is_split_off_keeps_its_id_attributes_and_arguments():
    edit = TriggerEdit(OPENED, Trigger(3, 5, "Life:Injure"), 0, 0)
    assert """<event ID="d-EV3" TYPE="Life" TENSE="Past" SUBTYPE="Injure">
  <event_argument REFID="d-E1" ROLE="Attacker"/>
  <event_mention ID="d-EV1-1">
    <extent><charseq START="14" END="31">rebels opened fire</charseq></extent>
    <anchor><charseq START="21" END="31">opened fire</charseq></anchor>
    <event_mention_argument REFID="d-E1-1" ROLE="Attacker"/>
  </event_mention>
</event>""" in text_of(edited(sample("ace-apf linked"), [edit])[0])


def test_a_number_that_equals_a_removed_id_stays_in_xmi():
    assert 'score="13"' in text_of(edited(sample("uima linked"), [REMOVE_DIED])[0])


@pytest.mark.parametrize("key", ["conll", "timeml linked"])
def test_a_label_that_cannot_move_stays_in_the_way_of_others(key):
    file = sample(key) if key in LINKED else edited(sample(key), [TriggerEdit(None, FIRE, 0, 0)])[0]
    edits = [
        TriggerEdit(OPENED, Trigger(2, 5, "Attack"), 0, 0),
        TriggerEdit(FIRE, Trigger(2, 3, "Die"), 0, 0),
    ]
    result, revision = edited(file, edits)
    assert (list(revision.left_out), labels(result)[0]) == (edits[::-1], [OPENED, FIRE])


def test_a_label_is_found_under_the_tidied_type_and_wherever_the_file_repeats_it():
    line = {"text": "They left", "label": [[4, 9, "Move "], [5, 9, "Move"], [0, 4, "Person"]]}
    result, _ = edited(
        read({"d.jsonl": json.dumps(line)}), [TriggerEdit(Trigger(1, 2, "Move"), None, 0, 0)]
    )
    assert json.loads(text_of(result))["label"] == [[0, 4, "Person"]]


STATED = Link((0, 3), (1, 2), Relation.BEFORE)
TO_FIRE = Link((0, 4), (1, 2), Relation.BEFORE)


@pytest.mark.parametrize(
    ("edits", "link_edit", "links", "written"),
    [
        ([], Edit(STATED, None), [], ""),
        ([], Edit(None, TO_FIRE), [STATED, TO_FIRE], 'lid="l4" relType="BEFORE"'),
        ([], Edit(STATED, TO_FIRE), [TO_FIRE], 'lid="l4"'),
        (
            [],
            Edit(STATED, replace(STATED, relation=Relation.INCLUDES)),
            [replace(STATED, relation=Relation.INCLUDES)],
            'lid="l1" relType="IS_INCLUDED"',
        ),
        (
            [MOVE],
            Edit(STATED, replace(STATED, relation=Relation.AFTER)),
            [Link((0, 2), (1, 2), Relation.AFTER)],
            'lid="l1" relType="BEFORE"',
        ),
    ],
)
def test_timeml_links_are_added_corrected_and_removed(edits, link_edit, links, written):
    result, revision = edited(sample("timeml linked"), edits, [link_edit])
    assert timeml.read_links(result.source, result.documents[0])[0].links == links
    assert written in text_of(result)
    assert revision.links_left_out == []


def test_a_link_to_an_event_that_the_file_lacks_is_left_out():
    link = Edit(None, Link((0, 2), (1, 2), Relation.BEFORE))
    assert edited(sample("timeml linked"), [], [link])[1].links_left_out == [link]
