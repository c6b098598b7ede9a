"""Trains the members, and has each predict on sentences that it has not learned from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import torch

from ed_assist.core.arrays import Indexes
from ed_assist.core.corpus import Document, Trigger
from ed_assist.models.baselines.token_classifier import softmax_loss
from ed_assist.models.committee.edges import edges_of
from ed_assist.models.committee.members import Kind, Member
from ed_assist.models.committee.networks import Network
from ed_assist.models.triggers.blueprint import Blueprint
from ed_assist.models.triggers.detector import detect
from ed_assist.models.triggers.examples import Examples
from ed_assist.models.triggers.layout import Layout
from ed_assist.models.triggers.scorers import Corpus
from ed_assist.models.triggers.settings import MIN_TRIGGERS, LearnFrom, Settings
from ed_assist.models.triggers.training import Course, train
from ed_assist.runtime.devices import best_device, refusing_out_of_memory
from ed_assist.runtime.progress import Progress
from ed_assist.runtime.workers import ALONE, Workers


@dataclass(frozen=True)
class Votes:
    """Sentences are named by their index in `sentences_of(documents)`."""

    seen: list[int]
    predictions: dict[Member, list[tuple[int, Trigger]]]


@refusing_out_of_memory()
def vote(
    documents: Sequence[Document],
    members: Sequence[Member],
    encoder: str,
    cache: Path,
    progress: Progress,
    parses: Mapping[int, Sequence[int]] | None = None,
    *,
    on_train: bool = False,
    workers: Workers = ALONE,
) -> Votes:
    """As in the paper, members learn from train and vote on dev and test."""
    settings = Settings(encoder=encoder, folds=2, batch_size=32, min_steps=150)
    layout, tasks = _tasks(documents, settings, on_train=on_train)
    reading = progress.part(0, 0.1, "Reading the corpus with the encoder")
    corpus = Corpus(settings).read(layout.sentences, cache, reading, workers)
    blueprint = Blueprint.for_labels(layout.at(layout.learned), settings, {})
    examples = Examples(layout.sentences, blueprint.types)
    edges = np.zeros((len(examples.sentence_of), 1), dtype=np.int64)
    if any(each.kind is Kind.GRAPH for each in members):
        edges = edges_of(
            examples, corpus.encoder, parses or {}, progress.part(0.1, 0.2, "Finding edges")
        )

    def predictions_of(member: Member, own: Progress) -> list[tuple[int, Trigger]]:
        seeded, predicted = replace(blueprint, settings=replace(settings, seed=member.seed)), []
        for turn, (learned, scored) in enumerate(tasks):
            part = own.part(turn / len(tasks), (turn + 1) / len(tasks))
            torch.manual_seed(member.seed)
            network = Network(seeded, corpus, member, examples, edges).to(best_device())
            course = Course.whole(examples, learned, settings)
            train(network, examples, course, part.part(0, 0.9), softmax_loss)
            found = detect(network, examples, scored, part.part(0.9, 1))
            predicted += [(index, trigger) for index, trigger, _ in found]
        return predicted

    voting, count = progress.part(0.2, 1), len(members)
    stages = (f"Committee member {at + 1} of {count}" for at in range(count))
    parts = (voting.part(at / count, (at + 1) / count, name) for at, name in enumerate(stages))
    predictions = workers.run(
        [(partial(predictions_of, each), part) for each, part in zip(members, parts, strict=True)]
    )
    seen = np.concatenate([scored for _, scored in tasks])
    return Votes(seen.tolist(), dict(zip(members, predictions, strict=True)))


def _tasks(
    documents: Sequence[Document], settings: Settings, *, on_train: bool
) -> tuple[Layout, list[tuple[Indexes, Indexes]]]:
    """What to learn from and what to vote on. Without such splits, each half votes on the other."""
    layout = Layout(documents, replace(settings, learn_from=LearnFrom.TRAIN))
    if len(layout.held_out) and layout.label_count(layout.in_train) >= MIN_TRIGGERS:
        return layout, [
            (layout.in_train, layout.held_out),
            *(layout.folds(layout.learned) if on_train else []),
        ]
    layout = Layout(documents, settings)
    layout.require_labels()
    return layout, layout.folds(layout.learned)
