"""The unlabelled words that the finder, the committee and other systems propose."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from sqlalchemy import Connection

from ed_assist.corpus import Split, Trigger
from ed_assist.review import order
from ed_assist.store import corpus, event_types, rounds, scans, systems, verdicts
from ed_assist.store.holds import Word
from ed_assist.store.rounds import Origin, RoundCard
from ed_assist.store.suggestions import Filter

FINDER = "the localization model"
#: The finder votes for as many words as it has above this confidence. It takes them from the top of
#: its queue, whose order is the better one.
FINDER_CONFIDENCE = 0.5


@dataclass(frozen=True)
class Pool:
    voters: dict[str, str]  # each one's kind, by name
    cards: list[RoundCard]  # most votes first, then by the finder's order

    def of(self, origin: Origin) -> list[RoundCard]:
        return [each for each in self.cards if each.origin is origin]


def pool(connection: Connection, splits: Collection[Split], types: Collection[str] = ()) -> Pool:
    """Without the words that have a verdict or are in an open round."""
    voting = [each for each in systems.listed(connection) if each.votes]
    scanned = scans.latest(connection) is not None
    queue = order.best_first(connection, Filter(splits))
    word = ["sentence_id", "start"]
    count = len(queue[queue["confidence"] > FINDER_CONFIDENCE].drop_duplicates(word))
    found = order.in_full(connection, queue.drop_duplicates(word).head(count))
    known = {each.name for each in event_types.listed(connection)}
    proposals = gather(
        [(FINDER, each.sentence_id, each.trigger) for each in found]
        + [
            (each.name, *x)
            for each in voting
            for x in sorted(each.predictions)
            if x[1].type in known
        ]
    )
    sentences = corpus.sentences_by_id(connection, (owner for owner, _ in proposals))
    taken, cards = _taken(connection), []
    for (owner, start), votes in proposals.items():
        stored, trigger = sentences[owner], most_voted(votes.values())
        if stored.withdrawn or stored.split not in splits or (types and trigger.type not in types):
            continue
        if (owner, start) in taken or any(map(trigger.overlaps, stored.sentence.triggers)):
            continue
        voters = scanned + sum(owner in each.sentence_ids for each in voting)
        origin = Origin.CHALLENGE if 2 * len(votes) > voters else Origin.CONTROL
        cards.append(RoundCard(owner, trigger, origin, tuple(votes)))
    cards.sort(key=lambda card: -len(card.sources))
    finder = {FINDER: "localization"} if scanned else {}
    return Pool(finder | {each.name: each.kind for each in voting}, cards)


def gather(proposed: Iterable[tuple[str, int, Trigger]]) -> dict[Word, dict[str, Trigger]]:
    """For each word, what each voter takes it for. A voter has one vote on a word."""
    votes: dict[Word, dict[str, Trigger]] = defaultdict(dict)
    for voter, sentence_id, trigger in proposed:
        votes[sentence_id, trigger.start].setdefault(voter, trigger)
    return votes


def most_voted(triggers: Collection[Trigger]) -> Trigger:
    [(name, _)] = Counter(each.type for each in triggers).most_common(1)
    return Counter(each for each in triggers if each.type == name).most_common(1)[0][0]


def _taken(connection: Connection) -> set[Word]:
    judged = {
        (each.verdict.sentence_id, token)
        for each in verdicts.outcomes(connection)
        for token in (each.verdict.shown.start, *each.closed_tokens)
    }
    return judged | {
        card.word
        for each in rounds.listed(connection)
        for card in rounds.cards(connection, each.id).values()
        if each.closed_at is None or card.origin.is_check
    }
