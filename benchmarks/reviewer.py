"""A simulated reviewer, who accepts a card when it finds a miss of the second pass."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from benchmarks.corpora import documents_of
from ed_assist import Project, Suggestion
from ed_assist.core.corpus import Split, Trigger
from ed_assist.encoding.vocabulary import SMALL_MULTILINGUAL_ENCODER, poor_fit
from ed_assist.formats.support.loading import read_paths
from ed_assist.models.triggers.settings import DEFAULT_ENCODER
from ed_assist.research.second_pass import SecondPass

SPLIT = Split.DEV


def second_pass_of(corpus: Path) -> SecondPass:
    """Reads the first pass from the folder's `first/`, and dev's second pass from `revised/`."""
    return SecondPass(documents_of(corpus / "first"), read_paths([corpus / "revised"]), SPLIT)


def encoder_for(second: SecondPass) -> str:
    fits = poor_fit(DEFAULT_ENCODER, second.sentences) is None
    return DEFAULT_ENCODER if fits else SMALL_MULTILINGUAL_ENCODER


class Reviewer:
    """Accepts only the cards that find a miss. Doubtful and unread words are rejected too."""

    def __init__(self, second: SecondPass) -> None:
        self._second = second
        places = [(x.split, x.id, at) for x in second.documents for at in range(len(x.sentences))]
        self._index_of = {place: index for index, place in enumerate(places)}
        self.found: set[tuple[int, Trigger]] = set()

    def _placed(self, card: Suggestion) -> tuple[int, Trigger]:
        index = self._index_of[card.split, card.doc, card.sentence]
        return index, Trigger(card.start, card.end, card.type)

    def can_judge(self, card: Suggestion) -> bool:
        """Whether the second pass has read the card's words, and was sure about them."""
        return bool(self._second.cards([self._placed(card)]))

    def miss(self, card: Suggestion) -> tuple[int, Trigger] | None:
        """The miss that this card would find, unless it has been found already."""
        if not self.can_judge(card):
            return None
        index, span = self._placed(card)
        overlapped = ((index, x) for x in self._second.misses[index] if x.overlaps(span))
        return next((miss for miss in overlapped if miss not in self.found), None)

    def decide(self, project: Project, cards: Iterable[list[Suggestion]]) -> None:
        """Accepts the right type where the card offers it, and otherwise the first."""
        verdicts: list[tuple[int, Literal["accept", "reject"]]] = []
        for card in cards:
            if miss := self.miss(card[0]):
                self.found.add(miss)
                right = next((x for x in card if x.type == miss[1].type), card[0])
                verdicts.append((right.id, "accept"))
            else:
                verdicts += [(suggestion.id, "reject") for suggestion in card]
        project.decide(verdicts, reviewer="simulated")


def as_cards(suggestions: Iterable[Suggestion]) -> list[list[Suggestion]]:
    """The suggestions of each word, in the order of the best one."""
    cards: dict[tuple[str, int, int], list[Suggestion]] = {}
    for x in suggestions:
        cards.setdefault((x.doc, x.sentence, x.start), []).append(x)
    return list(cards.values())


def best_cards(project: Project, count: int) -> list[list[Suggestion]]:
    return as_cards(project.suggestions(SPLIT, limit=20 * count))[:count]


def scanned(corpus: Path, second: SecondPass, seed: int, folder: Path, cache: Path) -> Project:
    """A new project with the first pass, which keeps its features in the given cache."""
    project = Project(folder, create=True)
    cache.mkdir(parents=True, exist_ok=True)
    project.database.cache.symlink_to(cache.resolve())
    project.import_files(corpus / "first")
    project.scan(seed=seed, encoder=encoder_for(second))
    return project
