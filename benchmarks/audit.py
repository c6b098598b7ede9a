"""How often the audit's 95% interval holds the truth, with a simulated reader who misses nothing.

Usage: python -m benchmarks.audit CORPUS_FOLDER...
"""

import sys
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.corpora import documents_of
from ed_assist.core.corpus import Split, sentences_of
from ed_assist.research.hide_and_find import Hiding, hide
from ed_assist.study.statistics import remaining

DRAWS = 500
HIDDEN_SHARES = (0.3, 0.05, 0.01)
SENTENCES_READ = (50, 200, 800)


def main(corpora: list[Path]) -> None:
    rows, random = [], np.random.default_rng(0)
    for corpus in corpora:
        full = [document for document in documents_of(corpus) if document.split is not Split.TRAIN]
        for hiding, share in product((Hiding.RANDOM, Hiding.WORDS), HIDDEN_SHARES):
            pairs = zip(sentences_of(full), sentences_of(hide(full, share, 0, hiding)), strict=True)
            misses = np.array([len(whole.triggers) - len(left.triggers) for whole, left in pairs])
            for read in (size for size in SENTENCES_READ if size < len(misses)):
                held = 0
                for _ in range(DRAWS):
                    sampled = random.choice(misses, read, replace=False)
                    _, (low, high) = remaining(sampled.tolist(), len(misses))
                    held += low <= misses.sum() - sampled.sum() <= high
                rows.append((corpus.name, hiding, misses.sum(), read, held / DRAWS))
    table = pd.DataFrame(rows, columns=["corpus", "hiding", "misses", "read", "held"])
    print(table.to_string(index=False), table["held"].describe().to_string(), sep="\n")


if __name__ == "__main__":
    main([Path(argument) for argument in sys.argv[1:]])
