"""One line on why a word is suggested."""

from collections.abc import Iterator

import numpy as np

from ed_assist.localize.examples import Indexes
from ed_assist.localize.signals import Labels


def reasons(labels: Labels, rows: Indexes, types: Indexes) -> Iterator[str]:
    words, documents = labels.examples.words, labels.documents
    word_in_document = np.unique(words * (documents.max() + 1) + documents, return_inverse=True)[1]
    counts = (
        *labels.elsewhere(words, rows, types),
        labels.elsewhere(word_in_document, rows, types)[0],
        labels.elsewhere(documents, rows, types)[0],
    )
    for kind, *numbers in zip(types.tolist(), *(each.tolist() for each in counts), strict=True):
        yield _reason(labels.examples.types[kind], *numbers)


def _reason(name: str, labelled: int, uses: int, labelled_here: int, of_type_here: int) -> str:
    if labelled:
        times = "time" if uses == 1 else "times"
        here = f", {labelled_here:,} in this document" if labelled_here else ""
        return f"labelled {name} {labelled:,} of {uses:,} {times} elsewhere{here}"
    others = {0: "", 1: "its one other use is not labelled so"}
    clauses = [
        f"reads like other {name} triggers",
        f"this document has {of_type_here:,}" if of_type_here else "",
        others.get(uses, f"none of its {uses:,} other uses is labelled so"),
    ]
    return "; ".join(filter(None, clauses))
