"""The queue's order: the last scan's, as the verdicts have changed it."""

from dataclasses import replace

import pandas as pd
from sqlalchemy import Connection

from ed_assist.review.feedback import Feedback
from ed_assist.store import suggestions, verdicts
from ed_assist.store.suggestions import Filter, Ranked

JUDGED = ["score", "new_word", "word", "type", "document", "accepted", "is_event", "shown"]


def judged_cards(connection: Connection) -> pd.DataFrame:
    """Settled cards, oldest first, each with the chance that was `shown` on it, if one was."""
    rows = [
        {
            "score": evidence.score,
            "new_word": evidence.new_word,
            "word": each.word,
            "type": each.verdict.shown.type,
            "document": each.document_id,
            "accepted": each.rejection is None,
            "is_event": each.accepted is not None,
            "shown": evidence.accept_probability,
        }
        for each in verdicts.outcomes(connection)
        if (evidence := each.verdict.evidence) and (each.accepted or each.rejection)
    ]
    return pd.DataFrame(rows, columns=JUDGED)


def best_first(connection: Connection, chosen: Filter, scan_id: int | None = None) -> pd.DataFrame:
    """The undecided suggestions: `id`, `sentence_id`, `start`, `chance` and `order`."""
    cards = suggestions.undecided_table(connection, chosen, scan_id)
    chance, order = Feedback(judged_cards(connection)).rate(cards)
    rated = cards.assign(chance=chance, order=order)
    return rated.sort_values("order", ascending=False, kind="stable")


def rated(connection: Connection, ids: list[int]) -> list[Ranked]:
    """Those of these suggestions that exist, decided or not, each with its present chance."""
    table = suggestions.scan_table(connection)
    cards = table[table["id"].isin(ids)]
    chances = dict(zip(cards["id"], Feedback(judged_cards(connection)).rate(cards)[0], strict=True))
    return [
        _with_chance(each, chances.get(each.id)) for each in suggestions.by_ids(connection, ids)
    ]


def in_full(connection: Connection, cards: pd.DataFrame) -> list[Ranked]:
    """These rows of `best_first`."""
    found = suggestions.by_ids(connection, cards["id"].tolist())
    return list(map(_with_chance, found, cards["chance"]))


def _with_chance(suggestion: Ranked, chance: float | None) -> Ranked:
    if suggestion.evidence is None or chance is None:
        return suggestion
    return replace(
        suggestion, evidence=replace(suggestion.evidence, accept_probability=float(chance))
    )
