"""Each scan's detector, scored on the original and on the revised labels."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass

import pandas as pd

from ed_assist.corpus import Split
from ed_assist.evaluation.metrics import Scores, match
from ed_assist.store import corpus, files, scans, verdicts
from ed_assist.store.database import Database
from ed_assist.store.scans import StoredScan


@dataclass(frozen=True)
class ModelScores:
    """Scores are None when the scan had no detector or the split had no labels."""

    scan: StoredScan
    original: Scores | None
    revised: Scores | None


def model_scores(database: Database, split: Split) -> list[ModelScores]:
    """Newest first. The revised labels are today's, so that all the models meet the same ones."""
    with database.read() as connection:
        finished, documents = scans.finished(connection), files.documents(connection)
        outcomes = verdicts.outcomes(connection)
        accepted = {(o.verdict.sentence_id, o.accepted) for o in outcomes if o.accepted}
        places = corpus.sentences_by_id(connection, (owner for owner, _ in accepted))
    listed = []
    for scan in reversed(finished):
        # A document that was in train at the time cannot score that model, wherever it is now.
        scored = {each.id for each in documents if scan.splits.had(each) is split}
        with database.read() as connection:
            original = corpus.triggers_in(connection, scored)
            predicted = scans.predictions(connection, scan.id, scored)
        revised = original | {
            (owner, trigger)
            for owner, trigger in accepted
            if places[owner].document_id in scored and places[owner].sentence.annotated
        }
        if original and scan.summary["detector"]:
            listed.append(ModelScores(scan, match(predicted, original), match(predicted, revised)))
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
