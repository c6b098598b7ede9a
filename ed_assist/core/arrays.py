"""Names for the kinds of NumPy array that the models pass around."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Indexes = NDArray[np.int64]
Floats = NDArray[Any]  # of any precision
Flags = NDArray[np.bool_]


def ranges(starts: Indexes, lengths: Indexes) -> Indexes:
    """The concatenation of `range(start, start + length)` for each start and length."""
    before = np.cumsum(lengths) - lengths
    rows: Indexes = np.repeat(starts - before, lengths) + np.arange(lengths.sum())
    return rows
