"""A study, which is a revision that will be published: its rounds, audits and releases."""

from dataclasses import asdict

import pandas as pd

from ed_assist.core.kinds import CORRECTIONS, KINDS, LINKS, TRIGGERS
from ed_assist.project.part import Part, reading, with_database, writing
from ed_assist.store import project_settings, study
from ed_assist.store.study import Round
from ed_assist.study import adjudication, audit, releases, report, rounds, tables
from ed_assist.study.report import Report


class Study(Part):
    """The study's settings and its report."""

    is_on = reading(project_settings.is_study)
    switch = writing(project_settings.set_study)
    is_rounds_only = reading(project_settings.is_rounds_only)
    set_rounds_only = writing(project_settings.set_rounds_only)

    def unsettled(self) -> tuple[int, int]:
        """The numbers of unsettled words and of unsettled links."""
        cases = self.cases()
        return cases[TRIGGERS.name], cases[LINKS.name]

    def cases(self) -> dict[str, int]:
        """How many cases of each kind are waiting for an adjudicator."""
        with self._database.read() as connection:
            return {name: len(adjudication.waiting(connection, x)) for name, x in KINDS.items()}

    def report(self, release: str | None = None, *, pseudonyms: bool = False) -> Report:
        """The study's figures as they are now, or as frozen with the named release."""
        if release:
            figures = releases.named(self._database, release).report
        else:
            figures = report.build(self._database)
        return report.with_pseudonyms(figures) if pseudonyms else figures


class Rounds(Part):
    """Blind rounds, in which several people judge the same cards without seeing any score."""

    listed = reading(study.rounds)
    any_open = reading(study.any_round_open)
    open_for = reading(study.open_rounds_of)
    current_for = reading(rounds.current_round)
    candidates = with_database(rounds.candidates_for)
    open = with_database(rounds.open_round)
    reassign = with_database(rounds.reassign)
    close = with_database(rounds.close)

    def progress(self, round_: Round) -> tuple[pd.DataFrame, list[str], int]:
        """A table with a row for each reviewer, their names, and the verdicts still missing."""
        with self._database.read() as connection:
            standings = rounds.progress(connection, round_)
        table = pd.DataFrame([tables.reviewer(asdict(standing)) for standing in standings])
        missing = sum(standing.cards - standing.done for standing in standings)
        return table, [standing.person for standing in standings], missing


class Audits(Part):
    """Audits, which estimate the remaining misses from random sentences that people read."""

    population = with_database(audit.Population.of)
    draw = with_database(audit.draw)
    is_unfinished = reading(study.is_audit_unfinished)

    def latest_id(self) -> int | None:
        with self._database.read() as connection:
            audits = study.audits(connection)
        return audits[-1].id if audits else None

    def estimates(self) -> pd.DataFrame:
        """A row for each audit, oldest first."""
        with self._database.read() as connection:
            estimates = audit.estimates(connection)
        return pd.DataFrame([tables.audit(asdict(estimate)) for estimate in estimates])


class Releases(Part):
    """Releases: named, frozen copies of the revised corpus with its patch and its report."""

    listed = reading(study.releases)
    named = with_database(releases.named)
    any_made = reading(study.any_release)
    publication = reading(project_settings.publication)
    create = with_database(releases.create)
    files = with_database(releases.downloads)

    def would_leave_out(self) -> list[str]:
        """What a release made now would lack, such as "open rounds (2)"."""
        cases = Study(self._database).cases()
        counts = {
            "unsettled cases": cases[TRIGGERS.name],
            "unsettled labels": cases[CORRECTIONS.name],
            "unsettled links": cases[LINKS.name],
            "open rounds": sum(x.closed_at is None for x in Rounds(self._database).listed()),
        }
        return [f"{what} ({count:,})" for what, count in counts.items() if count]
