"""Asking for a scan: its settings, and the checks that need no model."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import msgspec

from ed_assist.errors import ScanError, choice
from ed_assist.jobs import queue
from ed_assist.localize.settings import MAX_SEED, LearnFrom, Mode, Settings
from ed_assist.store import corpus, scans
from ed_assist.store.database import Database


def settings_of(stored: dict[str, Any]) -> Settings:
    return msgspec.convert(stored, Settings)


def last_settings(database: Database) -> Settings:
    with database.read() as connection:
        finished = scans.finished(connection)
    return settings_of(finished[-1].settings) if finished else Settings()


def submit_scan(
    database: Database,
    mode: str | None = None,
    encoder: str | None = None,
    learn_from: str | None = None,
    seed: int | None = None,
) -> int:
    with database.read() as connection:
        if not corpus.files(connection):
            raise ScanError("The project has no corpus yet. Import one first.")
    last = last_settings(database)
    if seed is not None and not 0 <= seed <= MAX_SEED:
        raise ScanError(f"The seed {seed} is out of range. Choose one from 0 to {MAX_SEED}.")
    if encoder and (folder := Path(encoder).expanduser()).is_dir():
        encoder = str(folder.resolve())  # the next scan may start in another folder
    settings = replace(
        last,
        mode=choice(Mode, mode or last.mode, "mode"),
        encoder=encoder or last.encoder,
        learn_from=choice(LearnFrom, learn_from or last.learn_from, "way to learn from"),
        seed=last.seed if seed is None else seed,
    )
    return queue.submit(database, "scan", asdict(settings))
