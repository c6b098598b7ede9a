"""What goes into a project and what comes out: files, event types, exports and backups."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass

from ed_assist.core.corpus import Split
from ed_assist.errors import ProjectError
from ed_assist.project.part import Part, reading, with_database, writing
from ed_assist.review import labels
from ed_assist.review.cards import document_parts
from ed_assist.runtime import output
from ed_assist.store import corpus, files, project_settings
from ed_assist.transfer import backups, exporting, importing, interchange, patches, splitting
from ed_assist.transfer.importing import ImportedFile

MAX_REASONS = 7  # the card has the keys 4 to 0 for them


@dataclass(frozen=True)
class FileRow:
    """A row in the list of imported files: one file, or many that share a folder and a split."""

    summary: ImportedFile
    split: Split | None  # None if its documents are in several splits
    members: Sequence["FileRow"] = ()  # empty for a single file

    @property
    def names(self) -> list[str]:
        return [row.summary.name for row in self.members or [self]]


class Corpus(Part):
    """The imported files, their documents and their splits."""

    add = with_database(importing.store_files)
    has_files = reading(files.any_present)
    parts_of = reading(document_parts)
    split_by_lists = with_database(splitting.by_lists)
    split_by_draw = with_database(splitting.by_draw)
    revised_splits = reading(project_settings.revised_splits)
    set_revised_splits = writing(project_settings.set_revised_splits)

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
            totals = map(sum, zip(*by_split, strict=True))
            summary = ImportedFile(file.name, file.format, file.split, *totals)
            singles.append(FileRow(summary, file.split if len(file.splits) == 1 else None))
        rows = []
        for summary, positions in importing.grouped([row.summary for row in singles]):
            members = [singles[position] for position in positions]
            split = summary.split if all(row.split for row in members) else None
            rows.append(FileRow(summary, split, members if len(members) > 1 else ()))
        return rows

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


class EventTypes(Part):
    """The event types with their guidelines, and the reasons that a verdict can give."""

    listed = reading(corpus.event_types)
    reasons = reading(project_settings.reasons)

    def names(self) -> list[str]:
        return [event_type.name for event_type in self.listed()]

    def colours(self) -> dict[str, int]:
        return {event_type.name: event_type.colour for event_type in self.listed()}

    def few_labels_warning(self) -> str | None:
        return importing.few_examples(self.listed())

    def set_guideline(self, name: str, guideline: str) -> None:
        """Sets a type's guideline, and adds the type if it is new."""
        with self._database.write() as connection:
            if name not in corpus.event_type_ids(connection):
                name = labels.clean_name(name, "the event type")
            corpus.ensure_event_types(connection, [name])
            corpus.set_guideline(connection, name, guideline.strip())

    def add(self, name: str, guideline: str) -> None:
        """Adds a type, unless there is one whose name differs at most in case."""
        for existing in self.names():
            if existing.casefold() == name.casefold():
                raise ProjectError(
                    f"There is already a type {existing}. Write its guideline on the left."
                )
        self.set_guideline(name, guideline)

    def set_reasons(self, missed: list[str], rejected: list[str]) -> None:
        reasons = missed + rejected
        if len(set(reasons)) < len(reasons) or len(reasons) > MAX_REASONS:
            raise ProjectError(
                f"Give up to {MAX_REASONS} reasons in all, each once: each has a key."
            )
        with self._database.write() as connection:
            project_settings.set_reasons(connection, missed, rejected)


class Exports(Part):
    """The revised corpus, and the files that a project makes for other people and tools."""

    revised_files = with_database(exporting.revised_files)
    patch = with_database(patches.create)
    id_lists = with_database(splitting.id_lists)
    label_studio_tasks = with_database(interchange.label_studio_tasks)
    label_studio_config = with_database(interchange.label_studio_config)

    def verdicts_csv(self, splits: Sequence[Split]) -> bytes:
        return output.spreadsheet_csv(interchange.verdict_log(self._database, splits))


class Backups(Part):
    """Backing the project up, checking it for damage, and moving its database."""

    write = with_database(backups.back_up)
    as_bytes = with_database(backups.as_bytes)
    problems = with_database(backups.problems)
    repair = with_database(backups.repair)
    move_database = with_database(backups.move)
