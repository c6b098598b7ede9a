"""The integer program: one relation for each pair, transitive, with the highest total score.

Few of the transitivity constraints ever bind. So the relaxation is solved first, and a constraint
is added only once a solution breaks it.
"""

import time
from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations, product

import highspy
import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ed_assist.core.link import Pair, Relation
from ed_assist.errors import ScanError
from ed_assist.models.links import SOLVER_SECONDS
from ed_assist.models.links.graph import relation_of

Floats = NDArray[np.float64]
Indexes = NDArray[np.intp]
RELATIONS = list(Relation)
RELATION_COUNT = len(RELATIONS)
TOLERANCE = 1e-6


class OutOfTimeError(ScanError):
    pass


def _transitivity() -> dict[tuple[Relation, Relation], frozenset[Relation]]:
    """Tries every layout of three intervals on six points, which suffice. Vague allows anything."""
    table = defaultdict(set)
    for a, b, c in product(combinations(range(6), 2), repeat=3):
        table[relation_of(a, b), relation_of(b, c)].add(relation_of(a, c))
    return {
        (one, other): frozenset(Relation if Relation.VAGUE in (one, other) else possible)
        for (one, other), possible in table.items()
    }


#: The possible relations of A to C, given those of A to B and of B to C.
TRANSITIVITY = _transitivity()


def _triangle_rules() -> Floats:
    """The transitivity constraints on three events, as coefficients: [rule, side * relation].

    The sides of events i < j < k are ij, jk and ik. Each rule's weighted sum must be at most 1.
    """
    ways_round = [  # two sides and the third, each with whether it is read backwards
        ((0, False), (1, False), (2, False)),
        ((0, True), (2, False), (1, False)),
        ((2, False), (1, True), (0, False)),
    ]
    rules = []
    for sides in ways_round:
        for (one, other), possible in TRANSITIVITY.items():
            if len(possible) < RELATION_COUNT:
                rule = np.zeros((3, RELATION_COUNT))
                terms = zip(sides, ([one], [other], possible), (1, 1, -1), strict=True)
                for (side, backwards), relations, sign in terms:
                    for x in relations:
                        rule[side, RELATIONS.index(x.inverse if backwards else x)] = sign
                rules.append(rule.ravel())
    return np.array(rules)


RULES = _triangle_rules()


def triangles(pairs: Sequence[Pair]) -> Indexes:
    """Every three events that are paired with one another: [triangle, side], by pair's position."""
    at, later = {pair: at for at, pair in enumerate(pairs)}, defaultdict(list)
    for first, second in sorted(pairs):
        later[first].append(second)
    sides = [
        (at[i, j], at[j, k], at[i, k])
        for i, others in later.items()
        for j, k in combinations(others, 2)
        if (j, k) in at
    ]
    return np.array(sides, dtype=np.intp).reshape(-1, 3)


def solve(
    pairs: Sequence[Pair], scores: Floats, seconds: float = SOLVER_SECONDS, *, lazily: bool = True
) -> list[Relation]:
    """The transitive choice of relations with the highest total of `scores`, [pair, relation].

    Without `lazily`, every constraint is added at once, which is slower.
    """
    program, sides = _Program(scores, time.monotonic() + seconds), triangles(pairs)
    chosen = np.eye(RELATION_COUNT)[scores.argmax(axis=1)]
    if not lazily and len(sides):
        program.constrain(sides, np.ones((len(sides), len(RULES)), dtype=bool))
        program.require_integers()
        chosen = program.best()
    while True:
        broken = chosen[sides].reshape(-1, 3 * RELATION_COUNT) @ RULES.T > 1 + 10 * TOLERANCE
        if broken.any():
            program.constrain(sides, broken)
        elif (chosen.max(axis=1, initial=0) < 1 - 10 * TOLERANCE).any():
            program.require_integers()
        else:
            return [RELATIONS[at] for at in chosen.argmax(axis=1)]
        chosen = program.best()


class _Program:
    """A linear program in HiGHS, with a variable from 0 to 1 for each pair and relation."""

    def __init__(self, scores: Floats, deadline: float) -> None:
        self._deadline, self._size, self._is_integer = deadline, scores.size, False
        highs = self._highs = highspy.Highs()
        highs.silent()
        highs.setOptionValue("mip_rel_gap", 0)  # given links would dwarf any relative gap
        self._columns = np.arange(scores.size, dtype=np.int32)
        highs.addVars(scores.size, np.zeros(scores.size), np.ones(scores.size))
        highs.changeColsCost(scores.size, self._columns, -scores.ravel())
        self._add(
            sparse.kron(sparse.eye_array(len(scores)), np.ones((1, RELATION_COUNT)), "csr"), 1
        )

    def constrain(self, sides: Indexes, wanted: NDArray[np.bool_]) -> None:
        """Adds the transitivity constraints that `wanted`, [triangle, rule], selects."""
        triangle, rule = np.nonzero(wanted)
        terms = sparse.csr_array(RULES)[rule].tocoo()
        columns = (
            sides[triangle[terms.row], terms.col // RELATION_COUNT] * RELATION_COUNT
            + terms.col % RELATION_COUNT
        )
        rows = sparse.csr_array((terms.data, (terms.row, columns)), (len(rule), self._size))
        self._add(rows, -np.inf)

    def require_integers(self) -> None:
        integer = np.full(self._size, highspy.HighsVarType.kInteger, dtype=np.uint8)
        self._highs.changeColsIntegrality(self._size, self._columns, integer)
        self._is_integer = True

    def best(self) -> Floats:
        left = self._deadline - time.monotonic()
        if left > 0:
            # HiGHS counts the time of all its linear runs, but each integer run starts from zero.
            spent = 0 if self._is_integer else self._highs.getRunTime()
            self._highs.setOptionValue("time_limit", spent + left)
            self._highs.run()
        if left <= 0 or self._highs.getModelStatus() != highspy.HighsModelStatus.kOptimal:
            raise OutOfTimeError("The solver ran out of time.")
        return np.reshape(self._highs.getSolution().col_value, (-1, RELATION_COUNT))

    def _add(self, rows: sparse.csr_array, lowest: float) -> None:
        count = rows.shape[0]
        bounds = np.full(count, float(lowest)), np.ones(count)
        self._highs.addRows(count, *bounds, rows.nnz, rows.indptr[:-1], rows.indices, rows.data)
