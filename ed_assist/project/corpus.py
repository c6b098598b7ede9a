"""A project's imported files, with their documents and splits."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass

from ed_assist.core.corpus import Split
from ed_assist.errors import ProjectError
from ed_assist.formats.support.loading import CorpusFile
from ed_assist.project.part import Part, reading, with_database, writing
from ed_assist.review.cards import document_parts
from ed_assist.store import files, project_settings
from ed_assist.transfer import importing, replacing, splitting
from ed_assist.transfer.importing import ImportedFile, ImportReport


@dataclass(frozen=True)
class FileRow:
    """A row in the list of imported files: one file, or many that share a folder and a split."""

    summary: ImportedFile
    members: Sequence["FileRow"] = ()  # empty for a single file

    @property
    def split(self) -> Split | None:
        return self.summary.only_split

    @property
    def names(self) -> list[str]:
        return [row.summary.name for row in self.members or [self]]


class Corpus(Part):
    """The imported files, their documents and their splits."""

    add = with_database(importing.store_files)
    preview = with_database(importing.preview)
    has_files = reading(files.any_present)
    parts_of = reading(document_parts)
    split_by_lists = with_database(splitting.by_lists)
    split_by_draw = with_database(splitting.by_draw)
    splits_before_draws = reading(splitting.before_draws)
    undo_draws = with_database(splitting.undo_draws)
    revised_splits = reading(project_settings.revised_splits)
    set_revised_splits = writing(project_settings.set_revised_splits)

    def add_data(self, file: CorpusFile, *, replace: bool) -> ImportReport:
        """Adds data from memory. Its refusal of a taken name gives a notebook's next steps."""
        with self._database.read() as connection:
            stored = files.listed(connection)
        is_new = files.checksum(file.format, file.source) not in {x.checksum for x in stored}
        if is_new and not replace and any(replacing.is_namesake(x, file) for x in stored):
            raise ProjectError(
                f"The project already has other data as {file.source.name}. If this is a newer "
                "version, pass replace=True, and verdicts will follow. To keep both, pass a name."
            )
        return self.add([file], replace=replace)

    def splits_to_study(self) -> list[Split]:
        """The default splits of a round or an audit: those being revised, dev and test if any."""
        revised = self.revised_splits()
        return [split for split in revised if split is not Split.TRAIN] or revised

    def file_rows(self) -> list[FileRow]:
        with self._database.read() as connection:
            stored, counts = files.listed(connection), files.counts(connection)
        singles = []
        for file in stored:
            by_split = [astuple(counts[file.id, split]) for split in file.splits]
            documents, sentences, triggers = map(sum, zip(*by_split, strict=True))
            totals = documents, sentences, triggers
            singles.append(ImportedFile(file.name, file.format, file.split, *totals, file.splits))
        return [
            FileRow(summary, [FileRow(singles[at]) for at in positions] if positions[1:] else ())
            for summary, positions in importing.grouped(singles)
        ]

    def move(self, names: Iterable[str], split: Split) -> None:
        """Moves the files with exactly these names to `split`."""
        wanted = set(names)
        with self._database.write() as connection:
            for file in files.listed(connection):
                if file.name in wanted:
                    files.set_split(connection, file.id, split)

    def document_titles(self) -> dict[int, tuple[str, str]]:
        """Each document's name and a unique title, by id. The splits being revised come first."""
        with self._database.read() as connection:
            documents, revised = (
                files.documents(connection),
                project_settings.revised_splits(connection),
            )
        titles, seen = {}, Counter[str]()
        for document in sorted(documents, key=lambda document: document.split not in revised):
            name = document.name
            seen[name] += 1
            number = f", number {seen[name]}" if seen[name] > 1 else ""
            titles[document.id] = name, f"{name} ({document.split}{number})"
        return titles
