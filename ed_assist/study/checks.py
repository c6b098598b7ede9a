"""A round's checks: disguised cards whose right answer is known.

A check shows either a label that the corpus has, or one that is very unlikely to be right.
"""

import math
import random
from collections.abc import Collection, Sequence
from dataclasses import replace

from sqlalchemy import Connection

from ed_assist.core.corpus import Split, Trigger
from ed_assist.core.correction import Correction
from ed_assist.core.link import Relation
from ed_assist.core.verdict import AnyVerdict, Decision
from ed_assist.review import labels, link_cards, link_documents
from ed_assist.store import links, review_queue, study, suggestions
from ed_assist.store.database import Database
from ed_assist.store.review_queue import CardFilter, Word
from ed_assist.store.study import Origin, RoundCard
from ed_assist.study.candidates import Candidates, judged_words

#: The share of a person's cards that are checks.
SHARE = 0.1
#: Shorter words are mostly function words, and would give the check away.
MIN_LETTERS = 6


def count_for(card_count: float) -> int:
    """The number of checks to add to this many real cards."""
    return max(1, round(card_count * SHARE / (1 - SHARE)))


def on_triggers(
    database: Database,
    splits: Collection[Split],
    pool: Candidates,
    real_cards: Sequence[RoundCard],
    count: int,
) -> list[RoundCard]:
    """Checks of the real cards' types: by turns an existing label and an unlikely word."""
    with database.read() as connection:
        avoided = {*_words_in_doubt(connection, splits), *pool.proposed_words()}
    avoided.update(card.word for card in real_cards)
    sentences = list(labels.all_sentences(database))
    types = [card.trigger.type for card in real_cards]
    with_card, type_set = {card.sentence_id for card in real_cards}, set(types)
    by_id = {stored.id: stored.sentence for stored in sentences}
    likely_words = {by_id[x].tokens[start].casefold() for x, start in avoided if x in by_id}
    for sentence in by_id.values():
        for trigger in sentence.triggers:
            likely_words.update(map(str.casefold, sentence.tokens[trigger.start : trigger.end]))
    eligible = [x for x in sentences if x.split in splits and x.sentence.annotated]
    random.shuffle(eligible)
    eligible.sort(key=lambda x: x.id in with_card)  # a hidden label would mislead on a real card
    existing, unlikely = list[RoundCard](), list[RoundCard]()
    for stored in eligible:
        tokens, triggers = stored.sentence.tokens, stored.sentence.triggers
        alone = [x for x in triggers if sum(map(x.overlaps, triggers)) == 1 and x.type in type_set]
        alone = [x for x in alone if (stored.id, x.start) not in avoided]
        starts = [
            position
            for position, word in enumerate(tokens)
            if word.isalpha()
            and (len(word) >= MIN_LETTERS or not word.isascii())
            and word == word.lower()
            and word.casefold() not in likely_words
        ]
        if alone and len(existing) < min(count, len(unlikely) + 1):
            existing.append(RoundCard(stored.id, random.choice(alone), Origin.LABEL))
        elif starts and len(unlikely) < count:
            start = random.choice(starts)
            trigger = Trigger(start, start + 1, random.choice(types))
            unlikely.append(RoundCard(stored.id, trigger, Origin.UNLIKELY))
        if min(len(existing), len(unlikely)) == count:
            break
    random.shuffle(unlikely)
    by_turns = sorted([*enumerate(existing), *enumerate(unlikely)], key=lambda pair: pair[0])
    return [card for _, card in by_turns[:count]]


def _words_in_doubt(connection: Connection, splits: Collection[Split]) -> set[Word]:
    """The words that are suggested, judged or in a round, and the more doubtful half of labels."""
    ids = review_queue.undecided_labels(connection, CardFilter(splits))
    doubted = suggestions.by_ids(connection, ids[: math.ceil(len(ids) / 2)])
    rounds = (study.round_cards(connection, round_.id) for round_ in study.rounds(connection))
    return {
        *review_queue.words(review_queue.scan_table(connection)),
        *((x.sentence_id, x.label.start) for x in doubted),
        *(card.word for cards in rounds for card in cards.values()),
        *judged_words(connection),
    }


def on_labels(
    database: Database,
    splits: Collection[Split],
    pool: Candidates,
    real_cards: Sequence[RoundCard],
    count: int,
) -> list[RoundCard]:
    """The same checks as for triggers, each shown as a label that the corpus has."""
    checks = on_triggers(database, splits, pool, real_cards, count)
    return [replace(card, label=Correction(card.trigger, card.trigger)) for card in checks]


def on_links(
    database: Database,
    splits: Collection[Split],
    pool: Candidates,
    real_cards: Sequence[RoundCard],
    count: int,
) -> list[RoundCard]:
    """Links of "before" or "after" that the corpus has: by turns as they are, and reversed.

    They come from the real cards' documents, since a document with a lone card would stand out.
    """
    with database.read() as connection:
        documents = links.timeml_documents(connection)
        rounds = [study.round_cards(connection, round_.id) for round_ in study.rounds(connection)]
    used = {card.item for cards in rounds for card in cards.values()}
    with_card, existing = {card.sentence_id for card in real_cards}, list[RoundCard]()
    for stored in (x for x in documents if not with_card.isdisjoint(x.sentence_ids)):
        original = link_cards.original_links(database, stored)
        nearby = set(link_documents.revised(database, stored).pairs)
        existing += [
            RoundCard(stored.sentence_ids[link.first[0]], link, Origin.LABEL)
            for link in {link.pair: link for link in original}.values()
            if link.pair in nearby and link.relation in (Relation.BEFORE, Relation.AFTER)
        ]
    unused = [card for card in existing if card.item not in used]
    chosen = random.sample(unused, min(count, len(unused)))
    chosen[1::2] = [
        RoundCard(
            x.sentence_id, replace(x.label, relation=x.label.relation.inverse), Origin.UNLIKELY
        )
        for x in chosen[1::2]
    ]
    return chosen


def is_passed(card: RoundCard, verdict: AnyVerdict) -> bool:
    """Whether a check is answered rightly. An unlikely label may be accepted in another form."""
    accepted = verdict.accepted
    match card.label:
        case Trigger(type=shown):
            upheld = accepted is not None and accepted.type == shown
        case Correction():
            upheld = accepted is None
        case link:
            upheld = accepted == link
    return verdict.decision is not Decision.UNSURE and upheld == (card.origin is Origin.LABEL)
