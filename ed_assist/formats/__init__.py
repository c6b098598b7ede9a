"""The registry of corpus formats. A format is one module and one entry here."""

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
    oneie,
    prodigy,
    table,
    text,
    timeml,
    uima,
    wikievents,
)
from ed_assist.formats.base import Format, Source
from ed_assist.formats.json_records import first_fields, is_json

#: In the order of recognition: the loosest shapes come last.
FORMATS = {
    each.name: each
    for each in (
        bionlp.FORMAT,
        brat.FORMAT,
        ace_apf.FORMAT,
        timeml.FORMAT,
        oneie.FORMAT,
        maven.FORMAT,
        wikievents.FORMAT,
        ace_json.FORMAT,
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
    named = None if name is None else format_named(name)
    if named and named.recognises(source):
        return named
    found = recognised(source)
    if named and found and found is not text.FORMAT and source.options.keys() <= {"encoding"}:
        raise FormatError(
            f"{source.name} is in the {found.name} format, not {named.name}. "
            f"Name {found.name}, or leave the format to be recognised."
        )
    # The only format with this ending can best say what is wrong with the file.
    by_suffix = [each for each in FORMATS.values() if source.suffix in each.suffixes]
    if chosen := named or found or (by_suffix[0] if len(by_suffix) == 1 else None):
        return chosen
    fields = ", ".join(sorted(first_fields(source))[:20])
    line = source.text.lstrip("\ufeff \t\r\n")[:60].splitlines()
    seen = f"Its first record has: {fields}" if fields else f'It starts with "{"".join(line[:1])}"'
    raise FormatError(
        f"{source.name}, line 1: the format is not recognised. {seen}. Remove anything that comes "
        f"before the first record, or name the format: {', '.join(sorted(FORMATS))}."
    )
