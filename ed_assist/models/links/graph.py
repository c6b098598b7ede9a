"""What a document's links imply, and where they contradict one another."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import pairwise

from ed_assist.core.link import Link, Pair, Place, Relation
from ed_assist.models.links.algebra import END, ORDERS, START

Point = tuple[Place, int]
Chain = tuple[Link, ...]


def _orders(link: Link) -> list[tuple[Point, Point]]:
    orders = ORDERS.get(link.relation, [])
    return [((link.pair[a], x), (link.pair[b], y)) for a, x, b, y in orders]


class Timeline:
    """The events' starts and ends, with an edge from each point to those known to be no earlier."""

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
        # Backwards, since simultaneous events also have the orders of `includes`.
        for relation in reversed(ORDERS):
            if all(b in self._later(a) for a, b in _orders(Link(*pair, relation))):
                return relation
        return Relation.VAGUE

    def implied(self, pairs: Iterable[Pair]) -> list[Link]:
        found = (Link(*pair, self.relation(pair)) for pair in pairs)
        return [each for each in found if each.relation is not Relation.VAGUE]

    def chain(self, link: Link) -> Chain:
        """The links from which one that holds follows."""
        return tuple(dict.fromkeys(x for a, b in _orders(link) for x in self._between(a, b)))

    def contradictions(self) -> list[Chain]:
        """Sets of links that cannot all be true. Each link that is in doubt is in at least one."""
        import networkx as nx

        groups = nx.strongly_connected_components(self._graph)
        group_of = {point: at for at, group in enumerate(groups) for point in group}
        found: list[Chain] = []
        for link in (x for x in self._links if x.relation is not Relation.SIMULTANEOUS):
            for early, late in _orders(link):
                if group_of[early] == group_of[late] and not any(link in x for x in found):
                    found.append(tuple(dict.fromkeys([link, *self._between(late, early)])))
        return found

    def _between(self, early: Point, late: Point) -> Iterator[Link]:
        import networkx as nx

        for edge in pairwise(nx.shortest_path(self._graph, early, late)):
            if link := self._graph.edges[edge].get("link"):
                yield link


def sound(links: Sequence[Link]) -> Timeline:
    """Without the links of any contradiction, from which anything would follow."""
    whole = Timeline(links)
    doubted = {link for chain in whole.contradictions() for link in chain}
    return sound([each for each in links if each not in doubted]) if doubted else whole


def reduced(links: Iterable[Link]) -> list[Link]:
    """Without those that the others imply."""
    kept = [each for each in links if each.relation is not Relation.VAGUE]
    for link in list(kept):
        if Timeline(others := [each for each in kept if each != link]).holds(link):
            kept = others
    return kept
