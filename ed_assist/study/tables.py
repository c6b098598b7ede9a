"""A report's figures as tables for people to read."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

Row = Mapping[str, Any]
#: A table's name, title, note and rows.
Part = tuple[str, str, str, Sequence[Row]]
#: What agreement is measured on, for each kind of item.
_ANSWERS = {
    "triggers": "On yes, no or unsure to the type shown, without checks and added triggers.",
    "labels": "On wrong, right or unsure, whichever correction was chosen, and without checks.",
    "links": "On the relation chosen, no clear order, or unsure, without checks.",
}


@dataclass(frozen=True)
class Table:
    """One table of a report."""

    name: str  # of its files
    title: str
    note: str
    rows: pd.DataFrame


def figure(value: float | None, form: str, interval: Sequence[float] | None = None) -> str:
    """A number in the format `form`, with its interval if it has one. None becomes a dash."""
    if value is None:
        return "–"
    return f"{value:{form}}" + (
        f" ({interval[0]:{form}} to {interval[1]:{form}})" if interval else ""
    )


def _revision(row: Row) -> Row:
    share = row["confirmed"] / row["proposed"] if row["proposed"] else None
    return {name: row[name] for name in ("split", "set", "proposed", "confirmed")} | {
        "share confirmed": figure(share, ".1%"),
        "original labels": row["original"],
        "UL rate": figure(row["ul_rate"], ".1%"),
    }


def _agreement(row: Row) -> Row:
    return {"cases": row["items"], "all agree": figure(row["observed"], ".0%")} | {
        name: figure(row[name], ".2f", row[f"{name}_interval"]) for name in ("kappa", "alpha")
    }


def reviewer(row: Row) -> Row:
    """A row of the table of reviewers, from the fields of a `ReviewerProgress`."""
    return {
        "person": row["person"],
        "cards done": f"{row['done']:,} of {row['cards']:,}",
        "seconds a card": figure(row["seconds_a_card"], ".1f"),
        "checks passed": f"{row['checks_passed']} of {row['checks']}",
    }


def audit(row: Row) -> Row:
    """A row of the table of audits, from the fields of an `audit.Estimate`."""
    return {
        "drawn": str(row["drawn_at"])[:10],
        "splits": ", ".join(row["splits"]),
        "sentences": row["population"],
        "read": f"{row['read']:,} of {row['drawn']:,}",
        "misses found": row["found"],
        "misses that remain": figure(row["remaining"], ",.0f", row["remaining_interval"]),
        "recall of the review": figure(row["recall"], ".0%", row["recall_interval"]),
    }


def _systems(rows: Iterable[Row]) -> list[Row]:
    """A row for each system and split, with its scores on both sets of labels."""
    joined: dict[tuple[str, str], dict[str, Any]] = {}
    for row in rows:
        name = row["system"] + (
            f" (on {row['seen']:.0%} of the sentences)" if row["seen"] < 1 else ""
        )
        cells = joined.setdefault((row["split"], name), {"split": row["split"], "system": name})
        for short, key in (("P", "precision"), ("R", "recall"), ("F1", "f1")):
            cells[f"{short} {row['labels']}"] = figure(row["scores"][key], ".1f")
        cells[f"p-value {row['labels']}"] = "best" if row["p"] is None else f"{row['p']:.4f}"
    return list(joined.values())


def _groups(coverage: Row) -> list[Row]:
    if not coverage.get("groups"):
        return []
    return [
        {"groups": coverage["groups"], "verdicts": coverage["group_verdicts"]}
        | {"words not suggested": coverage["not_suggested_in_groups"]}
        | {"rechecked": coverage["rechecked"], "agreed": coverage["agreed"]}
    ]


def parts_of(report: Any) -> dict[str, Any]:
    """The figures on each kind of item. A release from an earlier version has only triggers."""
    return {"triggers": report} | {x: report[x] for x in ("labels", "links") if x in report}


def _agreement_tables(name: str, part: Row) -> list[Part]:
    agreed = part["agreement"]
    file, title = ("agreement", "Agreement")
    if name != "triggers":
        file, title = f"{name}-agreement", f"Agreement on {name}"
    return [
        (
            file,
            f"{title} before adjudication",
            f"{_ANSWERS[name]} Intervals are 95%, by bootstrap. With more than two people, kappa "
            "is the mean over the pairs.",
            [{"people": agreed["people"], **_agreement(agreed)}] if agreed["items"] else [],
        ),
        (
            f"{file}-by-pair",
            f"{title} by pair",
            "",
            [{"pair": " and ".join(x["pair"]), **_agreement(x)} for x in agreed["by_pair"]],
        ),
        (
            f"{file}-by-type",
            f"{title} by type",
            "A dash means that everyone always gave the same answer.",
            [{"type": x["type"], **_agreement(x)} for x in agreed["by_type"]],
        ),
    ]


def tables_of(report: Row) -> list[Table]:
    """The report's tables, without the empty ones."""
    kinds = parts_of(report)
    on_labels, on_links = (kinds.get(x, {}).get("revision", []) for x in ("labels", "links"))
    parts: list[Part] = [
        (
            "revision",
            "Cases proposed and confirmed",
            'The UL rate is the confirmed cases over the original labels. The set "other" has the '
            "cases that were not judged in a blind round.",
            [_revision(row) for row in report["revision"]],
        ),
        (
            "groups",
            "Verdicts given in groups",
            "A group is the lines of a concordance that got one verdict together. Some lines came "
            "back later as single cards, and agreed if they got the same answer.",
            _groups(report.get("coverage", {})),
        ),
        (
            "corrections",
            "Original labels judged and corrected",
            "A label with both a new type and new edges counts as retyped. The other judged labels "
            "were kept, or are unsettled. Blind ones were judged in a round.",
            [
                {"split": x["split"], "original labels": x["original"]}
                | {y: x[y] for y in ("judged", "blind", "retyped", "moved", "removed")}
                for x in on_labels
            ],
        ),
        (
            "links",
            "Temporal links judged and added",
            "Blind ones were judged in a round.",
            on_links,
        ),
        *(table for name, part in kinds.items() for table in _agreement_tables(name, part)),
        (
            "reviewers",
            "Reviewers",
            "",
            [
                {"round": x["round"], **reviewer(x)}
                for part in kinds.values()
                for x in part["reviewers"]
            ],
        ),
        (
            "sources",
            "Who proposed the candidates",
            "",
            [
                {"round": x["name"], "voter": name, "proposed": x["proposed_by"].get(name, 0)}
                | {"of cards": x["cards"]}
                for x in report["rounds"]
                for name in x["voters"]
            ],
        ),
        ("reasons", "Reasons for misses and rejections", "", report["reasons"]),
        (
            "audits",
            "Audits",
            "Intervals are 95%. They count the misses that a reader would notice.",
            [audit(x) for x in report["audits"]],
        ),
        (
            "systems",
            "Systems on the original and the revised labels",
            "Span and type must match. A p-value is of the F1 gap to the best, by a paired "
            "randomisation test. A revision can favour the systems that proposed its candidates.",
            _systems(report["systems"]),
        ),
        (
            "flags",
            "Original labels flagged as wrong",
            "They stay in the corpus until they are settled. Sentences are counted from 1.",
            [flag | {"sentence": flag["sentence"] + 1} for flag in report["flags"]],
        ),
    ]
    return [
        Table(name, title, note, pd.DataFrame(list(rows)))
        for name, title, note, rows in parts
        if rows
    ]
