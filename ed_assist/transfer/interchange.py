"""The review's work for other tools: suggestions for Label Studio, and the log of verdicts."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import asdict
from typing import Any
from xml.sax.saxutils import quoteattr

import pandas as pd

from ed_assist.core.corpus import Split, Trigger
from ed_assist.core.correction import Correction
from ed_assist.core.kinds import CORRECTIONS, LINKS
from ed_assist.core.link import Link
from ed_assist.core.verdict import Decision
from ed_assist.formats.support.json_files import json_array
from ed_assist.review import labels, order
from ed_assist.store import corpus, verdicts
from ed_assist.store.database import Database
from ed_assist.store.review_queue import CardFilter
from ed_assist.store.verdicts import Logged

#: The queue's long tail would bury a tool that shows all of a sentence's suggestions at once.
LEAST_CHANCE = 0.1
LOG_COLUMNS = [
    *("id", "when_utc", "reviewer", "verdict", "purpose", "undoes", "split", "doc", "sentence"),
    *("start", "end", "text", "type", "accepted_start", "accepted_end", "accepted_text"),
    *("accepted_type", "confidence", "votes", "accept_probability", "reason", "comment"),
    *("round_id", "withdrawn"),
]
LINK_COLUMNS = ["to_sentence", "to_start", "relation", "implied", "accepted_relation"]
LABEL_COLUMNS = ["proposed_start", "proposed_end", "proposed_text", "proposed_type"]
#: A verdict on a label has words of its own, so that a script never takes it for one on a miss.
ON_LABELS = {Decision.ACCEPT: "correct", Decision.REJECT: "keep", Decision.UNSURE: "flag"}


def label_studio_tasks(database: Database, splits: Collection[Split]) -> bytes:
    """A task for each sentence with a likely suggestion, best first. Its labels are read-only."""
    with database.read() as connection:
        queue = order.best_first(connection, CardFilter(splits))
        queue = queue[queue["order"] >= LEAST_CHANCE].drop_duplicates(["sentence_id", "start"])
        ranked = order.as_suggestions(connection, queue)
        original = corpus.sentences_by_id(connection, queue["sentence_id"].tolist())
        outcomes = labels.outcomes(connection)
    revised = {x.id: x for x in labels.with_outcomes(original.values(), outcomes)}
    suggested = defaultdict(list)
    for suggestion, chance in zip(ranked, queue["chance"], strict=True):
        suggested[suggestion.sentence_id].append((suggestion, round(chance, 4)))
    tasks = []
    for sentence_id, in_sentence in suggested.items():
        stored = revised[sentence_id]
        tokens = stored.sentence.tokens
        result = [
            _region(tokens, x.label) | {"id": f"suggestion-{x.id}", "score": chance}
            for x, chance in in_sentence
        ] + [
            _region(tokens, x) | {"id": f"label-{number}", "readonly": True}
            for number, x in enumerate(stored.sentence.triggers)
        ]
        place = {"split": stored.split, "doc": stored.document, "sentence": stored.position}
        prediction = {"model_version": "ed-assist", "score": in_sentence[0][1], "result": result}
        tasks.append({"data": {"text": " ".join(tokens), **place}, "predictions": [prediction]})
    return json_array(tasks)


def _region(tokens: Sequence[str], trigger: Trigger) -> dict[str, Any]:
    """A trigger as a Label Studio region, with offsets into the tokens joined by spaces."""
    start = sum(len(token) + 1 for token in tokens[: trigger.start])
    text = " ".join(tokens[trigger.start : trigger.end])
    value = {"start": start, "end": start + len(text), "text": text, "labels": [trigger.type]}
    return {"from_name": "label", "to_name": "text", "type": "labels", "value": value}


def label_studio_config(database: Database) -> bytes:
    """The Label Studio configuration that `label_studio_tasks` needs."""
    with database.read() as connection:
        names = [event_type.name for event_type in corpus.event_types(connection)]
    lines = [
        "<View>",
        '  <Labels name="label" toName="text">',
        *(f"    <Label value={quoteattr(name)}/>" for name in names),
        "  </Labels>",
        '  <Text name="text" value="$text"/>',
        "</View>\n",
    ]
    return "\n".join(lines).encode()


def verdict_log(database: Database, splits: Collection[Split]) -> pd.DataFrame:
    """Every verdict, also those that were changed or undone, oldest first."""
    with database.read() as connection:
        on_triggers, on_links = verdicts.log(connection), verdicts.log_of(connection, LINKS)
        on_labels = verdicts.log_of(connection, CORRECTIONS)
        log: list[Logged[Any, Any]] = [*on_triggers, *on_links, *on_labels]
        sentences = corpus.sentences_by_id(connection, (x.verdict.sentence_id for x in log))
    # A link's row names its first event, which is an original trigger or an accepted one.
    events = {(x.verdict.sentence_id, y.start): y for x in on_triggers if (y := x.verdict.accepted)}
    events |= {(x.id, y.start): y for x in sentences.values() for y in x.sentence.triggers}
    rows = []
    for logged in sorted(log, key=lambda x: x.id):
        verdict, stored = logged.verdict, sentences[logged.verdict.sentence_id]
        if stored.split not in splits:
            continue
        row = vars(verdict) | (asdict(verdict.evidence) if verdict.evidence else {})
        row |= {
            "id": verdict.uid,
            "when_utc": f"{logged.at:%Y-%m-%d %H:%M:%S}",
            "verdict": verdict.decision.value,
            "split": stored.split.value,
            "doc": stored.document,
            "sentence": stored.position,
            "withdrawn": stored.withdrawn,
        }
        shown, accepted, proposed = verdict.shown, verdict.accepted, None
        if isinstance(shown, Link):
            row |= {"to_sentence": shown.second[0], "to_start": shown.second[1]}
            row |= {"relation": shown.relation, "accepted_relation": accepted and accepted.relation}
            shown, accepted = events.get(verdict.word), None
        elif isinstance(shown, Correction):
            row["verdict"] = ON_LABELS.get(verdict.decision, row["verdict"])
            proposed, accepted, shown = shown.after, accepted and accepted.after, shown.before
        for prefix, trigger in (("", shown), ("accepted_", accepted), ("proposed_", proposed)):
            if trigger:
                span = asdict(trigger) | {"text": stored.sentence.text(trigger.start, trigger.end)}
                row |= {prefix + name: value for name, value in span.items()}
        rows.append(row)
    columns = LOG_COLUMNS + LINK_COLUMNS * bool(on_links) + LABEL_COLUMNS * bool(on_labels)
    columns += ["group_uid"] * any(x.verdict.group_uid for x in log)
    return pd.DataFrame(rows, columns=columns, dtype=object)
