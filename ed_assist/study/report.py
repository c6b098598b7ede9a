"""A study's report: its figures as plain JSON, which a release keeps.

The figures on added triggers are at the top level. Those on original labels and on links have the
same names, under "labels" and "links".
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import asdict, dataclass
from importlib.metadata import version
from typing import Any

import msgspec
from sqlalchemy import Connection

from ed_assist.core.corpus import Split, Trigger
from ed_assist.core.item import Item
from ed_assist.core.kinds import CORRECTIONS, LINKS, TRIGGERS, Kind
from ed_assist.core.kinds.correction import LabelVerdict
from ed_assist.core.verdict import AnyVerdict, Decision, Outcome, Purpose, State
from ed_assist.review import history, link_documents, remaining
from ed_assist.review.history import change_of
from ed_assist.review.labels import current_outcomes
from ed_assist.review.rule import Quorums
from ed_assist.store import corpus, links, project_settings, study, type_changes
from ed_assist.store.corpus import StoredSentence
from ed_assist.store.database import Database
from ed_assist.store.review_queue import Word
from ed_assist.store.study import Origin
from ed_assist.store.verdicts import StoredOutcome
from ed_assist.study import account, agreement, audit, provenance, scoring
from ed_assist.study.account import Judgement, Setting
from ed_assist.study.methods import CHANGES, OUTSIDE, methods_paragraph
from ed_assist.study.rounds import progress
from ed_assist.study.tables import parts_of

Report = dict[str, Any]


def build(database: Database) -> Report:
    """The report as it stands now. Open rounds are left out, since they are still blind."""
    with database.read() as connection:
        triggers, on_labels, on_links = (
            Review.read(connection, kind) for kind in (TRIGGERS, CORRECTIONS, LINKS)
        )
        open_rounds = sum(x.closed_at is None for x in study.rounds(connection))
        audits, estimates = audit.estimates(connection), remaining.Estimates(connection)
        outlook = estimates.outlook(project_settings.revised_splits(connection))
        labels = Counter[Split]()
        for (split, _), count in corpus.label_counts(connection).items():
            labels[split] += count
        open_labels = [x for x in on_labels.outcomes if x.state is State.UNSETTLED]
        questioned = [x for case in history.cases(connection, open_labels) for x in case.sides]
        ids = {x.verdict.sentence_id for x in triggers.judgements}
        sentences = corpus.sentences_by_id(connection, ids | {x.sentence_id for x in questioned})
        split_of_file = {x.file_id: x.split for x in links.timeml_documents(connection)}
        suggesting = provenance.suggesting(
            connection, triggers.judgements or on_labels.judgements, +labels
        )
        renamed = (
            corpus.with_changed_types(connection) if type_changes.are_exported(connection) else []
        )
        split_of = {key: stored.split for key, stored in sentences.items()}
        coverage = provenance.coverage(connection, triggers.judgements, split_of)
    added_links = Counter[Split]()
    for file_id, accepted in link_documents.accepted_links(database).items():
        added_links[split_of_file[file_id]] += len(accepted)
    figures = {
        "version": version("ed-assist"),
        "original_labels": labels.total(),
        "suggesting": suggesting,
        # The splits to revise have no estimate while one of them has no random cards.
        "coverage": coverage
        | {"queue": estimates.outlook([x for x in Split if estimates.left(x)])},
        "revision": list(_revision_rows(labels, triggers.outcomes, triggers.judgements, sentences)),
        **triggers.figures(),
        "reasons": _reasons(triggers.judgements, triggers.outcomes),
        "flags": _flags(questioned, sentences),
        "queue": outlook,
        "audits": audits,
        "systems": scoring.score_systems(database),
        "open_rounds": open_rounds,
        "labels_of_changed_types": len(renamed),
        "labels": {"revision": _correction_rows(on_labels, labels), **on_labels.figures()},
        "links": {
            "revision": [row | {"added": added_links[row["split"]]} for row in on_links.by_split()],
            **on_links.figures(),
        },
    }
    report: Report = msgspec.json.decode(msgspec.json.encode(figures))
    return report | {"methods": methods_paragraph(report)}


@dataclass(frozen=True)
class Review:
    """What was done about one kind of item, and the figures that every kind has."""

    kind: Kind[Any, Any]
    judgements: Sequence[Judgement]
    outcomes: Sequence[StoredOutcome[Any, Any]]
    quorums: Quorums
    round_figures: dict[str, Any]

    @classmethod
    def read(cls, connection: Connection, kind: Kind[Any, Any]) -> "Review":
        judgements, outcomes = (
            account.read(connection, kind),
            current_outcomes(connection, kind),
        )
        rounds = _round_figures(connection, kind)
        return cls(kind, judgements, outcomes, study.quorums(connection), rounds)

    def figures(self) -> dict[str, Any]:
        case, items = self.kind.case, account.answers(self.judgements)
        unsettled = {case(x.verdict) for x in self.outcomes if x.state is State.UNSETTLED}
        rulings = [x for x in self._given(Setting.RULING) if case(x) not in unsettled]
        by_type, by_pair = agreement.by_type(items), agreement.by_pair(items.values())
        return {
            "judged": self._judged(items),
            "agreement": asdict(agreement.measure(list(items.values())))
            | {
                "by_type": [
                    {"type": k, **asdict(agreement.measure(v))} for k, v in by_type.items()
                ],
                "by_pair": [
                    {"pair": k, **asdict(agreement.measure(v))} for k, v in by_pair.items()
                ],
            },
            "adjudicated": len(set(map(case, rulings))),
            "overruled": len({case(x) for x in rulings if x.purpose is Purpose.OVERRULING}),
            "unsettled": len(unsettled),
            "people": list(dict.fromkeys(x.verdict.reviewer for x in self.judgements)),
            **self.round_figures,
        }

    def by_split(self) -> list[dict[str, Any]]:
        """A row for each split with verdicts: the items judged, and how many of them blind."""
        blind = {x.item for x in self._given(Setting.BLIND)}
        return [
            {"split": split, "judged": len(items), "blind": len(items & blind)}
            for split in Split
            if (items := {x.verdict.item for x in self.outcomes if x.split is split})
        ]

    def _given(self, setting: Setting) -> list[AnyVerdict]:
        return [x.verdict for x in self.judgements if x.setting is setting]

    def _judged(self, in_agreement: Collection[Item]) -> dict[str, Any]:
        """What was judged blind, and what the rounds' reviewers brought up unasked."""
        case, blind = self.kind.case, self._given(Setting.BLIND)
        judges, adders = defaultdict(set), defaultdict(set)
        for verdict in blind:
            judges[case(verdict)].add(verdict.reviewer)
        for verdict in self._given(Setting.UNASKED):
            if verdict.round_id:
                adders[case(verdict)].add(verdict.reviewer)
        needed = [(case(x), self.quorums[x.round_id]) for x in blind if x.round_id]
        return {
            "rounds": len({x.round_id for x in blind}),
            "people": sorted({x.reviewer for x in blind}),
            "reviewers": sorted({quorum for _, quorum in needed}),
            "cards": len(judges),
            "by_too_few": len({x for x, quorum in needed if len(judges[x]) < quorum}),
            "added": len(adders),
            "added_by_several": sum(len(names) > 1 for names in adders.values()),
            "agreement_not_blind": len(set(in_agreement) - {x.item for x in blind}),
        }


def _correction_rows(review: Review, labels: Mapping[Split, int]) -> list[dict[str, Any]]:
    """Each split's corrected labels. One that has a new type and new edges counts as retyped."""
    changes = Counter((x.split, change_of(x.accepted)) for x in review.outcomes if x.accepted)
    return [
        row
        | {change: changes[row["split"], change] for change in CHANGES}
        | {"original": labels[row["split"]]}
        for row in review.by_split()
    ]


def _revision_rows(
    labels: Mapping[Split, int],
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
        original = labels[split]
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


def _round_figures(connection: Connection, kind: Kind[Any, Any]) -> dict[str, Any]:
    """The report's figures on one kind's closed rounds, and on their reviewers."""
    closed, people = [], []
    for round_ in (x for x in study.rounds(connection) if x.closed_at and x.kind == kind.name):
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
    return {"rounds": closed, "reviewers": people}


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
    parts = parts_of(report).values()
    rows = [*(row for part in parts for row in part["reviewers"]), *report["flags"]]
    names = [*(name for part in parts for name in part["people"]), *(x["person"] for x in rows)]
    pseudonyms = {name: f"Person {number}" for number, name in enumerate(dict.fromkeys(names), 1)}
    for row in rows:
        row["person"] = pseudonyms[row["person"]]
    for row in report["flags"]:
        row["comment"] = ""
    for part in parts:
        part["people"] = [pseudonyms[name] for name in part["people"]]
        if judged := part.get("judged"):  # a release from an earlier version has none
            judged["people"] = sorted(pseudonyms[name] for name in judged["people"])
        for row in part["agreement"]["by_pair"]:
            row["pair"] = sorted(pseudonyms[name] for name in row["pair"])
        # The order of the real names would tell who is who.
        part["agreement"]["by_pair"].sort(key=lambda row: row["pair"])
        part["reviewers"].sort(key=lambda row: (row["round"], row["person"]))
    return report
