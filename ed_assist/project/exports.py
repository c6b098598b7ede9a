"""What comes out of a project: exports and backups."""

from collections.abc import Sequence

from ed_assist.core.corpus import Split
from ed_assist.project.part import Part, with_database
from ed_assist.review import revisions
from ed_assist.runtime import output
from ed_assist.transfer import backups, exporting, interchange, patches, splitting


class Exports(Part):
    """The revised corpus, and the files that a project makes for other people and tools."""

    revised_files = with_database(exporting.revised_files)
    any_corrections = with_database(revisions.any_corrections)
    patch = with_database(patches.create)
    id_lists = with_database(splitting.id_lists)
    label_studio_tasks = with_database(interchange.label_studio_tasks)
    label_studio_config = with_database(interchange.label_studio_config)

    def whole_corpus(self, *, additions_only: bool = False) -> bytes:
        """A zip of the revised files, in which one that holds several splits stays whole."""
        files = self.revised_files(list(Split), additions_only=additions_only)
        return output.zip_of(exporting.by_name(files))

    def verdicts_csv(self, splits: Sequence[Split]) -> bytes:
        return output.spreadsheet_csv(interchange.verdict_log(self._database, splits))


class Backups(Part):
    """Backing the project up, checking it for damage, and moving its database."""

    write = with_database(backups.back_up)
    as_bytes = with_database(backups.as_bytes)
    problems = with_database(backups.problems)
    repair = with_database(backups.repair)
    move_database = with_database(backups.move)
