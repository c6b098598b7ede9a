"""The study's figures, as plain JSON values, so that a release can keep them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import asdict
from typing import Any

import msgspec
from sqlalchemy import Connection

from ed_assist.core.corpus import Split, Trigger
from ed_assist.core.item import Item
from ed_assist.core.verdict import Decision, Purpose, State, Verdict
from ed_assist.review import remaining
from ed_assist.review.rule import counted, not_undone
from ed_assist.store import corpus, rounds, verdicts
from ed_assist.store.corpus import StoredSentence
from ed_assist.store.database import Database
from ed_assist.store.rounds import Origin
from ed_assist.store.verdicts import StoredOutcome
from ed_assist.study import agreement, audit, scoring
from ed_assist.study.methods import paragraph
from ed_assist.study.rounds import standings

Report = dict[str, Any]
OUTSIDE = "other"


def build(database: Database) -> Report:
    """An open round is left out, since its verdicts are still blind."""
    with database.read() as connection:
        outcomes, closed = verdicts.outcomes(connection), rounds.quorums(connection)
        whole_log = [each.verdict for each in verdicts.log(connection)]
        study = _rounds(connection)
        audits, outlook = audit.estimates(connection), remaining.outlook(connection)
        labels = corpus.label_counts(connection)
        judged = corpus.sentences_by_id(connection, (each.sentence_id for each in whole_log))
        origins = {
            card.item: card.origin
            for round_id in closed
            for card in rounds.cards(connection, round_id).values()
            if not card.origin.is_check
        }
    sentences = {own: each for own, each in judged.items() if not each.withdrawn}
    present = [each for each in whole_log if each.sentence_id in sentences]
    log = counted(present, closed)
    items = agreement.items_of(log)
    by_type, by_pair = agreement.by_type(items), agreement.by_pair(items.values())
    figures = {
        "revision": list(_revision(labels, outcomes, origins)),
        "agreement": asdict(agreement.measure(list(items.values())))
        | {
            "by_type": [{"type": k, **asdict(agreement.measure(v))} for k, v in by_type.items()],
            "by_pair": [{"pair": k, **asdict(agreement.measure(v))} for k, v in by_pair.items()],
        },
        "adjudicated": sum(each.verdict.purpose is Purpose.ADJUDICATION for each in outcomes),
        "unsettled": sum(each.state is State.UNSETTLED for each in outcomes),
        "reasons": _reasons(log, outcomes),
        "flags": _flags(present, sentences),
        "queue": outlook,
        "audits": audits,
        "systems": scoring.score_systems(database),
        "people": list(dict.fromkeys(each.reviewer for each in not_undone(log))),
        **study,
    }
    report: Report = msgspec.json.decode(msgspec.json.encode(figures))
    return report | {"methods": paragraph(report)}


def _revision(
    labels: dict[tuple[Split, str], int],
    outcomes: Sequence[StoredOutcome],
    origins: dict[Item, Origin],
) -> Iterator[dict[str, Any]]:
    """Table 2 of the paper. A case is an accepted trigger, or a judged word that led to none."""
    for split in Split:
        original = sum(count for (its, _), count in labels.items() if its is split)
        judged = [
            (origins.get(each.verdict.item, OUTSIDE), each)
            for each in outcomes
            if each.split is split
        ]
        cases, counts = set[tuple[int, int | Trigger]](), {}
        confirming = {x.verdict.word for _, x in judged if x.accepted}
        for name in (Origin.CHALLENGE, Origin.CONTROL, OUTSIDE):
            new = (
                {
                    (each.verdict.sentence_id, each.accepted or each.verdict.shown.start)
                    for origin, each in judged
                    if origin == name
                }
                - confirming
                - cases
            )
            if new:
                counts[name] = len(new), sum(isinstance(case, Trigger) for _, case in new)
                cases |= new
        rows = [*counts.items(), ("total", (len(cases), sum(n for _, n in counts.values())))]
        for name, (proposed, confirmed) in rows if counts else []:
            yield {"split": split, "set": name, "proposed": proposed, "confirmed": confirmed} | {
                "original": original,
                "ul_rate": confirmed / original if original else None,
            }


def _rounds(connection: Connection) -> dict[str, Any]:
    every, listed, people = rounds.listed(connection), [], []
    for each in (each for each in every if each.closed_at):
        cards = rounds.cards(connection, each.id).values()
        real = [card for card in cards if not card.origin.is_check]
        about = {"name": each.name, "reviewers": each.reviewers, "voters": each.voters}
        proposed = Counter(name for card in real for name in card.sources)
        listed.append(
            about
            | {
                "cards": len(real),
                "candidates": each.candidates,
                "chosen": Counter(x.origin for x in real),
                "proposed_by": proposed,
            }
        )
        people += [{"round": each.name, **asdict(x)} for x in standings(connection, each)]
    return {"rounds": listed, "reviewers": people, "open_rounds": len(every) - len(listed)}


def _reasons(log: Sequence[Verdict], outcomes: Sequence[StoredOutcome]) -> list[dict[str, Any]]:
    """Each reason counts once for a case, and only where it is for the side that stands."""
    states = {each.verdict.item: each.state for each in outcomes}
    given = {
        ("missed" if each.accepted else "rejected", each.reason, key)
        for each in not_undone(log)
        if each.reason and each.decision is not Decision.UNSURE
        if (state := states.get(key := each.item))
        if state is not State.UNSETTLED and (state is State.ACCEPTED) == bool(each.accepted)
    }
    counts = Counter((side, reason) for side, reason, _ in given)
    ordered = sorted(counts.items(), key=lambda each: (each[0][0], -each[1], each[0][1]))
    return [{"why": side, "reason": reason, "cases": n} for (side, reason), n in ordered]


def _flags(log: Sequence[Verdict], sentences: dict[int, StoredSentence]) -> list[dict[str, Any]]:
    flags = {
        (x.sentence_id, x.shown, x.reviewer): x
        for x in not_undone(log)
        if x.decision is Decision.FLAG
    }
    return [
        {"split": at.split, "doc": at.document, "sentence": at.position}
        | {"start": label.start, "text": at.sentence.text(label.start, label.end)}
        | {"type": label.type, "person": reviewer, "comment": each.comment}
        for (owner, label, reviewer), each in flags.items()
        for at in [sentences[owner]]
    ]


def with_pseudonyms(report: Report) -> Report:
    """Comments go too, since they may name someone."""
    report = deepcopy(report)
    rows = [*report["reviewers"], *report["flags"]]
    names = dict.fromkeys([*report["people"], *(row["person"] for row in rows)])
    pseudonyms = {name: f"Person {number}" for number, name in enumerate(names, 1)}
    report["people"] = [pseudonyms[name] for name in report["people"]]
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
