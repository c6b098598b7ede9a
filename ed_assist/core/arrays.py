"""Names for the kinds of NumPy array that the models pass around."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Indexes = NDArray[np.int64]
Floats = NDArray[Any]  # of any precision
Flags = NDArray[np.bool_]


def ranges(starts: Indexes, lengths: Indexes) -> Indexes:
    """The runs start, start + 1, ... of these lengths, one after another."""
    before = np.cumsum(lengths) - lengths
    rows: Indexes = np.repeat(starts - before, lengths) + np.arange(lengths.sum())
    return rows
