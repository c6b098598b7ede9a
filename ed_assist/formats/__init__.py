"""The registry of corpus formats. A format is one module and one entry here."""

import re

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
from ed_assist.formats.base import READER_VERSION, Format, Source
from ed_assist.formats.foreign import refuse_foreign
from ed_assist.formats.json_records import first_fields, is_json

#: In the order of recognition: the loosest shapes come last.
FORMATS = {
    each.name: each
    for each in (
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


def format_named(name: str) -> Format:
    if name not in FORMATS:
        raise FormatError(
            f'There is no format "{name}". Choose from: {", ".join(sorted(FORMATS))}.'
        )
    return FORMATS[name]


def recognised(source: Source) -> Format | None:
    found = next((each for each in FORMATS.values() if each.recognises(source)), None)
    # JSON of an unknown shape is not prose, whatever it is called.
    return None if found is text.FORMAT and is_json(source) else found


def format_of(source: Source, name: str | None = None) -> Format:
    """The named format, or else the one that the content shows."""
    if not source.companions and not source.data.strip(b"\xef\xbb\xbf \t\r\n"):
        raise FormatError(f"{source.name} is empty. Choose a file with sentences in it.")
    refuse_foreign(source)
    named = None if name is None else format_named(name)
    if named and named.recognises(source):
        return named
    found = recognised(source)
    has_options = source.options.keys() - {"encoding", *READER_VERSION}
    if named and found and found is not text.FORMAT and not has_options:
        raise FormatError(
            f"{source.name} is in the {found.name} format, not {named.name}. "
            f"Name {found.name}, or leave the format to be recognised."
        )
    # The only format with this ending can best say what is wrong with the file.
    by_suffix = [each for each in FORMATS.values() if source.suffix in each.suffixes]
    if chosen := named or found or (by_suffix[0] if len(by_suffix) == 1 else None):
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
    lines = source.text.lstrip("\ufeff \t\r\n")[:2000].splitlines()
    if any(re.match(r"\s*(\[\s*)?\{", line) for line in lines[1:]):
        advice = "Remove anything that comes before the first JSON record."
    else:
        advice = f"Convert it to a known format, or name its own: {', '.join(sorted(FORMATS))}."
    return FormatError(f'{problem} It starts with "{"".join(lines[:1])[:60]}". {advice}')
