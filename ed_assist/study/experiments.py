"""The results of experiments: their finished cells, averaged over the seeds, as rows and tables."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import PurePath
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from ed_assist.core.corpus import Split
from ed_assist.core.metrics import precision_recall_f1
from ed_assist.jobs import queue
from ed_assist.jobs.labelled import checksum, settled_documents
from ed_assist.models.triggers.settings import SMALL_ENCODER
from ed_assist.research.experiments.conditions import effective_plan
from ed_assist.research.experiments.plan import METHODS, OURS, Cell, Plan, Result, Setting
from ed_assist.store import jobs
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
    """Whether the project's labels have changed since the latest cells ran."""
    with database.read() as connection:
        finished = jobs.cells_of_latest_labels(connection)
    return bool(finished) and finished[0].labels != checksum(settled_documents(database))


def last_plan(database: Database) -> Plan:
    """The plan of the latest experiment, or the default plan if there has been none."""
    with database.read() as connection:
        job = jobs.latest(connection, "experiment")
    return msgspec.convert(job.arguments, Plan) if job else Plan()


def unfinished_note(database: Database) -> str | None:
    """Says which cells of the latest experiment are done, unless it ended well or still runs."""
    with database.read() as connection:
        job, finished = jobs.latest(connection, "experiment"), jobs.cells_by_key(connection)
    running = queue.latest(database)
    if job is None or job.state is jobs.JobState.DONE or (running and running.active):
        return None
    documents = settled_documents(database)
    plan, labels = effective_plan(last_plan(database), documents), checksum(documents)
    cells, current = plan.cells(), {x.cell for x in finished.values() if x.labels == labels}
    seeds = Counter(replace(cell, seed=0) for cell in cells if cell in current)
    people, by_method = _short_names({cell.annotator for cell in cells}), defaultdict(list)
    for cell, count in seeds.items():
        condition = people[cell.annotator] or f"{cell.kept:.0%}"
        by_method[cell.method].append(f"{condition} ({count} of {plan.seeds} seeds)")
    summary = f"The last experiment stopped with {seeds.total():,} of {len(cells):,} cells done."
    return "\n".join([summary, *(f"{name}: {', '.join(x)}" for name, x in by_method.items())])


def rows(database: Database) -> list[Row]:
    """A row for each method and condition, as `experiment results --json` prints it."""
    with database.read() as connection:
        finished_cells = jobs.cells_of_latest_labels(connection)
    groups: dict[Cell, dict[int, Result]] = defaultdict(dict)
    for finished in finished_cells:
        groups[replace(finished.cell, seed=0)][finished.cell.seed] = finished.result
    ordered = sorted(
        groups, key=lambda x: (_scope(x), x.kept, x.annotator, [*METHODS].index(x.method))
    )
    people, outdated = _short_names({cell.annotator for cell in groups}), are_outdated(database)
    return [
        _row(cell, groups[cell], groups.get(replace(cell, method=OURS), {}))
        | {"annotator": people[cell.annotator], "outdated": outdated}
        for cell in ordered
    ]


def _short_names(paths: Collection[str]) -> dict[str, str]:
    """Each path's file name, with as many folders as it takes to tell the paths apart."""
    depth, parts_of = 1, {path: PurePath(path).parts for path in paths}
    while len({parts[-depth:] for parts in parts_of.values()}) < len({*parts_of.values()}):
        depth += 1
    return {path: "/".join(parts[-depth:]) for path, parts in parts_of.items()}


def _scope(cell: Cell) -> str:
    """The cell's limits and encoder in words, where they are not the defaults."""
    limits = [
        f"{count:,} {what}" for what in ("types", "sentences") if (count := getattr(cell, what))
    ]
    return ", ".join(limits + [cell.encoder] * (cell.encoder != SMALL_ENCODER))


def _row(cell: Cell, by_seed: Mapping[int, Result], ours: Mapping[int, Result]) -> Row:
    results, shared_seeds = list(by_seed.values()), sorted(by_seed.keys() & ours.keys())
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
        counts = np.array([getattr(result, name) for result in results])  # [seed, document, counts]
        row[name] = _mean_scores(counts.sum(axis=1))
        row[name]["interval"] = statistics.with_interval(_mean_f1, counts.swapaxes(0, 1))[1]
        row[name]["p"] = None
        if shared_seeds and cell.method != OURS:
            method, reference = (
                np.sum([getattr(x[seed], name) for seed in shared_seeds], axis=0, dtype=float)
                for x in (by_seed, ours)
            )
            gold = int(method[:, 2].sum())
            row[name]["p"] = statistics.paired_p(method[:, :2], reference[:, :2], gold)
    for name in ("one", "several"):
        counts = np.array([getattr(result, name) for result in results])  # [seed, counts]
        row[f"f1_{name}"] = _mean_scores(counts)["f1"] if counts[:, 2].any() else None
    correct, sure = np.sum([result.confident or (0, 0) for result in results], axis=0).tolist()
    miss_aps = [result.miss_ap for result in results if result.miss_ap is not None]
    return row | {
        "confident_right": 100 * correct / sure if sure else None,
        "miss_ap": float(np.mean(miss_aps)) if miss_aps else None,
        "histograms": np.sum([result.histograms for result in results], axis=0).tolist(),
    }


def _mean_f1(counts: statistics.Counts) -> statistics.Counts:
    """The mean F1 over the seeds, from [..., seed, counts]."""
    _, _, f1 = precision_recall_f1(*np.moveaxis(counts, -1, 0))
    return np.asarray(f1.mean(axis=-1))


def _mean_scores(counts: statistics.Counts) -> Row:
    """The mean scores and the standard deviation of F1, from [seed, counts]."""
    precision, recall, f1 = precision_recall_f1(*counts.T)
    return {
        "precision": float(precision.mean()),
        "recall": float(recall.mean()),
        "f1": float(f1.mean()),
        "deviation": float(f1.std(ddof=1)) if len(counts) > 1 else None,
    }


def by_setting(all_rows: Sequence[Row]) -> dict[Setting, list[Row]]:
    """The rows of each setting. A row with full labels also joins its method's curves."""
    groups = {name: [row for row in all_rows if row["setting"] is name] for name in Setting}
    full = groups[Setting.FULL]
    for curves in (groups[Setting.MASKING], groups[Setting.REMOVAL]):
        drawn = {(row["method"], row["scope"]) for row in curves}
        curves += [row for row in full if (row["method"], row["scope"]) in drawn]
        groups[Setting.FULL] = [row for row in groups[Setting.FULL] if row not in curves]
    return {name: group for name, group in groups.items() if group}


def scores(setting: Setting, group: Sequence[Row]) -> Table:
    """The main table of one setting: F1 with its interval and p-value."""
    return _table(setting, setting.capitalize(), NOTE, group, _score_cells)


def details(setting: Setting, group: Sequence[Row]) -> Table:
    """The table of one setting's other measurements."""
    about = f"{setting}-details", f"{setting.capitalize()} in detail", DETAILS_NOTE
    return _table(*about, group, _detail_cells)


def _table(
    name: str, title: str, note: str, group: Sequence[Row], cells: Callable[[Row], Row]
) -> Table:
    """An outdated table says so in its caption, and in a column, since a CSV has no caption."""
    table = pd.DataFrame(map(cells, group))
    if group[0]["outdated"]:
        return Table(name, f"Outdated: {title}", f"{OUTDATED} {note}", table.assign(outdated="yes"))
    return Table(name, title, note, table)


def of_other_systems(database: Database) -> list[Table]:
    """A table of the imported systems' scores on test, or no table if there are none."""
    scored = (x for x in score_systems(database) if x.split is Split.TEST and x.system != FINDER)
    others = [{"system": x.system, **vars(x.scores)} for x in scored if x.labels == "revised"]
    note = "On test, from their prediction files."
    return (
        [Table("systems", "Other systems", note, pd.DataFrame(others).round(1))] if others else []
    )


def tables(database: Database, all_rows: Sequence[Row]) -> list[Table]:
    groups = by_setting(all_rows).items()
    of_methods = [make(*group) for group in groups for make in (scores, details)]
    return of_methods + of_other_systems(database)


def _label_cells(row: Row) -> Row:
    line = {"method": row["method"] + (f" ({row['scope']})" if row["scope"] else "")}
    if row["setting"] is Setting.ANNOTATORS:
        line |= {"labels of": row["annotator"] or "simulated", "sentences": row["sentences"]}
    elif row["setting"] is Setting.SANITY:
        line |= {"type": row["only_type"], "sentences": row["sentences"]}
    return line | {"kept": f"{row['kept']:.0%}"}


def _score_cells(row: Row) -> Row:
    line = _label_cells(row) | {"seeds": row["seeds"]}
    for name in THRESHOLDS:
        line[f"F1 {name}"] = figure(row[name]["f1"], ".1f", row[name]["interval"])
        line[f"p {name}"] = figure(row[name]["p"], ".4f")
    return line


def _detail_cells(row: Row) -> Row:
    line = _label_cells(row)
    for name in THRESHOLDS:
        line[f"P {name}"] = figure(row[name]["precision"], ".1f")
        line[f"R {name}"] = figure(row[name]["recall"], ".1f")
    return line | {title: figure(row[key], ".1f") for key, title in EXTRAS.items()}
