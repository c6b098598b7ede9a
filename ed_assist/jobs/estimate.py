"""The time that a scan would take here. A process of its own times the encoder, since that needs
torch."""

import subprocess
import sys
from concurrent.futures import Future, ThreadPoolExecutor

import msgspec

from ed_assist.core.corpus import Split
from ed_assist.errors import ScanError
from ed_assist.jobs.requests import settings_of
from ed_assist.models.triggers.settings import Settings
from ed_assist.models.triggers.timing import Size, Speed, scan_seconds
from ed_assist.store import columns, event_types, files, scans
from ed_assist.store.database import Database

PROBE_SECONDS = 120
_prober = ThreadPoolExecutor(1)
_speeds: dict[str, Future[Speed]] = {}


def speed_of(encoder: str) -> Future[Speed]:
    """Measured once, in the background. A failure is reported once, and then tried again."""
    if encoder not in _speeds:
        _speeds[encoder] = _prober.submit(_probe, encoder)
    speed = _speeds[encoder]
    if speed.done() and speed.exception():
        del _speeds[encoder]
    return speed


def _probe(encoder: str) -> Speed:
    command = [sys.executable, "-P", "-m", "ed_assist.models.triggers.probe", encoder]
    try:
        done = subprocess.run(command, capture_output=True, timeout=PROBE_SECONDS, check=True)
        answer: Speed | str = msgspec.json.decode(done.stdout, type=Speed | str)
    except (subprocess.SubprocessError, ValueError, msgspec.DecodeError) as error:
        raise ScanError("This encoder could not be timed. A scan may work all the same.") from error
    if isinstance(answer, str):
        raise ScanError(answer)
    return answer


def estimate(database: Database, settings: Settings, speed: Speed) -> float:
    """In seconds."""
    with database.read() as connection:
        counts, documents = files.counts(connection), columns.documents(connection)
        lengths = columns.sentences(connection)["length"]
        types = len(event_types.listed(connection))
        last = scans.latest(connection)
    sentences = sum(each.sentences for each in counts.values())
    in_train = sum(each.sentences for (_, split), each in counts.items() if split is Split.TRAIN)
    tokens = round(lengths.sum() * sentences / max(1, len(lengths)))
    size = Size(sentences, tokens, types, in_train / max(1, sentences))
    again = (
        last is not None
        and "detector" not in last.settings
        and settings_of(last.settings) == settings
        and last.splits.still_hold(documents)
    )
    return scan_seconds(settings, size, speed, again=again)
