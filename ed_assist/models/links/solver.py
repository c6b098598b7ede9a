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
from ed_assist.models.links.algebra import relation_of

Floats = NDArray[np.float64]
Indexes = NDArray[np.intp]
RELATIONS = list(Relation)
WIDTH = len(RELATIONS)
TOLERANCE = 1e-6


class OutOfTimeError(ScanError):
    pass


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


def _triangle_rules() -> Floats:
    """[rule, side * relation], each summing to 1 at most. The sides of i < j < k are ij, jk, ik."""
    ways_round = [  # two sides and the third, each with whether it is read backwards
        ((0, False), (1, False), (2, False)),
        ((0, True), (2, False), (1, False)),
        ((2, False), (1, True), (0, False)),
    ]
    rules = []
    for sides in ways_round:
        for (one, other), possible in TRANSITIVITY.items():
            if len(possible) < WIDTH:
                rule = np.zeros((3, WIDTH))
                terms = zip(sides, ([one], [other], possible), (1, 1, -1), strict=True)
                for (side, backwards), relations, sign in terms:
                    for each in relations:
                        rule[side, RELATIONS.index(each.inverse if backwards else each)] = sign
                rules.append(rule.ravel())
    return np.array(rules)


RULES = _triangle_rules()


def triangles(pairs: Sequence[Pair]) -> Indexes:
    """[triangle, side], as positions in `pairs`."""
    at, later = {pair: at for at, pair in enumerate(pairs)}, defaultdict(list)
    for first, second in sorted(pairs):
        later[first].append(second)
    found = [
        (at[i, j], at[j, k], at[i, k])
        for i, others in later.items()
        for j, k in combinations(others, 2)
        if (j, k) in at
    ]
    return np.array(found, dtype=np.intp).reshape(-1, 3)


def solve(
    pairs: Sequence[Pair], scores: Floats, seconds: float = SOLVER_SECONDS, *, lazily: bool = True
) -> list[Relation]:
    """`scores` is [pair, relation]. Without `lazily`, every constraint is written out at once."""
    program, sides = _Program(scores, time.monotonic() + seconds), triangles(pairs)
    chosen = np.eye(WIDTH)[scores.argmax(axis=1)]
    if not lazily and len(sides):
        program.forbid(sides, np.ones((len(sides), len(RULES)), dtype=bool))
        program.require_whole_numbers()
        chosen = program.best()
    while True:
        broken = chosen[sides].reshape(-1, 3 * WIDTH) @ RULES.T > 1 + 10 * TOLERANCE
        if broken.any():
            program.forbid(sides, broken)
        elif (chosen.max(axis=1, initial=0) < 1 - 10 * TOLERANCE).any():
            program.require_whole_numbers()
        else:
            return [RELATIONS[each] for each in chosen.argmax(axis=1)]
        chosen = program.best()


class _Program:
    def __init__(self, scores: Floats, deadline: float) -> None:
        self._deadline, self._size, self._is_whole = deadline, scores.size, False
        highs = self._highs = highspy.Highs()
        highs.silent()
        highs.setOptionValue("mip_rel_gap", 0)  # given links would dwarf any relative gap
        self._columns = np.arange(scores.size, dtype=np.int32)
        highs.addVars(scores.size, np.zeros(scores.size), np.ones(scores.size))
        highs.changeColsCost(scores.size, self._columns, -scores.ravel())
        self._add(sparse.kron(sparse.eye_array(len(scores)), np.ones((1, WIDTH)), "csr"), 1)

    def forbid(self, sides: Indexes, wanted: NDArray[np.bool_]) -> None:
        """`wanted` is [triangle, rule]."""
        triangle, rule = np.nonzero(wanted)
        terms = sparse.csr_array(RULES)[rule].tocoo()
        columns = sides[triangle[terms.row], terms.col // WIDTH] * WIDTH + terms.col % WIDTH
        rows = sparse.csr_array((terms.data, (terms.row, columns)), (len(rule), self._size))
        self._add(rows, -np.inf)

    def require_whole_numbers(self) -> None:
        whole = np.full(self._size, highspy.HighsVarType.kInteger, dtype=np.uint8)
        self._highs.changeColsIntegrality(self._size, self._columns, whole)
        self._is_whole = True

    def best(self) -> Floats:
        left = self._deadline - time.monotonic()
        if left > 0:
            # HiGHS counts the time of all its linear runs, but each integer run starts from zero.
            spent = 0 if self._is_whole else self._highs.getRunTime()
            self._highs.setOptionValue("time_limit", spent + left)
            self._highs.run()
        if left <= 0 or self._highs.getModelStatus() != highspy.HighsModelStatus.kOptimal:
            raise OutOfTimeError("The solver ran out of time.")
        return np.reshape(self._highs.getSolution().col_value, (-1, WIDTH))

    def _add(self, rows: sparse.csr_array, lowest: float) -> None:
        count = rows.shape[0]
        bounds = np.full(count, float(lowest)), np.ones(count)
        self._highs.addRows(count, *bounds, rows.nnz, rows.indptr[:-1], rows.indices, rows.data)
