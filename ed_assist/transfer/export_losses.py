"""Which accepted triggers a file's format cannot hold, found by trying to write them."""

from collections import defaultdict
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

from ed_assist.core.corpus import Trigger
from ed_assist.errors import FormatError
from ed_assist.formats import FORMATS
from ed_assist.formats.support.revision import Addition
from ed_assist.review import revisions
from ed_assist.store import corpus, files
from ed_assist.store.database import Database

#: How long a reviewer's request waits. A large file's answer goes with a later one.
PATIENCE_SECONDS = 0.3
_trier = ThreadPoolExecutor(1)
_trials: dict[Database, Future[list["Unfit"]]] = {}


@dataclass(frozen=True)
class Unfit:
    sentence_id: int
    trigger: Trigger
    message: str


def unfit(database: Database) -> list[Unfit]:
    with database.read() as connection:
        stored = files.listed(connection)
    limited = [each for each in stored if not FORMATS[each.format].holds_any]
    if not limited:
        return []
    accepted = revisions.accepted_in(database, stored)
    together = defaultdict(list)
    for each in limited:
        # Files of many documents can take a tag scheme from one another.
        key = each.format, each.id if FORMATS[each.format].per_document else None
        together[key].append((each.id, each.checksum, tuple(accepted[each.id])))
    return [
        found
        for (format, _), group in together.items()
        if any(additions for *_, additions in group)
        for found in _tried(database, format, tuple(group))
    ]


@lru_cache(maxsize=4096)
def _tried(
    database: Database, format: str, group: tuple[tuple[int, str, tuple[Addition, ...]], ...]
) -> list[Unfit]:
    additions = {file: own for file, _, own in group}
    with database.read() as connection:
        members = [each for each in files.listed(connection) if each.id in additions]
    planned = [revisions.revision_of(database, each, additions[each.id]) for each in members]
    with suppress(FormatError):  # the export will give that message
        FORMATS[format].revise(planned)
    found = []
    for file, revision in zip(members, planned, strict=True):
        for each, reason in revision.left_out.items():
            with database.read() as connection:
                sentence_id = corpus.sentence_id(connection, file.id, each.document, each.sentence)
            sentence = revision.documents[each.document].sentences[each.sentence]
            message = (
                f'"{sentence.text(each.trigger.start, each.trigger.end)}" ({each.trigger.type}) '
                f"will be left out of {file.name}, since in {format} {reason}."
            )
            found.append(Unfit(sentence_id, each.trigger, message))
    return found


def unfit_if_ready(database: Database) -> list[Unfit] | None:
    """Tries in the background, one trial at a time. None while there is no answer."""
    earlier = _trials.get(database)
    if earlier and not earlier.done():
        return None
    trial = _trials[database] = _trier.submit(unfit, database)
    with suppress(TimeoutError):
        return trial.result(PATIENCE_SECONDS)
    return earlier.result() if earlier and not earlier.exception() else None
