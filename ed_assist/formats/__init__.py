"""The registry of corpus formats, and how a file's format is recognised.

A format is one module or package beside this file, and one entry in `FORMATS`.
"""

import re
from collections.abc import Iterable

from ed_assist.errors import FormatError
from ed_assist.formats import (
    ace_apf,
    ace_json,
    bionlp,
    brat,
    conll,
    doccano,
    dygie,
    label_studio,
    maven,
    maven_ere,
    oneie,
    prodigy,
    rams,
    table,
    text,
    timeml,
    uima,
    webanno,
    wikievents,
)
from ed_assist.formats.support.base import Format, Parse
from ed_assist.formats.support.json_files import first_fields, is_json
from ed_assist.formats.support.source import READER_VERSION, Source

#: In the order of recognition: the loosest shapes come last.
FORMATS = {
    format.name: format
    for format in (
        bionlp.FORMAT,
        brat.FORMAT,
        ace_apf.FORMAT,
        timeml.FORMAT,
        webanno.FORMAT,
        maven_ere.FORMAT,
        oneie.FORMAT,
        maven.FORMAT,
        wikievents.FORMAT,
        ace_json.FORMAT,
        rams.FORMAT,
        dygie.FORMAT,
        uima.FORMAT,
        label_studio.FORMAT,
        table.FORMAT,
        prodigy.FORMAT,
        doccano.FORMAT,
        conll.FORMAT,
        text.FORMAT,
    )
}
_SAVE_AS_TEXT = "Save its text as a .txt file, and import that."
_SAVE_AS_TABLE = "Save it as XLSX or CSV, and import that."
_UNPACK = "Unpack it yourself, and import the folder."
#: For files that are no corpus: the first bytes of each kind, its name, and what to do with it.
_OTHER_FILES = [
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


def format_named(name: str) -> Format:
    if name not in FORMATS:
        raise FormatError(
            f'There is no format "{name}". Choose from: {", ".join(sorted(FORMATS))}.'
        )
    return FORMATS[name]


def parses_in(format: str, source: Source) -> Iterable[Parse]:
    """The dependency parses that a file carries beside its triggers, if any."""
    return FORMATS[format].parses(source)


def recognised(source: Source) -> Format | None:
    """The first format whose shape the file has, or None."""
    format = next((x for x in FORMATS.values() if x.recognises(source)), None)
    # JSON of an unknown shape is not prose, whatever it is called.
    return None if format is text.FORMAT and is_json(source) else format


def format_of(source: Source, name: str | None = None) -> Format:
    """The named format, or else the one that the content shows. Refuses a file that has none."""
    if not source.companions and not any(x.strip(b"\xef\xbb\xbf \t\r\n") for x in source.parts):
        raise FormatError(f"{source.name} is empty. Choose a file with sentences in it.")
    _refuse_other_files(source)
    named = None if name is None else format_named(name)
    if named and named.recognises(source):
        return named
    shown = recognised(source)
    has_options = source.options.keys() - {"encoding", *READER_VERSION}
    if named and shown and shown is not text.FORMAT and not has_options:
        raise FormatError(
            f"{source.name} is in the {shown.name} format, not {named.name}. "
            f"Name {shown.name}, or leave the format to be recognised."
        )
    # The only format with this ending can best say what is wrong with the file.
    by_suffix = [x for x in FORMATS.values() if source.suffix in x.suffixes]
    if chosen := named or shown or (by_suffix[0] if len(by_suffix) == 1 else None):
        return chosen
    raise _unrecognised(source)


def _unrecognised(source: Source) -> FormatError:
    problem = f"{source.name}, line 1: the format is not recognised."
    if fields := ", ".join(sorted(first_fields(source))[:20]):
        return FormatError(
            f"{problem} Its first record has: {fields}. If a record is one trigger or one tagged "
            "sentence, name its fields with a format like table:text=A,trigger=B,type=C or "
            "table:tokens=A,tags=B. Otherwise convert the file to a known format, such as oneie."
        )
    source.require_text()
    lines = source.head[:2000].splitlines()
    if any(re.match(r"\s*(\[\s*)?\{", line) for line in lines[1:]):
        advice = "Remove anything that comes before the first JSON record."
    else:
        advice = f"Convert it to a known format, or name its own: {', '.join(sorted(FORMATS))}."
    return FormatError(f'{problem} It starts with "{"".join(lines[:1])[:60]}". {advice}')


def _refuse_other_files(source: Source) -> None:
    """Refuses a file that is no corpus in any format, such as a PDF, with fitting advice."""
    ends = source.first_bytes(_BYTES_AT_EACH_END)
    if ends.startswith(b"PK"):
        ends += source.data[-_BYTES_AT_EACH_END:]
    for signature, kind, advice in _OTHER_FILES:
        if re.match(signature, ends, re.DOTALL):
            raise FormatError(f"{source.name} is {kind}, which cannot be imported. {advice}")
