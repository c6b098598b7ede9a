"""Plain text without labels. Its accepted triggers go into a brat `.ann` beside it."""

from collections.abc import Sequence

from ed_assist.core.corpus import Document
from ed_assist.formats.support import standoff
from ed_assist.formats.support.base import Format, Reading
from ed_assist.formats.support.passages import Passage, Ruler, plain_text, read_passages
from ed_assist.formats.support.revision import Revision, one_by_one
from ed_assist.formats.support.source import EncodingError, Source


def recognises(source: Source) -> bool:
    """Whether a file ends in `.txt`. Any content is text, so only the name can tell."""
    return source.suffix == ".txt"


def read(source: Source) -> Reading:
    if "\0" in source.text:
        raise EncodingError(
            f"{source.name} is not {source.encoding.upper()} text. Name its encoding, such as "
            "utf-16-le, or save it again as UTF-8."
        )
    ruler = Ruler(source.text)
    return read_passages(
        [Passage(source.name, source.path.stem, ruler, annotated=False, wrapped=True)]
    )


def _revise(revision: Revision) -> Source:
    return standoff.revise(revision, [".ann"], events=True)


def blank(name: str, documents: Sequence[Document]) -> Source:
    return Source(name, (plain_text(documents[0], "\n\n") + "\n").encode())


FORMAT = Format(
    "text",
    (".txt",),
    recognises,
    read,
    one_by_one(_revise),
    blank,
    per_document=True,
    mark=standoff.MARK,
)
