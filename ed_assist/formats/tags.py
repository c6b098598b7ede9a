"""A tag for each token: IO with or without a prefix, BIO, BIOES or BILOU."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ed_assist.corpus import Trigger

OUTSIDE = ("O", "_")
_PREFIXED = re.compile(r"([BIESLU])([-_])(\S.*)")


def looks_like_tag(text: str) -> bool:
    return text == "O" or bool(_PREFIXED.fullmatch(text))


def odd_tag(tags: Iterable[str]) -> str | None:
    """The first that would be misread as an event type: a number, or one that lacks a part."""
    labels = [tag for tag in dict.fromkeys(tags) if tag not in OUTSIDE]
    bare = [tag for tag in labels if not _PREFIXED.fullmatch(tag)]
    if bare and len(bare) < len(labels):
        return bare[0]
    return next((tag for tag in bare if re.fullmatch(r"[BIo]?[-_]?|-?\d+", tag.strip())), None)


def triggers_in(tags: Sequence[str]) -> list[Trigger]:
    triggers: list[Trigger] = []
    open_type = None
    for at, tag in enumerate(tags):
        if tag in OUTSIDE:
            open_type = None
            continue
        parts = _PREFIXED.fullmatch(tag)
        letter, name = (parts[1], parts[3]) if parts else ("I", tag)
        start = triggers.pop().start if name == open_type and letter in "IEL" else at
        triggers.append(Trigger(start, at + 1, name))
        open_type = name if letter in "BI" else None
    return triggers


@dataclass(frozen=True)
class Scheme:
    """The prefixes of a trigger's first, inner, last and only token."""

    first: str
    inner: str
    last: str
    only: str

    @classmethod
    def of(cls, tags: Iterable[str]) -> "Scheme":
        labels = set(tags).difference(OUTSIDE)
        found = list(filter(None, map(_PREFIXED.fullmatch, sorted(labels))))
        if labels and not found:
            return cls("", "", "", "")
        used, dash = {each[1] for each in found}, found[0][2] if found else "-"
        letters = "BIES" if used & {"E", "S"} else "BILU" if used & {"L", "U"} else "BIIB"
        return cls(*(letter + dash for letter in ("IIII" if used == {"I"} else letters)))

    def add(self, tags: list[str], trigger: Trigger) -> str | None:
        """Tags the trigger in place, or says why that cannot be done."""
        start, end = trigger.start, trigger.end
        if any(tag not in OUTSIDE for tag in tags[start:end]):
            return "a token has only one tag"
        inner = [self.inner] * (end - start - 2)
        prefixes = [self.only] if end - start == 1 else [self.first, *inner, self.last]
        new = [*tags[:start], *(prefix + trigger.type for prefix in prefixes), *tags[end:]]
        if trigger not in triggers_in(new):
            return "these tags cannot tell it from its neighbour of the same type"
        tags[:] = new
        return None
