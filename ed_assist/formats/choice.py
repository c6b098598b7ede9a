"""A format as the user names it, with its options: `table:tokens=words,names=O,B-Attack`."""

import codecs
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from ed_assist.errors import FormatError
from ed_assist.formats import format_named


@dataclass(frozen=True)
class Choice:
    name: str | None = None
    options: Mapping[str, str] = field(default_factory=dict)
    #: The labels that are event types; None for all of them.
    types: frozenset[str] | None = None
    #: Whether signs that a file was misread stop the import, or only give a warning.
    checks: bool = True


def _encoding_option(name: str | None) -> dict[str, str]:
    try:
        known = codecs.lookup(name or "utf-8").name
        " ".encode(known).decode(known, "replace")  # some codecs are not for text
    except (LookupError, ValueError) as error:
        raise FormatError(
            f'There is no text encoding "{name}". Name one such as cp1252, utf-16 or gb18030.'
        ) from error
    return {} if known.startswith("utf-8") else {"encoding": known}


def parse_choice(text: str | None, encoding: str | None = None) -> Choice:
    options = _encoding_option(encoding)
    if not text:
        return Choice(options=options)
    name, _, rest = text.strip().partition(":")
    known = (*format_named(name).options, "types", "checks")
    # A comma starts another option only when `name=` follows, so that a value can be a list.
    for part in re.split(r",(?=\s*\w+\s*=)", rest) if rest else []:
        key, _, value = (each.strip() for each in part.partition("="))
        if key not in known or not value:
            raise FormatError(
                f'"{part}" is not an option of {name}. Write {name}:OPTION=VALUE, with one of: '
                f"{', '.join(known)}."
            )
        options[key] = value
    types = options.pop("types", None)
    checks = options.pop("checks", "on")
    if checks not in ("on", "off"):
        raise FormatError(f'The option "checks" cannot be "{checks}". Use on or off.')
    chosen = frozenset(map(str.strip, types.split(","))) if types else None
    return Choice(name, options, chosen, checks == "on")
