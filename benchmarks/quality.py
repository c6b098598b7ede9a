"""Hide and find on the test split of each corpus, as the mean and spread of three seeds.

Usage: python -m benchmarks.quality CORPUS_FOLDER...
"""

import sys
from pathlib import Path
from statistics import mean, stdev
from tempfile import TemporaryDirectory

from ed_assist.corpus import Split
from ed_assist.evaluation.hide_and_find import Method, evaluate
from ed_assist.formats.files import read_paths
from ed_assist.localize.settings import Settings
from ed_assist.progress import Progress

SEEDS = (0, 1, 2)
HIDDEN_SHARE = 0.3
COLUMNS = ("ap", "ap_model_alone", "ap_word_list", "ap_exact_span", "recall_at_2n", "f1")


def main(corpora: list[Path]) -> None:
    print("| corpus |", " | ".join(COLUMNS), "|")
    for corpus in corpora:
        documents = [document for file in read_paths([corpus]) for document in file.documents]
        runs = []
        with TemporaryDirectory() as cache:
            for seed in SEEDS:
                trial = (Method.QUICK, HIDDEN_SHARE, Split.TEST, Settings(seed=seed))
                runs.append(evaluate(documents, *trial, Path(cache), Progress()))
                print(corpus.name, seed, runs[-1], file=sys.stderr, flush=True)
        columns = ([getattr(run, name) for run in runs] for name in COLUMNS)
        cells = (f"{mean(values):.1f} ± {stdev(values):.1f}" for values in columns)
        print(f"| {corpus.name} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main([Path(argument) for argument in sys.argv[1:]])
