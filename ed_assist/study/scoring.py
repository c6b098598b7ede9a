"""Systems on the original and on the revised labels: table 3 of the paper."""

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass

import numpy as np

from ed_assist.corpus import Split, Trigger
from ed_assist.evaluation.metrics import Scores, match
from ed_assist.store import files, scans, systems
from ed_assist.store.corpus import StoredSentence
from ed_assist.store.database import Database
from ed_assist.store.systems import System
from ed_assist.study import statistics
from ed_assist.study.candidates import FINDER

Placed = tuple[int, Trigger]
#: With fewer documents, the test swaps sentences, or it could find no difference at all.
LEAST_DOCUMENTS = 10


@dataclass(frozen=True)
class Scored:
    split: Split
    system: str
    labels: str  # "original" or "revised"
    scores: Scores
    #: Of the difference in F1 from the best system on these labels. None for that one.
    p: float | None
    seen: float  # the share of the split's sentences that it made predictions for


def score_systems(database: Database, revised: Sequence[StoredSentence]) -> list[Scored]:
    entrants, found = _entrants(database, revised), []
    for split in (Split.DEV, Split.TEST):
        own = {x.id: x for x in revised if x.split is split and x.sentence.annotated}
        present = [each for each in entrants if 2 * len(own.keys() & each.sentence_ids) > len(own)]
        after = {(owner, x) for owner, each in own.items() for x in each.sentence.triggers}
        before = after - {(owner, x) for owner, each in own.items() for x in each.sentence.accepted}
        if not (present and before):
            continue
        by_document = len({each.document_id for each in own.values()}) >= LEAST_DOCUMENTS
        keys = [each.document_id if by_document else each.id for each in own.values()]
        units = dict(zip(own, np.unique(keys, return_inverse=True)[1].tolist(), strict=True))
        predicted = [{x for x in each.predictions if x[0] in own} for each in present]
        for labels, gold in (("original", before), ("revised", after)):
            scores = [match(each, gold) for each in predicted]
            counts = [_counts(each, gold, units) for each in predicted]
            best = max(range(len(present)), key=[each.f1 for each in scores].__getitem__)
            for at, system in enumerate(present):
                p = None if at == best else statistics.paired_p(counts[at], counts[best], len(gold))
                seen = len(own.keys() & system.sentence_ids) / len(own)
                found.append(Scored(split, system.name, labels, scores[at], p, seen))
    return found


def _counts(
    predicted: Iterable[Placed], gold: Set[Placed], units: Mapping[int, int]
) -> statistics.Counts:
    counts = np.zeros((max(units.values()) + 1, 2))
    for each in predicted:
        counts[units[each[0]]] += each in gold, 1
    return counts


def _entrants(database: Database, sentences: Sequence[StoredSentence]) -> list[System]:
    """The last scan's detector, and the files. Committee members only propose."""
    with database.read() as connection:
        found = [each for each in systems.listed(connection) if each.kind == systems.FILE]
        scan = scans.latest(connection)
        if scan is None or not scan.summary["detector"]:
            return found
        unseen = (Split.DEV, Split.TEST)
        held_out = {x.id for x in files.documents(connection) if scan.splits.had(x) in unseen}
        predictions = frozenset(scans.predictions(connection, scan.id, held_out))
    seen = frozenset(each.id for each in sentences if each.document_id in held_out)
    return [System(FINDER, "localization", True, seen, predictions), *found]
