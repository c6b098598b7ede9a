"""What each relation says of two intervals' ends."""

from ed_assist.core.link import Relation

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
