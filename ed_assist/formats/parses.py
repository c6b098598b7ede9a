"""The dependency parses that some files carry beside their triggers."""

import re
from collections.abc import Iterator, Mapping, Sequence

from ed_assist.formats import conll
from ed_assist.formats.base import Source
from ed_assist.formats.json_records import records

Parse = tuple[tuple[str, ...], list[int]]  # tokens, and each one's head; a root is its own
_STANFORD = re.compile(r"/dep=(\d{1,6})/gov=(\d{1,6})$")
#: In CoNLL-U with the tag added last, counted from the token's column.
CONLL_U_CELLS, CONLL_U_HEAD = 10, 5


def parses_in(format: str, source: Source) -> Iterator[Parse]:
    if format == "conll":
        layout = conll.layout_of(source)
        for _, _, block in conll.blocks(source, layout):
            rows = [row.cells[layout.token :] for row in block]
            if len(rows[0]) == CONLL_U_CELLS and all(x[CONLL_U_HEAD].isdecimal() for x in rows):
                heads = {at: int(cells[CONLL_U_HEAD][:6]) - 1 for at, cells in enumerate(rows)}
                yield _parse([cells[0] for cells in rows], heads)
    elif format == "ace-json":
        for record in records(source):
            arcs = record.value.get("stanford-colcc")
            found = (
                _STANFORD.search(str(each)) for each in (arcs if isinstance(arcs, list) else [])
            )
            if heads := {int(each[1]): int(each[2]) for each in found if each}:
                yield _parse(record.value["words"], heads)


def _parse(tokens: Sequence[str], heads: Mapping[int, int]) -> Parse:
    inside = range(len(tokens))
    return tuple(tokens), [heads[at] if heads.get(at, -1) in inside else at for at in inside]
