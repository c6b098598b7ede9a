"""The registry of corpus formats. A format is one module and one entry here."""

from ed_assist.errors import FormatError
from ed_assist.formats import maven, oneie
from ed_assist.formats.base import Format, Source

FORMATS = {each.name: each for each in (oneie.FORMAT, maven.FORMAT)}


def format_named(name: str) -> Format:
    if name not in FORMATS:
        raise FormatError(f'There is no format "{name}". Choose from: {", ".join(FORMATS)}.')
    return FORMATS[name]


def format_of(source: Source, name: str | None = None) -> Format:
    """The named format, or else the one that the content shows."""
    if not source.text.strip("\ufeff \t\r\n"):
        raise FormatError(f"{source.name} is empty. Choose a file with sentences in it.")
    named = None if name is None else format_named(name)
    found = next((each for each in FORMATS.values() if each.recognises(source)), None)
    if named and found and named is not found:
        raise FormatError(
            f"{source.name} is in the {found.name} format, not {named.name}. "
            f"Name {found.name}, or leave the format to be recognised."
        )
    if chosen := named or found:
        return chosen
    known = "; ".join(f"{each.name} ({each.shape})" for each in FORMATS.values())
    raise FormatError(
        f"{source.name}, line 1: the format is not recognised. Remove anything that comes before "
        f"the first record, or convert the file to one of: {known}."
    )
