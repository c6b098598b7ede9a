"""The keys that a simulated reviewer needs for 80% of the misses, by word and card by card.

Usage: python -m benchmarks.by_word WORK_FOLDER CORPUS_FOLDER [--lines N] [--seed N]

A corpus with a second pass is reviewed in its dev split. Any other has 30% of its triggers hidden,
and is reviewed whole. Neither reviewer retrains, and neither is charged for mending a span. A
screen of 1366 by 768 pixels holds 15 lines. The scanned project is kept in the work folder.
"""

import json
import shutil
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from uuid import uuid4

import msgspec
import typer

from benchmarks.corpora import documents_of
from benchmarks.reviewer import SPLIT, scanned, second_pass_of
from benchmarks.trials import imported, trial_on
from ed_assist import Project
from ed_assist.core.corpus import Document, Split, Trigger, sentences_of
from ed_assist.core.evidence import Evidence
from ed_assist.project import CardFilter, outboxes
from ed_assist.review import cards, concordance, order, rechecks
from ed_assist.review.concordance import Search
from ed_assist.review.labels import all_sentences
from ed_assist.review.lines import Line
from ed_assist.store import review_queue
from ed_assist.store.database import in_parts

GOAL = 0.8
NAME = "simulated"
#: To choose a type that is not on offer: T, three letters and Enter.
OTHER_TYPE_KEYS = 5
#: To judge a line on its card: its letter, Enter, and the verdict.
OPENING_KEYS = 3
#: Places a sentence in any copy of the corpus: its split, its document and its position there.
Place = tuple[Split, str, int]
Misses = dict[Place, list[Trigger]]


class Reviewer:
    """Accepts a use that overlaps a miss, with the miss's type, and counts the keys."""

    def __init__(self, project: Project, misses: Misses) -> None:
        self.project = project
        self._unfound = {
            x.id: list(misses.get((x.split, x.document, x.position), []))
            for x in all_sentences(project.database)
        }
        self._goal = GOAL * sum(map(len, misses.values()))
        self.counts = Counter[str]()

    @property
    def is_done(self) -> bool:
        return self.counts["found"] >= self._goal

    def read(self, sentence_id: int, shown: Trigger, evidence: Evidence | None) -> dict[str, Any]:
        """The verdict on one use, as a browser would send it."""
        self.counts["read"] += 1
        accepted = None
        if miss := next(filter(shown.overlaps, self._unfound[sentence_id]), None):
            self._unfound[sentence_id].remove(miss)
            self.counts["found"] += 1
            accepted = miss
        verdict = {"decision": "accept" if accepted else "not_event", "accepted": accepted}
        return verdict | {"sentence_id": sentence_id, "shown": shown, "evidence": evidence}

    def send(self, entries: Sequence[dict[str, Any]]) -> None:
        for entry in entries:
            for part in (entry, *entry.get("lines", ())):
                part["uid"] = uuid4().hex
        delivery = outboxes.Delivery(NAME, False, msgspec.to_builtins(entries))
        with self.project.database.write() as connection:
            [receipt] = outboxes.save(connection, [delivery])
        if receipt.refused:
            raise RuntimeError(f"Verdicts were refused: {receipt.refused}")


def card_by_card(reviewer: Reviewer, splits: Sequence[Split]) -> None:
    """Takes the best cards. Review also mixes in random ones, which would only add keys."""
    database = reviewer.project.database
    while not reviewer.is_done:
        feedback, entries = order.recent_feedback(database), []
        with database.read() as connection:
            queue = review_queue.undecided(connection, CardFilter(splits))
            best = order.as_suggestions(
                connection, order.best_words(queue, feedback, cards.BATCH_SIZE)
            )
            offers = [(x.sentence_id, cards.Offer(x.label, x.evidence)) for x in best]
            batch = cards.build(connection, offers)
        if not batch:
            return
        for card, suggestion in zip(batch, best, strict=True):
            entries.append(reviewer.read(card.sentence_id, suggestion.label, suggestion.evidence))
            reviewer.counts["verdict keys"] += 1
            accepted = entries[-1]["accepted"]
            if accepted and accepted.type != suggestion.label.type:
                is_offered = accepted.type in [x.trigger.type for x in card.offers[:3]]
                reviewer.counts["type keys"] += 1 if is_offered else OTHER_TYPE_KEYS
            if reviewer.is_done:
                break
        reviewer.send(entries)


def by_word(reviewer: Reviewer, splits: Sequence[Split], lines_on_screen: int) -> None:
    """Gives one verdict to each screen of lines, and one to each recheck."""
    database = reviewer.project.database
    while not reviewer.is_done:
        lines, groups = concordance.next_batch(database, NAME, Search(splits=splits)).lines, []
        if not lines:
            break
        whole_screens = lines[: len(lines) - len(lines) % lines_on_screen] or lines
        for screen in in_parts(whole_screens, lines_on_screen):
            groups.append({"lines": _judge_screen(reviewer, screen)})
            if reviewer.is_done:
                break
        reviewer.send(groups)
    with database.read() as connection:
        due = len(rechecks.due(connection, NAME, at_end=True))
    reviewer.counts.update({"recheck keys": due, "read": due})


def _judge_screen(reviewer: Reviewer, screen: Sequence[Line]) -> list[dict[str, Any]]:
    entries = [reviewer.read(x.key[0], x.triggers[0], x.evidence) for x in screen]
    answers = Counter[bool]()
    for line, entry in zip(screen, entries, strict=True):
        accepted, types = entry["accepted"], [x.type for x in line.triggers]
        if not accepted or accepted.type == types[0]:
            answers[bool(accepted)] += 1
        elif accepted.type in types:
            reviewer.counts["type keys"] += types.index(accepted.type)
        else:
            reviewer.counts["type keys"] += OPENING_KEYS + OTHER_TYPE_KEYS
    reviewer.counts["marking keys"] += min(answers[True], answers[False])
    reviewer.counts["verdict keys"] += 1
    return entries


def _places(documents: Sequence[Document]) -> list[Place]:
    return [(x.split, x.id, at) for x in documents for at in range(len(x.sentences))]


def prepare(
    corpus: Path, folder: Path, seed: int
) -> tuple[dict[Place, list[Trigger]], list[Split]]:
    """Makes the scanned project if it is not there. Returns the misses and the splits to review."""
    if (corpus / "revised").is_dir():
        second = second_pass_of(corpus)
        if not folder.exists():
            scanned(corpus, second, seed, folder, folder.with_name(f"{corpus.name}-cache"))
        places = _places(second.documents)
        return {places[index]: misses for index, misses in second.misses.items()}, [SPLIT]
    trial = trial_on(documents := documents_of(corpus), seed)
    if not folder.exists():
        imported(trial, folder).scan(seed=seed)
    both = zip(_places(documents), sentences_of(documents), trial.sentences, strict=True)
    hidden = {at: [x for x in full.triggers if x not in given.triggers] for at, full, given in both}
    return hidden, list(Split)


def main(work: Path, corpus: Path, lines: int = 15, seed: int = 0) -> None:
    folder = work / f"{corpus.name}-{seed}"
    misses, splits = prepare(corpus, folder, seed)
    totals = []
    for way in ("by word", "card by card"):
        with TemporaryDirectory() as scratch:
            shutil.copy(folder / "project.sqlite", scratch)
            reviewer = Reviewer(Project(scratch), misses)
            if way == "by word":
                by_word(reviewer, splits, lines)
            else:
                card_by_card(reviewer, splits)
        counts = reviewer.counts
        keys = sum(count for name, count in counts.items() if name.endswith("keys"))
        totals.append((keys, keys - counts["type keys"], counts["read"]))
        print(
            json.dumps({"way": way, "reached": reviewer.is_done, "keys": keys} | counts), flush=True
        )
    names = "keys", "keys without those that change a type", "uses read"
    for name, one, other in zip(names, *totals, strict=True):
        print(f"By word over card by card, {name}: {one / other:.3f}")


if __name__ == "__main__":
    typer.run(main)
