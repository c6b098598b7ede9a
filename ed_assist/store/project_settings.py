"""The project's settings, which are one row."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass

import msgspec
from sqlalchemy import Connection, select, update

from ed_assist.core.corpus import Split
from ed_assist.store import tables as t

#: From section 6.3 of Liu et al. (2023).
DEFAULT_REASONS = {
    "Missed": ["negligence", "light verb", "rare word", "coreference"],
    "Rejected": ["compound noun", "outside the definition", "model error"],
}


@dataclass(frozen=True)
class Publication:
    """What the lead says about the corpus in a release's data card, and chooses for its files."""

    title: str = ""
    source: str = ""
    licence: str = ""
    citation: str = ""
    marked: bool = False  # whether the added triggers are marked in the files


def publication(connection: Connection) -> Publication:
    """The choices of the last release, which the next one starts from."""
    return msgspec.convert(connection.scalar(select(t.project.c.publication)) or {}, Publication)


def set_publication(connection: Connection, chosen: Publication) -> None:
    connection.execute(update(t.project).values(publication=asdict(chosen)))


def revised_splits(connection: Connection) -> list[Split]:
    """The splits that the lead has chosen to revise."""
    names = connection.execute(select(t.project.c.revised_splits)).scalar_one()
    return [split for split in Split if split in names]


def set_revised_splits(connection: Connection, splits: Iterable[Split]) -> None:
    connection.execute(update(t.project).values(revised_splits=list(splits)))


def goal(connection: Connection) -> float | None:
    """The share of the queue's misses that review is to find, if a lead has set one."""
    share: float | None = connection.scalar(select(t.project.c.goal))
    return share


def set_goal(connection: Connection, share: float | None) -> None:
    connection.execute(update(t.project).values(goal=share))


def is_study(connection: Connection) -> bool:
    return bool(connection.scalar(select(t.project.c.is_study)))


def set_study(connection: Connection, *, on: bool) -> None:
    connection.execute(update(t.project).values(is_study=on))


def is_rounds_only(connection: Connection) -> bool:
    """Whether annotators may review only in rounds, and so never see the queue's scores."""
    return bool(connection.scalar(select(t.project.c.rounds_only)))


def set_rounds_only(connection: Connection, *, on: bool) -> None:
    connection.execute(update(t.project).values(rounds_only=on))


def reasons(connection: Connection) -> dict[str, list[str]]:
    """The reasons that a verdict can give, under "Missed" and "Rejected"."""
    return connection.scalar(select(t.project.c.reasons)) or DEFAULT_REASONS


def set_reasons(connection: Connection, missed: list[str], rejected: list[str]) -> None:
    connection.execute(update(t.project).values(reasons={"Missed": missed, "Rejected": rejected}))
