import pytest

from ed_assist import EdAssistError, Project, safekeeping
from ed_assist.store.database import StoreError
from tests.kills import state_of, with_verdicts


def test_a_project_moves_there_whole_and_a_backup_brings_it_back(project, postgres, tmp_path, cli):
    before = state_of(with_verdicts(project).folder)
    assert cli("move-database", project.folder, postgres.new_database()).returncode == 0
    assert not project.database.path.exists()
    assert state_of(project.folder) == before

    project.decide([(project.suggestions()[0].id, "accept")], reviewer="Bo")
    safekeeping.back_up(project.database, tmp_path / "backup.zip")
    safekeeping.restore(tmp_path / "backup.zip", tmp_path / "laptop")
    assert Project(tmp_path / "laptop").database.path.exists()
    assert state_of(tmp_path / "laptop") == state_of(project.folder) != before


def test_a_database_that_is_taken_or_unreachable_moves_nothing(project, empty_project, postgres):
    empty_project.database.move_to(taken := postgres.new_database())
    missing = taken.replace("ed@/project", "ed:secret@/absent")
    for url, cause in (taken, "not empty"), (missing, "does not exist"), ("a.db", "not a Postg"):
        with pytest.raises(EdAssistError, match=cause) as refusal:
            project.database.move_to(url)
        assert "secret" not in str(refusal.value)
    assert project.database.path.exists()
    assert project.suggestions()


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
