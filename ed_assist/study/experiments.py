"""The finished cells of experiments, over their seeds, as rows and tables."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd

from ed_assist.corpus import Split
from ed_assist.experiments.plan import METHODS, OURS, Cell, Result, Setting
from ed_assist.localize.settings import DEFAULT_ENCODER
from ed_assist.metrics import of_counts
from ed_assist.store import cells
from ed_assist.store.database import Database
from ed_assist.study import statistics
from ed_assist.study.candidates import FINDER
from ed_assist.study.scoring import score_systems
from ed_assist.study.tables import Table, figure

Row = dict[str, Any]
SCORES = {"P": "precision", "R": "recall", "F1": "f1"}
EXTRAS = {
    "f1_one": "F1, one trigger",
    "f1_several": "F1, several",
    "confident_right": "right of over 90% votes",
    "miss_ap": "AP of dev's misses",
}
NOTE = (
    "Triggers on test, by span and type, at each method's own threshold and at one tuned on "
    "equally masked dev data. Means over the seeds, with 95% intervals from resampling "
    "the documents. p is a paired randomisation test against ours, on the seeds that both have."
)


def rows(database: Database) -> list[Row]:
    with database.read() as connection:
        finished = cells.of_latest_labels(connection)
    groups: dict[Cell, dict[int, Result]] = defaultdict(dict)
    for each in finished:
        groups[replace(each.cell, seed=0)][each.cell.seed] = each.result
    ordered = sorted(
        groups, key=lambda x: (_scope(x), x.kept, x.annotator, [*METHODS].index(x.method))
    )
    return [_row(x, groups[x], groups.get(replace(x, method=OURS), {})) for x in ordered]


def _scope(cell: Cell) -> str:
    limits = [
        f"{count:,} {what}" for what in ("types", "sentences") if (count := getattr(cell, what))
    ]
    return ", ".join(limits + [cell.encoder] * (cell.encoder != DEFAULT_ENCODER))


def _row(cell: Cell, by_seed: Mapping[int, Result], ours: Mapping[int, Result]) -> Row:
    results, shared = list(by_seed.values()), sorted(by_seed.keys() & ours.keys())
    row: Row = {"method": cell.method, "setting": cell.setting, "kept": cell.kept}
    row |= {
        "scope": _scope(cell),
        "annotator": PurePath(cell.annotator).name,
        "seeds": len(results),
    }
    for name in ("own", "tuned"):
        tables = [np.array(getattr(each, name)) for each in results]
        row[name] = _means([each.sum(axis=0) for each in tables])
        row[name]["interval"] = statistics.with_interval(_f1, np.stack(tables, axis=1))[1]
        row[name]["p"] = None
        if shared and cell.method != OURS:
            own, others = (_pooled([x[seed] for seed in shared], name) for x in (by_seed, ours))
            row[name]["p"] = statistics.paired_p(own[:, :2], others[:, :2], int(own[:, 2].sum()))
    for name in ("one", "several"):
        counts = [getattr(each, name) for each in results]
        row[f"f1_{name}"] = _means(counts)["f1"] if any(x[2] for x in counts) else None
    right, sure = np.sum([each.confident or (0, 0) for each in results], axis=0).tolist()
    found = [each.miss_ap for each in results if each.miss_ap is not None]
    return row | {
        "confident_right": 100 * right / sure if sure else None,
        "miss_ap": float(np.mean(found)) if found else None,
        "histograms": np.sum([each.histograms for each in results], axis=0).tolist(),
    }


def _pooled(results: Sequence[Result], name: str) -> statistics.Counts:
    """[document, counts], summed over the seeds."""
    total: statistics.Counts = np.sum(
        [getattr(each, name) for each in results], axis=0, dtype=float
    )
    return total


def _f1(counts: statistics.Counts) -> statistics.Counts:
    """The mean over the seeds, from [..., seed, counts]."""
    each = 200 * counts[..., 0] / (counts[..., 1] + counts[..., 2]).clip(min=1)
    found: statistics.Counts = each.mean(axis=-1)
    return found


def _means(counts: Sequence[Sequence[int]]) -> Row:
    scores = pd.DataFrame([vars(of_counts(*each)) for each in counts])
    deviation = float(scores["f1"].std()) if len(counts) > 1 else None
    return {str(name): float(x) for name, x in scores.mean().items()} | {"deviation": deviation}


def of_setting(every: Sequence[Row], setting: Setting) -> list[Row]:
    """A curve ends with everything kept."""
    own = [each for each in every if each["setting"] is setting]
    if setting not in (Setting.MASKING, Setting.REMOVAL):
        return own
    drawn = {(each["method"], each["scope"]) for each in own}
    return own + [x for x in of_setting(every, Setting.FULL) if (x["method"], x["scope"]) in drawn]


def tables(database: Database, every: Sequence[Row]) -> list[Table]:
    found = [
        Table(setting, setting.capitalize(), NOTE, pd.DataFrame(map(_shown, own)))
        for setting in Setting
        if (own := of_setting(every, setting))
    ]
    scored = (x for x in score_systems(database) if x.split is Split.TEST and x.system != FINDER)
    others = [{"system": x.system, **vars(x.scores)} for x in scored if x.labels == "revised"]
    if others:
        note = "On test, from their prediction files."
        found.append(Table("systems", "Other systems", note, pd.DataFrame(others).round(1)))
    return found


def _shown(row: Row) -> Row:
    name = row["method"] + (f" ({row['scope']})" if row["scope"] else "")
    line = {"method": name, "kept": row["annotator"] or f"{row['kept']:.0%}", "seeds": row["seeds"]}
    for title in ("own", "tuned"):
        own = row[title]
        line |= {f"{x} {title}": round(own[y], 1) for x, y in SCORES.items()}
        line[f"interval {title}"] = " to ".join(figure(x, ".1f") for x in own["interval"] or [None])
        line[f"p {title}"] = figure(own["p"], ".4f")
    return line | {title: figure(row[key], ".1f") for key, title in EXTRAS.items()}
