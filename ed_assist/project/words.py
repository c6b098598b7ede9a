"""The word list, and the answers to the browser's requests for a concordance's lines."""

from sqlalchemy import Connection

from ed_assist.core.corpus import Trigger
from ed_assist.core.correction import Correction
from ed_assist.project.cards import Answer, CardKey, CardSource
from ed_assist.project.part import Part, with_database
from ed_assist.review import cards, concordance, judged, rechecks, word_uses
from ed_assist.review.cards import Card, Offer
from ed_assist.review.concordance import Search, Show
from ed_assist.store import review_queue, words

MAX_RECHECKS = 10


class Words(Part):
    """The corpus's words, each with all its inflected forms."""

    listed = with_database(word_uses.word_list)

    def check_query(self, query: str) -> None:
        """Refuses a search that has nothing to search for, or is too long."""
        word_uses.terms_of(words.index(self._database), query)


def lines_for(source: CardSource, search: Search) -> Answer:
    """The next lines, with the card of a line that was opened and those of the due rechecks."""
    request, reviewer = source.request, source.reviewer
    batch = concordance.next_batch(
        source.database, reviewer, search, request.skipped, request.lines
    )
    with source.database.read() as connection:
        due = rechecks.due(connection, reviewer, at_end=not (batch.lines or search.query))
        due = [x for x in due if x.word not in request.skipped][:MAX_RECHECKS]
        single = cards.build(connection, [(x.sentence_id, Offer(x.shown, x.evidence)) for x in due])
        if opened := request.opened:
            single.insert(0, _card_of_line(connection, reviewer, opened.word, opened.trigger))
    # A recheck must not show what its reviewer said before.
    hidden = {x.word for x in due} - {opened and opened.word}
    labels = [x for x in source.judged_on(single) if (x.sentence_id, x.shown.start) not in hidden]
    return source.pack(single) | {
        "query": search.query,
        "lines": batch.lines,
        "words": {str(number): summary for number, summary in batch.words.items()},
        "left": batch.matches,
        "reorders": not search.query or search.show is Show.UNLABELLED,
        "opened": opened and opened.word,
        "judged": labels,
    }


def _card_of_line(connection: Connection, reviewer: str, word: CardKey, trigger: Trigger) -> Card:
    """The card of the line's label or suggestion. Otherwise it asks about the line's trigger."""
    sentence_id = word[0]
    blank = cards.blank_cards(connection, [sentence_id])[sentence_id]
    [passage] = (x for x in blank.passages if x.sentence_id == sentence_id)
    revised = judged.in_sentences(connection, [sentence_id], reviewer)
    originals = [x.shown for x in revised if x.is_original and x.trigger == trigger]
    if originals := originals + [x for x in passage.labels if x == trigger]:
        return blank.asking(Correction(originals[0], originals[0]))
    offers = [
        Offer(x.label, x.evidence)
        for x in review_queue.undecided_in_sentences(connection, [sentence_id])
        if cards.word_of(x) == word
    ]
    offer = next((x for x in offers if x.trigger == trigger), Offer(trigger, None))
    return cards.build(connection, [(sentence_id, offer)])[0]
