"""Systems on the original and on the revised labels: table 3 of the paper."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sqlalchemy import Connection

from ed_assist.core.corpus import Split
from ed_assist.core.metrics import Scores
from ed_assist.store import columns, event_types, scans, systems
from ed_assist.store.database import Database
from ed_assist.study import statistics
from ed_assist.study.candidates import FINDER
from ed_assist.study.gold import original_and_revised

HELD_OUT = (Split.DEV, Split.TEST)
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


@dataclass(frozen=True)
class _Entrant:
    name: str
    sentence_ids: pd.Series
    predictions: pd.DataFrame  # with the columns of `columns.SPAN`


def score_systems(database: Database) -> list[Scored]:
    with database.read() as connection:
        entrants = _entrants(connection)
        golds = {
            split: original_and_revised(connection, columns.documents_in(connection, [split]))
            for split in HELD_OUT
        }
    found = []
    for split, (original, revised) in golds.items():
        if original.triggers.empty:
            continue
        own = original.sentences
        seen = {x.name: np.isin(own["id"], x.sentence_ids, kind="table").mean() for x in entrants}
        present = [each for each in entrants if seen[each.name] > 0.5]
        by_document = own["document_id"].nunique() >= LEAST_DOCUMENTS
        keys = own["document_id" if by_document else "id"]
        units = pd.Series(pd.factorize(keys, sort=True)[0], own["id"])
        for labels, gold in (("original", original), ("revised", revised)) if present else ():
            marked = [gold.marked(each.predictions) for each in present]
            scores, counts = list(map(gold.scores, marked)), [_counts(x, units) for x in marked]
            best = max(range(len(present)), key=[each.f1 for each in scores].__getitem__)
            for at, system in enumerate(present):
                pair = counts[at], counts[best]
                p = None if at == best else statistics.paired_p(*pair, len(gold.triggers))
                found.append(
                    Scored(split, system.name, labels, scores[at], p, float(seen[system.name]))
                )
    return found


def _counts(marked: pd.DataFrame, units: pd.Series) -> statistics.Counts:
    owners, size = units[marked["sentence_id"]].to_numpy(), units.max() + 1
    return np.column_stack(
        [np.bincount(owners, marked["right"], size), np.bincount(owners, minlength=size)]
    )


def _entrants(connection: Connection) -> list[_Entrant]:
    """The last scan's detector, and the files. Committee members only propose."""
    type_ids, found = event_types.ids(connection), []
    if (scan := scans.latest(connection)) and scan.summary["detector"]:
        held_out = scan.splits.had_in(HELD_OUT, columns.documents(connection))
        every = columns.sentences(connection)
        seen = every["id"][every["document_id"].isin(held_out)]
        predicted = scans.predictions(connection, scan.id, scan.finished_at)
        found.append(_Entrant(FINDER, seen, predicted[predicted["sentence_id"].isin(seen)]))
    for each in systems.listed(connection):
        if each.kind == systems.FILE:
            types = each.predictions["type"].cat
            # A type that the project lacks gets an id that no label has.
            ids = [type_ids.get(name, -1 - at) for at, name in enumerate(types.categories)]
            predicted = each.predictions.assign(type_id=np.array(ids, np.int64)[types.codes])
            found.append(_Entrant(each.name, each.sentence_ids, predicted))
    return found
