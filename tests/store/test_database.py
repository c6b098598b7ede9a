import json
import shutil
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import astuple, replace
from pathlib import Path
from types import SimpleNamespace

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from filelock import FileLock
from sqlalchemy import literal, select

from ed_assist import EdAssistError, Project
from ed_assist.core.corpus import Split
from ed_assist.jobs.requests import last_settings
from ed_assist.review import history, ledger, link_cards, link_documents, order
from ed_assist.review.next_step import next_step
from ed_assist.review.status import OUTDATED_SCAN, review_status
from ed_assist.store import engines, jobs, project_settings, tables, verdicts
from ed_assist.store.database import NEXT_WRITER_FILE, Database
from ed_assist.store.review_queue import CardFilter
from ed_assist.study import experiments, releases
from ed_assist.study.report import build
from ed_assist.study.scoring import model_scores, models_table
from ed_assist.transfer import backups, interchange
from tests.corpora import triggers_in
from tests.studies import PASSWORD

STORED = sorted(Path(__file__).parent.glob("format-*.sqlite"))


def opened(version, folder):
    shutil.copy(Path(__file__).with_name(f"format-{version}.sqlite"), folder / "project.sqlite")
    return Project(folder)


def counts_of(project):
    return {split: astuple(each)[:7] for split, each in project.status().items()}


@pytest.mark.on_both
def test_the_migrations_build_the_tables_that_the_code_uses(empty_project):
    with empty_project.database.read() as connection:
        context = MigrationContext.configure(connection)
        assert context.get_current_revision() == tables.REVISION
        assert compare_metadata(context, tables.metadata) == []


def test_a_project_stored_in_format_0001_opens_whole(tmp_path):
    counts = counts_of(project := opened("0001", tmp_path))
    assert counts == {"train": (2, 24, 16, 15, 0, 0, 1), "dev": (1, 11, 8, 5, 1, 1, 0)}
    assert (project.suggestions()[0].id, project.suggestions()[0].text) == (3, "discuss")
    assert history.entries(project.database)[0].verdict.comment == "Ask the lead."
    with project.database.read() as connection:
        assert order.best_first(connection, CardFilter())["word"].iloc[0] == "discuss"
    [revised] = project.export(tmp_path / "out", split="dev")
    assert ("jeweller-attacked-in-fennick-5", 13, 14, "Die") in triggers_in(revised)


def test_a_project_stored_in_format_0002_opens_whole(tmp_path):
    counts = counts_of(project := opened("0002", tmp_path))
    assert counts == {"train": (2, 24, 16, 11, 0, 0, 1), "dev": (1, 11, 8, 1, 2, 2, 0)}
    assert project.suggestions()[0].why == "reads like other Acquire triggers; this document has 3"
    scores = models_table(model_scores(project.database, Split.DEV))
    assert scores["F1 revised"].tolist() == [46.2, 75.0]


def test_a_project_stored_in_format_0003_keeps_its_drawn_splits_and_withdrawal(tmp_path):
    counts = counts_of(project := opened("0003", tmp_path))
    assert counts == {"train": (2, 24, 16, 14, 0, 0, 0), "dev": (2, 24, 17, 8, 1, 1, 0)}
    assert "test.jsonl" not in [each.name for each in project.export(tmp_path / "out")]


@pytest.mark.on_both
@pytest.mark.parametrize("version", ["0004", "0005", "0006", "0007"])
def test_a_stored_study_opens_whole(tmp_path, store, version):
    counts = counts_of(project := store(opened(version, tmp_path)))
    assert (counts["train"][3:], counts["dev"]) == (
        ((12, 1, 2, 0), (1, 11, 8, 2, 1, 1, 0))  # scanned again
        if version == "0007"
        else ((18, 1, 2, 0), (1, 11, 8, 1, 1, 1, 0))
    )
    assert counts["train"][:3] == ((5, 41, 32) if version >= "0006" else (3, 37, 25))
    assert project.people.sign_in("Ann", PASSWORD)
    assert releases.named(project.database, "v1").checksum.startswith("35be419c")


@pytest.mark.on_both
def test_stored_flags_become_open_questions_on_their_labels(tmp_path, store):
    shutil.copy(Path(__file__).with_name("flags-0006.sqlite"), tmp_path / "project.sqlite")
    project = store(Project(tmp_path))
    flags = [(x["text"], x["person"], x["comment"]) for x in build(project.database)["flags"]]
    assert flags == [("injured", "Ann", "Nobody died."), ("injured", "Bo", "")]  # one was undone
    with project.database.read() as connection:
        assert not ledger.stale_sentences(connection)


def test_a_stored_rename_opens_and_can_be_undone(tmp_path):
    project = opened("0007", tmp_path)
    renamed = {x.id for x in project.suggestions() if x.type == "Assault"}
    project.event_types.undo(0)
    assert {x.id for x in project.suggestions() if x.type == "Attack"} == renamed != set()


def test_stored_seed_words_groups_and_scores_of_a_users_model_open_whole(tmp_path):
    shutil.copytree(Path(__file__).with_name("models-0008"), tmp_path / "models")
    project = opened("0008", tmp_path)
    assert [list(x.seed_words) for x in project.event_types.listed() if x.seed_words] == [
        ["perished"]
    ]
    with project.database.read() as connection:
        assert sum(map(len, verdicts.given_in_groups(connection).values())) == 2
        publication = project_settings.publication(connection)
    assert (publication.title, publication.licence, publication.marked) == (
        "Stories",
        "cc0-1.0",
        True,
    )
    assert releases.named(project.database, "v2").checksum.startswith("05feb3f9")
    before = project.suggestions()
    assert (len(before), before[0].text, before[0].votes) == (31, "followed", 0)
    project.scan()
    assert before[0].id in {x.id for x in project.suggestions() if "your model" in x.why}


@pytest.mark.on_both
def test_the_files_of_format_0008_are_whole_after_each_database_upgrades_them(tmp_path, store):
    shutil.copy(Path(__file__).with_name("format-0008.sqlite"), tmp_path / "project.sqlite")
    shutil.copytree(Path(__file__).with_name("models-0008"), tmp_path / "models")
    store(SimpleNamespace(database=Database(tmp_path)))
    assert backups.problems(Project(tmp_path).database) == []


@pytest.mark.on_both
def test_a_file_stored_in_parts_opens_whole(tmp_path, store):
    store(opened("0009", tmp_path)).export(tmp_path / "out")
    revised = "Rebels O\nattacked B-Attack\nNîmes O\n\nTwo O\nguards O\ndied B-Die\n"
    assert (tmp_path / "out" / "parts.conll").read_bytes() == revised.encode()


def test_stored_links_and_cells_open_whole(tmp_path):
    database = opened("0006", tmp_path).database
    assert "1 accepted" in link_documents.verdict_summary(database)
    assert [each["relation"] for each in link_cards.undecided(database)] == ["before"]
    assert [each["method"] for each in experiments.rows(database)] == ["ours"]


def test_a_scan_of_the_last_release_keeps_its_ids_and_asks_for_a_new_one(tmp_path, cli):
    project = opened("0006", tmp_path)
    before, verdicts = project.suggestions(), history.entries(project.database)
    assert "A new scan will improve" in cli("status", tmp_path).stderr
    without_study = replace(review_status(project.database), rounds=[])
    assert next_step(without_study).advice == OUTDATED_SCAN
    project.decide([(before[0].id, "reject")], reviewer="ann")
    assert last_settings(project.database).threshold == "tuned"

    project.scan()
    ids = {(x.doc, x.sentence, x.start, x.type): x.id for x in project.suggestions()}
    kept = [x for x in before[1:] if (x.doc, x.sentence, x.start, x.type) in ids]
    assert len(kept) > 5
    assert [ids[x.doc, x.sentence, x.start, x.type] for x in kept] == [x.id for x in kept]
    assert history.entries(project.database)[1:] == verdicts
    assert not review_status(project.database).outdated


@pytest.mark.parametrize("stored", STORED, ids=lambda path: path.stem)
def test_an_upgrade_keeps_every_stored_value(tmp_path, stored):
    project = opened(stored.stem.removeprefix("format-"), tmp_path)
    with closing(sqlite3.connect(project.database.path)) as connection:
        connection.execute("ATTACH ? AS old", [str(stored)])
        listed = connection.execute("SELECT name FROM old.sqlite_master WHERE type = 'table'")
        # Links are stored in another way since format 0007. The test below follows them.
        for name in {name for (name,) in listed} - {"alembic_version", "link_suggestions"}:
            names = [row[1] for row in connection.execute(f"PRAGMA old.table_info({name})")]
            kept = ", ".join(f'"{column}"' for column in names if column != "on_link")
            old = f"SELECT {kept} FROM old.{name}" + " WHERE on_link IS NULL" * ("on_link" in names)
            assert connection.execute(f"{old} EXCEPT SELECT {kept} FROM {name}").fetchall() == []
    assert project.database.damage() == []


@pytest.mark.on_both
def test_the_links_of_format_0006_open_with_their_verdicts_and_suggestions(tmp_path, store):
    """The JSON beside the project holds what the release that made it gave."""
    folder = Path(__file__).parent
    before = json.loads((folder / "links-0006.json").read_text(encoding="utf-8"))
    shutil.copy(folder / "links-0006.sqlite", tmp_path / "project.sqlite")
    # The old format is moved as it is, so that each database upgrades it.
    store(SimpleNamespace(database=Database(tmp_path)))
    project = Project(tmp_path)
    assert project.links.verdict_summary() == before["summary"]
    suggestions = json.loads(json.dumps(list(project.links.suggestions())))
    assert len({suggestion.pop("id") for suggestion in suggestions}) == len(suggestions)
    assert suggestions == before["suggestions"]
    assert interchange.verdict_log(project.database, list(Split)).to_csv() == before["log"]
    project.export(tmp_path / "out")
    assert (tmp_path / "out" / "open.tml").read_text(encoding="utf-8") == before["export"]
    assert backups.problems(project.database) == []


def test_every_format_has_its_stored_project():
    versions = [f"format-{number:04}" for number in range(1, int(tables.REVISION) + 1)]
    assert [each.stem for each in STORED] == versions


def test_a_project_from_a_newer_version_is_refused_untouched(empty_project):
    path = empty_project.database.path
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
    before = path.read_bytes()
    with pytest.raises(EdAssistError, match="newer ed-assist"):
        Project(empty_project.folder)
    assert path.read_bytes() == before


def test_a_damaged_database_is_named(empty_project):
    empty_project.database.path.write_bytes(b"not SQLite" * 100)
    with pytest.raises(EdAssistError, match=r"project\.sqlite could not be read"):
        Project(empty_project.folder)


def test_a_folder_with_awkward_characters_works(tmp_path):
    assert Project(tmp_path / "50% é #1", create=True).status() == {}


@pytest.mark.on_both
def test_a_name_that_is_not_utf8_is_refused(empty_project):
    with pytest.raises(EdAssistError, match=r"caf\\udce9.*not UTF-8"):
        empty_project.set_event_type("caf\udce9")


def test_a_new_rows_id_needs_no_recent_sqlite(empty_project):
    sent = []
    with empty_project.database.write() as connection:
        connection.connection.set_trace_callback(sent.append)
        assert [jobs.add(connection, "scan", {}) for _ in range(2)] == [1, 2]
    assert not [each for each in sent if "RETURNING" in each]


def test_a_busy_database_says_so(empty_project, monkeypatch):
    monkeypatch.setattr(engines, "BUSY_SECONDS", 0.05)
    engines.sqlite.cache_clear()
    with empty_project.database.write(), pytest.raises(EdAssistError, match="Another task"):
        empty_project.set_event_type("Attack")


def test_a_waiting_writer_goes_before_the_next_batch_of_a_job(empty_project):
    database, order = empty_project.database, []

    def write(name):
        with database.write():
            order.append(name)

    def someone_waits():
        try:
            with FileLock(database.folder / NEXT_WRITER_FILE, timeout=0):
                return False
        except TimeoutError:
            return True

    with ThreadPoolExecutor(1) as pool:
        with database.write():
            verdict = pool.submit(write, "verdict")
            while not someone_waits():
                assert not verdict.done()
                time.sleep(0.01)
        write("batch")
    assert order == ["verdict", "batch"]


def test_a_search_ignores_the_case_of_any_letter(empty_project):
    with empty_project.database.read() as connection:
        assert connection.scalar(select(literal("Émile-1").icontains("émile")))


def test_a_read_without_a_snapshot_holds_up_no_writer(empty_project):
    database = empty_project.database
    with database.read(snapshot=False) as reader:
        assert project_settings.goal(reader) is None
        with database.write() as writer:
            project_settings.set_goal(writer, 0.9)
        assert project_settings.goal(reader) == 0.9


@pytest.mark.on_both
def test_an_autocommitted_write_is_visible_at_once_and_holds_up_no_writer(empty_project):
    database = empty_project.database
    with database.autocommit() as connection:
        project_settings.set_goal(connection, 0.5)
        with database.write() as other:
            assert project_settings.goal(other) == 0.5
            project_settings.set_goal(other, 0.9)
    with suppress(ZeroDivisionError), database.write() as connection:
        project_settings.set_goal(connection, 0.7)
        raise ZeroDivisionError
    with database.read() as connection:
        assert project_settings.goal(connection) == 0.9, "the next transaction is a real one"
