"""A simulated review that starts from the types' names and guidelines, against a search for stems.

Usage: python -m benchmarks.no_labels CACHE_FOLDER TABLE FILE... [--seeds N] [--skip DOCUMENTS]

TABLE is a TSV file with the columns corpus, type, guideline and stems. Each FILE is a labelled
split, in a folder with its corpus's name. The product sees neither its labels nor the stems.
"""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

import pandas as pd
import typer

from benchmarks.corpora import documents_of
from benchmarks.reviewer import as_cards
from ed_assist import Project
from ed_assist.core.corpus import Document, Sentence, Trigger
from ed_assist.formats import oneie

DOCUMENTS, ROUNDS, CARDS_PER_ROUND, LABELLED_SENTENCES = 30, 3, 50, 10
Place = tuple[str, int]  # a document's id, and a sentence's index in it


@dataclass(frozen=True)
class Reviewer:
    """Accepts a card that overlaps a trigger of its type, unless that has been found already."""

    sentences: Mapping[Place, Sentence]
    found: set[tuple[Place, Trigger]]

    def accepts(self, place: Place, card: Trigger) -> bool:
        triggers = filter(card.is_same_event, self.sentences[place].triggers)
        new = [(place, x) for x in triggers if (place, x) not in self.found][:1]
        self.found.update(new)
        return bool(new)

    def figures(self) -> dict[str, float]:
        return {"found": len(self.found), "types": len({x.type for _, x in self.found})}


def by_place(documents: Sequence[Document], types: pd.DataFrame) -> dict[Place, Sentence]:
    """The sentences, with only the labels of the table's types."""
    names = set(types["type"])
    return {
        (document.id, at): replace(x, triggers=tuple(y for y in x.triggers if y.type in names))
        for document in documents
        for at, x in enumerate(document.sentences)
    }


def search(sentences: Mapping[Place, Sentence], types: pd.DataFrame) -> dict[str, float]:
    """Reads the first words that begin with a stem, in the corpus's order."""
    stems = dict(zip(types["type"], (tuple(x.split()) for x in types["stems"]), strict=True))
    hits = [
        (place, Trigger(at, at + 1, name))
        for place, sentence in sentences.items()
        for at, token in enumerate(sentence.tokens)
        for name in stems
        if token.lower().startswith(stems[name])
    ]
    reviewer = Reviewer(sentences, set())
    for hit in hits[: ROUNDS * CARDS_PER_ROUND]:
        reviewer.accepts(*hit)
    return reviewer.figures()


def review(
    sentences: Mapping[Place, Sentence],
    labelled: Sequence[Sentence],
    types: pd.DataFrame,
    cache: Path,
) -> dict[str, float]:
    """Reviews the sentences as unlabelled text, beside some labelled ones."""
    reviewer, promised = Reviewer(sentences, set()), 0.0
    with TemporaryDirectory() as scratch:
        project = Project(Path(scratch, "project"), create=True)
        cache.mkdir(parents=True, exist_ok=True)
        project.database.cache.symlink_to(cache.resolve())
        records = [{"doc": doc, "tokens": list(x.tokens)} for (doc, _), x in sentences.items()]
        project.import_data(records, name="text", split="dev")
        if labelled:
            file = Path(scratch, "train.jsonl")
            file.write_bytes(oneie.write([Document("labelled", tuple(labelled))]))
            project.import_files(file)
        for name, guideline in zip(types["type"], types["guideline"], strict=True):
            project.set_event_type(name, guideline)
        for _ in range(ROUNDS):
            project.scan()
            verdicts: list[tuple[int, Literal["accept", "reject"]]] = []
            for card in as_cards(project.suggestions("dev"))[:CARDS_PER_ROUND]:
                first = card[0]
                promised += first.accept_probability
                span = Trigger(first.start, first.end, first.type)
                accepted = reviewer.accepts((first.doc, first.sentence), span)
                verdicts += [(first.id, "accept")] if accepted else [(x.id, "reject") for x in card]
            project.decide(verdicts, reviewer="simulated")
    return reviewer.figures() | {"promised": promised}


def main(cache: Path, table: Path, files: list[Path], seeds: int = 3, skip: int = 0) -> None:
    all_types = pd.read_csv(table, sep="\t")
    for file in files:
        types, documents = all_types[all_types["corpus"] == file.parent.name], documents_of(file)
        sentences = by_place(documents[skip : skip + DOCUMENTS], types)
        # The labelled sentences come from other documents, so that as much is left to find.
        others = [x for x in by_place(documents[skip + DOCUMENTS :], types).values() if x.triggers]
        rows = {
            "search": search(sentences, types),
            "no labels": review(sentences, [], types, cache),
        }
        for seed in range(seeds):
            labelled = random.Random(seed).sample(others, LABELLED_SENTENCES)
            rows[f"labelled sentences, seed {seed}"] = review(sentences, labelled, types, cache)
        figures = pd.DataFrame(rows).T
        figures["over search"] = figures["found"] / rows["search"]["found"]
        triggers = [x.type for sentence in sentences.values() for x in sentence.triggers]
        print(f"{file.parent.name}: {len(triggers)} triggers of {len(set(triggers))} types")
        print(figures.round(2).to_string(), flush=True)


if __name__ == "__main__":
    typer.run(main)
