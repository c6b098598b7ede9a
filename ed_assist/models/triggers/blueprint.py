"""The shape of a model, which follows from the labels that it is to learn."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
from msgspec import Meta

from ed_assist.core.corpus import Sentence
from ed_assist.models.triggers.settings import Prompt, Settings

MAX_TRIGGER_LENGTH = 12
#: A word's neighbours show where a phrase begins. With fewer phrases than this they only distract.
PHRASE_SHARE = 0.1


@dataclass(frozen=True)
class Blueprint:
    settings: Settings
    types: Annotated[tuple[str, ...], Meta(min_length=1)]
    prompts: tuple[str, ...]  # for each type
    longest: Annotated[int, Meta(ge=1, le=MAX_TRIGGER_LENGTH)]  # that a predicted trigger can be
    neighbours: bool
    #: Only a sentence that lacks a type teaches the no-event slot. Without one, 1/N stands in.
    has_slot: bool = True
    #: Whether the head also sees the mean of the sentence's words.
    reads_sentence: bool = True
    #: The margin that a prediction needs, when the threshold is `Threshold.TUNED`.
    tuned_threshold: Annotated[float, Meta(ge=-100, le=100)] = 0.0

    @classmethod
    def for_labels(
        cls, sentences: Iterable[Sentence], settings: Settings, descriptions: Mapping[str, str]
    ) -> "Blueprint":
        """With an output for each type that these sentences have, and for no other."""
        labels = [sentence.triggers for sentence in sentences]
        triggers = [trigger for own in labels for trigger in own]
        types = tuple(sorted({trigger.type for trigger in triggers}))
        lengths = np.array([trigger.end - trigger.start for trigger in triggers])
        described = descriptions if settings.prompt is Prompt.DESCRIPTION else {}
        return cls(
            settings,
            types,
            prompts=tuple(described.get(name) or in_words(name) for name in types),
            # One freak label must not set it.
            longest=min(int(np.quantile(lengths, 0.998, method="higher")), MAX_TRIGGER_LENGTH),
            neighbours=bool((lengths > 1).mean() >= PHRASE_SHARE),
            has_slot=any(len({x.type for x in own}) < len(types) for own in labels),
        )

    def for_finder(self) -> "Blueprint":
        """The variant that looks for misses, and that a detector with a tuned threshold uses.

        It is not shown the sentence's mean, from which it would learn to recognise the passages
        that annotators skipped. Its narrower margins keep its confidence from saturating.
        """
        settings = replace(
            self.settings,
            positive_margin=self.settings.finder_positive_margin,
            negative_margin=self.settings.finder_negative_margin,
        )
        return replace(self, settings=settings, reads_sentence=False)


def in_words(name: str) -> str:
    """Turns "Justice.ArrestJail" into "Justice Arrest Jail"."""
    return re.sub(r"[\s._:/-]+|(?<=[a-z])(?=[A-Z])", " ", name).strip() or name
