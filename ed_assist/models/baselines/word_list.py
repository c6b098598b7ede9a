"""The word list: how often a lower-cased word starts a trigger of each type."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

from ed_assist.core.corpus import Sentence


class WordList:
    """Counts each word's uses and labels. In unannotated text, only labelled uses count."""

    def __init__(self, sentences: Iterable[Sentence]) -> None:
        self.occurrences: Counter[str] = Counter()
        self._labels: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for sentence in sentences:
            words = [token.lower() for token in sentence.tokens]
            starts = {(trigger.start, trigger.type) for trigger in sentence.triggers}
            if sentence.annotated:
                self.occurrences.update(words)
            else:
                self.occurrences.update(words[start] for start in {start for start, _ in starts})
            for start, event_type in sorted(starts):
                self._labels[words[start]][event_type] += 1

    def labels(self, token: str) -> Mapping[str, int]:
        """How many triggers of each type start with this word."""
        return self._labels.get(token.lower(), {})

    def rates(self, token: str) -> dict[str, float]:
        """For each type, the share of this word's uses that start a trigger of it."""
        occurrences = self.occurrences[token.lower()]
        return {name: count / occurrences for name, count in self.labels(token).items()}
