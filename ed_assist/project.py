"""`Project`: the Python API. The command line and the pages go through it too."""

import logging
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Literal

from ed_assist.core.corpus import Split
from ed_assist.core.verdict import Decision, Verdict
from ed_assist.errors import ProjectError, UnknownSuggestionError, choice
from ed_assist.formats.support.loading import read_paths
from ed_assist.jobs import detectors, worker
from ed_assist.jobs.requests import encoder_warning, last_settings, submit_scan
from ed_assist.jobs.summary import ScanSummary
from ed_assist.models.triggers.settings import Settings, chosen
from ed_assist.review import labels, ledger, order, remaining, tally
from ed_assist.review.tally import SplitStatus
from ed_assist.runtime.progress import Update
from ed_assist.store import corpus, event_types, identity, scans, undecided
from ed_assist.store import files as stored_files
from ed_assist.store.database import Database
from ed_assist.store.engines import is_project
from ed_assist.store.tables import MAX_ID
from ed_assist.store.undecided import Filter
from ed_assist.transfer import exporting, importing
from ed_assist.transfer.importing import ImportReport

AnyPath = str | PathLike[str]


@dataclass(frozen=True)
class Suggestion:
    id: int
    split: Split
    doc: str
    sentence: int  # its index in the document
    start: int
    end: int
    text: str
    type: str
    confidence: float
    votes: int
    score: float  # the order
    accept_probability: float = 0.0
    why: str = ""


class Project:
    """A folder with a corpus, its suggestions and the verdicts on them."""

    def __init__(self, folder: AnyPath, *, create: bool = False) -> None:
        """Opens the project in `folder`. With `create`, makes it first if there is none."""
        self.folder = Path(folder).expanduser().resolve()
        if self.folder.is_file():
            raise ProjectError(f"{folder} is a file. Name the project's folder first.")
        if not is_project(self.folder):
            if not create:
                raise ProjectError(
                    f"There is no project at {folder}. Check the path, or create one by "
                    "importing a corpus."
                )
            try:
                self.folder.mkdir(parents=True, exist_ok=True)
            except OSError as error:
                raise ProjectError(
                    f"A project cannot be made at {folder}: {error.strerror}. Choose another path."
                ) from error
        #: For the app's own parts; not public.
        self.database = Database(self.folder)
        self.database.migrate()
        with self.database.read() as connection:
            uid = identity.uid(connection)
        if uid is None:
            with self.database.write() as connection:
                uid = identity.create(connection)
        self.uid = uid

    def import_files(
        self,
        *paths: AnyPath,
        split: str | None = None,
        format: str | None = None,
        skip_bad_triggers: bool = False,
        encoding: str | None = None,
    ) -> ImportReport:
        """Adds files, or folders of them. Stores all of them or none."""
        named = None if split is None else _split(split)
        read = read_paths(
            map(Path, paths), named, format, skip_bad_triggers=skip_bad_triggers, encoding=encoding
        )
        return importing.store_files(self.database, read)

    def withdraw(self, *files: str) -> list[str]:
        """Takes imported files, or folders of them, out again. Their verdicts stay in the log."""
        return importing.withdraw(self.database, files)

    def set_split(self, file: str, split: str) -> None:
        """Moves an imported file, given by its name, to another split."""
        with self.database.write() as connection:
            for each in importing.named_files(connection, file):
                stored_files.set_split(connection, each.id, _split(split))

    def set_event_type(self, name: str, guideline: str = "") -> None:
        """Adds an event type, or rewrites the guideline of one."""
        with self.database.write() as connection:
            if name not in event_types.ids(connection):
                name = labels.clean_name(name, "the event type")
            event_types.ensure(connection, [name])
            event_types.set_guideline(connection, name, guideline.strip())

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
        on_progress: Callable[[Update], None] | None = None,
        scheduler: str | None = None,
    ) -> ScanSummary:
        """Trains on the current labels and suggests. Settings default to the last scan's.

        With a saved `detector`, nothing is trained. `scheduler` is a Dask cluster's address.
        """
        named = {"mode": mode, "encoder": encoder, "learn_from": learn_from, "seed": seed}
        changes = {**(settings or {}), **{k: v for k, v in named.items() if v not in (None, "")}}
        saved = None if detector is None else Path(detector).expanduser()
        if saved is None:
            self._warn_of_a_poor_encoder(chosen(last_settings(self.database), preset, changes))
        job_id = submit_scan(self.database, changes, preset, saved)
        worker.run(self.database, job_id, on_progress, scheduler)
        with self.database.read() as connection:
            return ScanSummary(**scans.finished(connection)[-1].summary)

    def _warn_of_a_poor_encoder(self, settings: Settings) -> None:
        """Once for each encoder: a retraining does not repeat it."""
        with self.database.read() as connection:
            last = scans.latest(connection)
        is_new = last is None or last.settings["encoder"] != settings.encoder
        if is_new and (warning := encoder_warning(self.database, settings.encoder)):
            logging.getLogger("ed_assist.scan").warning(warning)

    def save_detector(self, file: AnyPath, *, overwrite: bool = False) -> Path:
        """Writes the last scan's detector, which has learned from train alone, as one file."""
        target = Path(file).expanduser()
        detectors.save(self.database, target, overwrite=overwrite)
        return target

    def suggestions(
        self, split: str | None = None, limit: int | None = None, *, sample: int | None = None
    ) -> list[Suggestion]:
        """The undecided ones, best first.

        With `sample`, they are those of so many words drawn at random. Once all of these are
        decided, `status` estimates the misses that are left.
        """
        splits = () if split is None else [_split(split)]
        if sample is not None and limit is not None:
            raise ProjectError("A sample must be decided whole, so give it no limit.")
        drawn = None if sample is None else remaining.sample(self.database, splits, sample)
        with self.database.read() as connection:
            queue = order.best_first(connection, Filter(splits))[:limit]
            if drawn is not None:
                queue = undecided.of_words(queue, drawn)
            ranked = order.in_full(connection, queue)
            places = corpus.sentences_by_id(connection, (each.sentence_id for each in ranked))
        return [
            Suggestion(
                id=each.id,
                split=place.split,
                doc=place.document,
                sentence=place.position,
                start=each.trigger.start,
                end=each.trigger.end,
                text=place.sentence.text(each.trigger.start, each.trigger.end),
                type=each.trigger.type,
                confidence=each.evidence.confidence,
                votes=each.evidence.votes,
                score=score,
                accept_probability=chance,
                why=each.evidence.why,
            )
            for each, chance, score in zip(ranked, queue["chance"], queue["order"], strict=True)
            if each.evidence and (place := places[each.sentence_id])
        ]

    def decide(
        self, decisions: Iterable[tuple[int, Literal["accept", "reject"]]], *, reviewer: str
    ) -> None:
        """Records (suggestion id, verdict) pairs, each for that suggestion's type: all or none."""
        name = labels.clean_name(reviewer, "the reviewer")
        pairs, new = list(decisions), []
        with self.database.read() as connection:
            ids = [suggestion_id for suggestion_id, _ in pairs if 0 < suggestion_id <= MAX_ID]
            known = {each.id: each for each in order.rated(connection, ids)}
        for suggestion_id, word in pairs:
            if word not in ("accept", "reject"):
                raise ProjectError(f'The verdict "{word}" is unknown. Use accept or reject.')
            if (found := known.get(suggestion_id)) is None:
                raise UnknownSuggestionError(suggestion_id)
            accepted = found.trigger if word == "accept" else None
            about = name, found.sentence_id, found.trigger
            new.append(Verdict(*about, Decision(word), accepted, found.evidence))
        with self.database.write() as connection:
            ledger.record(connection, *new)

    def export(
        self,
        folder: AnyPath,
        *,
        split: str | None = None,
        format: str | None = None,
        overwrite: bool = False,
    ) -> list[Path]:
        """Writes the imported files with the accepted triggers added, and returns their paths."""
        splits = list(Split) if split is None else [_split(split)]
        files = exporting.revised_files(self.database, splits, format)
        if not files:
            raise ProjectError(
                f"The project has no {split or 'corpus'} file to export. Import one first."
            )
        return exporting.write_files(files, Path(folder), overwrite=overwrite)

    def status(self) -> dict[Split, SplitStatus]:
        return tally.tally(self.database).splits


def _split(name: str) -> Split:
    return choice(Split, name, "split")
