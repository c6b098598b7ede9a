"""Edits the annotations of one span layer in WebAnno TSV 3, and the references to them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count, zip_longest

from ed_assist.formats.support.passages import Located
from ed_assist.formats.support.revision import Revision, TriggerEdit, named
from ed_assist.formats.support.segmenting import Span
from ed_assist.formats.support.source import Source
from ed_assist.formats.webanno.tsv import (
    NO_ANNOTATION,
    NO_VALUE,
    Layer,
    Tsv,
    Unit,
    stacked_values,
    without_id,
)

_RESERVED = re.compile(r"[\\\[\]|_;*]|->")
_ADDRESS = r"([0-9]+-[0-9]+(?:\.[0-9]+)?)"
#: The address of a slot's filler, the number of its layer, and its id.
_FILLER = re.compile(_ADDRESS + r"(-[0-9]{1,6})?(?:\[([0-9]{1,12})\])?")
#: The address of a relation's source, and the ids of its source and its target, or 0.
_SOURCE = re.compile(_ADDRESS + r"(?:\[([0-9]{1,12})_([0-9]{1,12})\])?")

#: What one annotation has on one line: a value for each of its layer's columns. Empty once removed.
Entry = list[str]
#: How others refer to an annotation: by its first line, and by its id or else 0.
Reference = tuple[Unit, int]


@dataclass(frozen=True)
class Annotation:
    """Where an annotation stands: its lines, and its position in the stack on each."""

    id: int | None
    parts: Sequence[tuple[Unit, int]]


class Writer:
    """Gathers the edits of one file, and makes them in `result`."""

    def __init__(self, revision: Revision, tsv: Tsv, layer: str, feature: str) -> None:
        self._revision, self._tsv, self._feature = revision, tsv, feature
        # INCEpTION leaves a layer out of a file that has no annotation on it.
        self.layer = tsv.span_layers.get(layer) or Layer(layer, [feature], tsv.next_layer[1])
        #: The edits to make, each with the lines of its new span.
        self.edits: list[tuple[Located, Sequence[Unit]]] = []
        self._cells = {unit.line: list(unit.cells) for unit in tsv.units()}
        taken = re.findall(r"\[([0-9]{1,12})\]", revision.source.text)
        self._ids = count(max(map(int, taken), default=0) + 1)
        #: What became of the moved and removed annotations, by id or else by address.
        self._fates: dict[int | str, Reference | None] = {}
        self._removals: dict[int | str, TriggerEdit] = {}
        self._units = {unit.cells[0]: unit for unit in tsv.units()}

    def result(self) -> Source:
        source, layer, splices = self._revision.source, self.layer, []
        if layer.name not in self._tsv.span_layers:
            for cells in self._cells.values():
                cells.insert(layer.first_column, NO_ANNOTATION)
            end = self._tsv.next_layer[0]
            splices.append((end, end, f"{source.newline}#T_SP={layer.name}|{self._feature}"))
        for located, units in self.edits:
            for annotation in located.origins:
                self._correct(annotation, located, units)
        if any(located.origins for located, _ in self.edits):
            self._follow_slots()
            self._follow_relations()
            self._write_stacks()
        for located, units in self.edits:
            if not located.edit.before:
                self._add(located, units)
        splices += [(*line, "\t".join(cells)) for line, cells in self._cells.items()]
        return source.edited(splices)

    def _value(self, located: Located) -> str:
        return _RESERVED.sub(r"\\\g<0>", self._revision.spell(located.type, r"[\t\r\n]"))

    def _add(self, located: Located, units: Sequence[Unit]) -> None:
        """Adds an annotation with empty slots, after any that are on its lines."""
        lines, columns = [self._cells[unit.line] for unit in units], _columns(self.layer)
        stacked = [any(cells[at].strip() != NO_ANNOTATION for at in columns) for cells in lines]
        entry = [NO_ANNOTATION if x.startswith("ROLE_") else NO_VALUE for x in self.layer.columns]
        if self._feature:
            entry[self.layer.columns.index(self._feature)] = self._value(located)
        if len(lines) > 1 or any(stacked):
            entry = self._with_id(entry, next(self._ids))
        for cells, is_stacked in zip(lines, stacked, strict=True):
            for at, value in zip(columns, entry, strict=True):
                cells[at] = f"{cells[at]}|{value}" if is_stacked else value

    def _with_id(self, entry: Entry, number: int) -> Entry:
        """An entry with an id in each column, apart from those that list the fillers of slots."""
        return [
            value if "." in column and not column.startswith("ROLE_") else f"{value}[{number}]"
            for column, value in zip(self.layer.columns, entry, strict=True)
        ]

    @cached_property
    def _stacks(self) -> dict[tuple[Span, int], list[Entry]]:
        """The entries on each line, for each layer by its first column."""
        layers = [*self._tsv.span_layers.values(), *self._tsv.relation_layers]
        return {
            (x.line, layer.first_column): _entries(x, layer)
            for x in self._tsv.units()
            for layer in layers
        }

    def _stack(self, unit: Unit, layer: Layer) -> list[Entry]:
        return self._stacks[unit.line, layer.first_column]

    def _write_stacks(self) -> None:
        for layer in (*self._tsv.span_layers.values(), *self._tsv.relation_layers):
            for unit in self._tsv.units():
                if (stack := self._stack(unit, layer)) != _entries(unit, layer):
                    for at, column in enumerate(_columns(layer)):
                        values = "|".join(entry[at] for entry in stack if entry)
                        self._cells[unit.line][column] = values or NO_ANNOTATION

    def _correct(self, annotation: Annotation, located: Located, units: Sequence[Unit]) -> None:
        layer, edit, number = self.layer, located.edit, annotation.id
        entries = [self._stack(unit, layer)[at] for unit, at in annotation.parts]
        if edit.retypes and self._feature:
            suffix = "" if number is None else f"[{number}]"
            for entry in entries:
                entry[layer.columns.index(self._feature)] = self._value(located) + suffix
        if edit.after and not edit.moves:
            return
        lifted, key = list(entries[0]), number or annotation.parts[0][0].cells[0]
        for entry in entries:
            entry.clear()
        if not edit.after:
            self._fates[key], self._removals[key] = None, edit
            for at in _slots(layer):
                roles = _roles(without_id(lifted[at])[0])
                for role, filler in zip(roles, lifted[at + 1].split(";"), strict=False):
                    if match := _FILLER.fullmatch(filler):
                        self._revision.drop("argument", named(role, self._word(match[1])), edit)
            return
        if number is None and (len(units) > 1 or any(any(self._stack(x, layer)) for x in units)):
            lifted = self._with_id(lifted, number := next(self._ids))
        for unit in units:
            self._stack(unit, layer).append(list(lifted))
        self._fates[key] = units[0], number or 0

    def _word(self, address: str) -> str | None:
        """The word on a line, which is the first of any annotation that is known by that line."""
        unit = self._units.get(address)
        return self._tsv.text[unit.start : unit.end] if unit else None

    def _follow_slots(self) -> None:
        """Points slots at their fillers' new lines, and empties those whose filler is removed."""
        for layer in self._tsv.span_layers.values():
            for at in _slots(layer):
                emptied: dict[object, tuple[str, str, Unit]] = {}
                for unit in self._tsv.units():
                    for entry in filter(None, self._stack(unit, layer)):
                        roles, number = without_id(entry[at])
                        old = entry[at + 1].split(";")
                        new = [self._new_filler(layer.columns[at + 1], filler) for filler in old]
                        if None in new:
                            slots = [*zip(_roles(roles), old, new, strict=False)]
                            roles = ";".join(role for role, _, filler in slots if filler)
                            entry[at] = (roles or NO_ANNOTATION) + (f"[{number}]" if number else "")
                            # An annotation repeats its slots on each of its lines.
                            owner = number or unit.line
                            for n, (role, was, filler) in enumerate(slots):
                                if not filler:
                                    emptied.setdefault((owner, n), (role, was, unit))
                        entry[at + 1] = ";".join(filter(None, new)) or NO_VALUE
                for role, was, unit in emptied.values():
                    self._drop_slot(role, was, unit)

    def _drop_slot(self, role: str, filler: str, owner: Unit) -> None:
        if match := _FILLER.fullmatch(filler):
            name = named(role, self._word(match[1])) + named(" of", self._word(owner.cells[0]))
            self._revision.drop("argument", name, self._removals[int(match[3] or 0) or match[1]])

    def _new_filler(self, column: str, filler: str) -> str | None:
        """How a slot refers to its filler after the edits. None if the filler is removed."""
        match = _FILLER.fullmatch(filler)
        if not match or column not in (self.layer.name, "uima.tcas.Annotation"):
            return filler
        address, layer_number, number = match.groups("")
        is_on_layer = layer_number in (
            "",
            f"-{[*self._tsv.span_layers].index(self.layer.name) + 1}",
        )
        key = int(number or 0) or address
        if not is_on_layer or key not in self._fates:
            return filler
        fate = self._fates[key]
        return fate and fate[0].cells[0] + layer_number + (f"[{fate[1]}]" if fate[1] else "")

    def _follow_relations(self) -> None:
        """Moves or removes relations with their ends. A relation stands on its target's line."""
        for layer in self._tsv.relation_layers:
            if layer.columns[-1] != f"BT_{self.layer.name}":
                continue
            entries = [(unit, x) for unit in self._tsv.units() for x in self._stack(unit, layer)]
            for unit, entry in entries:
                match = _SOURCE.fullmatch(entry[-1])
                if not match or match[1] not in self._units:
                    continue
                ends = (self._units[match[1]], int(match[2] or 0)), (unit, int(match[3] or 0))
                source, target = (self._fates.get(x[1] or x[0].cells[0], x) for x in ends)
                if (source, target) == ends:
                    continue
                if source and target:
                    ids = f"[{source[1]}_{target[1]}]" if source[1] or target[1] else ""
                    self._stack(target[0], layer).append([*entry[:-1], source[0].cells[0] + ids])
                else:
                    kind = without_id(entry[0])[0] if entry[1:] and entry[0] != NO_VALUE else None
                    name = named(kind, self._word(match[1]), self._word(unit.cells[0]))
                    causes = (self._removals.get(x[1] or x[0].cells[0]) for x in ends)
                    self._revision.drop("relation", name, *causes)
                entry.clear()


def _columns(layer: Layer) -> range:
    return range(layer.first_column, layer.first_column + len(layer.columns))


def _slots(layer: Layer) -> list[int]:
    """The layer's columns that name the roles of slots. The next column lists the fillers."""
    return [at for at, column in enumerate(layer.columns[:-1]) if column.startswith("ROLE_")]


def _roles(value: str) -> list[str]:
    return re.split(r"(?<!\\);", value)


def _entries(unit: Unit, layer: Layer) -> list[Entry]:
    columns = [stacked_values(unit.cells[at]) for at in _columns(layer)]
    entries = [list(values) for values in zip_longest(*columns, fillvalue=NO_ANNOTATION)]
    return entries if any(set(entry) != {NO_ANNOTATION} for entry in entries) else []
