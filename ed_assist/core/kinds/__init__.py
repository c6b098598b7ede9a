"""The kinds of item. To add one, subclass `Kind` in a module of its own and list it here."""

from typing import Any

from ed_assist.core.item import E, L
from ed_assist.core.kinds.correction import CORRECTIONS
from ed_assist.core.kinds.kind import Kind
from ed_assist.core.kinds.link import LINKS
from ed_assist.core.kinds.trigger import TRIGGERS
from ed_assist.core.verdict import Verdict

__all__ = ["CORRECTIONS", "KINDS", "LINKS", "TRIGGERS", "Kind", "kind_of"]

KINDS: dict[str, Kind[Any, Any]] = {kind.name: kind for kind in (TRIGGERS, CORRECTIONS, LINKS)}


def kind_of(verdict: Verdict[L, E]) -> Kind[L, E]:
    return KINDS[verdict.shown.kind]
