"""How many people are at a desk, and so how often each may ask for cards."""

import time
from collections import defaultdict

from ed_assist.review.cards import CROWD

#: An open page is heard from more often than this.
PRESENT_SECONDS = 45
REST_FOR_EACH = 0.25
#: A hand of cards must last this long.
LONGEST_REST = 15

_last_seen: defaultdict[str, dict[str, float]] = defaultdict(dict)


def join(project: str, reviewer: str) -> int:
    """How many are there, with this one."""
    _last_seen[project][reviewer] = now = time.monotonic()
    return sum(now - seen < PRESENT_SECONDS for seen in list(_last_seen[project].values()))


def rest_ms(crowd: int) -> int:
    """Between two deals."""
    return round(1000 * min(LONGEST_REST, REST_FOR_EACH * crowd)) if crowd > CROWD else 0
