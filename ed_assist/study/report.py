"""A study's report: its figures as plain JSON, which a release keeps, and its methods paragraph."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import asdict
from typing import Any

import msgspec
from sqlalchemy import Connection

from ed_assist.core.corpus import Split, Trigger
from ed_assist.core.item import Item
from ed_assist.core.kinds import CORRECTIONS, TRIGGERS
from ed_assist.core.kinds.correction import LabelVerdict
from ed_assist.core.verdict import Decision, Outcome, Purpose, State, Verdict
from ed_assist.review import history, remaining
from ed_assist.review.rule import Quorums
from ed_assist.store import corpus, study, verdicts
from ed_assist.store.corpus import StoredSentence
from ed_assist.store.database import Database
from ed_assist.store.review_queue import Word
from ed_assist.store.study import Origin
from ed_assist.study import account, agreement, audit, scoring
from ed_assist.study.account import Judgement, Setting
from ed_assist.study.rounds import progress

Report = dict[str, Any]
#: The set of the cases that were in no round.
OUTSIDE = "other"


def build(database: Database) -> Report:
    """The report as it stands now. Open rounds are left out, since they are still blind."""
    with database.read() as connection:
        outcomes, quorums = verdicts.outcomes(connection), study.quorums(connection)
        judgements = account.read(connection, TRIGGERS)
        log = [logged.verdict for logged in verdicts.log(connection)]
        round_figures = _round_figures(connection)
        audits, outlook = audit.estimates(connection), remaining.outlook(connection)
        labels = corpus.label_counts(connection)
        open_labels = verdicts.outcomes_of(connection, CORRECTIONS, state=State.UNSETTLED)
        questioned = [x for case in history.cases(connection, open_labels) for x in case.sides]
        ids = {x.sentence_id for x in log} | {x.sentence_id for x in questioned}
        sentences = corpus.sentences_by_id(connection, ids)
    items = account.answers(judgements)
    unsettled = {x.verdict.word for x in outcomes if x.state is State.UNSETTLED}
    rulings = [x for x in _in_setting(judgements, Setting.RULING) if x.word not in unsettled]
    by_type, by_pair = agreement.by_type(items), agreement.by_pair(items.values())
    figures = {
        "revision": list(_revision_rows(labels, outcomes, judgements, sentences)),
        "judged": _judged(judgements, items, quorums),
        "agreement": asdict(agreement.measure(list(items.values())))
        | {
            "by_type": [{"type": k, **asdict(agreement.measure(v))} for k, v in by_type.items()],
            "by_pair": [{"pair": k, **asdict(agreement.measure(v))} for k, v in by_pair.items()],
        },
        "adjudicated": len({x.word for x in rulings}),
        "overruled": len({x.word for x in rulings if x.purpose is Purpose.OVERRULING}),
        "unsettled": len(unsettled),
        "reasons": _reasons(judgements, outcomes),
        "flags": _flags(questioned, sentences),
        "queue": outlook,
        "audits": audits,
        "systems": scoring.score_systems(database),
        "people": list(dict.fromkeys(x.verdict.reviewer for x in judgements)),
        **round_figures,
    }
    report: Report = msgspec.json.decode(msgspec.json.encode(figures))
    return report | {"methods": methods_paragraph(report)}


def _in_setting(judgements: Sequence[Judgement], setting: Setting) -> list[Verdict]:
    return [x.verdict for x in judgements if x.setting is setting]


def _judged(
    judgements: Sequence[Judgement], in_agreement: Collection[Item], quorums: Quorums
) -> dict[str, Any]:
    """What was judged blind, and what the rounds' reviewers added unasked."""
    blind = _in_setting(judgements, Setting.BLIND)
    judges, adders = defaultdict(set), defaultdict(set)
    for verdict in blind:
        judges[verdict.word].add(verdict.reviewer)
    for verdict in _in_setting(judgements, Setting.UNASKED):
        if verdict.round_id:
            adders[verdict.word].add(verdict.reviewer)
    return {
        "rounds": len({x.round_id for x in blind}),
        "people": sorted({x.reviewer for x in blind}),
        "reviewers": sorted({quorums[x.round_id] for x in blind if x.round_id}),
        "cards": len(judges),
        "by_too_few": len(
            {x.word for x in blind if x.round_id and len(judges[x.word]) < quorums[x.round_id]}
        ),
        "added": len(adders),
        "added_by_several": sum(len(names) > 1 for names in adders.values()),
        "agreement_not_blind": len(set(in_agreement) - {x.item for x in blind}),
    }


def _revision_rows(
    labels: dict[tuple[Split, str], int],
    outcomes: Sequence[Outcome],
    judgements: Sequence[Judgement],
    sentences: Mapping[int, StoredSentence],
) -> Iterator[dict[str, Any]]:
    """The cases proposed and confirmed in each split and set, as in Table 2 of Liu et al. (2023).

    A card that was judged blind is a case of its set, and is confirmed if it led to a trigger. The
    other cases are the remaining accepted triggers, and the remaining words that led to none.
    """
    origins = {x.card.word: x.card.origin for x in judgements if x.card}
    by_word = defaultdict[Word, set[Trigger]](set)
    for outcome in outcomes:
        by_word[outcome.verdict.word].update(filter(None, [outcome.accepted]))
    uncounted = {(word[0], trigger) for word, triggers in by_word.items() for trigger in triggers}
    cases: list[tuple[int, str, bool]] = []  # the sentence's id, the set, and whether confirmed
    for word, origin in sorted(origins.items(), key=lambda pair: (pair[1], pair[0])):
        led_to = sorted(uncounted & {(word[0], trigger) for trigger in by_word[word]})[:1]
        uncounted.difference_update(led_to)
        cases.append((word[0], origin, bool(led_to)))
    cases += [(sentence_id, OUTSIDE, True) for sentence_id, _ in uncounted]
    cases += [(x[0], OUTSIDE, False) for x in by_word if not by_word[x] and x not in origins]
    for split in Split:
        original = sum(count for (its, _), count in labels.items() if its is split)
        of_split = [case for case in cases if sentences[case[0]].split is split]
        for name in (Origin.CHALLENGE, Origin.CONTROL, OUTSIDE, "total"):
            if results := [result for _, its, result in of_split if name in (its, "total")]:
                yield {
                    "split": split,
                    "set": name,
                    "proposed": len(results),
                    "confirmed": sum(results),
                    "original": original,
                    "ul_rate": sum(results) / original if original else None,
                }


def _round_figures(connection: Connection) -> dict[str, Any]:
    """The report's figures on the closed rounds and their reviewers."""
    all_rounds, closed, people = study.rounds(connection), [], []
    for round_ in (round_ for round_ in all_rounds if round_.closed_at):
        cards = study.round_cards(connection, round_.id).values()
        candidates = [card for card in cards if not card.origin.is_check]
        about = {"name": round_.name, "reviewers": round_.reviewers, "voters": round_.voters}
        proposed = Counter(name for card in candidates for name in card.sources)
        closed.append(
            about
            | {
                "cards": len(candidates),
                "candidates": round_.candidates,
                "chosen": Counter(x.origin for x in candidates),
                "proposed_by": proposed,
            }
        )
        people += [{"round": round_.name, **asdict(x)} for x in progress(connection, round_)]
    return {"rounds": closed, "reviewers": people, "open_rounds": len(all_rounds) - len(closed)}


def _reasons(judgements: Sequence[Judgement], outcomes: Sequence[Outcome]) -> list[dict[str, Any]]:
    """How many cases gave each reason. Only reasons that agree with a case's outcome count."""
    states = {outcome.verdict.item: outcome.state for outcome in outcomes}
    given = {
        ("missed" if verdict.accepted else "rejected", verdict.reason, item)
        for verdict in (x.verdict for x in judgements)
        if verdict.reason and verdict.decision is not Decision.UNSURE
        if (state := states.get(item := verdict.item))
        if state is not State.UNSETTLED and (state is State.ACCEPTED) == bool(verdict.accepted)
    }
    counts = Counter((side, reason) for side, reason, _ in given)
    ordered = sorted(counts.items(), key=lambda pair: (pair[0][0], -pair[1], pair[0][1]))
    return [{"why": side, "reason": reason, "cases": n} for (side, reason), n in ordered]


def _flags(
    log: Sequence[LabelVerdict], sentences: dict[int, StoredSentence]
) -> list[dict[str, Any]]:
    """A row for each original label that someone has questioned without correcting it."""
    flags = {
        (verdict.sentence_id, verdict.shown.before, verdict.reviewer): verdict
        for verdict in log
        if verdict.decision is Decision.UNSURE
    }
    return [
        {"split": stored.split, "doc": stored.document, "sentence": stored.position}
        | {"start": label.start, "text": stored.sentence.text(label.start, label.end)}
        | {"type": label.type, "person": reviewer, "comment": flag.comment}
        for (sentence_id, label, reviewer), flag in flags.items()
        for stored in [sentences[sentence_id]]
    ]


def with_pseudonyms(report: Report) -> Report:
    """A copy of the report with numbers for names, and without comments, which may name someone."""
    report = deepcopy(report)
    rows = [*report["reviewers"], *report["flags"]]
    names = dict.fromkeys([*report["people"], *(row["person"] for row in rows)])
    pseudonyms = {name: f"Person {number}" for number, name in enumerate(names, 1)}
    report["people"] = [pseudonyms[name] for name in report["people"]]
    if judged := report.get("judged"):  # a release from an earlier version has none
        judged["people"] = sorted(pseudonyms[name] for name in judged["people"])
    for row in rows:
        row["person"] = pseudonyms[row["person"]]
    for row in report["flags"]:
        row["comment"] = ""
    for row in report["agreement"]["by_pair"]:
        row["pair"] = sorted(pseudonyms[name] for name in row["pair"])
    # The order of the real names would tell who is who.
    report["agreement"]["by_pair"].sort(key=lambda row: row["pair"])
    report["reviewers"].sort(key=lambda row: (row["round"], row["person"]))
    return report


def methods_paragraph(report: Report) -> str:
    """A paragraph for a paper's methods section. It says only what the report's figures show."""
    if not report["revision"]:
        return "No verdict counts yet, so there is nothing to describe."
    parts = (
        _describe_candidates,
        _describe_review,
        _describe_agreement,
        _describe_result,
        _describe_queue,
        _describe_audit,
    )
    return " ".join(sentence for part in parts for sentence in part(report))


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
    for round_ in report["rounds"]:
        taken = [
            f"{round_['chosen'].get(name, 0):,} of {n:,} {name}"
            for name, n in round_["candidates"].items()
            if n
        ]
        cut = round_["cards"] < sum(round_["candidates"].values())
        yield (
            f"{round_['name']} took {_joined(taken)} candidates"
            + (
                ": those with the most votes, and then the localization model's best."
                if cut
                else "."
            )
        )


def _describe_review(report: Report) -> Iterator[str]:
    judged = report["judged"]
    if judged["cards"]:
        yield (
            f"In {_count(judged['rounds'], 'blind round')}, "
            f"{_count(len(judged['people']), 'person', 'people')} judged "
            f"{_count(judged['cards'], 'candidate')}, each assigned to "
            f"{' or '.join(map(str, judged['reviewers']))} of them, in random order and without "
            "seeing scores, votes or one another's verdicts."
        )
    if judged["by_too_few"]:
        yield f"Fewer people than that judged {judged['by_too_few']:,} of these."
    judges = [row for row in report["reviewers"] if row["person"] in judged["people"]]
    if checks := sum(row["checks"] for row in judges):
        passed = sum(row["checks_passed"] for row in judges)
        yield f"They answered {passed:,} of {_count(checks, 'disguised check')} rightly."
    if judged["added"]:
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


def _describe_agreement(report: Report) -> Iterator[str]:
    agreed = report["agreement"]
    key, name = ("kappa", "Cohen's κ") if agreed["people"] == 2 else ("alpha", "Krippendorff's α")
    if agreed[key] is not None:
        ends = agreed[f"{key}_interval"]
        interval = f" (95% interval {ends[0]:.2f} to {ends[1]:.2f})" if ends else ""
        not_blind = report["judged"]["agreement_not_blind"]
        yield (
            f"Before adjudication, {name} was {agreed[key]:.2f}{interval}, over "
            f"{_count(agreed['items'], 'case')}"
            + (f", {not_blind:,} of them judged outside a blind round." if not_blind else ".")
        )
    if report["adjudicated"]:
        overruled = report["overruled"]
        yield f"Adjudication settled {_count(report['adjudicated'], 'case')}" + (
            f", {overruled:,} of them by overruling an earlier outcome." if overruled else "."
        )
    if report["unsettled"]:
        yield f"We left out {_count(report['unsettled'], 'unsettled case')}."


def _describe_result(report: Report) -> Iterator[str]:
    added = [
        f"{_count(row['confirmed'], 'trigger')} to {row['split']}"
        + (f" ({row['ul_rate']:.1%} of its {row['original']:,} labels)" if row["original"] else "")
        for row in report["revision"]
        if row["set"] == "total"
    ]
    yield f"The revision adds {_joined(added)}, and removes none."
    if flagged := len({(x["doc"], x["sentence"], x["start"], x["type"]) for x in report["flags"]}):
        yield f"Readers flagged {_count(flagged, 'original label')} as wrong."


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
