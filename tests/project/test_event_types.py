import io

import openpyxl
import pytest

from ed_assist import EdAssistError, cli
from ed_assist.core.corpus import Split, Trigger
from ed_assist.core.verdict import Decision, Verdict
from ed_assist.formats.support.source import Source
from ed_assist.jobs.labelled import settled_documents
from ed_assist.jobs.requests import submit_scan
from ed_assist.review import cards, ledger
from ed_assist.store.study import Origin, RoundCard
from ed_assist.study import differences
from ed_assist.study.scoring import model_scores, models_table
from ed_assist.transfer import exporting, guidelines, patches
from tests.corpora import accept, json_lines, oneie_line, triggers_in
from tests.studies import entry, send

CORPUS = json_lines(
    oneie_line("Police held and jailed him", (1, 2, "arrest")),
    oneie_line("They seized and beat her", (1, 2, "Arrest"), number=1),
    oneie_line("It was fine weather", (2, 3, "Junk"), number=2),
)
AS_IMPORTED = [("d1-0", 1, 2, "arrest"), ("d1-1", 1, 2, "Arrest"), ("d1-2", 2, 3, "Junk")]


@pytest.fixture
def small(empty_project, tmp_path):
    """Has three types with a label each, and "jailed" accepted as arrest."""
    (tmp_path / "dev.jsonl").write_bytes(CORPUS)
    empty_project.import_files(tmp_path / "dev.jsonl")
    accept(empty_project, 1, Trigger(3, 4, "arrest"))
    return empty_project


def counts(project):
    return {x.name: x.labels for x in project.event_types.listed()}


def learned(project):
    [document] = settled_documents(project.database)
    return [[x.type for x in sentence.triggers] for sentence in document.sentences]


def exported(project, **options):
    [path] = project.export(project.folder / "out", overwrite=True, **options)
    return [name for *_, name in triggers_in(path)]


@pytest.mark.on_both
def test_changed_types_reach_counts_and_training_and_can_be_undone(small):
    types, before = small.event_types, (counts(small), learned(small), small.queue.history())
    small.set_event_type("Arrest", "Taking someone into custody.")
    types.rename("arrest", "Arrest", merge=True)
    types.rename("Arrest", " Justice:Arrest ")
    types.remove("Junk")
    assert counts(small) == {"Justice:Arrest": 3}
    assert types.listed()[0].guideline == "Taking someone into custody."
    assert learned(small) == [["Justice:Arrest"] * 2, ["Justice:Arrest"], []]
    assert (small.status()["dev"].triggers, small.status()["dev"].accepted) == (2, 1)
    assert small.queue.status().labels == {("dev", "Justice:Arrest"): 2}
    assert small.backups.problems() == []

    with pytest.raises(EdAssistError, match='First undo "Renamed Arrest to Justice:Arrest'):
        types.undo(0)
    for position in (1, 0, 0):
        types.undo(position)
    assert (counts(small), learned(small), small.queue.history()) == before


def test_the_lead_chooses_whether_exports_carry_the_changes(small, tmp_path):
    small.releases.create("before")
    small.event_types.rename("arrest", "Detain")
    small.event_types.remove("Junk")
    accept(small, 2, Trigger(3, 4, "Detain"))
    assert exported(small) == ["arrest", "arrest", "Arrest", "arrest", "Junk"]

    small.event_types.export_changes(on=True)
    assert exported(small) == ["Detain", "Detain", "Arrest", "Detain"]
    files = small.exports.revised_files(list(Split))
    table = exporting.changes_table(files)[["text", "was", "type"]]
    assert table.to_numpy().tolist() == [
        ["held", "arrest", "Detain"],
        ["jailed", "", "Detain"],
        ["beat", "", "Detain"],
        ["fine", "Junk", ""],
    ]
    [converted] = small.exports.revised_files(list(Split), "conll")
    assert (converted.data.count(b"B-Detain"), converted.data.count(b"B-")) == (3, 4)
    (tmp_path / "patch.json").write_bytes(small.exports.patch())
    [patched] = patches.apply(tmp_path / "patch.json", [tmp_path / "dev.jsonl"])
    assert patched.data == files[0].data

    after = small.releases.create("after")
    assert "removed event types, which changed 2 labels" in after.report["methods"]
    assert "removes none" not in after.report["methods"]
    difference = differences.difference(small.releases.named("before"), after).triggers
    assert after.triggers_added == 2
    assert sorted(map(" ".join, difference[["change", "text", "type"]].to_numpy())) == [
        *("added beat Detain", "added held Detain", "added jailed Detain"),
        *("dropped fine Junk", "dropped held arrest", "dropped jailed arrest"),
    ]


def test_a_type_that_no_file_has_is_exported_under_its_new_name(small):
    small.event_types.add("Atack", "")
    accept(small, 2, Trigger(3, 4, "Atack"))
    small.event_types.rename("Atack", "Attack")
    assert "Attack" in exported(small)


def test_imports_and_outboxes_may_use_any_name_that_a_type_has_had(small, tmp_path):
    small.event_types.rename("arrest", "Hold")
    small.event_types.rename("Hold", "Detain")
    labels = [(at, at + 1, name) for at, name in enumerate(["arrest", "Hold", "Detain"])]
    (tmp_path / "test.jsonl").write_bytes(json_lines(oneie_line("a b c", *labels, doc="d2")))
    small.import_files(tmp_path / "test.jsonl")
    card = RoundCard(2, Trigger(3, 4, "arrest"), Origin.CONTROL)
    assert not send(small, "bo", entry(card, "accept"))
    assert counts(small) == {"Arrest": 1, "Detain": 6, "Junk": 1}
    assert exported(small, split="test") == ["arrest", "Hold", "Detain"]
    small.event_types.export_changes(on=True)
    assert exported(small, split="test") == ["Detain"] * 3
    small.event_types.rename("Detain", "arrest")
    assert counts(small) == {"Arrest": 1, "Junk": 1, "arrest": 6}


def test_an_import_says_that_labels_of_a_removed_type_are_not_used(small, tmp_path):
    small.event_types.rename("Junk", "Rubbish")
    small.event_types.remove("Rubbish")
    (tmp_path / "test.jsonl").write_bytes(json_lines(oneie_line("a b", (0, 1, "Junk"), doc="d2")))
    assert "but not used: Junk." in " ".join(small.import_files(tmp_path / "test.jsonl").warnings)
    assert small.status()["test"].triggers == 0


def test_a_merge_adds_no_label_twice(small):
    accept(small, 1, Trigger(1, 3, "Arrest"))
    small.event_types.rename("arrest", "Arrest", merge=True)
    assert learned(small)[0] == ["Arrest", "Arrest"]
    assert small.status()["dev"].accepted == 1
    small.event_types.undo(0)
    assert small.status()["dev"].accepted == 2


def test_a_removed_types_card_keeps_the_other_type_that_was_accepted_on_it(small):
    shown, accepted = Trigger(3, 4, "Junk"), Trigger(3, 4, "Arrest")
    with small.database.write() as connection:
        ledger.record(connection, Verdict("ann", 2, shown, Decision.ACCEPT, accepted))
    small.event_types.remove("Junk")
    small.event_types.remove("arrest")
    assert learned(small) == [[], ["Arrest", "Arrest"], []]
    assert exported(small) == ["arrest", "Arrest", "Arrest", "Junk"]


def test_a_change_that_would_confuse_two_types_is_refused(small):
    types = small.event_types
    types.rename("arrest", "Detain")
    types.remove("Junk")
    for refused, message in [
        (lambda: types.rename("Detain", "Arrest"), "Merge Detain into it instead"),
        (lambda: types.rename("Arrest", "arrest"), "was renamed, merged or removed"),
        (lambda: types.rename("Arrest", "Junk"), "was renamed, merged or removed"),
        (lambda: types.add("Junk", ""), "was renamed, merged or removed"),
        (lambda: types.rename("Arrest", "Junk", merge=True), 'no event type "Junk"'),
        (lambda: types.rename("Arrest", " "), "a name of 1 to 100"),
        (lambda: types.remove("arrest"), 'no event type "arrest"'),
    ]:
        with pytest.raises(EdAssistError, match=message):
            refused()
    submit_scan(small.database, {})
    with pytest.raises(EdAssistError, match="scan is already running"):
        types.remove("Arrest")
    assert len(types.changes()) == 2


@pytest.mark.on_both
def test_the_queue_follows_changed_types_without_a_scan(project):
    def queue():
        return {x.id: (x.doc, x.sentence, x.start, x.type) for x in project.suggestions()}

    def scores():
        return models_table(model_scores(project.database, Split.DEV)).to_dict()

    before, scored = queue(), scores()
    project.event_types.rename("Attack", "Assault")
    renamed = {key: (*x[:3], x[3].replace("Attack", "Assault")) for key, x in before.items()}
    assert (queue(), scores()) == (renamed, scored)
    assert renamed != before
    offer = cards.Offer(Trigger(0, 1, "Die"), None)
    with project.database.read() as connection:
        assert "Attack" not in repr(cards.guides(connection))
        assert "Attack" not in repr(cards.build(connection, [(x, offer) for x in range(1, 99)]))

    removed, kept, *others = project.event_types.names()
    project.event_types.remove(removed)
    for name in others:
        project.event_types.rename(name, kept, merge=True)
    merged = queue()
    assert {name for *_, name in merged.values()} == {kept}
    assert len(set(merged.values())) == len(merged)
    project.decide([(key, "reject") for key in merged], reviewer="ann")
    assert queue() == {}


def described(project):
    return {x.name: (x.guideline, x.seed_words) for x in project.event_types.listed()}


@pytest.mark.on_both
def test_seed_words_and_guidelines_are_set_apart(empty_project):
    types = empty_project.event_types
    types.describe("Arrest", "Custody.", [" jail ", "taken  into custody, jail", ""])
    types.describe("Arrest", "Taking into custody.")
    assert described(empty_project) == {
        "Arrest": ("Taking into custody.", ("jail", "taken into custody"))
    }
    for words in ([3], 3, map(str, range(201)), ["x" * 81]):
        with pytest.raises(EdAssistError, match="seed word"):
            types.describe("Arrest", "", words)
    types.describe("Arrest", words=[])
    assert described(empty_project) == {"Arrest": ("Taking into custody.", ())}


def workbook(*rows):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(saved)
    return saved.getvalue()


@pytest.mark.parametrize(
    "data",
    [
        'type,guideline,seed words\nFire,"A café, burning.","blaze, set alight"\n'.encode(),
        "\ufeffsep=;\r\nEvent Type;Definition;Keywords\r\n;;\r\n"
        "Fire ;A café, burning.;blaze,set alight\r\n".encode(),
        "Seeds (optional)\tGuidelines\tType\nblaze; set alight\tA café, burning.\tFire".encode(),
        'type;guideline;words\nFire;A café, burning.;"blaze\nset alight"\n'.encode(),
        workbook(
            ["Our types"],
            [],
            ["No", "Type", "Description", "Seed words"],
            [1, "Fire", "A café, burning.", "blaze, set alight"],
            [2],
        ),
    ],
    ids=["csv", "european", "tabs", "lines in a cell", "excel"],
)
def test_a_table_of_types_is_read_as_spreadsheets_save_it(data):
    [row] = guidelines.read_table(Source("types", data)).rows
    assert (row.name, row.guideline) == ("Fire", "A café, burning.")
    assert row.words == ["blaze", "set alight"]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_a_table_of_types_in_another_encoding_is_read_once_that_is_named(encoding):
    source = Source("types.csv", "type,guideline\nFire,A café burns.\n".encode(encoding))
    with pytest.raises(EdAssistError, match="not UTF-8 text"):
        guidelines.read_table(source)
    [row] = guidelines.read_table(source.with_options({"encoding": encoding})).rows
    assert row.guideline == "A café burns."


def test_a_table_adds_types_and_its_empty_cells_change_nothing(small, tmp_path, capsys):
    small.event_types.describe("Junk", "Not an event.", ["fine"])
    table = tmp_path / "types.csv"
    table.write_text("type,guideline,seed words,by\njunk,,nice,Ada\nFire,Burning.,,Ada\n")
    cli.app(["import-types", str(small.folder), str(table)], standalone_mode=False)
    assert "read: 2. New: Fire. Columns that were not read: by." in capsys.readouterr().out
    assert described(small)["Junk"] == ("Not an event.", ("nice",))
    assert described(small)["Fire"] == ("Burning.", ())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Fire,Burning.\n", "no header"),
        ("type,guideline\n", "no rows"),
        ("type,guideline\nFire,Burning.\n,Lost.\n", "line 3: the type's name is missing"),
        ("type,guideline\nFire,Burning.\nfire,Again.\n", "line 3: Fire has a row already.*line 2"),
        (f"type,guideline\nFire,Burning.\n{'x' * 999},Long.\n", "line 3: Give the event type"),
    ],
    ids=["headless", "empty", "nameless", "twice", "long"],
)
def test_a_bad_table_of_types_stores_nothing(empty_project, text, message):
    with pytest.raises(EdAssistError, match=message):
        empty_project.event_types.import_table(
            guidelines.read_table(Source("t.csv", text.encode()))
        )
    assert not described(empty_project)
