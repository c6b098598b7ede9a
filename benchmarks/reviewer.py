"""A simulated reviewer, who accepts exactly the hidden triggers, of all splits."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ed_assist.corpus import Document, sentences_of
from ed_assist.localize.findings import Suggested
from ed_assist.review.feedback import Feedback
from ed_assist.review.reliability import calibration_error, reliability

#: The queue is reordered after this many verdicts. The app does so after each.
VERDICTS_PER_REORDERING = 25
FIRST_VERDICTS, NEXT_CARDS = 200, 500


@dataclass(frozen=True)
class Review:
    found_with_feedback: int
    found_without: int
    calibration_error: float
    calibration_error_as_shown: float
    brier: float
    brier_of_running_rate: float


def cards_of(
    full: Sequence[Document], given: Sequence[Document], suggestions: Sequence[Suggested]
) -> tuple[pd.DataFrame, int]:
    """The suggestions, best first, with the reviewer's answers; and how many were hidden."""
    sentences = sentences_of(given)
    hidden = {
        (index, x.start, x.type)
        for index, sentence in enumerate(sentences_of(full))
        for x in set(sentence.triggers) - set(sentences[index].triggers)
    }
    document_of = [number for number, each in enumerate(given) for _ in each.sentences]
    cards = pd.DataFrame(
        {
            "place": (each.sentence, each.trigger.start),
            "score": each.score,
            "new_word": each.new_word,
            "word": sentences[each.sentence].tokens[each.trigger.start].lower(),
            "type": each.trigger.type,
            "document": document_of[each.sentence],
            "accepted": (each.sentence, each.trigger.start, each.trigger.type) in hidden,
        }
        for each in suggestions
    )
    # On the card of a hidden trigger with the wrong type, the reviewer picks the right one.
    cards["is_event"] = cards["place"].isin({(index, start) for index, start, _ in hidden})
    cards["place"] = pd.factorize(cards["place"])[0]
    return cards, len(hidden)


def simulate(cards: pd.DataFrame, hidden: int) -> Review:
    """Reads as many cards as triggers were hidden. A card is one word, with its best type."""
    cards = cards.astype({"word": "category", "type": "category"})
    judged, left = cards[:0].assign(shown=0.0), cards
    while len(judged) < hidden and len(left):
        chances, order = Feedback(judged).rate(left)
        queue = left.assign(shown=chances).iloc[np.argsort(-order, kind="stable")]
        count = min(VERDICTS_PER_REORDERING, hidden - len(judged))
        judged = pd.concat([judged, queue.drop_duplicates("place")[:count]])
        left = left[~left["place"].isin(judged["place"])]

    # The chances are those that the first verdicts alone give to the cards that come next.
    first, following = judged[:FIRST_VERDICTS], judged[FIRST_VERDICTS:][:NEXT_CARDS]
    as_shown = calibration_error(reliability(following))
    following = following.assign(shown=Feedback(first).rate(following)[0])
    running_rate = judged["accepted"].expanding().mean().shift()[following.index]
    return Review(
        found_with_feedback=int(judged["is_event"].sum()),
        found_without=int(cards.drop_duplicates("place")[:hidden]["is_event"].sum()),
        calibration_error=calibration_error(reliability(following)),
        calibration_error_as_shown=as_shown,
        brier=float(((following["shown"] - following["accepted"]) ** 2).mean()),
        brier_of_running_rate=float(((running_rate - following["accepted"]) ** 2).mean()),
    )
