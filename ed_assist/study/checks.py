"""Disguised checks: cards whose right answer is known."""

import random
from collections.abc import Collection, Sequence

from ed_assist.core.corpus import Split, Trigger
from ed_assist.core.verdict import Decision, Verdict
from ed_assist.store.corpus import StoredSentence
from ed_assist.store.holds import Word
from ed_assist.store.rounds import Origin, RoundCard

#: Of a person's cards.
SHARE = 0.1
#: Shorter words are mostly those of grammar, and would give the check away.
LEAST_LETTERS = 6


def draw(
    sentences: Sequence[StoredSentence],
    splits: Collection[Split],
    candidates: Sequence[RoundCard],
    avoided: Collection[Word],
    count: int,
    chance: random.Random,
) -> list[RoundCard]:
    """Labels and unlikely words in turn, of the candidates' types. `avoided` are neither."""
    types = [each.trigger.type for each in candidates]
    busy, wanted = {each.sentence_id for each in candidates}, set(types)
    by_id = {each.id: each.sentence for each in sentences}
    telling = {by_id[owner].tokens[at].casefold() for owner, at in avoided if owner in by_id}
    for sentence in by_id.values():
        telling.update(
            w.casefold() for x in sentence.triggers for w in sentence.tokens[x.start : x.end]
        )
    own = [each for each in sentences if each.split in splits and each.sentence.annotated]
    chance.shuffle(own)
    own.sort(key=lambda each: each.id in busy)  # a hidden label would mislead on a card beside it
    labels, unlikely = list[RoundCard](), list[RoundCard]()
    for each in own:
        tokens, triggers = each.sentence.tokens, each.sentence.triggers
        alone = [x for x in triggers if sum(map(x.overlaps, triggers)) == 1 and x.type in wanted]
        alone = [x for x in alone if (each.id, x.start) not in avoided]
        plain = [
            at
            for at, word in enumerate(tokens)
            if word.isalpha()
            and (len(word) >= LEAST_LETTERS or not word.isascii())
            and word == word.lower()
            and word.casefold() not in telling
        ]
        if alone and len(labels) < min(count, len(unlikely) + 1):
            labels.append(RoundCard(each.id, chance.choice(alone), Origin.LABEL))
        elif plain and len(unlikely) < count:
            at = chance.choice(plain)
            trigger = Trigger(at, at + 1, chance.choice(types))
            unlikely.append(RoundCard(each.id, trigger, Origin.UNLIKELY))
        if min(len(labels), len(unlikely)) == count:
            break
    chance.shuffle(unlikely)
    in_turn = sorted([*enumerate(labels), *enumerate(unlikely)], key=lambda pair: pair[0])
    return [card for _, card in in_turn[:count]]


def passes(card: RoundCard, verdict: Verdict) -> bool:
    """An unlikely word may yet be a trigger of another type."""
    as_shown = verdict.accepted is not None and verdict.accepted.type == card.trigger.type
    return verdict.decision is not Decision.UNSURE and as_shown == (card.origin is Origin.LABEL)
