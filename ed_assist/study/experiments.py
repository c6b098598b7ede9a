"""The finished cells of experiments, over their seeds, as rows and tables."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd

from ed_assist.core.corpus import Split
from ed_assist.core.metrics import Scores
from ed_assist.jobs.labelled import checksum, settled_documents
from ed_assist.models.triggers.settings import DEFAULT_ENCODER
from ed_assist.research.experiments.plan import METHODS, OURS, Cell, Result, Setting
from ed_assist.store import cells
from ed_assist.store.database import Database
from ed_assist.study import statistics
from ed_assist.study.candidates import FINDER
from ed_assist.study.scoring import score_systems
from ed_assist.study.tables import Table, figure

Row = dict[str, Any]
THRESHOLDS = ("own", "tuned")
EXTRAS = {
    "f1_one": "F1, one",
    "f1_several": "F1, several",
    "confident_right": "sure and right",
    "miss_ap": "AP of misses",
}
NOTE = (
    "Triggers on test, by span and type, at each method's own threshold and at one tuned on dev. "
    "Means over the seeds, with 95% intervals from resampling the documents. p is a paired "
    "randomisation test against ours, on the seeds that both have."
)
DETAILS_NOTE = (
    "One and several are the tuned F1 in the sentences with that many triggers, so without the "
    "errors in sentences that have none. Sure predictions have over 90% of the MC-Dropout votes. "
    "The AP is of finding dev's masked triggers."
)
OUTDATED = "The labels have changed since these cells ran. Run the experiment again."


def are_outdated(database: Database) -> bool:
    with database.read() as connection:
        finished = cells.of_latest_labels(connection)
    return bool(finished) and finished[0].labels != checksum(settled_documents(database))


def rows(database: Database) -> list[Row]:
    with database.read() as connection:
        finished = cells.of_latest_labels(connection)
    groups: dict[Cell, dict[int, Result]] = defaultdict(dict)
    for each in finished:
        groups[replace(each.cell, seed=0)][each.cell.seed] = each.result
    ordered = sorted(
        groups, key=lambda x: (_scope(x), x.kept, x.annotator, [*METHODS].index(x.method))
    )
    people = _short_names({each.annotator for each in groups})
    return [
        _row(x, groups[x], groups.get(replace(x, method=OURS), {}))
        | {"annotator": people[x.annotator]}
        for x in ordered
    ]


def _short_names(paths: Collection[str]) -> dict[str, str]:
    """With as many of their folders as it takes to tell them apart."""
    depth, parts = 1, {each: PurePath(each).parts for each in paths}
    while len({each[-depth:] for each in parts.values()}) < len({*parts.values()}):
        depth += 1
    return {path: "/".join(own[-depth:]) for path, own in parts.items()}


def _scope(cell: Cell) -> str:
    limits = [
        f"{count:,} {what}" for what in ("types", "sentences") if (count := getattr(cell, what))
    ]
    return ", ".join(limits + [cell.encoder] * (cell.encoder != DEFAULT_ENCODER))


def _row(cell: Cell, by_seed: Mapping[int, Result], ours: Mapping[int, Result]) -> Row:
    results, shared = list(by_seed.values()), sorted(by_seed.keys() & ours.keys())
    row: Row = {
        "method": cell.method,
        "setting": cell.setting,
        "kept": results[0].kept if cell.annotator else cell.kept,
        "scope": _scope(cell),
        "sentences": results[0].sentences,
        "only_type": results[0].only_type,
        "seeds": len(results),
    }
    for name in THRESHOLDS:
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
    scores = pd.DataFrame([vars(Scores.from_counts(*each)) for each in counts])
    deviation = float(scores["f1"].std()) if len(counts) > 1 else None
    return {str(name): float(x) for name, x in scores.mean().items()} | {"deviation": deviation}


def by_setting(every: Sequence[Row]) -> dict[Setting, list[Row]]:
    """A curve ends with everything kept, and such a row is not listed again by itself."""
    found = {name: [each for each in every if each["setting"] is name] for name in Setting}
    full = found[Setting.FULL]
    for own in (found[Setting.MASKING], found[Setting.REMOVAL]):
        drawn = {(each["method"], each["scope"]) for each in own}
        own += [each for each in full if (each["method"], each["scope"]) in drawn]
        found[Setting.FULL] = [each for each in found[Setting.FULL] if each not in own]
    return {name: own for name, own in found.items() if own}


def scores(setting: Setting, own: Sequence[Row]) -> Table:
    return Table(setting, setting.capitalize(), NOTE, pd.DataFrame(map(_scores, own)))


def details(setting: Setting, own: Sequence[Row]) -> Table:
    about = f"{setting}-details", f"{setting.capitalize()} in detail", DETAILS_NOTE
    return Table(*about, pd.DataFrame(map(_details, own)))


def of_other_systems(database: Database) -> list[Table]:
    """One, or none."""
    scored = (x for x in score_systems(database) if x.split is Split.TEST and x.system != FINDER)
    others = [{"system": x.system, **vars(x.scores)} for x in scored if x.labels == "revised"]
    note = "On test, from their prediction files."
    return [Table("systems", "Other systems", note, pd.DataFrame(others).round(1))] * bool(others)


def tables(database: Database, every: Sequence[Row]) -> list[Table]:
    own = [make(*each) for each in by_setting(every).items() for make in (scores, details)]
    return own + of_other_systems(database)


def _named(row: Row) -> Row:
    line = {"method": row["method"] + (f" ({row['scope']})" if row["scope"] else "")}
    if row["setting"] is Setting.ANNOTATORS:
        line |= {"labels of": row["annotator"] or "simulated", "sentences": row["sentences"]}
    return line | {"kept": f"{row['kept']:.0%}"}


def _scores(row: Row) -> Row:
    line = _named(row) | {"seeds": row["seeds"]}
    for name in THRESHOLDS:
        line[f"F1 {name}"] = figure(row[name]["f1"], ".1f", row[name]["interval"])
        line[f"p {name}"] = figure(row[name]["p"], ".4f")
    return line


def _details(row: Row) -> Row:
    line = _named(row)
    for name in THRESHOLDS:
        line[f"P {name}"] = figure(row[name]["precision"], ".1f")
        line[f"R {name}"] = figure(row[name]["recall"], ".1f")
    return line | {title: figure(row[key], ".1f") for key, title in EXTRAS.items()}
