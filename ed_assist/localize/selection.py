"""Keeps the candidates that are worth a card."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence

from ed_assist.corpus import Sentence, Trigger


def clear_of_one_another(
    ranked: Iterable[tuple[int, tuple[int, Trigger]]], sentences: Sequence[Sentence]
) -> Iterator[tuple[int, int, Trigger]]:
    """Of numbered (sentence, trigger) pairs, best first: those that stay clear of labels, of
    verdicts, and of better ones of the same type."""
    stacked = _types_sharing_a_span(sentences)
    kept: defaultdict[int, list[Trigger]] = defaultdict(list)
    for number, (index, whole) in ranked:
        trigger = _clear_span(whole, sentences[index], stacked)
        better = kept[index]
        if trigger and not any(x.type == trigger.type and x.overlaps(trigger) for x in better):
            better.append(trigger)
            yield number, index, trigger


def _types_sharing_a_span(sentences: Iterable[Sentence]) -> set[tuple[str, str]]:
    """A labelled word is offered under a second type only where the corpus itself does that."""
    return {
        (one.type, other.type)
        for sentence in sentences
        for one in sentence.triggers
        for other in sentence.triggers
        if one.type != other.type and one.overlaps(other)
    }


def _clear_span(
    trigger: Trigger, sentence: Sentence, stacked: Collection[tuple[str, str]]
) -> Trigger | None:
    """The trigger, cut short before the first token that is spoken for."""
    labels = (x for x in sentence.triggers if (x.type, trigger.type) not in stacked)
    rejections = (x for x in sentence.rejections if x.type in (None, trigger.type))
    spans = [(x.start, x.end) for x in labels] + [(x.start, x.end) for x in rejections]
    spans += [(token, token + 1) for token in sentence.unsettled]
    end = min([trigger.end, *(start for start, stop in spans if stop > trigger.start)])
    return Trigger(trigger.start, end, trigger.type) if end > trigger.start else None
