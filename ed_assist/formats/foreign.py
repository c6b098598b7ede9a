"""Refuses the kinds of file that are no corpus in any format, with advice that fits each."""

import re

from ed_assist.errors import FormatError
from ed_assist.formats.base import Source

_SAVE_AS_TEXT = "Save its text as a .txt file, and import that."
_SAVE_AS_TABLE = "Save it as XLSX or CSV, and import that."
_UNPACK = "Unpack it yourself, and import the folder."
#: The first bytes of each kind of file, its name, and what to do with it.
_KINDS = [
    (rb"%PDF-", "a PDF", _SAVE_AS_TEXT),
    (rb"\{\\rtf", "an RTF document", _SAVE_AS_TEXT),
    (rb"PK\x03\x04.*(word/|opendocument\.text)", "a word processor's document", _SAVE_AS_TEXT),
    (rb"PK\x03\x04.*opendocument\.spreadsheet", "an OpenDocument spreadsheet", _SAVE_AS_TABLE),
    (rb"\xd0\xcf\x11\xe0", "an old Office file", "Save it as XLSX, CSV or .txt, and import that."),
    (rb"7z\xbc\xaf|Rar!\x1a", "a 7z or RAR archive", _UNPACK),
    (rb"\x1f\x8b", "compressed with gzip", "End its name with .gz, or unpack it yourself."),
    (rb"\x89PNG|\xff\xd8\xff|GIF8[79]a", "an image", "Choose a file with text in it."),
    (rb"SQLite format 3\0", "a database", "Export the corpus from its tool, and import that."),
    (rb"\x80[\x02-\x05]", "a Python pickle", "Save its records as JSON Lines, and import that."),
    (
        rb"version https://git-lfs",
        "a Git LFS pointer",
        "Fetch the file itself with `git lfs pull`.",
    ),
]
#: A zip lists its members at its end.
_BYTES_AT_EACH_END = 2**12


def refuse_foreign(source: Source) -> None:
    ends = source.data[:_BYTES_AT_EACH_END] + source.data[-_BYTES_AT_EACH_END:]
    for signature, kind, advice in _KINDS:
        if re.match(signature, ends, re.DOTALL):
            raise FormatError(f"{source.name} is {kind}, which cannot be imported. {advice}")
