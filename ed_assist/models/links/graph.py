"""What a document's links imply, and where they contradict one another."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import pairwise

from ed_assist.core.link import Link, Pair, Place, Relation

START, END = 0, 1
#: What each relation says of two events' endpoints. In (event, endpoint, event, endpoint), the
#: first point is earlier than the second; only in `simultaneous` do they coincide.
ORDERS = {
    Relation.BEFORE: [(0, END, 1, START)],
    Relation.AFTER: [(1, END, 0, START)],
    Relation.INCLUDES: [(0, START, 1, START), (1, END, 0, END)],
    Relation.IS_INCLUDED: [(1, START, 0, START), (0, END, 1, END)],
    Relation.SIMULTANEOUS: [(a, end, 1 - a, end) for a in (0, 1) for end in (START, END)],
}
Interval = tuple[float, float]
Point = tuple[Place, int]
Chain = tuple[Link, ...]


def relation_of(one: Interval, other: Interval) -> Relation:
    """The relation of two intervals. It is vague for Allen's other relations, such as overlap."""
    if one == other:
        return Relation.SIMULTANEOUS
    both = one, other
    holding = (
        relation
        for relation, orders in ORDERS.items()
        if all(both[a][x] < both[b][y] for a, x, b, y in orders)
    )
    return next(holding, Relation.VAGUE)


def _orders(link: Link) -> list[tuple[Point, Point]]:
    orders = ORDERS.get(link.relation, [])
    return [((link.pair[a], x), (link.pair[b], y)) for a, x, b, y in orders]


class Timeline:
    """A graph of the events' starts and ends, whose edges lead to points that are no earlier."""

    def __init__(self, links: Iterable[Link]) -> None:
        import networkx as nx  # slow to import, and most projects have no links

        self._links = list(links)
        graph = self._graph = nx.DiGraph()  # type: nx.DiGraph[Point]
        for link in self._links:
            graph.add_edges_from(((place, START), (place, END)) for place in link.pair)
            graph.add_edges_from(_orders(link), link=link)
        self._later = cache(lambda point: nx.descendants(graph, point) if point in graph else ())

    def holds(self, link: Link) -> bool:
        return link.relation is self.relation(link.pair)

    def relation(self, pair: Pair) -> Relation:
        """The relation that the links imply for the pair, or vague."""
        # In reverse, since simultaneous events also have the orders of `includes`.
        for relation in reversed(ORDERS):
            if all(b in self._later(a) for a, b in _orders(Link(*pair, relation))):
                return relation
        return Relation.VAGUE

    def implied(self, pairs: Iterable[Pair]) -> list[Link]:
        """The links that are implied for these pairs."""
        links = (Link(*pair, self.relation(pair)) for pair in pairs)
        return [link for link in links if link.relation is not Relation.VAGUE]

    def chain(self, link: Link) -> Chain:
        """The given links from which an implied link follows."""
        return tuple(dict.fromkeys(x for a, b in _orders(link) for x in self._between(a, b)))

    def contradictions(self) -> list[Chain]:
        """Sets of links that cannot all be true. Each link that is in doubt is in at least one."""
        import networkx as nx

        groups = nx.strongly_connected_components(self._graph)
        group_of = {point: at for at, group in enumerate(groups) for point in group}
        chains: list[Chain] = []
        for link in (x for x in self._links if x.relation is not Relation.SIMULTANEOUS):
            for early, late in _orders(link):
                if group_of[early] == group_of[late] and not any(link in x for x in chains):
                    chains.append(tuple(dict.fromkeys([link, *self._between(late, early)])))
        return chains

    def _between(self, early: Point, late: Point) -> Iterator[Link]:
        import networkx as nx

        for edge in pairwise(nx.shortest_path(self._graph, early, late)):
            if link := self._graph.edges[edge].get("link"):
                yield link


def consistent_timeline(links: Sequence[Link]) -> Timeline:
    """The timeline without the links of any contradiction, from which anything would follow."""
    whole = Timeline(links)
    doubted = {link for chain in whole.contradictions() for link in chain}
    return consistent_timeline([x for x in links if x not in doubted]) if doubted else whole


def reduced(links: Iterable[Link]) -> list[Link]:
    """The links that are not vague and do not follow from the others."""
    needed = [link for link in links if link.relation is not Relation.VAGUE]
    for link in list(needed):
        if Timeline(others := [x for x in needed if x != link]).holds(link):
            needed = others
    return needed
