"""`Project`: the Python API, and the only way from the pages and commands to a project's data."""

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, overload

import pandas as pd

from ed_assist.accounts import People
from ed_assist.core.corpus import Split
from ed_assist.errors import ProjectError, choice
from ed_assist.formats.support.loading import read_paths, require_sound
from ed_assist.jobs import detectors
from ed_assist.jobs.own_models import Labels, Probabilities
from ed_assist.jobs.summary import ScanSummary
from ed_assist.project import serving
from ed_assist.project.cards import Cards
from ed_assist.project.corpus import Corpus
from ed_assist.project.decisions import Decisions, lines_of
from ed_assist.project.event_types import EventTypes
from ed_assist.project.exports import Backups, Exports
from ed_assist.project.jobs import Committee, Experiments, Jobs, Links, Retraining, Scans, ScanStage
from ed_assist.project.outboxes import Outboxes
from ed_assist.project.queue import Queue, SuggestionKind
from ed_assist.project.study import Audits, Releases, Rounds, Study
from ed_assist.project.suggestions import Suggestion, Suggestions
from ed_assist.project.words import Words
from ed_assist.review.status import SplitStatus
from ed_assist.runtime.progress import Update
from ed_assist.store import files as stored_files
from ed_assist.store import identity
from ed_assist.store.database import Database, StoreError
from ed_assist.store.engines import is_project
from ed_assist.store.jobs import Job, JobState
from ed_assist.store.people import Person, Role
from ed_assist.store.review_queue import CardFilter
from ed_assist.store.study import Origin, Release, Round
from ed_assist.transfer import exporting, frame_export, frame_import, importing
from ed_assist.transfer.importing import ImportReport

# Also exports the types that the parts take and return, since pages may not import the store.
__all__ = [
    "CardFilter",
    "Job",
    "JobState",
    "Origin",
    "Person",
    "Project",
    "Release",
    "Role",
    "Round",
    "ScanStage",
    "StoreError",
    "Suggestion",
    "SuggestionKind",
    "is_project",
]

AnyPath = str | PathLike[str]


class Project:
    """A folder with a corpus, its suggestions and the verdicts on them.

    The methods are the public API. The parts (`corpus`, `queue`, `scans` and so on) serve the
    app's own pages and commands. They are internal, as is `database`, and may change.
    """

    def __init__(self, folder: AnyPath, *, create: bool = False) -> None:
        """Opens the project in `folder`. With `create`, makes it first if there is none."""
        self.folder = Path(folder).expanduser().resolve()
        if self.folder.is_file():
            raise ProjectError(f"{folder} is a file. Name the project's folder first.")
        self.database = database = Database(self.folder)
        if not is_project(self.folder):
            if not create:
                raise ProjectError(
                    f"There is no project at {folder}. Check the path, or create one by "
                    "importing a corpus."
                )
            try:
                self.folder.mkdir(parents=True, exist_ok=True)
                database.create()
            except OSError as error:
                raise ProjectError(
                    f"A project cannot be made at {folder}: {error.strerror}. Choose another path."
                ) from error
        database.migrate()
        identity.ensure(database)

        self.corpus = Corpus(database)
        self.event_types = EventTypes(database)
        self.jobs = Jobs(database)
        self.scans = Scans(database)
        self.retraining = Retraining(database)
        self.queue = Queue(database)
        self.cards = Cards(database)
        self.words = Words(database)
        self.links = Links(database)
        self.exports = Exports(database)
        self.backups = Backups(database)
        self.people = People(database)
        self.study = Study(database)
        self.committee = Committee(database)
        self.rounds = Rounds(database)
        self.audits = Audits(database)
        self.releases = Releases(database)
        self.experiments = Experiments(database)

    @cached_property
    def outboxes(self) -> Outboxes:
        """The browsers' outboxes. Made lazily, since this writes to a moved or copied project."""
        claimed = identity.claim(self.database)
        return Outboxes(self.database, claimed.uid, tuple(claimed.outbox_ids.values()))

    @property
    def uid(self) -> str:
        """The id that tells projects apart in a browser. A copy gets its own."""
        return self.outboxes.project_uid

    def import_files(
        self,
        *paths: AnyPath,
        split: str | None = None,
        format: str | None = None,
        skip_bad_triggers: bool = False,
        encoding: str | None = None,
        replace: bool = False,
    ) -> ImportReport:
        """Adds files, or folders of them. Stores all of them or none.

        With `replace`, each takes the place of its earlier version, and verdicts follow.
        """
        for path in paths:
            if not isinstance(path, str | PathLike):
                raise ProjectError(
                    f"import_files takes paths, each as an argument, and not a "
                    f"{type(path).__name__}. For a frame, a Dataset or records, use import_data."
                )
        files = read_paths(
            map(Path, paths),
            None if split is None else _split(split),
            format,
            skip_bad_triggers=skip_bad_triggers,
            encoding=encoding,
        )
        return self.corpus.add(files, replace=replace)

    def import_data(
        self,
        data: pd.DataFrame | Iterable[Mapping[str, Any]],
        *,
        name: str | None = None,
        split: str | None = None,
        format: str | None = None,
        skip_bad_triggers: bool = False,
        replace: bool = False,
    ) -> ImportReport:
        """Adds a frame, a `datasets.Dataset` or records, in the columns of the `table` format.

        The data is stored as the file `name`.parquet, by default named after its split. The same
        data again is passed over. With `replace`, changed data takes its earlier version's place.
        """
        file = frame_import.read_data(data, name, None if split is None else _split(split), format)
        require_sound([file], skip_bad_triggers=skip_bad_triggers)
        return self.corpus.add_data(file, replace=replace)

    def withdraw(self, *files: str) -> list[str]:
        """Takes imported files, or folders of them, out again. Their verdicts stay in the log."""
        return importing.withdraw(self.database, files)

    def set_split(self, file: str, split: str) -> None:
        """Moves an imported file, given by its name, to another split."""
        with self.database.write() as connection:
            for stored in importing.named_files(connection, file):
                stored_files.set_split(connection, stored.id, _split(split))

    def set_event_type(
        self, name: str, guideline: str | None = None, *, words: Iterable[str] | None = None
    ) -> None:
        """Adds an event type, or rewrites the guideline or the seed words of one.

        Giving only one of the two keeps the other. Giving neither clears the guideline.
        """
        is_cleared = guideline is None and words is None
        self.event_types.describe(name, "" if is_cleared else guideline, words)

    def scan(
        self,
        *,
        mode: str | None = None,
        encoder: str | None = None,
        learn_from: str | None = None,
        seed: int | None = None,
        preset: str | None = None,
        settings: Mapping[str, object] | None = None,
        detector: AnyPath | None = None,
        probabilities: Probabilities | None = None,
        labels: Labels | None = None,
        suggest_from: str | None = None,
        on_progress: Callable[[Update], None] | None = None,
        scheduler: str | None = None,
    ) -> ScanSummary:
        """Trains on the current labels and suggests triggers. Settings default to the last scan's.

        `detector` is a saved one or a Hugging Face token classifier. That, or the `probabilities`
        of your own model for these `labels`, is used alone unless `suggest_from` is "both".
        `scheduler` is a Dask cluster's address.
        """
        named = {"mode": mode, "encoder": encoder, "learn_from": learn_from, "seed": seed}
        changes = {**(settings or {}), **{k: v for k, v in named.items() if v not in (None, "")}}
        job_id = self.scans.submit(
            changes,
            preset,
            detector,
            probabilities=probabilities,
            labels=labels,
            suggest_from=suggest_from,
            warn=True,
        )
        self.jobs.run(job_id, on_progress, scheduler)
        return self.scans.last_summary()

    def save_detector(self, file: AnyPath, *, overwrite: bool = False) -> Path:
        """Writes the last scan's detector, which has learned from train alone, as one file."""
        target = Path(file).expanduser()
        detectors.save(self.database, target, overwrite=overwrite)
        return target

    @overload
    def suggestions(
        self, split: str | None = None, limit: int | None = None, *, sample: int | None = None
    ) -> Suggestions[Suggestion]: ...
    @overload
    def suggestions(
        self,
        split: str | None = None,
        limit: int | None = None,
        *,
        sample: int | None = None,
        kind: str,
    ) -> Suggestions[Any]: ...
    def suggestions(
        self,
        split: str | None = None,
        limit: int | None = None,
        *,
        sample: int | None = None,
        kind: str = "trigger",
    ) -> Suggestions[Any]:
        """The undecided suggestions, best first, of one `kind`: "trigger", "label" or "link".

        With `sample`, only the suggestions on that many random words. Once these are all decided,
        `status` estimates how many misses are left. The list's `to_frame()` gives a frame.
        """
        splits = [] if split is None else [_split(split)]
        if (chosen := choice(SuggestionKind, kind, "kind")) is SuggestionKind.TRIGGER:
            return Suggestions(self.queue.suggestions(splits, limit, sample))
        if sample is not None:
            raise ProjectError("A sample is of missed triggers. Leave out the sample, or the kind.")
        if chosen is SuggestionKind.LINK:
            return Suggestions(self.queue.links(splits)[:limit])
        return Suggestions(self.queue.doubts(splits, limit))

    def decide(self, decisions: Decisions, *, reviewer: str) -> None:
        """Records verdicts, all or none: "accept", "reject", "not_event", "unsure" or "undo".

        Each is a pair (suggestion id, verdict), or a dictionary or a frame's row with `id` and
        `verdict`. Those may also have a `reason` and a `comment`, and an acceptance may have
        another `type`, `start`, `end` or `relation`.
        """
        self.queue.decide(lines_of(decisions), reviewer)

    def open(self, port: int | None = None) -> str:
        """Serves the web app on this machine until Python ends, and prints and returns its address.

        By default it takes the first free port from 8501. A second call finds the same server.
        """
        address = serving.server_of(self.folder, port).address
        print(f"ed-assist is at {address}")
        return address

    def to_frame(self, split: str | None = None) -> pd.DataFrame:
        """The revised corpus. A table comes back with its own columns and index."""
        return frame_export.revised_frame(self.database, _splits(split))

    def changes(self, split: str | None = None) -> pd.DataFrame:
        """A row for each trigger that review has added, retyped, moved or removed."""
        return frame_export.changes(self.database, _splits(split))

    def verdicts(self, split: str | None = None) -> pd.DataFrame:
        """A row for each verdict, also those that were changed or undone, oldest first."""
        return frame_export.verdict_log(self.database, _splits(split))

    def export(
        self,
        folder: AnyPath,
        *,
        split: str | None = None,
        format: str | None = None,
        overwrite: bool = False,
        additions_only: bool = False,
    ) -> list[Path]:
        """Writes the imported files with the settled edits made, and returns their paths.

        With `additions_only`, every label that the files came with stays as it is.
        """
        files = self.exports.revised_files(_splits(split), format, additions_only=additions_only)
        if not files:
            raise ProjectError(
                f"The project has no {split or 'corpus'} file to export. Import one first."
            )
        return exporting.write_files(files, Path(folder), overwrite=overwrite)

    def status(self) -> dict[Split, SplitStatus]:
        """The counts of sentences, labels, suggestions and verdicts in each split."""
        return self.queue.status().splits


def _split(name: str) -> Split:
    return choice(Split, name, "split")


def _splits(name: str | None) -> list[Split]:
    return list(Split) if name is None else [_split(name)]
