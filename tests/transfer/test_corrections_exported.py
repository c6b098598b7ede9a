"""Verdicts that correct labels, on their way into exports, patches, releases and scores."""

import json
from dataclasses import replace

import pytest
from streamlit.testing.v1 import AppTest
from typer.testing import CliRunner

from ed_assist import Project
from ed_assist.cli import app
from ed_assist.core.corpus import Split, Trigger
from ed_assist.core.correction import Correction
from ed_assist.core.evidence import LabelEvidence
from ed_assist.core.kinds import CORRECTIONS
from ed_assist.core.link import Link, LinkSuggestion, Relation
from ed_assist.formats import timeml
from ed_assist.formats.support.loading import read_paths
from ed_assist.formats.support.source import Source
from ed_assist.review import link_documents
from ed_assist.store import suggestions
from ed_assist.study import differences, releases, scoring
from ed_assist.transfer import backups, dependents, exporting, patches
from ed_assist.web import navigation
from ed_assist.web.widgets import page_path
from tests.corpora import json_lines, oneie_line
from tests.formats.linked_samples import LINKED
from tests.formats.samples import SAMPLES, triggers, write
from tests.stories import story
from tests.studies import correction, entry, on, send, undo_of

TEXT = "the assault left 38 injured and 2 dead"
ASSAULT, INJURED, DEAD = Trigger(0, 2, "Attack"), Trigger(4, 5, "Die"), Trigger(7, 8, "Die")
NARROWED, INJURE, LEFT = Trigger(1, 2, "Attack"), Trigger(4, 5, "Injure"), Trigger(2, 3, "Attack")
LABELS = (0, 2, "Attack"), (4, 5, "Die"), (7, 8, "Die")
ORIGINAL = [("dead", "Die"), ("injured", "Die"), ("the assault", "Attack")]
REVISED = [("assault", "Attack"), ("injured", "Injure"), ("left", "Attack")]


def line(text=TEXT, labels=LABELS, **more):
    record = oneie_line(text, *labels, **more)
    for mention in record["event_mentions"]:
        mention["arguments"] = [{"role": "Victim", "text": "38"}]
    return record


@pytest.fixture
def small(empty_project, tmp_path):
    empty_project.import_files(write(tmp_path / "in", {"dev.jsonl": json_lines(line())}))
    empty_project.set_event_type("Injure")
    return empty_project


def revise(project, sentence=1):
    """Makes one change of each kind."""
    changes = [(INJURED, INJURE), (ASSAULT, NARROWED), (DEAD, None)]
    entries = [correction(sentence, *change) for change in changes]
    assert not send(project, "Ann", *entries, entry(on(sentence, LEFT), "accept"))
    return entries


def exported(project, **options):
    [file] = read_paths(project.export(project.folder / "out", overwrite=True, **options))
    return triggers(file)


def table(project, *columns, **options):
    files = project.exports.revised_files(list(Split), **options)
    return exporting.changes_table(files)[list(columns)].to_numpy().tolist()


@pytest.mark.on_both
def test_each_kind_of_change_reaches_the_export_its_table_and_its_patch(small, tmp_path):
    revise(small)
    assert exported(small) == exported(small, format="brat", split="dev") == REVISED
    [file] = small.exports.revised_files(list(Split))
    before, after = line()["event_mentions"], json.loads(file.data)["event_mentions"]
    assert [(x["id"], x["arguments"]) for x in after[:2]] == [
        (x["id"], x["arguments"]) for x in before[:2]
    ]
    assert table(small, "change", "was_text", "was", "text", "type", "went_with") == [
        ["moved", "the assault", "Attack", "assault", "Attack", ""],
        ["added", "", "", "left", "Attack", ""],
        ["retyped", "injured", "Die", "injured", "Injure", ""],
        ["removed", "dead", "Die", "dead", "", 'argument Victim "38"'],
    ]
    (tmp_path / "patch.json").write_bytes(small.exports.patch())
    assert [x.data for x in patches.apply(tmp_path / "patch.json", [tmp_path / "in"])] == [
        file.data
    ]
    assert {x.name: x.labels for x in small.event_types.listed()} == {
        "Attack": 2,
        "Die": 0,
        "Injure": 1,
    }


def test_the_additions_alone_leave_the_labels_and_repeat_none(small):
    revise(small)
    assert not send(small, "Ann", entry(on(1, Trigger(6, 8, "Die")), "accept"))
    small.event_types.rename("Attack", "Strike")
    small.event_types.export_changes(on=True)
    assert exported(small, additions_only=True) == sorted([*ORIGINAL, ("left", "Attack")])
    assert json.loads(small.exports.patch(additions_only=True))["patch"] == "ed-assist 1"


def test_corrections_use_the_files_names_unless_changes_of_type_are_exported(small):
    small.event_types.rename("Die", "Death")
    small.event_types.rename("Attack", "Strike")
    assault, injured = replace(ASSAULT, type="Strike"), replace(INJURED, type="Death")
    changes = [(assault, Trigger(1, 2, "Strike")), (injured, Trigger(4, 5, "Strike"))]
    assert not send(small, "Ann", *(correction(1, *change) for change in changes))
    assert exported(small) == [("assault", "Attack"), ("dead", "Die"), ("injured", "Attack")]
    small.event_types.export_changes(on=True)
    assert exported(small) == [("assault", "Strike"), ("dead", "Death"), ("injured", "Strike")]
    small.event_types.remove("Strike")  # which voids both corrections
    assert exported(small) == [("dead", "Death"), ("injured", "Death")]


def test_a_merged_label_keeps_its_own_type_when_moved_and_is_corrected_in_each_copy(
    small, tmp_path
):
    labels = [(0, 1, "Die"), (0, 1, "Attack"), (1, 2, "Die")]
    small.import_files(write(tmp_path / "more", {"test.jsonl": json_lines(line("a b c", labels))}))
    small.event_types.rename("Die", "Attack", merge=True)
    moved = correction(2, Trigger(1, 2, "Attack"), Trigger(1, 3, "Attack"))
    assert len(dependents.of_label(small.database, 2, Trigger(0, 1, "Attack"))) == 2
    assert not send(small, "Ann", correction(2, Trigger(0, 1, "Attack"), None), moved)
    assert exported(small, split="test") == [("b c", "Die")]


def test_one_split_of_a_file_has_its_own_corrections_and_notes(empty_project, tmp_path):
    lines = json_lines(line(doc="a"), line(TEXT + " too", doc="b"))
    empty_project.import_files(write(tmp_path / "in", {"train.jsonl": lines}))
    empty_project.set_event_type("Injure")
    empty_project.corpus.split_by_lists([Source("dev.txt", b"b")])
    revise(empty_project, sentence=2)
    assert exported(empty_project, split="dev") == REVISED
    train, dev = empty_project.exports.revised_files(list(Split), apart=True)
    assert (train.data, train.notes, len(dev.notes)) == (json_lines(line(doc="a")), [], 1)


def test_an_unsettled_label_stays_and_is_warned_of(small):
    assert not send(small, "Ann", correction(1, INJURED, INJURE))
    assert not send(small, "Bo", correction(1, INJURED, None))
    assert exported(small) == ORIGINAL
    [excerpt] = small.queue.unsettled([Split.DEV], CORRECTIONS)["sentence"]
    assert excerpt == "the assault left 38 [injured] and 2 dead"
    assert small.queue.unsettled([Split.TEST], CORRECTIONS).empty
    [caution] = releases.cautions(small.releases.create("v1"))[:1]
    assert caution == "Unsettled labels, left in v1 as they came: 1."


def test_the_page_and_the_command_count_warn_and_can_keep_to_the_additions(
    small, tmp_path, monkeypatch
):
    revise(small)
    assert not send(small, "Bo", correction(1, DEAD, None, "unsure"))
    monkeypatch.setattr(navigation, "open_project_page", lambda _: small)
    page = AppTest.from_file(page_path("export"), default_timeout=60).run()
    assert page.text[0].value.endswith("triggers added: 1, retyped: 1, moved: 1")
    assert "left as they came: 1." in page.get("html")[0].proto.body
    assert page.toggle[0].set_value(True).run().text[0].value.endswith("triggers added: 1")

    command = ["export", str(small.folder), str(tmp_path / "out"), "--overwrite"]
    assert "Unsettled labels, left as they came: 1." in CliRunner().invoke(app, command).stderr
    CliRunner().invoke(app, [*command, "--additions-only"])
    assert triggers(*read_paths([tmp_path / "out"])) == sorted([*ORIGINAL, ("left", "Attack")])


def test_releases_and_their_difference_count_each_kind_of_change(small):
    def lines(one, other):
        difference = differences.difference(*map(small.releases.named, (one, other))).triggers
        return sorted(map(" ".join, difference[["edit", "change", "text", "type"]].to_numpy()))

    small.releases.create("v0")
    *_, removal = revise(small)
    counts = {"added": 1, "retyped": 1, "moved": 1, "removed": 1}
    assert (releases.counts(v1 := small.releases.create("v1")), v1.triggers_added) == (counts, 1)
    assert differences.difference(small.releases.named("v0"), v1).counts == counts
    assert lines("v0", "v1") == [
        *("added added left Attack", "moved added assault Attack"),
        *("moved dropped the assault Attack", "removed dropped dead Die"),
        *("retyped added injured Injure", "retyped dropped injured Die"),
    ]
    assert not send(small, "Ann", undo_of(removal), correction(1, INJURED, Trigger(3, 5, "Injure")))
    small.releases.create("v2")
    assert lines("v1", "v2") == [
        *("added added dead Die", "moved added 38 injured Injure", "moved dropped injured Injure")
    ]


def test_a_system_is_scored_on_the_corrected_labels(small):
    revise(small)
    predicted = json_lines(line(labels=[(1, 2, "Attack"), (4, 5, "Injure"), (7, 8, "Die")]))
    small.committee.add_system("Other", [Source("other.jsonl", predicted)], votes=False)
    f1 = {x.labels: round(x.scores.f1) for x in scoring.score_systems(small.database)}
    assert f1 == {"original": 33, "revised": 67}


@pytest.mark.on_both
def test_corrections_and_doubts_follow_a_file_that_is_withdrawn_or_replaced(small, tmp_path):
    doubts = [(INJURED, None), (DEAD, None), (ASSAULT, NARROWED)]
    with small.database.write() as connection:
        rows = [(1, Correction(*doubt), LabelEvidence(0.5, 0.5)) for doubt in doubts]
        suggestions.replace_current(connection, CORRECTIONS, rows)
    ids = [doubt.id for doubt in small.suggestions(kind="label")]
    small.event_types.rename("Injure", "Hurt")
    assert not send(small, "Ann", correction(1, INJURED, Trigger(3, 5, "Hurt")))
    small.withdraw("dev.jsonl")
    assert not small.exports.any_corrections()

    # The new version has another first sentence, other tokens, and no label on "dead".
    again = line("the ass ault left 38 injured and 2 dead", [(0, 3, "Attack"), (5, 6, "Die")])
    newer = {"dev.jsonl": json_lines(line("Before", []), again)}
    small.import_files(write(tmp_path / "newer", newer), replace=True)
    assert exported(small) == [("38 injured", "Hurt"), ("the ass ault", "Attack")]
    [doubt] = small.suggestions(kind="label")
    assert (doubt.id, doubt.proposed) == (ids[2], Trigger(1, 3, "Attack"))
    assert small.backups.problems() == []

    small.import_files(*small.export(tmp_path / "revised"), replace=True)
    assert table(small, "change") == small.backups.problems() == []


def test_a_backup_gives_the_same_export(small, tmp_path):
    revise(small)
    small.backups.write(tmp_path / "backup.zip")
    backups.restore(tmp_path / "backup.zip", tmp_path / "restored")
    restored = Project(tmp_path / "restored")
    assert (exported(restored), restored.backups.problems()) == (REVISED, [])


def test_a_correction_whose_span_would_cut_a_new_token_stays_behind(small, tmp_path):
    assert not send(small, "Ann", correction(1, INJURED, Trigger(3, 5, "Die")))
    joined = line("the assault left38 injured and 2 dead", [(3, 4, "Die")])
    newer = write(tmp_path / "newer", {"dev.jsonl": json_lines(joined)})
    assert small.corpus.preview(read_paths([newer])).verdicts_left == 1
    small.import_files(newer, replace=True)
    assert exported(small) == [("injured", "Die")]


def test_links_follow_a_moved_event_and_go_with_a_removed_one(empty_project, tmp_path):
    def event(start, end=None):
        return Trigger(start, end or start + 1, "OCCURRENCE")

    def in_words(document):
        return sorted(map(document.describe, document.links))

    def links(**options):
        """The links in the export, which review must show too."""
        out = project.export(tmp_path / "out", overwrite=True, **options)
        [file] = read_paths(out)
        return in_words(timeml.read_links(file.source, file.documents[0])[0])

    project, text = empty_project, story("a", ["arrived", "ate", "spoke"], [(1, 2, "BEFORE")])
    project.import_files(write(tmp_path / "in", {"a.tml": text.encode()}))
    shown = LinkSuggestion(Link((0, 6), (0, 9), Relation.BEFORE))
    accept = entry(on(1, event(6)), "accept") | {"on_link": {"shown": shown, "accepted": "before"}}
    assert not send(project, "Ann", accept, correction(1, event(6), event(5)))
    [in_review] = link_documents.all_revised(project.database).values()
    moved = ['"arrived" before "then"', '"then" before "spoke"']
    assert links() == in_words(in_review) == moved

    lost = ['link BEFORE "arrived" → "ate"', 'link BEFORE "ate" → "spoke" (accepted in review)']
    assert dependents.of_label(project.database, 1, event(6)) == lost
    assert not send(project, "Ann", correction(1, event(6), None))
    [in_review] = link_documents.all_revised(project.database).values()
    assert links() == in_words(in_review) == []
    [file] = project.exports.revised_files(list(Split))
    assert (file.links, file.changes[0].went_with) == ([], "; ".join(lost))
    assert links(additions_only=True) == [link.replace("then", "ate") for link in moved]
    (tmp_path / "patch.json").write_bytes(project.exports.patch())
    assert patches.apply(tmp_path / "patch.json", [tmp_path / "in"])[0].data == file.data


OPENED, DIED = (0, Trigger(3, 4, "Attack")), (1, Trigger(2, 3, "Die"))
ORDER = 'relation Order "opened" → "died"'
HANGING = {
    "oneie linked": (DIED, ["argument Agent"]),
    "maven linked": (OPENED, ['coreference link to "fire"']),
    "maven-ere linked": (
        DIED,
        ['relation CAUSE "opened" → "died"', 'relation subevent "opened" → "died"'],
    ),
    "rams linked": (DIED, ['argument victim "guards"']),
    "dygie linked": (OPENED, ['argument Agent "rebels"', 'coreference link to "fire"']),
    "brat linked": (
        OPENED,
        [
            *('event E1 "opened"', 'argument Agent "rebels"'),
            *('argument Cause "opened" of the event E3 "died"', 'attribute Negation "opened"'),
            *('relation Before "opened" → "died"', "note AnnotatorNotes"),
            'equivalence Equiv "opened" → "fire"',
        ],
    ),
    "ace-apf linked": (OPENED, ['coreference link to "fire"', "argument Attacker"]),
    "timeml linked": (
        DIED,
        [
            *('link ANCHOR "there" → "died"', 'link AFTER "died" → "opened"'),
            'link IS_INCLUDED "died" → "there"',
        ],
    ),
    "uima linked": (OPENED, ['argument cause "opened"', ORDER]),
    "uima linked json": (DIED, ['argument cause "opened"', 'argument means "fire"', ORDER]),
    "webanno linked": (
        OPENED,
        ['argument cause "opened" of "died"', 'relation before "opened" → "died"'],
    ),
    "label-studio linked": (OPENED, ["attribute sure", 'relation "opened" → "died"']),
    "doccano linked": (DIED, ['relation cause "opened" → "died"']),
    "prodigy linked": (OPENED, ['relation "opened" → "died"']),
    "conll": (OPENED, []),
}


def test_what_hangs_on_a_label_is_named_before_its_removal_and_in_the_changes(
    empty_project, tmp_path
):
    project, samples = empty_project, LINKED | SAMPLES
    for number, (key, ((sentence, label), lines)) in enumerate(HANGING.items()):
        files = {f"{number:02}/{name}": data for name, data in samples[key].items()}
        project.import_files(write(tmp_path / key, files))
        sentence_id = 2 * number + sentence + 1
        assert dependents.of_label(project.database, sentence_id, label) == lines, key
        assert not send(project, "Ann", correction(sentence_id, label, None))
    assert [went_with for _, went_with in sorted(table(project, "file", "went_with"))] == [
        "; ".join(lines) for _, lines in HANGING.values()
    ]


def test_an_events_relations_hang_on_its_last_mention(empty_project, tmp_path):
    empty_project.import_files(write(tmp_path / "in", LINKED["maven-ere linked"]))
    assert not send(empty_project, "Ann", correction(1, Trigger(4, 5, "Attack"), None))
    lines = dependents.of_label(empty_project.database, 1, OPENED[1])
    assert lines == HANGING["maven-ere linked"][1]
