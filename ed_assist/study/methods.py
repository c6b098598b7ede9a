"""The methods paragraph. It says only what the report's figures show."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ed_assist.store import systems

Figures = Mapping[str, Any]


def paragraph(report: Figures) -> str:
    if not report["revision"]:
        return "No verdict counts yet, so there is nothing to describe."
    parts = (_candidates, _review, _agreement, _result, _queue, _audit)
    return " ".join(sentence for part in parts for sentence in part(report))


def _count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def _listed(parts: Sequence[str]) -> str:
    return parts[0] if len(parts) == 1 else f"{', '.join(parts[:-1])} and {parts[-1]}"


def _in(report: Figures, *sets: str) -> int:
    return sum(row["proposed"] for row in report["revision"] if row["set"] in sets)


def _candidates(report: Figures) -> Iterator[str]:
    yield "We looked for unlabelled triggers with ed-assist."
    voters = {name: kind for each in report["rounds"] for name, kind in each["voters"].items()}
    kinds = Counter(voters.values())
    files, finder = kinds.pop(systems.FILE, 0), kinds.pop("localization", 0)
    sources = ["the trigger localization model of Liu et al. (2023)"] * finder
    if kinds:
        sources.append(f"{_count(kinds.total(), 'detector')} ({', '.join(kinds)})")
    if files:
        sources.append(f"the predictions of {_count(files, 'other system')}")
    if sources:
        yield f"Candidates came from {_listed(sources)}."
    if kinds:
        yield (
            "The detectors share one frozen encoder, so they are less independent than separately "
            "trained models."
        )
    if len(voters) > 1:
        yield (
            "Those that more than half of the voters proposed form the challenge set, and the rest "
            "the control set."
        )
    for each in report["rounds"]:
        taken = [
            f"{each['chosen'].get(name, 0):,} of {n:,} {name}"
            for name, n in each["candidates"].items()
            if n
        ]
        cut = each["cards"] < sum(each["candidates"].values())
        yield (
            f"{each['name']} took {_listed(taken)} candidates"
            + (
                ": those with the most votes, and then the localization model's best."
                if cut
                else "."
            )
        )


def _review(report: Figures) -> Iterator[str]:
    if report["rounds"]:
        sizes = " or ".join(map(str, sorted({each["reviewers"] for each in report["rounds"]})))
        people = len({row["person"] for row in report["reviewers"] if row["done"]})
        yield (
            f"In {_count(len(report['rounds']), 'blind round')}, "
            f"{_count(people, 'person', 'people')} judged "
            f"{_count(_in(report, 'challenge', 'control'), 'candidate')}, each assigned to "
            f"{sizes} of them, in random order and without seeing scores, votes or one another's "
            "verdicts."
        )
    if checks := sum(row["checks"] for row in report["reviewers"]):
        passed = sum(row["checks_passed"] for row in report["reviewers"])
        yield f"They answered {passed:,} of {_count(checks, 'disguised check')} rightly."
    if outside := _in(report, "other"):
        yield (
            f"Other cases, which someone added unasked or judged with the scores in view, number "
            f"{outside:,}; outside a round, one verdict settled a case."
        )


def _agreement(report: Figures) -> Iterator[str]:
    agreed = report["agreement"]
    key, name = ("kappa", "Cohen's κ") if agreed["people"] == 2 else ("alpha", "Krippendorff's α")
    if agreed[key] is not None:
        ends = agreed[f"{key}_interval"]
        interval = f" (95% interval {ends[0]:.2f} to {ends[1]:.2f})" if ends else ""
        yield (
            f"Before adjudication, {name} was {agreed[key]:.2f}{interval}, over "
            f"{_count(agreed['items'], 'case')}."
        )
    if report["adjudicated"]:
        yield f"Adjudication settled {_count(report['adjudicated'], 'case')}."
    if report["unsettled"]:
        yield f"We left out {_count(report['unsettled'], 'unsettled case')}."


def _result(report: Figures) -> Iterator[str]:
    added = [
        f"{_count(row['confirmed'], 'trigger')} to {row['split']}"
        + (f" ({row['ul_rate']:.1%} of its {row['original']:,} labels)" if row["original"] else "")
        for row in report["revision"]
        if row["set"] == "total"
    ]
    yield f"The revision adds {_listed(added)}, and removes none."
    if flagged := len({(x["doc"], x["sentence"], x["start"], x["type"]) for x in report["flags"]}):
        yield f"Readers flagged {_count(flagged, 'original label')} as wrong."


def _queue(report: Figures) -> Iterator[str]:
    queue = report["queue"]
    if queue["drawn"] and (left := queue["left"]):
        yield (
            f"From {_count(queue['drawn'], 'card')} drawn at random, we estimate that the queue "
            f"for {_listed(queue['splits'])} still holds {left['estimate']:,.0f} misses (95% "
            f"interval {left['low']:,.0f} to {left['high']:,.0f}), beside the {queue['found']:,} "
            "found in it. Misses that the model did not put in the queue are not counted."
        )
    if queue["goal"] is not None:
        outcome = "was reached" if queue["reached"] else "has not been shown to be reached"
        yield f"Our goal was to find {queue['goal']:.0%} of the queue's misses, and it {outcome}."


def _audit(report: Figures) -> Iterator[str]:
    for each in [each for each in report["audits"] if each["read"]][-1:]:
        low, high = each["remaining_interval"]
        yield (
            f"An audit read {each['read']:,} random sentences of the {each['population']:,} in "
            f"{_listed(each['splits'])} without suggestions, and found {each['found']:,} more. It "
            f"puts the misses that then remained at {each['remaining']:,.0f} (95% interval "
            f"{low:,.0f} to {high:,.0f})."
        )
