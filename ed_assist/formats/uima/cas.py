"""A UIMA CAS in its two forms, XMI and JSON: its text and annotations, and changing them."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Any

from msgspec import Struct, field

from ed_assist.errors import FormatError
from ed_assist.formats.support.json_files import JsonEditor, Route, is_json, records
from ed_assist.formats.support.source import Source, Splice
from ed_assist.formats.support.xml_tree import Element, Tree, tag

STRUCTURES, ELEMENTS = "%FEATURE_STRUCTURES", "%ELEMENTS"
SOFA = "uima.cas.Sofa"
FIRST_VIEW = "_InitialView"
_PRIMITIVE = re.compile(r"uima\.cas\.(Byte|Short|Integer|Long|Float|Double|String)(Array|List)?")


@dataclass(frozen=True)
class Annotation:
    layer: str
    begin: int  # UTF-16 units
    end: int
    #: Only the features that hold a string.
    features: dict[str, str]
    place: str = ""
    #: Its position among all the structures of the CAS.
    position: int = -1


@dataclass(frozen=True)
class Node:
    """Any structure of a CAS, as far as references go."""

    id: str
    is_annotation: bool
    #: The ids that each of its features points to.
    references: Mapping[str, Sequence[str]]
    #: The role of a slot.
    role: object = None


@dataclass(frozen=True)
class Changes:
    """What to change in a CAS. Structures are known by their positions."""

    added: Sequence[Annotation]
    #: New values of `begin`, `end` and features.
    changed: Mapping[int, Mapping[str, object]]
    #: References to these structures are removed with them.
    removed: Collection[int]


def _no_text(source: Source) -> FormatError:
    return FormatError(
        f"{source.name} has no text in its {FIRST_VIEW}. Export it again as UIMA CAS XMI or JSON."
    )


class XmiCas:
    def __init__(self, source: Source) -> None:
        self._tree = tree = Tree(source)
        typed = [(self._type(element), element) for element in tree.root.children]
        sofas = [
            x for kind, x in typed if kind == SOFA and x.attributes.get("sofaID") == FIRST_VIEW
        ]
        self._sofa = sofas[0].attributes.get("xmi:id") if sofas else None
        in_view = [(kind, x) for kind, x in typed if x.attributes.get("sofa") == self._sofa]
        views = [element for kind, element in in_view if kind == "uima.cas.View"]
        if not (sofas and views and "sofaString" in sofas[0].attributes):
            raise _no_text(source)
        self._view, self.text = views[0], sofas[0].attributes["sofaString"]
        positions = {element: at for at, element in enumerate(tree.root.children)}
        self.annotations = [
            Annotation(
                kind,
                element.number("begin") if "begin" in element.attributes else 0,
                element.number("end"),
                {k: v for k, v in element.attributes.items() if _is_string(k, v)},
                element.place,
                positions[element],
            )
            for kind, element in in_view
            if "end" in element.attributes
        ]

    def _type(self, element: Element) -> str:
        prefix, _, name = element.tag.rpartition(":")
        key = f"xmlns:{prefix}"
        uri = element.attributes.get(key) or self._tree.root.attributes.get(key, "")
        return f"{uri.removeprefix('http:///').removesuffix('.ecore').replace('/', '.')}.{name}"

    @cached_property
    def nodes(self) -> list[Node]:
        """The structures. A feature refers if it holds only ids and is not declared a number."""
        elements = self._tree.root.children
        ids = {element.attributes.get("xmi:id") for element in elements}
        numbers = {"xmi:id", "sofa", "sofaNum", "begin", "end", *_primitives(self._tree.source)}
        plain = {
            (element.tag, name)
            for element in elements
            for name, value in element.attributes.items()
            if name in numbers or (name != "members" and not ids.issuperset(value.split()))
        }
        return [
            Node(
                element.attributes.get("xmi:id", ""),
                "end" in element.attributes,
                {
                    k: v.split()
                    for k, v in element.attributes.items()
                    if (element.tag, k) not in plain
                },
                element.attributes.get("role"),
            )
            for element in elements
        ]

    def edited(self, changes: Changes) -> Source:
        tree, splices = self._tree, list[Splice]()
        removed_ids = {self.nodes[at].id for at in changes.removed}
        for at, element in enumerate(tree.root.children):
            values = dict(changes.changed.get(at, {}))
            for name, ids in self.nodes[at].references.items() if removed_ids else ():
                if not removed_ids.isdisjoint(ids):
                    values[name] = " ".join(x for x in ids if x not in removed_ids) or None
            if at in changes.removed:
                splices.append(tree.removal(element))
            elif element is self._view and changes.added:
                splices.append(self._additions(changes.added, removed_ids))
            elif values:
                splices += tree.set_attributes(element, values)
        return tree.edited(splices)

    def _additions(self, annotations: Sequence[Annotation], removed_ids: Collection[str]) -> Splice:
        """The splice that puts annotations before the view, and among its members."""
        tree, view, data = self._tree, self._view, self._tree.data
        taken = re.findall(rb"""xmi:id\s*=\s*["']([0-9]{1,18})["']""", data)
        ids = [str(n) for n, _ in zip(count(max(map(int, taken), default=0) + 1), annotations)]
        prefixes = {uri: key[6:] for key, uri in tree.root.attributes.items() if "xmlns:" in key}
        before = data[: view.start]
        indent = before[len(before.rstrip()) :].decode()
        gap = tree.source.newline + indent.rpartition("\n")[2] if "\n" in indent else ""
        added = ""
        for name, annotation in zip(ids, annotations, strict=True):
            package, _, short = annotation.layer.rpartition(".")
            uri = f"http:///{package.replace('.', '/')}.ecore"
            declared = {} if uri in prefixes else {"xmlns:added": uri}
            span = {
                "xmi:id": name,
                "sofa": self._sofa,
                "begin": annotation.begin,
                "end": annotation.end,
            }
            element = f"{prefixes.get(uri, 'added')}:{short}"
            added += tag(element, {**declared, **span, **annotation.features}, empty=True) + gap
        members = " ".join(
            x for x in (*view.attributes.get("members", "").split(), *ids) if x not in removed_ids
        )
        empty = data.endswith(b"/>", 0, view.inner_start)
        opening = tag(view.tag, {**view.attributes, "members": members}, empty=empty)
        return view.start, view.inner_start, added + opening


def _primitives(source: Source) -> set[str]:
    """The features that are numbers or strings, by the type system beside a file, if any."""
    names = set()
    for tree in map(Tree, source.shared):
        for feature in tree.root.all("featureDescription"):
            fields = {child.tag: tree.text_of(child).strip() for child in feature.children}
            if _PRIMITIVE.fullmatch(fields.get("rangeTypeName", "")):
                names.add(fields.get("name", ""))
    return names


def _is_string(name: str, value: str) -> bool:
    """Whether an attribute looks like a string feature, and not a reference or a number."""
    return name.isidentifier() and not re.fullmatch(r"[-0-9. ]*|true|false", value)


class View(Struct):
    sofa: int = field(name="%SOFA")


class Structure(Struct):
    id: int = field(name="%ID")
    type: str = field(name="%TYPE")
    sofa: int | None = field(name="@sofa", default=None)
    text: str | None = field(name="sofaString", default=None)
    begin: int = 0
    end: int | None = None


class Contents(Struct):
    structures: list[Structure] = field(name=STRUCTURES)
    views: dict[str, View] = field(name="%VIEWS")
    types: dict[str, Any] | None = field(name="%TYPES", default=None)


class JsonCas:
    def __init__(self, source: Source) -> None:
        self._source, (self._record, *others) = source, records(source)
        if others:
            raise FormatError(
                f"{others[0].place}: a second CAS starts here. Give each its own file."
            )
        contents = self._contents = self._record.as_a(Contents, "a UIMA CAS")
        self._sofa = contents.views[FIRST_VIEW].sofa if FIRST_VIEW in contents.views else None
        texts = [x.text for x in contents.structures if x.id == self._sofa and x.text is not None]
        if not texts:
            raise _no_text(source)
        self.text = texts[0]
        self.annotations = [
            Annotation(
                structure.type,
                structure.begin,
                structure.end,
                {k: v for k, v in fields.items() if isinstance(v, str) and _is_string(k, v)},
                f"{source.name}, %ID {structure.id}",
                position,
            )
            for position, (structure, fields) in enumerate(
                zip(contents.structures, self._record.value[STRUCTURES], strict=True)
            )
            if structure.sofa == self._sofa and structure.end is not None
        ]

    @cached_property
    def nodes(self) -> list[Node]:
        """The structures. A reference's name starts with `@`, and an array lists its own."""
        nodes = []
        for at, structure in enumerate(self._contents.structures):
            fields = self._record.at([STRUCTURES, at])
            references = {
                k[1:]: [str(v)] for k, v in fields.items() if k.startswith("@") and k != "@sofa"
            }
            if structure.type == "uima.cas.FSArray":
                references[ELEMENTS] = [
                    *map(str, self._record.items_at([STRUCTURES, at, ELEMENTS]))
                ]
            is_annotation = structure.end is not None
            nodes.append(Node(str(structure.id), is_annotation, references, fields.get("role")))
        return nodes

    def edited(self, changes: Changes) -> Source:
        editor, record = JsonEditor(self._source), self._record
        for at, values in changes.changed.items():
            for name, value in values.items():
                editor.put(record, [STRUCTURES, at, name], value)
        if changes.removed:
            self._remove(editor, changes.removed)
        if changes.added:
            self._add(editor, changes.added)
        return editor.result()

    def _remove(self, editor: JsonEditor, positions: Collection[int]) -> None:
        record, removed_ids = self._record, {self.nodes[at].id for at in positions}
        arrays: list[Route] = [["%VIEWS", view, "%MEMBERS"] for view in self._contents.views]
        for at, node in enumerate(self.nodes):
            if at in positions:
                editor.remove(record, [STRUCTURES, at])
                continue
            for name, ids in node.references.items():
                if name == ELEMENTS:
                    arrays.append([STRUCTURES, at, ELEMENTS])
                elif ids[0] in removed_ids:
                    editor.put(record, [STRUCTURES, at, f"@{name}"], None)
        for route in arrays:
            for at, member in enumerate(record.items_at(route)):
                if str(member) in removed_ids:
                    editor.remove(record, [*route, at])

    def _add(self, editor: JsonEditor, annotations: Sequence[Annotation]) -> None:
        record = self._record
        first = max(structure.id for structure in self._contents.structures) + 1
        added = [
            {"%ID": n, "%TYPE": x.layer, "@sofa": self._sofa, "begin": x.begin, "end": x.end}
            | x.features
            for n, x in enumerate(annotations, first)
        ]
        editor.append(record, [STRUCTURES], *added)
        editor.append(
            record, ["%VIEWS", FIRST_VIEW, "%MEMBERS"], *(structure["%ID"] for structure in added)
        )
        # A file may declare only the types that it uses.
        layer, declared = annotations[0].layer, self._contents.types
        if declared is not None and layer not in declared:
            editor.put(record, ["%TYPES", layer], declaration(layer, [*annotations[0].features]))


def declaration(layer: str, features: Sequence[str]) -> dict[str, Any]:
    """The JSON type of a span layer with these string features."""
    strings = {name: {"%NAME": name, "%RANGE": "uima.cas.String"} for name in features}
    return {"%NAME": layer, "%SUPER_TYPE": "uima.tcas.Annotation", **strings}


def open_cas(source: Source) -> XmiCas | JsonCas:
    return JsonCas(source) if is_json(source) else XmiCas(source)
