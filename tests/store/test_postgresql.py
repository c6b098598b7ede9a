import httpx2
import psycopg
import pytest

from ed_assist import EdAssistError, Project
from ed_assist.store.database import StoreError
from ed_assist.transfer import backups
from tests.browser import Server
from tests.kills import state_of, with_verdicts


def test_a_project_moves_there_whole_and_a_backup_brings_it_back(project, postgres, tmp_path, cli):
    before = state_of(with_verdicts(project).folder)
    assert cli("move-database", project.folder, postgres.new_database()).returncode == 0
    assert not project.database.path.exists()
    assert state_of(project.folder) == before

    project.decide([(project.suggestions()[0].id, "accept")], reviewer="Bo")
    backups.back_up(project.database, tmp_path / "backup.zip")
    backups.restore(tmp_path / "backup.zip", tmp_path / "laptop")
    assert Project(tmp_path / "laptop").database.path.exists()
    assert state_of(tmp_path / "laptop") == state_of(project.folder) != before


def test_only_large_tables_are_analyzed_after_a_move(project, postgres, monkeypatch):
    monkeypatch.setattr("ed_assist.store.engines.MIN_ROWS_TO_ANALYZE", 100)
    project.database.move_to(postgres.new_database())
    with project.database.read() as connection:
        rows = dict(connection.exec_driver_sql("SELECT relname, reltuples FROM pg_class").all())
    assert rows["sentences"] > 100
    assert rows["verdicts"] == -1, "not known to be empty"


def test_a_database_that_is_taken_or_unreachable_moves_nothing(project, empty_project, postgres):
    empty_project.database.move_to(taken := postgres.new_database())
    missing = taken.replace("ed@/project", "ed:secret@/absent")
    latin = postgres.new_database("ENCODING LATIN1 LOCALE 'C' TEMPLATE template0")
    with psycopg.connect(others := postgres.new_database()) as connection:
        connection.execute("CREATE ROLE guest LOGIN; REVOKE CREATE ON SCHEMA public FROM PUBLIC")
    for url, cause in [
        (taken, "not empty"),
        (missing, "does not exist"),
        ("a.db", "not a Postg"),
        (latin, "is in LATIN1"),
        (others.replace("ed@", "guest@"), "^The PostgreSQL database.*its owner"),
    ]:
        with pytest.raises(EdAssistError, match=cause) as refusal:
            project.database.move_to(url)
        assert "secret" not in str(refusal.value)
    assert project.database.path.exists()
    assert project.suggestions()


def test_a_shared_server_without_its_database_asks_for_patience(empty_project, postgres, tmp_path):
    empty_project.database.move_to(url := postgres.new_database())
    people = empty_project.people
    people.join(people.invite_first_lead(), "Lee", "a long password")
    with Server(tmp_path, empty_project.folder) as server:
        (empty_project.folder / "database.url").write_text(url.replace("project_", "gone_"))
        for path in ("/", "/sign-in"):
            answer = httpx2.get(server.url + path, trust_env=False)
            assert answer.status_code == 503
            assert "Try again" in answer.text
            assert "gone_" not in answer.text


def test_verdicts_outlive_a_crash_of_the_database_server(project, postgres):
    project.database.move_to(postgres.new_database())
    before = state_of(with_verdicts(project).folder)
    postgres.crash()
    try:
        with pytest.raises(StoreError, match="its server is running"):
            project.status()
    finally:
        postgres.start()
    assert state_of(project.folder) == before
