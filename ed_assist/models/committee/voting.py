"""Trains the committee's members, and collects their predictions on unseen sentences."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import torch

from ed_assist.core.corpus import Document
from ed_assist.models.baselines.token_classifier import softmax_loss
from ed_assist.models.committee.members import Kind, Member
from ed_assist.models.committee.networks import Network, edges_of
from ed_assist.models.triggers.config import ModelConfig
from ed_assist.models.triggers.data import Examples, Fold, IndexedTrigger, Partition
from ed_assist.models.triggers.detector import detect
from ed_assist.models.triggers.model import EncodedCorpus
from ed_assist.models.triggers.settings import MIN_TRIGGERS, LearnFrom, Settings
from ed_assist.models.triggers.training import TrainingPlan, train
from ed_assist.runtime.devices import best_device, out_of_memory_as_scan_error
from ed_assist.runtime.progress import Progress
from ed_assist.runtime.workers import LOCAL, Workers


@dataclass(frozen=True)
class Votes:
    """The members' predictions. Sentences are identified by their index in `sentences_of`."""

    seen: list[int]  # the sentences that were voted on
    predictions: dict[Member, list[IndexedTrigger]]


@out_of_memory_as_scan_error()
def vote(
    documents: Sequence[Document],
    members: Sequence[Member],
    encoder: str,
    cache: Path,
    progress: Progress,
    parses: Mapping[int, Sequence[int]] | None = None,
    *,
    on_train: bool = False,
    workers: Workers = LOCAL,
) -> Votes:
    """Trains each member on train, as in the paper, and has it vote on dev and test.

    With `on_train`, the members also vote on train, one half at a time.
    """
    settings = Settings(encoder=encoder, folds=2, batch_size=32, min_steps=150)
    partition, folds = _folds(documents, settings, on_train=on_train)
    reading = progress.part(0, 0.1, "Reading the corpus with the encoder")
    corpus = EncodedCorpus(settings).load(partition.sentences, cache, reading, workers)
    config = ModelConfig.from_labels(partition.sentences_at(partition.learnable), settings, {})
    examples = Examples(partition.sentences, config.types)
    edges = np.zeros((len(examples.sentence_of), 1), dtype=np.int64)
    if any(member.kind is Kind.GRAPH for member in members):
        edges = edges_of(
            examples, corpus.encoder, parses or {}, progress.part(0.1, 0.2, "Finding edges")
        )

    def predictions_of(member: Member, member_progress: Progress) -> list[IndexedTrigger]:
        seeded, predicted = replace(config, settings=replace(settings, seed=member.seed)), []
        for number, (training, scored) in enumerate(folds):
            part = member_progress.part(number / len(folds), (number + 1) / len(folds))
            torch.manual_seed(member.seed)
            network = Network(seeded, corpus, member, examples, edges).to(best_device())
            plan = TrainingPlan.from_scratch(examples, training, settings)
            train(network, examples, plan, part.part(0, 0.9), softmax_loss)
            detections = detect(network, examples, scored, part.part(0.9, 1))
            predicted += [(index, trigger) for index, trigger, _ in detections]
        return predicted

    voting, count = progress.part(0.2, 1), len(members)
    stages = (f"Committee member {at + 1} of {count}" for at in range(count))
    parts = (voting.part(at / count, (at + 1) / count, name) for at, name in enumerate(stages))
    predictions = workers.run(
        [(partial(predictions_of, x), part) for x, part in zip(members, parts, strict=True)]
    )
    seen = np.concatenate([scored for _, scored in folds])
    return Votes(seen.tolist(), dict(zip(members, predictions, strict=True)))


def _folds(
    documents: Sequence[Document], settings: Settings, *, on_train: bool
) -> tuple[Partition, list[Fold]]:
    """The sentences to train and to vote on. Without usable splits, these are the two halves."""
    partition = Partition(documents, replace(settings, learn_from=LearnFrom.TRAIN))
    if len(partition.held_out) and partition.label_count(partition.train) >= MIN_TRIGGERS:
        return partition, [
            (partition.train, partition.held_out),
            *(partition.folds(partition.learnable) if on_train else []),
        ]
    partition = Partition(documents, settings)
    partition.require_labels()
    return partition, partition.folds(partition.learnable)
