"""Each scan's detector, scored on the original and on the revised labels."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass

import pandas as pd

from ed_assist.core.corpus import Split
from ed_assist.core.metrics import Scores
from ed_assist.store import columns, scans
from ed_assist.store.database import Database
from ed_assist.store.scans import StoredScan
from ed_assist.study.gold import Gold, original_and_revised


@dataclass(frozen=True)
class ModelScores:
    """Scores are None when the scan had no detector or the split had no labels."""

    scan: StoredScan
    original: Scores | None
    revised: Scores | None


def model_scores(database: Database, split: Split) -> list[ModelScores]:
    """Newest first. The revised labels are today's, so that all the models meet the same ones."""
    with database.read() as connection:
        finished, documents = scans.finished(connection), columns.documents(connection)
    listed = []
    golds: dict[tuple[int, ...], tuple[Gold, Gold]] = {}
    for scan in reversed(finished):
        # A document that was in train at the time cannot score that model, wherever it is now.
        scored = scan.splits.had_in([split], documents)
        with database.read() as connection:
            if (key := tuple(scored)) not in golds:
                golds[key] = original_and_revised(connection, scored)
            predicted = scans.predictions(connection, scan.id, scan.finished_at)
        if len(golds[key][0].triggers) and scan.summary["detector"]:
            listed.append(ModelScores(scan, *(x.scores(x.marked(predicted)) for x in golds[key])))
        else:
            listed.append(ModelScores(scan, None, None))
    return listed


def models_table(models: Sequence[ModelScores]) -> pd.DataFrame:
    rows = []
    for model in models:
        scan = model.scan
        row = {"scan": scan.id, "verdicts": scan.summary["accepted"] + scan.summary["rejected"]}
        for labels, scores in (("original", model.original), ("revised", model.revised)):
            values = [round(value, 1) for value in astuple(scores)] if scores else [None] * 3
            row |= {f"{name} {labels}": v for name, v in zip(("P", "R", "F1"), values, strict=True)}
        about = {name: scan.settings[name] for name in ("mode", "encoder", "seed")}
        if saved := scan.summary.get("saved_detector"):
            about["mode"] += f", saved as {saved}"
        rows.append(row | {"finished (UTC)": f"{scan.finished_at:%Y-%m-%d %H:%M}"} | about)
    return pd.DataFrame(rows)
