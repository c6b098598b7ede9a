"""brat: a `.txt` file and its `.ann`."""

from collections.abc import Sequence

from ed_assist.core.corpus import Document
from ed_assist.errors import FormatError
from ed_assist.formats.support import standoff
from ed_assist.formats.support.base import Format, Reading
from ed_assist.formats.support.passages import plain_text
from ed_assist.formats.support.revision import Revision, one_by_one
from ed_assist.formats.support.source import Source

LABELS = (".ann",)
CONFIGURATION = ("annotation.conf", "visual.conf", "tools.conf", "kb_shortcuts.conf")


def recognises(source: Source) -> bool:
    return source.companion(".ann") is not None


def infer(sources: Sequence[Source]) -> list[dict[str, str]]:
    """Chooses `lines=E` if any file has an event, since spans without one are then entities."""
    lines = sources[0].options.get("lines")
    if lines not in (None, "E", "T"):
        raise FormatError(f'The brat option "lines" cannot be "{lines}". Use E or T.')
    has_events = (standoff.parse(source, LABELS).named for source in sources)
    return [{"lines": lines or ("E" if any(has_events) else "T")}] * len(sources)


def read(source: Source) -> Reading:
    return standoff.read(source, LABELS, events=source.options["lines"] == "E")


def _revise(revision: Revision) -> Source:
    return standoff.revise(revision, LABELS, events=revision.source.options["lines"] == "E")


def blank(name: str, documents: Sequence[Document]) -> Source:
    labels = (standoff.empty_companion(name, ".ann"),)
    return Source(name, f"{plain_text(documents[0])}\n".encode(), labels, options={"lines": "E"})


FORMAT = Format(
    "brat",
    (".txt",),
    recognises,
    read,
    one_by_one(_revise),
    blank,
    per_document=True,
    companions=LABELS,
    shared=CONFIGURATION,
    any_spans=True,
    mark=standoff.MARK,
    options=("lines",),
    infer=infer,
)
