"""What each relation says of two intervals' ends, and the transitivity that follows."""

from collections import defaultdict
from itertools import combinations, product

from ed_assist.link import Relation

START, END = 0, 1
#: Each is (event, end, event, end): the first point is no later than the second. Only in
#: `simultaneous` may they coincide.
ORDERS = {
    Relation.BEFORE: [(0, END, 1, START)],
    Relation.AFTER: [(1, END, 0, START)],
    Relation.INCLUDES: [(0, START, 1, START), (1, END, 0, END)],
    Relation.IS_INCLUDED: [(1, START, 0, START), (0, END, 1, END)],
    Relation.SIMULTANEOUS: [(own, end, 1 - own, end) for own in (0, 1) for end in (START, END)],
}
Interval = tuple[float, float]


def relation_of(one: Interval, other: Interval) -> Relation:
    """Vague for the rest of Allen's thirteen, such as an overlap."""
    if one == other:
        return Relation.SIMULTANEOUS
    both = one, other
    holding = (
        relation
        for relation, orders in ORDERS.items()
        if all(both[a][x] < both[b][y] for a, x, b, y in orders)
    )
    return next(holding, Relation.VAGUE)


def _transitivity() -> dict[tuple[Relation, Relation], frozenset[Relation]]:
    """Six points suffice to lay out three intervals in every way. Vague says nothing."""
    table = defaultdict(set)
    for a, b, c in product(combinations(range(6), 2), repeat=3):
        table[relation_of(a, b), relation_of(b, c)].add(relation_of(a, c))
    return {
        (one, other): frozenset(Relation if Relation.VAGUE in (one, other) else found)
        for (one, other), found in table.items()
    }


#: From how A stands to B and B to C, how A can stand to C.
TRANSITIVITY = _transitivity()
