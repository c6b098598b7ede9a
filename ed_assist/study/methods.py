"""The report's paragraph for a paper's methods section, written from the report's figures."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ed_assist.store import study

Report = Mapping[str, Any]
#: The set of the cases that were in no round.
OUTSIDE = "other"
CHANGES = "retyped", "moved", "removed"


def methods_paragraph(report: Report) -> str:
    """A paragraph for a paper's methods section. It says only what the report's figures show."""
    sentences = []
    if report["revision"]:
        sentences += [*_describe_candidates(report), *_describe_triggers(report)]
        sentences += _describe_result(report)
    sentences += _describe_labels(report) if _has_label_review(report) else _describe_flags(report)
    if sentences:
        sentences += [*_describe_queue(report), *_describe_audit(report)]
    sentences += _describe_links(report["links"])
    return " ".join(sentences) or "No verdict counts yet, so there is nothing to describe."


def _count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def _joined(parts: Sequence[str]) -> str:
    return parts[0] if len(parts) == 1 else f"{', '.join(parts[:-1])} and {parts[-1]}"


def _describe_candidates(report: Report) -> Iterator[str]:
    yield "We looked for unlabelled triggers with ed-assist."
    voters = {name: kind for round_ in report["rounds"] for name, kind in round_["voters"].items()}
    kinds = Counter(voters.values())
    files, finder = kinds.pop(study.IMPORTED, 0), kinds.pop("localization", 0)
    sources = ["the trigger localization model of Liu et al. (2023)"] * finder
    if kinds:
        sources.append(f"{_count(kinds.total(), 'detector')} ({', '.join(kinds)})")
    if files:
        sources.append(f"the predictions of {_count(files, 'other system')}")
    if sources:
        yield f"Candidates came from {_joined(sources)}."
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
    yield from _describe_rounds(
        report, "those with the most votes, and then the localization model's best"
    )


def _describe_rounds(part: Report, preferred: str) -> Iterator[str]:
    """What each round took, and which candidates it `preferred` if it did not take them all."""
    for round_ in part["rounds"]:
        taken = [
            f"{round_['chosen'].get(name, 0):,} of {n:,} {name}"
            for name, n in round_["candidates"].items()
            if n
        ]
        cut = round_["cards"] < sum(round_["candidates"].values())
        yield f"{round_['name']} took {_joined(taken)} candidates{f': {preferred}' if cut else ''}."


def _describe_blind_review(part: Report, noun: str, unseen: str) -> Iterator[str]:
    judged = part["judged"]
    if judged["cards"]:
        yield (
            f"In {_count(judged['rounds'], 'blind round')}, "
            f"{_count(len(judged['people']), 'person', 'people')} judged "
            f"{_count(judged['cards'], noun)}, each assigned to "
            f"{' or '.join(map(str, judged['reviewers']))} of them, in random order and without "
            f"seeing {unseen} or one another's verdicts."
        )
    if judged["by_too_few"]:
        yield f"Fewer people than that judged {judged['by_too_few']:,} of these."
    judges = [row for row in part["reviewers"] if row["person"] in judged["people"]]
    if checks := sum(row["checks"] for row in judges):
        passed = sum(row["checks_passed"] for row in judges)
        yield f"They answered {passed:,} of {_count(checks, 'disguised check')} rightly."


def _describe_triggers(report: Report) -> Iterator[str]:
    yield from _describe_blind_review(report, "candidate", "scores, votes")
    if (judged := report["judged"])["added"]:
        yield (
            f"In the rounds, {_count(judged['added'], 'word was', 'words were')} added unasked, "
            f"{judged['added_by_several']:,} of them by more than one person; added words do not "
            "count toward agreement."
        )
    if outside := sum(row["proposed"] for row in report["revision"] if row["set"] == OUTSIDE):
        yield (
            f"Other cases, which someone added unasked or judged with the scores in view, number "
            f"{outside:,}; outside a round, one verdict settled a case."
        )
    yield from _describe_agreement(report, "case")
    if report["unsettled"]:
        yield f"We left out {_count(report['unsettled'], 'unsettled case')}."


def _has_label_review(report: Report) -> bool:
    """Whether people did more about the original labels than to flag some."""
    part = report["labels"]
    return bool(part["judged"]["cards"]) or _total(part, "judged") > _flagged(report)


def _describe_labels(report: Report) -> Iterator[str]:
    part = report["labels"]
    judged = _total(part, "judged")
    yield f"We reviewed {_count(judged, 'original label')} with ed-assist."
    has_questions = any(study.Origin.QUESTIONED in x["chosen"] for x in part["rounds"])
    preferred = "the oldest questions, and " * has_questions + "those that the model doubted most"
    yield from _describe_rounds(part, preferred)
    yield from _describe_blind_review(part, "label", "scores, proposed corrections")
    if outside := judged - _total(part, "blind"):
        yield (
            f"Labels that someone brought up unasked or judged with the scores in view number "
            f"{outside:,}; outside a round, one verdict settled a label."
        )
    yield from _describe_agreement(part, "label", " on whether a label is wrong")
    if part["unsettled"]:
        yield f"We left {_count(part['unsettled'], 'unsettled label')} unchanged."
    corrected = [
        f"{sum(row[x] for x in CHANGES):,} of {_count(row['original'], 'label')} in {row['split']} "
        f"({', '.join(f'{row[x]:,} {x}' for x in CHANGES)})"
        for row in part["revision"]
    ]
    yield f"The revision corrects {_joined(corrected)}."
    if _total(part, "retyped"):
        yield "A label with both a new type and new edges counts as retyped."


def _describe_links(part: Report) -> Iterator[str]:
    if not (judged := _total(part, "judged")):
        return
    yield f"We reviewed {_count(judged, 'temporal link')} that ed-assist suggested."
    yield from _describe_rounds(part, "those that other links imply, and then the model's best")
    yield from _describe_blind_review(part, "link", "scores, the chains that imply them")
    if outside := judged - _total(part, "blind"):
        yield (
            f"Links that were judged with the scores in view number {outside:,}; outside a round, "
            "one verdict settled a link."
        )
    yield from _describe_agreement(part, "link", " on the relation")
    if part["unsettled"]:
        yield f"We left out {_count(part['unsettled'], 'unsettled link')}."
    added = [f"{_count(row['added'], 'link')} to {row['split']}" for row in part["revision"]]
    yield f"The revision adds {_joined(added)}."


def _total(part: Report, column: str) -> int:
    return sum(row[column] for row in part["revision"])


def _describe_agreement(part: Report, noun: str, subject: str = "") -> Iterator[str]:
    agreed = part["agreement"]
    key, name = ("kappa", "Cohen's κ") if agreed["people"] == 2 else ("alpha", "Krippendorff's α")
    if agreed[key] is not None:
        ends = agreed[f"{key}_interval"]
        interval = f" (95% interval {ends[0]:.2f} to {ends[1]:.2f})" if ends else ""
        not_blind = part["judged"]["agreement_not_blind"]
        yield (
            f"Before adjudication, {name}{subject} was {agreed[key]:.2f}{interval}, over "
            f"{_count(agreed['items'], noun)}"
            + (f", {not_blind:,} of them judged outside a blind round." if not_blind else ".")
        )
    if part["adjudicated"]:
        overruled = part["overruled"]
        yield f"Adjudication settled {_count(part['adjudicated'], noun)}" + (
            f", {overruled:,} of them by overruling an earlier outcome." if overruled else "."
        )


def _describe_result(report: Report) -> Iterator[str]:
    added = [
        f"{_count(row['confirmed'], 'trigger')} to {row['split']}"
        + (f" ({row['ul_rate']:.1%} of its {row['original']:,} labels)" if row["original"] else "")
        for row in report["revision"]
        if row["set"] == "total"
    ]
    removes = _total(report["labels"], "removed")
    yield f"The revision adds {_joined(added)}{'' if removes else ', and removes none'}."


def _describe_flags(report: Report) -> Iterator[str]:
    if flagged := _flagged(report):
        yield f"Readers flagged {_count(flagged, 'original label')} as wrong."


def _flagged(report: Report) -> int:
    return len({(x["doc"], x["sentence"], x["start"], x["type"]) for x in report["flags"]})


def _describe_queue(report: Report) -> Iterator[str]:
    queue = report["queue"]
    if queue["drawn"] and (left := queue["left"]):
        yield (
            f"From {_count(queue['drawn'], 'card')} drawn at random, we estimate that the queue "
            f"for {_joined(queue['splits'])} still holds {left['estimate']:,.0f} misses (95% "
            f"interval {left['low']:,.0f} to {left['high']:,.0f}), beside the {queue['found']:,} "
            "found in it. Misses that the model did not put in the queue are not counted."
        )
    if queue["goal"] is not None:
        outcome = "was reached" if queue["reached"] else "has not been shown to be reached"
        yield f"Our goal was to find {queue['goal']:.0%} of the queue's misses, and it {outcome}."


def _describe_audit(report: Report) -> Iterator[str]:
    for latest in [latest for latest in report["audits"] if latest["read"]][-1:]:
        low, high = latest["remaining_interval"]
        yield (
            f"An audit read {latest['read']:,} random sentences of the {latest['population']:,} in "
            f"{_joined(latest['splits'])} without suggestions, and found {latest['found']:,} more. "
            f"It puts the misses that then remained at {latest['remaining']:,.0f} (95% interval "
            f"{low:,.0f} to {high:,.0f})."
        )
