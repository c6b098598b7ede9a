"""The BioNLP shared tasks: a `.txt` file, its entities in `.a1`, and its events in `.a2`."""

from collections.abc import Sequence

from ed_assist.core.corpus import Document
from ed_assist.formats.support import standoff
from ed_assist.formats.support.base import Format, Reading
from ed_assist.formats.support.passages import plain_text
from ed_assist.formats.support.revision import Revision, one_by_one
from ed_assist.formats.support.source import Source

LABELS = (".a1", ".a2")


def recognises(source: Source) -> bool:
    return any(map(source.companion, LABELS))


def read(source: Source) -> Reading:
    return standoff.read(source, LABELS, events=True)


def _revise(revision: Revision) -> Source:
    return standoff.revise(revision, LABELS, events=True)


def blank(name: str, documents: Sequence[Document]) -> Source:
    labels = tuple(standoff.empty_companion(name, suffix) for suffix in LABELS)
    return Source(name, f"{plain_text(documents[0])}\n".encode(), labels)


FORMAT = Format(
    "bionlp",
    (".txt",),
    recognises,
    read,
    one_by_one(_revise),
    blank,
    per_document=True,
    companions=LABELS,
)
