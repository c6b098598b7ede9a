"""The second queue: the corpus's own labels, the most doubtful first, each with a proposal."""

from collections.abc import Collection

from sqlalchemy import Connection

from ed_assist.core.corpus import Split
from ed_assist.core.correction import Correction
from ed_assist.core.evidence import LabelEvidence
from ed_assist.core.item import Suggestion
from ed_assist.core.kinds import CORRECTIONS
from ed_assist.store import corpus, suggestions, type_changes

Doubt = Suggestion[Correction, LabelEvidence]


def undecided(
    connection: Connection, splits: Collection[Split], limit: int | None = None
) -> list[Doubt]:
    """The labels that nobody has judged, in these splits or else in all."""
    removed, doubts = type_changes.removed_names(connection), list[Doubt]()
    for part in suggestions.undecided(connection, CORRECTIONS, splits):
        sentences = corpus.sentences_by_id(connection, (x.sentence_id for x in part))
        for doubt in part:
            # A change of types, or a newer file, may have outdated the scan's proposal.
            old, new = doubt.label.before, doubt.label.after
            is_possible = new != old and not (new and new.type in removed)
            if is_possible and old in sentences[doubt.sentence_id].sentence.triggers:
                doubts.append(doubt)
        if limit is not None and len(doubts) >= limit:
            break
    return doubts[:limit]
