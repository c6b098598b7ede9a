"""A project's long work: scans, the committee, link scans and experiments.

Each kind's part submits a job and returns its id. `Jobs.start` then runs it in the background,
or `Jobs.run` in this process.
"""

from enum import StrEnum

import msgspec

from ed_assist.core.kinds import LINKS
from ed_assist.jobs import detectors, queue, requests, retraining, worker
from ed_assist.jobs.summary import ScanSummary
from ed_assist.models.triggers.settings import Settings
from ed_assist.project.part import Part, reading, with_database, writing
from ed_assist.review import link_cards, link_documents
from ed_assist.review.status import EARLY_CARDS, OUTDATED_SCAN, PARTIAL_SCAN
from ed_assist.store import jobs, links, scans, study, suggestions
from ed_assist.store.jobs import JobState
from ed_assist.study import account, agreement, experiments, predictions, rendering, scoring


class ScanStage(StrEnum):
    """How far a project has come towards its first whole scan."""

    NONE = "none"
    STARTED = "started"  # it is running, and has no cards yet
    EARLY = "early"  # it is running, and a provisional scan has given cards
    STOPPED = "stopped"  # it has left only the provisional scan
    WHOLE = "whole"


class Jobs(Part):
    """Running, watching and cancelling jobs. A project runs one at a time."""

    latest = with_database(queue.latest)
    start = with_database(queue.start_worker)
    run = with_database(worker.run)
    cancel = with_database(queue.cancel)
    require_idle = reading(queue.require_idle)


class Scans(Part):
    """The scans for missed triggers, and the detectors that they train."""

    submit = with_database(requests.submit_scan)
    last_source = with_database(requests.last_source)
    last_settings = with_database(requests.last_settings)
    encoder_warning = with_database(requests.encoder_warning)
    is_outdated = reading(scans.is_outdated)
    detector_scores = with_database(scoring.model_scores)
    latest_detector = with_database(detectors.latest)
    keep_detector = with_database(detectors.keep)

    def any_finished(self) -> bool:
        with self._database.read() as connection:
            return scans.latest(connection) is not None

    def stage(self) -> ScanStage:
        # The job is read first, so that a scan that ends in between does not seem to have stopped.
        job = queue.latest(self._database)
        is_running = job is not None and job.active and job.kind == "scan"
        with self._database.read() as connection:
            last = scans.latest(connection)
        if last is None:
            return ScanStage.STARTED if is_running else ScanStage.NONE
        if last.provisional:
            return ScanStage.EARLY if is_running else ScanStage.STOPPED
        return ScanStage.WHOLE

    def caveat(self) -> str | None:
        """A message if the suggestions are an earlier release's, or from a part of the corpus."""
        partial = {ScanStage.EARLY: EARLY_CARDS, ScanStage.STOPPED: PARTIAL_SCAN}
        return OUTDATED_SCAN if self.is_outdated() else partial.get(self.stage())

    def last_summary(self) -> ScanSummary:
        with self._database.read() as connection:
            return msgspec.convert(scans.finished(connection)[-1].summary, ScanSummary)

    def settings_to_offer(self) -> Settings:
        """The settings of a scan that has just failed, to be corrected, or else the last ones."""
        job = queue.latest(self._database)
        if job and job.kind == "scan" and job.state is JobState.FAILED:
            return requests.settings_of(job.arguments)
        return self.last_settings()


class Retraining(Part):
    """Whether and when the served app retrains by itself."""

    is_switched_on = with_database(retraining.is_switched_on)
    switch = with_database(retraining.switch)
    why_paused = with_database(retraining.why_paused)
    is_automatic = with_database(retraining.is_automatic)
    is_due = with_database(retraining.is_due)


class Committee(Part):
    """The systems that vote on a round's candidates: trained members, and imported predictions."""

    submit = with_database(requests.submit_committee)
    listed = reading(study.systems)
    add_system = with_database(predictions.add)
    remove_system = writing(study.remove_system)

    def imported_systems(self) -> dict[str, int]:
        """The number of sentences matched, by the name of each system that came as a file."""
        imported = (system for system in self.listed() if system.kind == study.IMPORTED)
        return {system.name: len(system.sentence_ids) for system in imported}


class Links(Part):
    """The temporal links of TimeML documents."""

    exist = with_database(link_documents.any_links)
    documents = reading(links.timeml_documents)
    require_documents = with_database(link_documents.require_documents)
    overview = with_database(link_documents.overview)
    add_tables = with_database(link_documents.add_tables)
    mark = with_database(link_documents.mark)
    vague_pairs_warning = with_database(link_documents.vague_pairs_warning)
    added = with_database(link_documents.added)
    submit_scan = with_database(requests.submit_link_scan)
    suggestions = with_database(link_cards.undecided)
    verdict_summary = with_database(link_documents.verdict_summary)

    def any_suggestions(self) -> bool:
        with self._database.read() as connection:
            return suggestions.any_current(connection, LINKS)

    def agreement_summary(self) -> str | None:
        """How well reviewers agree on links, or None if no link has had two of them."""
        with self._database.read() as connection:
            answers = account.answers(account.read(connection, LINKS))
        figures = agreement.measure(list(answers.values()))
        return str(figures) if figures.items else None


class Experiments(Part):
    """The experiments on how much missing labels hurt each training method."""

    submit = with_database(requests.submit_experiment)
    finished_cells = reading(jobs.count_cells)
    rows = with_database(experiments.rows)
    last_plan = with_database(experiments.last_plan)
    unfinished_note = with_database(experiments.unfinished_note)
    other_systems_tables = with_database(experiments.of_other_systems)

    def any_submitted(self) -> bool:
        with self._database.read() as connection:
            return jobs.latest(connection, "experiment") is not None

    def table_files(self) -> dict[str, bytes]:
        """Every table of results as CSV and as LaTeX, by file name."""
        return rendering.files_of(experiments.tables(self._database, self.rows()))
