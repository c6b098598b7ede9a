"""Reuses results that take every verdict to compute, so that a large team need not wait."""

import time
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

T = TypeVar("T")
#: A result is reused until this many times its own duration has passed.
LIFE = 20
_results: dict[Hashable, tuple[float, Any]] = {}


def recent(key: Hashable, compute: Callable[[], T], *, may_reuse: bool) -> T:
    """What `compute` returns or, if that is allowed, what it returned lately for this key."""
    if not may_reuse:
        return compute()
    started = time.monotonic()
    for other, (expires, _) in list(_results.items()):
        if expires < started:
            _results.pop(other, None)
    if (entry := _results.get(key)) is None:
        value, now = compute(), time.monotonic()
        _results[key] = entry = now + LIFE * (now - started), value
    result: T = entry[1]
    return result
