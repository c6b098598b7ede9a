"""What the benchmarks share: a corpus with 30% of its triggers hidden, and cleanlab's ranking."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from ed_assist import Project
from ed_assist.baselines.token_classifier import Classified
from ed_assist.corpus import Document, Split
from ed_assist.evaluation.hide_and_find import Trial
from ed_assist.evaluation.hiding import Hiding, Placed
from ed_assist.formats import oneie

HIDDEN_SHARE = 0.3


def trial_on(
    documents: Sequence[Document],
    seed: int = 0,
    hiding: Hiding = Hiding.RANDOM,
    split: Split = Split.TEST,
) -> Trial:
    return Trial(documents, HIDDEN_SHARE, seed, hiding, split)


def imported(trial: Trial, folder: Path) -> Project:
    project = Project(folder, create=True)
    with TemporaryDirectory() as scratch:
        for split in Split:
            file = Path(scratch) / f"{split}.jsonl"
            file.write_bytes(oneie.write([each for each in trial.given if each.split is split]))
            project.import_files(file)
    return project


def by_cleanlab(classified: Classified) -> list[Placed]:
    """Unlabelled words by cleanlab's label quality, worst first, each with its likeliest type."""
    from cleanlab.token_classification.rank import get_label_quality_scores

    examples, probabilities = classified.examples, classified.probabilities
    classes = np.zeros(len(examples.sentence_of), dtype=int)
    classes[examples.triggers[0]] = examples.triggers[1] + 1
    cuts = np.flatnonzero(np.diff(examples.sentence_of[classified.rows])) + 1
    labels = [own.tolist() for own in np.split(classes[classified.rows], cuts)]
    _, quality = get_label_quality_scores(labels, np.split(probabilities, cuts))
    order = np.argsort(np.concatenate(quality), kind="stable")
    return classified.unlabelled(order, probabilities[order, 1:].argmax(axis=1))
