"""Scores detectors and other systems on the original and on the revised labels.

The tables of triggers and predictions here have the columns of `columns.SPAN`.
"""

from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np
import pandas as pd
from sqlalchemy import Connection

from ed_assist.core.corpus import Split
from ed_assist.core.metrics import Scores
from ed_assist.store import columns, corpus, scans, study
from ed_assist.store.database import Database
from ed_assist.store.scans import StoredScan
from ed_assist.study import statistics
from ed_assist.study.candidates import FINDER

HELD_OUT = (Split.DEV, Split.TEST)
#: With fewer documents, the randomisation test swaps sentences, or it could find no difference.
MIN_DOCUMENTS = 10


@dataclass(frozen=True)
class Gold:
    """The labels that predictions are scored against."""

    sentences: pd.DataFrame  # the annotated rows of `columns.sentences`
    triggers: pd.DataFrame

    def mark(self, predictions: pd.DataFrame) -> pd.DataFrame:
        """The predictions in these sentences, with a column that says which are `correct`."""
        predictions = _in_sentences(predictions, self.sentences)
        both = pd.concat([self.triggers, predictions], ignore_index=True)
        return predictions.assign(correct=both.duplicated().to_numpy()[len(self.triggers) :])

    def scores(self, marked: pd.DataFrame) -> Scores:
        return Scores.from_counts(int(marked["correct"].sum()), len(marked), len(self.triggers))


def original_and_revised(connection: Connection, document_ids: pd.Series) -> tuple[Gold, Gold]:
    """These documents' labels as they were imported, and as review has revised them."""
    sentences = columns.sentences(connection)
    sentences = sentences[sentences["annotated"] & sentences["document_id"].isin(document_ids)]
    original = _in_sentences(columns.triggers(connection), sentences)
    accepted = _in_sentences(columns.fetch(connection, corpus.ACCEPTED_TRIGGERS), sentences)
    before, after = (_in_sentences(x, sentences) for x in corpus.corrected_triggers(connection))
    unchanged = pd.concat([original, before]).drop_duplicates(keep=False)
    revised = pd.concat([unchanged, after, accepted]).drop_duplicates()
    return Gold(sentences, original), Gold(sentences, revised)


def _in_sentences(triggers: pd.DataFrame, sentences: pd.DataFrame) -> pd.DataFrame:
    inside = np.isin(triggers["sentence_id"], sentences["id"], kind="table")
    return triggers.loc[inside, columns.SPAN].drop_duplicates()


@dataclass(frozen=True)
class ModelScores:
    """A scan's detector's scores. They are None if it had no detector or the split no labels."""

    scan: StoredScan
    original: Scores | None
    revised: Scores | None
    #: Whether the split has other documents now than those that the scores are on.
    outdated: bool


def model_scores(database: Database, split: Split) -> list[ModelScores]:
    """The scores of each whole scan's detector, newest first, against today's revised labels."""
    with database.read() as connection:
        finished = [scan for scan in scans.finished(connection) if not scan.provisional]
        documents = columns.documents(connection)
    models = []
    golds: dict[tuple[int, ...], tuple[Gold, Gold]] = {}
    for scan in reversed(finished):
        # A document that was in train at the time cannot score that model, wherever it is now.
        scored = scan.splits.had_in([split], documents)
        with database.read() as connection:
            if (key := tuple(scored)) not in golds:
                golds[key] = original_and_revised(connection, scored)
            predicted = scans.predictions(connection, scan.id, scan.finished_at)
        original = revised = None
        if len(golds[key][0].triggers) and scan.summary["detector"]:
            original, revised = (x.scores(x.mark(predicted)) for x in golds[key])
        outdated = not scored.equals(documents["id"][documents["split"] == split])
        models.append(ModelScores(scan, original, revised, outdated))
    return models


def models_table(models: Sequence[ModelScores]) -> pd.DataFrame:
    """The detectors' scores as a table to show, with a row for each scan."""
    rows = []
    for model in models:
        scan = model.scan
        row = {"scan": scan.id, "verdicts": scan.summary["accepted"] + scan.summary["rejected"]}
        if any(other.outdated for other in models):
            row["split"] = "outdated" if model.outdated else "current"
        for labels, scores in (("original", model.original), ("revised", model.revised)):
            values = [round(value, 1) for value in astuple(scores)] if scores else [None] * 3
            row |= {f"{name} {labels}": v for name, v in zip(("P", "R", "F1"), values, strict=True)}
        about = {name: scan.settings[name] for name in ("mode", "encoder", "seed")}
        if saved := scan.summary.get("saved_detector"):
            about["mode"] += f", saved as {saved}"
        rows.append(row | {"finished (UTC)": f"{scan.finished_at:%Y-%m-%d %H:%M}"} | about)
    return pd.DataFrame(rows)


@dataclass(frozen=True)
class SystemScores:
    """One system's scores on one split and one set of labels."""

    split: Split
    system: str
    labels: str  # "original" or "revised"
    scores: Scores
    #: The p-value of the gap in F1 to the best system on these labels. None for the best itself.
    p: float | None
    seen: float  # the share of the split's sentences that the system made predictions for


@dataclass(frozen=True)
class _System:
    name: str
    sentence_ids: pd.Series  # of the sentences that it made predictions for
    predictions: pd.DataFrame


def score_systems(database: Database) -> list[SystemScores]:
    """Table 3 of the paper: the scores of each system that covers most of dev, or of test."""
    with database.read() as connection:
        all_systems = _systems(connection)
        golds = {
            split: original_and_revised(connection, columns.documents_in(connection, [split]))
            for split in HELD_OUT
        }
    rows = []
    for split, (original, revised) in golds.items():
        if original.triggers.empty:
            continue
        ids, documents = original.sentences["id"], original.sentences["document_id"]
        seen = {x.name: np.isin(ids, x.sentence_ids, kind="table").mean() for x in all_systems}
        covering = [system for system in all_systems if seen[system.name] > 0.5]
        keys = documents if documents.nunique() >= MIN_DOCUMENTS else ids
        units = pd.Series(pd.factorize(keys, sort=True)[0], ids)
        for labels, gold in (("original", original), ("revised", revised)) if covering else ():
            marked = [gold.mark(system.predictions) for system in covering]
            scores, counts = list(map(gold.scores, marked)), [_counts(x, units) for x in marked]
            best = max(range(len(covering)), key=[x.f1 for x in scores].__getitem__)
            for at, system in enumerate(covering):
                pair, share = (counts[at], counts[best]), float(seen[system.name])
                p = None if at == best else statistics.paired_p(*pair, len(gold.triggers))
                rows.append(SystemScores(split, system.name, labels, scores[at], p, share))
    return rows


def _counts(marked: pd.DataFrame, units: pd.Series) -> statistics.Counts:
    """Counts each unit's correct and total predictions. `units` maps sentence ids to units."""
    unit_of, size = units[marked["sentence_id"]].to_numpy(), units.max() + 1
    return np.column_stack(
        [np.bincount(unit_of, marked["correct"], size), np.bincount(unit_of, minlength=size)]
    )


def _systems(connection: Connection) -> list[_System]:
    """The last scan's detector and the imported systems. Committee members are not scored."""
    type_ids, to_score = corpus.event_type_ids(connection), []
    if (scan := scans.latest(connection)) and scan.summary["detector"]:
        held_out = scan.splits.had_in(HELD_OUT, columns.documents(connection))
        sentences = columns.sentences(connection)
        seen = sentences["id"][sentences["document_id"].isin(held_out)]
        predicted = scans.predictions(connection, scan.id, scan.finished_at)
        to_score.append(_System(FINDER, seen, predicted[predicted["sentence_id"].isin(seen)]))
    for system in study.systems(connection):
        if system.kind == study.IMPORTED:
            types = system.predictions["type"].cat
            # A type that the project lacks gets an id that no label has.
            ids = [type_ids.get(name, -1 - at) for at, name in enumerate(types.categories)]
            predicted = system.predictions.assign(type_id=np.array(ids, np.int64)[types.codes])
            to_score.append(_System(system.name, system.sentence_ids, predicted))
    return to_score
