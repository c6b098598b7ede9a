"""A file's newer version takes its place, and verdicts follow."""

import sys
from dataclasses import replace
from uuid import uuid4

import pytest
from streamlit.testing.v1 import AppTest
from typer.testing import CliRunner

from ed_assist import EdAssistError, demo
from ed_assist.cli import app
from ed_assist.core.corpus import Document, Sentence, Split, Trigger
from ed_assist.core.link import Link, LinkSuggestion, Relation
from ed_assist.formats import oneie
from ed_assist.formats.support.source import Source
from ed_assist.review.labels import all_sentences
from ed_assist.store import corpus, study
from ed_assist.store import files as stored_files
from ed_assist.store.study import System
from ed_assist.study import audit
from ed_assist.transfer import backups, exporting, interchange
from tests.corpora import accept, triggers_in
from tests.formats.samples import write
from tests.stories import story
from tests.studies import entry, open_round, real_cards, send, waiting

FIRST_WORD = Trigger(0, 1, "Attack")
HEADER = "text,trigger,type\n"
TABLE = HEADER + "Rebels raided it.,raided,Attack\nBombs fell.,,\nShots rang out.,,\n"


@pytest.fixture
def put(empty_project, tmp_path):
    """Imports files, given by name, and returns the warnings as one text."""
    empty_project.set_event_type("Attack")

    def put(files, **options):
        encoded = {k: v.encode() if isinstance(v, str) else v for k, v in files.items()}
        folder = write(tmp_path / uuid4().hex, encoded)
        return "\n".join(empty_project.import_files(folder, **options).warnings)

    return put


def corpus_of(text):
    """A oneie file, from documents such as "a: one, two" between semicolons."""
    parts = (part.strip().split(": ") for part in text.split(";"))
    return oneie.write(
        [
            Document(name, tuple(Sentence((x, "here")) for x in words.split(", ")))
            for name, words in parts
        ]
    )


def id_of(project, start):
    return next(x.id for x in all_sentences(project.database) if x.sentence.tokens[0] == start)


def changes(project):
    assert backups.problems(project.database) == []
    files = project.exports.revised_files(list(Split))
    return [(x.doc, x.sentence, x.text) for file in files for x in file.changes]


def added_words(project):
    return [text for _, _, text in changes(project)]


@pytest.mark.parametrize(
    ("old", "judged", "new", "expected"),
    [
        ("a: x, y; b: z", 2, "c: w; b: z; a: v, y, x", ("a", 1)),
        ("a: x, y; b: z", 3, "renamed: z", ("renamed", 0)),
        ("a: x, y; b: z, y", 4, "b: z, y; a: x, y", ("b", 1)),
        ("a: x, y; b: z, y", 4, "a: x, y; b: z", None),
        ("a: x, y, z, y, w", 4, "a: z, y, w", ("a", 1)),
        ("a: x, y, z, y, w", 2, "a: z, y, w", None),
        ("a: y, y", 2, "a: x, y, y", ("a", 2)),
        ("1: x, y; 2: z, y", 4, "1: w; 2: x, y; 3: z, y", ("3", 1)),
        ("a: x, y", 2, "a: x, Y", None),
    ],
)
def test_a_verdict_finds_its_own_sentence(empty_project, put, old, judged, new, expected):
    put({"dev.jsonl": corpus_of(old)})
    accept(empty_project, judged, FIRST_WORD)
    told = put({"dev.jsonl": corpus_of(new)}, replace=True)
    assert [change[:2] for change in changes(empty_project)] == [expected] * bool(expected)
    assert f"Verdicts that follow: {int(bool(expected))}." in told
    assert ("changed or gone: 1. Those stay in the log" in told) == (not expected)
    log = interchange.verdict_log(empty_project.database, list(Split))
    assert log["withdrawn"].tolist() == [not expected]


def test_a_changed_file_is_refused_with_the_advice_to_replace_it(empty_project, put, tmp_path):
    put({"dev.csv": TABLE})
    accept(empty_project, id_of(empty_project, "Bombs"), FIRST_WORD)
    corrected = TABLE.replace("Shots", "Shouts")
    with pytest.raises(EdAssistError, match="option to replace") as refusal:
        put({"dev.csv": corrected})
    assert "ename" not in str(refusal.value)
    file = write(tmp_path, {"dev.csv": corrected.encode()}) / "dev.csv"
    result = CliRunner().invoke(app, ["import", str(empty_project.folder), str(file), "--replace"])
    assert result.stdout == "dev.csv: dev, table, 3 documents, 3 sentences, 1 trigger\n"
    [exported] = empty_project.export(tmp_path / "out")
    assert exported.read_text() == corrected.replace("fell.,,", "fell.,Bombs,Attack")
    assert "already in the project" in put({"dev.csv": corrected}, replace=True)


def test_verdicts_come_back_after_a_withdrawal_and_after_a_wrong_version(empty_project, put):
    put({"dev.csv": TABLE})
    for word in ("Bombs", "Shots"):
        accept(empty_project, id_of(empty_project, word), FIRST_WORD)
    empty_project.withdraw("dev.csv")
    told = put({"dev.csv": TABLE.replace("Shots", "Shouts")})
    assert "follow: 1." in told
    assert "changed or gone: 1." in told
    assert added_words(empty_project) == ["Bombs"]
    put({"dev.csv": HEADER + "Something else.,else,Attack\n"}, replace=True)
    assert added_words(empty_project) == []
    put({"dev.csv": TABLE}, replace=True)
    assert added_words(empty_project) == ["Bombs", "Shots"]


def test_a_renamed_copy_is_warned_about_and_can_replace_its_original(empty_project, put):
    put({"dev.csv": TABLE})
    accept(empty_project, id_of(empty_project, "Bombs"), FIRST_WORD)
    copy = {"fixed.csv": TABLE.replace("Shots", "Shouts")}
    assert "fixed.csv (as dev.csv) is in the project already" in put(copy)
    empty_project.withdraw("fixed.csv")
    put(copy, replace=True)
    [row] = empty_project.corpus.file_rows()
    assert (row.names, row.split, added_words(empty_project)) == (["fixed.csv"], "dev", ["Bombs"])


def test_a_namesake_in_another_split_is_not_replaced(empty_project, put):
    put({"data.jsonl": corpus_of("a: x")})
    put({"data.jsonl": corpus_of("b: y")}, split="dev", replace=True)
    put({"data.jsonl": corpus_of("b: z, w")}, split="dev", replace=True)
    assert {k: v.sentences for k, v in empty_project.status().items()} == {"train": 1, "dev": 2}


def test_other_labels_and_other_tokens_keep_the_verdicts(empty_project, put):
    text, labels = "Warplanes bombed it.", "T1\tThing 17 19\tit\nT2\tAttack 10 16\tbombed\n"
    put({"a.txt": text, "a.ann": labels})
    accept(empty_project, 1, Trigger(2, 3, "Attack"))
    put({"a.txt": text, "a.ann": labels}, format="brat:types=Attack", replace=True)
    assert {x.name: x.labels for x in empty_project.event_types.listed()} == {"Attack": 2}
    put({"a.txt": text, "a.ann": labels + "T3\tAttack 0 3\tWar\n"}, replace=True)
    assert next(all_sentences(empty_project.database)).sentence.tokens[:2] == ("War", "planes")
    assert added_words(empty_project) == ["it"]
    accept(empty_project, id_of(empty_project, "War"), Trigger(1, 2, "Thing"))
    assert "changed or gone: 1." in put({"a.txt": text, "a.ann": labels}, replace=True)
    assert added_words(empty_project) == ["it"]


def test_an_export_can_replace_its_file_without_doubling_a_trigger(project, tmp_path):
    accepted, rejected = project.suggestions("dev", 2)
    project.decide([(accepted.id, "accept"), (rejected.id, "reject")], reviewer="ann")
    waiting_ids = {x.id for x in project.suggestions()}
    [revised] = project.export(tmp_path / "first", split="dev")
    project.import_files(revised, replace=True)
    [again] = project.export(tmp_path / "second", split="dev")
    assert triggers_in(again) == triggers_in(revised)
    assert {x.id for x in project.suggestions()} == waiting_ids
    assert changes(project) == []


@pytest.mark.on_both
def test_suggestions_rounds_audits_and_systems_follow(project, tmp_path):
    def state():
        with project.database.read() as connection:
            cards, [system] = real_cards(project, 1), study.systems(connection)
            groups = [x.sentence_id for x in cards], study.read_sentence_ids(connection)
            groups += study.audit_sentences(connection, 1), system.predictions["sentence_id"]
            sentences = [corpus.sentences_by_id(connection, ids).values() for ids in groups]
        assert not any(x.withdrawn for group in sentences for x in group)
        return (
            [sorted(x.sentence.text() for x in group) for group in sentences],
            {(x.id, x.doc, x.text) for x in project.suggestions()},
            len(waiting(project, 1, "Ann")),
            added_words(project),
        )

    project.decide([(project.suggestions("dev")[0].id, "accept")], reviewer="Bo")
    round_id = open_round(project)
    send(project, "Ann", *(entry(x, "accept", round_id) for x in real_cards(project, 1)[:9]))
    in_dev = next(x.id for x in all_sentences(project.database) if x.split is Split.DEV)
    with project.database.write() as connection:
        study.add_audit(connection, [Split.DEV], 93, [in_dev])
        predicted = frozenset([(in_dev, FIRST_WORD)])
        study.add_system(connection, System("S", "file", False, frozenset([in_dev]), predicted))
    send(project, "Ann", {"uid": "r", "decision": "read", "sentence_id": in_dev, "audit": 1})
    before = state()
    opening = Sentence(("A", "new", "opening"))
    documents = [replace(x, sentences=(opening, *x.sentences)) for x in demo.documents(Split.DEV)]
    folder = write(tmp_path / "new", {"dev.jsonl": oneie.write(documents[::-1])})
    project.import_files(folder, replace=True)
    assert state() == before
    with project.database.read() as connection:
        assert audit.estimates(connection)[0].read == 1
    assert project.scans.detector_scores(Split.DEV)[0].outdated
    assert not project.queue.status().scanned


def test_drawn_splits_follow_and_can_still_be_undone(empty_project, put):
    def splits():
        return {x.document: x.split for x in all_sentences(empty_project.database)}

    put({"test.jsonl": corpus_of("a: x; b: y; c: z; d: w")})
    empty_project.corpus.split_by_draw(0.5, 0, 0)
    drawn = splits()
    put({"test.jsonl": corpus_of("e: v; d: w; c: z; b: y; a: rewritten")}, replace=True)
    assert splits() == drawn | {"e": "test"}
    empty_project.corpus.undo_draws()
    assert set(splits().values()) == {"test"}
    put({"test.jsonl": corpus_of("e: v; d: w; c: z; b: y")}, replace=True, split="dev")
    assert set(splits().values()) == {"dev"}


def test_a_corrected_split_cell_wins_and_other_moves_stay(empty_project, put):
    table = "doc,tokens,tags,split\na,x y,O O,train\nb,y z,O B-Attack,dev\nc,z w,O O,dev\n"
    put({"all.csv": table})
    empty_project.corpus.split_by_lists([Source("test", b"b")])
    put({"all.csv": table.replace("O O,dev", "O O,train")}, replace=True)
    assert [x.split for x in all_sentences(empty_project.database)] == ["train", "test", "train"]


def test_a_verdict_that_a_browser_sends_late_follows_too(empty_project, put):
    put({"dev.jsonl": corpus_of("a: x, y")})
    put({"dev.jsonl": corpus_of("a: w, v, y")}, replace=True)
    late = {"decision": "accept", "shown": FIRST_WORD, "accepted": FIRST_WORD}
    [refusal] = send(
        empty_project, "Ann", *(late | {"uid": f"u{x}", "sentence_id": x} for x in (1, 2))
    )
    assert "withdrawn" in refusal
    assert changes(empty_project) == [("a", 2, "y")]


def test_links_follow_their_events(empty_project, put):
    def accepting(first, second):
        shown = LinkSuggestion(Link((0, first), (0, second), Relation.BEFORE))
        about = {"sentence_id": 1, "shown": Trigger(first, first + 1, "OCCURRENCE")}
        on_link = {"shown": shown, "accepted": "before"}
        return {"uid": uuid4().hex, "decision": "accept", "on_link": on_link, **about}

    def exported():
        [file] = exporting.revised_files(empty_project.database, list(Split))
        return file.data.decode()

    text = story("s", ["ate", "spoke", "slept"])
    put({"s.tml": text})
    assert send(empty_project, "Ann", accepting(3, 6)) == []
    put({"s.tml": text.replace("<TEXT>", "<TEXT>It was late. ")}, replace=True)
    assert send(empty_project, "Ann", accepting(6, 9)) == []
    revised = exported()
    assert revised.count("<TLINK") == 2
    assert 'eventInstanceID="ei1" relatedToEventInstance="ei2"' in revised
    put({"s.tml": revised}, replace=True)
    assert exported() == revised


def test_a_table_of_links_follows_but_changed_text_is_no_longer_fully_annotated(empty_project, put):
    def overview():
        return empty_project.links.overview()[0][["annotated", "links"]].values.tolist()

    text = story("s", ["ate", "spoke"])
    put({"s.tml": text})
    empty_project.links.add_tables([Source("dense.txt", b"s\te1\te2\tb")], skip_unknown=False)
    put({"s.tml": text.replace("PAST", "PRESENT")}, replace=True)
    assert overview() == [["fully", 1]]
    told = put({"s.tml": text.replace("<TEXT>", "<TEXT>It was late. ")}, replace=True)
    assert overview()[0][0] == "partly"
    assert "no longer count as fully annotated: s." in told


@pytest.mark.on_both
@pytest.mark.parametrize("interrupted", [False, True])
def test_an_import_takes_verdicts_meanwhile_and_shows_only_when_whole(
    empty_project, put, monkeypatch, interrupted
):
    put({"dev.jsonl": corpus_of("a: x, y, z")})
    meanwhile = []

    def between_writes():
        accept(empty_project, 1, FIRST_WORD, reviewer=f"r{len(meanwhile)}")
        types = [x.name for x in empty_project.event_types.listed()]
        meanwhile.append((list(empty_project.status()), types))
        if interrupted and len(meanwhile) == 4:
            raise KeyboardInterrupt

    def batches(*arguments, real=stored_files._batches):
        for batch in real(*arguments):
            yield batch
            between_writes()

    files = {f"{n}.conll": f"It O\nsank B-Sink\n{n} O\n" for n in range(4)}
    with monkeypatch.context() as patch:
        patch.setattr(stored_files, "ROWS_PER_WRITE", 2)
        patch.setattr(stored_files, "_batches", batches)
        if interrupted:
            with pytest.raises(KeyboardInterrupt):
                put(files)
            assert list(empty_project.status()) == ["dev"]
        put(files)
    assert len(meanwhile) >= 6
    assert meanwhile == [(["dev"], ["Attack"])] * len(meanwhile)
    assert (empty_project.status()["train"].triggers, added_words(empty_project)) == (4, ["x"])


def test_of_two_replacements_at_once_the_later_is_refused(empty_project, put, monkeypatch):
    def overtaken(*arguments):
        monkeypatch.undo()
        put({"dev.jsonl": corpus_of("a: x, y")}, replace=True)
        return stored_files.stage(*arguments)

    put({"dev.jsonl": corpus_of("a: x")})
    accept(empty_project, 1, FIRST_WORD)
    monkeypatch.setattr(stored_files, "stage", overtaken)
    with pytest.raises(EdAssistError, match="changed during the import"):
        put({"dev.jsonl": corpus_of("a: x, y, z")}, replace=True)
    assert (empty_project.status()["dev"].sentences, added_words(empty_project)) == (2, ["x"])


def test_the_browser_previews_a_replacement(empty_project, put, monkeypatch):
    # Streamlit replaces this module, which workers that later tests spawn would then run.
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])

    def page(folder):
        from ed_assist import Project
        from ed_assist.web.uploading import add_files

        add_files(Project(folder))

    put({"dev.csv": TABLE})
    empty_project.set_split("dev.csv", "test")
    for word in ("Bombs", "Shots"):
        accept(empty_project, id_of(empty_project, word), FIRST_WORD)
    shown = AppTest.from_function(page, args=(empty_project.folder,), default_timeout=60).run()
    shown.file_uploader[0].upload("dev.csv", TABLE.replace("Shots", "Shouts").encode()).run()
    notices = " ".join(x.proto.body for x in shown.get("html"))
    assert "follow: 1." in notices
    assert "changed or gone: 1." in notices
    assert (shown.selectbox[0].value, shown.button[0].label) == ("test", "Replace")
    assert added_words(empty_project) == ["Bombs", "Shots"]
    shown.button[0].click().run()
    assert (list(empty_project.status()), added_words(empty_project)) == (["test"], ["Bombs"])
