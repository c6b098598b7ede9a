"""Reads and writes a tag for each token: IO with or without a prefix, BIO, BIOES, BMES or BILOU."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace

from ed_assist.core.corpus import Trigger
from ed_assist.formats.support.base import means_no_event
from ed_assist.formats.support.revision import (
    Label,
    Revision,
    TriggerEdit,
    additions,
)

#: The ways to join a letter to an event type, the most usual first.
PREFIXED = re.compile(r"(?P<letter>[BIMESLU])(?P<dash>[-_])(?P<type>\S.*)")
SUFFIXED = re.compile(r"(?P<type>.*\S)(?P<dash>[-_])(?P<letter>[BIMESLU])")
LOOSELY_PREFIXED = re.compile(r"(?i)(?P<letter>[BIMESLU])(?P<dash>[-_:.])(?P<type>\S.*)")
_LEGACY_PREFIXED = re.compile(r"(?P<letter>[BIESLU])(?P<dash>[-_])(?P<type>\S.*)")
#: These mean "not an event" only in a file where most tokens have them.
_OUTSIDE_IF_USUAL = re.compile(r"(?i)0|others?|neg(ative)?|out(side)?")


def has_letter(tag: str) -> bool:
    """Whether a tag has a letter such as the B of `B-Attack`, in any of its spellings."""
    return bool(LOOSELY_PREFIXED.fullmatch(tag) or SUFFIXED.fullmatch(tag))


def looks_like_tag(text: str) -> bool:
    """Whether a text is far more likely to be a tag than a word."""
    return text in ("O", "None", "NONE", "NA") or bool(
        PREFIXED.fullmatch(text) or SUFFIXED.fullmatch(text)
    )


def outside_tags(counts: Counter[str]) -> frozenset[str]:
    """The tags, among those counted, that mark a token as no part of a trigger."""
    outside = set(filter(means_no_event, counts))
    # Where every tag is a number, 0 needs a name like the others.
    if not outside and not all(map(str.isdecimal, counts)):
        outside = {tag for tag, _ in counts.most_common(1) if _OUTSIDE_IF_USUAL.fullmatch(tag)}
    return frozenset(outside)


def _pattern_of(labels: Collection[str]) -> re.Pattern[str]:
    """The pattern that most labels follow. If none does, the labels are bare event types."""

    def count(pattern: re.Pattern[str]) -> int:
        letters = [x["letter"].upper() for x in map(pattern.fullmatch, labels) if x]
        # Types such as "e-mail" or "Hepatitis-E" only look as if they had a letter.
        is_used = 2 * len(letters) > len(labels) and not set(letters).isdisjoint("BISU")
        return len(letters) if is_used else 0

    return max((PREFIXED, SUFFIXED, LOOSELY_PREFIXED), key=count)


@dataclass(frozen=True)
class Scheme:
    """How a file spells its tags."""

    #: The tags of tokens that are no part of a trigger, the most usual first.
    outside: tuple[str, ...]
    pattern: re.Pattern[str]
    #: The letters of a trigger's first, inner, last and only token. Empty for bare types.
    letters: str
    dash: str

    @classmethod
    def of(cls, tags: Iterable[str], *, legacy: bool = False) -> "Scheme":
        """The scheme of a file that has these tags, each as often as it occurs."""
        counts = Counter(tags)
        others = sorted({"_"} if legacy else outside_tags(counts) - {"O"})
        outside = tuple(sorted(["O", *others], key=lambda tag: -counts[tag]))
        labels = sorted(counts.keys() - outside)
        pattern = _LEGACY_PREFIXED if legacy else _pattern_of(labels)
        matches = list(filter(None, map(pattern.fullmatch, labels)))
        if not matches:
            return cls(outside, pattern, "" if labels else "BIIB", "-")
        used = {match["letter"].upper() for match in matches}
        if used & set("MES"):
            letters = "BMES" if "M" in used else "BIES"
        else:
            letters = "BILU" if used & set("LU") else "IIII" if used == {"I"} else "BIIB"
        letters = letters.lower() if matches[0]["letter"].islower() else letters
        return cls(outside, pattern, letters, matches[0]["dash"])

    def odd_tag(self, tags: Iterable[str]) -> str | None:
        """The first tag that would be misread as an event type: a number, or a part of a tag."""
        bare = (x for x in tags if x not in self.outside and not self.pattern.fullmatch(x))
        if self.letters:
            return next(bare, None)
        return next((x for x in bare if re.fullmatch(r"[BIo]?[-_]?|-?\d+", x.strip())), None)

    def triggers_in(self, tags: Sequence[str]) -> list[Trigger]:
        triggers: list[Trigger] = []
        open_type = None
        for at, tag in enumerate(tags):
            if tag in self.outside:
                open_type = None
                continue
            parts = self.pattern.fullmatch(tag)
            letter, name = (parts["letter"].upper(), parts["type"]) if parts else ("I", tag)
            start = triggers.pop().start if name == open_type and letter in "IMEL" else at
            triggers.append(Trigger(start, at + 1, name))
            open_type = name if letter in "BIM" else None
        return triggers

    def revise(
        self,
        revision: Revision,
        tags: Sequence[str],
        edits: Sequence[TriggerEdit],
        spell: Callable[[str], str],
        allowed: Collection[str] | None = None,
    ) -> list[str]:
        """One sentence's tags after those of its edits that tags can hold.

        `spell` gives a new type as the file can write it. Where the file's tags are integers,
        `allowed` has the tags that have a number.
        """
        labels = [Label(edits[0].sentence, trigger, trigger) for trigger in self.triggers_in(tags)]
        written = {edit: trigger for trigger, edit in revision.match(edits, labels).items()}

        def put(current: list[str], edit: TriggerEdit) -> None:
            new, problem = list(current), None
            if trigger := edit.after:
                is_new_type = edit.retypes or not edit.before
                name = spell(trigger.type) if is_new_type else written[edit].type
                problem = self._add(new, replace(trigger, type=name))
            if allowed and not set(new[edit.label.start : edit.label.end]) <= set(allowed):
                problem = "the integer tags have no number for it"
            if problem:
                revision.left_out[edit] = problem
            else:
                current[:] = new

        def correct(corrections: list[TriggerEdit]) -> list[str]:
            current = list(tags)
            for old in map(written.__getitem__, corrections):
                current[old.start : old.end] = [self.outside[0]] * (old.end - old.start)
            for edit in corrections:
                put(current, edit)
            return current

        revised = revision.retry_until_all_fit(written, correct)
        for edit, _ in additions(edits):
            put(revised, edit)
        return revised

    def _add(self, tags: list[str], trigger: Trigger) -> str | None:
        """Tags the trigger in place, or returns why that cannot be done."""
        start, end = trigger.start, trigger.end
        if any(tag not in self.outside for tag in tags[start:end]):
            return "a token has only one tag"
        new = [*tags[:start], *self._spell(trigger), *tags[end:]]
        if trigger not in self.triggers_in(new):
            return "these tags cannot tell it from its neighbour of the same type"
        tags[:] = new
        return None

    def _spell(self, trigger: Trigger) -> list[str]:
        length = trigger.end - trigger.start
        if not self.letters:
            return [trigger.type] * length
        first, inner, last, only = tuple(self.letters)
        letters = only if length == 1 else first + inner * (length - 2) + last
        if self.pattern is SUFFIXED:
            return [trigger.type + self.dash + letter for letter in letters]
        return [letter + self.dash + trigger.type for letter in letters]
