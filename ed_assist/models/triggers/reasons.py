"""One line on why a word is suggested."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ed_assist.core.arrays import Indexes
from ed_assist.models.triggers.ranking import Labels

#: A word that is labelled less often than this is no reason by itself.
SELDOM = 0.02


def reasons(labels: Labels, rows: Indexes, types: Indexes, lengths: Indexes) -> Iterator[str]:
    words, documents = labels.examples.words, labels.documents
    counts = (
        *labels.elsewhere(words, rows, types),
        *labels.elsewhere(_pairs(words, np.roll(words, -1)), rows, types),
        labels.elsewhere(_pairs(words, documents), rows, types)[0],
        labels.elsewhere(documents, rows, types)[0],
    )
    for kind, length, labelled, uses, pair_labelled, pair_uses, here, of_type in zip(
        *(column.tolist() for column in (types, lengths, *counts)), strict=True
    ):
        name = labels.examples.types[kind]
        if length > 1 and pair_labelled:
            subject = "its first two words are " if length > 2 else ""
            yield subject + _labelled(name, pair_labelled, pair_uses)
        elif labelled > SELDOM * uses:
            subject = "its first word is " if length > 1 else ""
            in_document = f", {here:,} in this document" if here else ""
            yield subject + _labelled(name, labelled, uses) + in_document
        else:
            in_document = f"; this document has {of_type:,}" if of_type else ""
            against = f"; {_labelled('so', labelled, uses)}" if uses and length == 1 else ""
            yield f"reads like other {name} triggers{in_document}{against}"


def _labelled(name: str, labelled: int, uses: int) -> str:
    return f"labelled {name} {labelled:,} of {uses:,} time{'s' * (uses != 1)} elsewhere"


def _pairs(keys: Indexes, others: Indexes) -> Indexes:
    """A key for each pair of keys."""
    pairs: Indexes = keys * (others.max() + 1) + others
    return pd.factorize(pairs)[0]
