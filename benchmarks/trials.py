"""What the benchmarks share: a corpus with 30% of its triggers hidden."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from ed_assist import Project
from ed_assist.core.corpus import Document, Split
from ed_assist.formats import oneie
from ed_assist.research.hide_and_find import HIDDEN_SHARE, Hiding, Trial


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
            file.write_bytes(oneie.write([x for x in trial.given if x.split is split]))
            project.import_files(file)
    return project
