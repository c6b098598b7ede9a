"""A UIMA CAS in its two forms, XMI and JSON: its text, its annotations, and adding to them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

from msgspec import Struct, field

from ed_assist.errors import FormatError
from ed_assist.formats.support.json_files import JsonEditor, is_json, records
from ed_assist.formats.support.source import Source
from ed_assist.formats.support.xml_tree import Element, Tree, tag

STRUCTURES = "%FEATURE_STRUCTURES"
SOFA = "uima.cas.Sofa"
FIRST_VIEW = "_InitialView"


@dataclass(frozen=True)
class Annotation:
    layer: str
    begin: int  # UTF-16 units
    end: int
    #: Those that hold a string.
    features: dict[str, str]
    place: str = ""


def _no_text(source: Source) -> FormatError:
    return FormatError(
        f"{source.name} has no text in its {FIRST_VIEW}. Export it again as UIMA CAS XMI or JSON."
    )


class XmiCas:
    def __init__(self, source: Source) -> None:
        self._tree = tree = Tree(source)
        typed = [(self._type(each), each) for each in tree.root.children]
        sofas = [
            x for kind, x in typed if kind == SOFA and x.attributes.get("sofaID") == FIRST_VIEW
        ]
        self._sofa = sofas[0].attributes.get("xmi:id") if sofas else None
        ours = [(kind, x) for kind, x in typed if x.attributes.get("sofa") == self._sofa]
        views = [each for kind, each in ours if kind == "uima.cas.View"]
        if not (sofas and views and "sofaString" in sofas[0].attributes):
            raise _no_text(source)
        self._view, self.text = views[0], sofas[0].attributes["sofaString"]
        self.annotations = [
            Annotation(
                kind,
                each.number("begin") if "begin" in each.attributes else 0,
                each.number("end"),
                {k: v for k, v in each.attributes.items() if _is_string(k, v)},
                each.place,
            )
            for kind, each in ours
            if "end" in each.attributes
        ]

    def _type(self, element: Element) -> str:
        prefix, _, name = element.tag.rpartition(":")
        key = f"xmlns:{prefix}"
        uri = element.attributes.get(key) or self._tree.root.attributes.get(key, "")
        return f"{uri.removeprefix('http:///').removesuffix('.ecore').replace('/', '.')}.{name}"

    def with_added(self, annotations: Sequence[Annotation]) -> Source:
        tree, view, data = self._tree, self._view, self._tree.data
        taken = re.findall(rb"""xmi:id\s*=\s*["']([0-9]{1,18})["']""", data)
        ids = [str(n) for n, _ in zip(count(max(map(int, taken), default=0) + 1), annotations)]
        prefixes = {uri: key[6:] for key, uri in tree.root.attributes.items() if "xmlns:" in key}
        before = data[: view.start]
        indent = before[len(before.rstrip()) :].decode()
        gap = tree.source.newline + indent.rpartition("\n")[2] if "\n" in indent else ""
        added = ""
        for name, each in zip(ids, annotations, strict=True):
            package, _, short = each.layer.rpartition(".")
            uri = f"http:///{package.replace('.', '/')}.ecore"
            declared = {} if uri in prefixes else {"xmlns:added": uri}
            span = {"xmi:id": name, "sofa": self._sofa, "begin": each.begin, "end": each.end}
            element = f"{prefixes.get(uri, 'added')}:{short}"
            added += tag(element, {**declared, **span, **each.features}, empty=True) + gap
        members = " ".join([*view.attributes.get("members", "").split(), *ids])
        empty = data.endswith(b"/>", 0, view.inner_start)
        opening = tag(view.tag, {**view.attributes, "members": members}, empty=empty)
        return tree.edited([(view.start, view.inner_start, added + opening)])


def _is_string(name: str, value: str) -> bool:
    """Without the type system, references and numbers are told by their look."""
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
                each.type,
                each.begin,
                each.end,
                {k: v for k, v in fields.items() if isinstance(v, str) and _is_string(k, v)},
                f"{source.name}, %ID {each.id}",
            )
            for each, fields in zip(
                contents.structures, self._record.value[STRUCTURES], strict=True
            )
            if each.sofa == self._sofa and each.end is not None
        ]

    def with_added(self, annotations: Sequence[Annotation]) -> Source:
        editor, record = JsonEditor(self._source), self._record
        first = max(each.id for each in self._contents.structures) + 1
        added = [
            {"%ID": n, "%TYPE": x.layer, "@sofa": self._sofa, "begin": x.begin, "end": x.end}
            | x.features
            for n, x in enumerate(annotations, first)
        ]
        editor.append(record, [STRUCTURES], added)
        editor.append(record, ["%VIEWS", FIRST_VIEW, "%MEMBERS"], [each["%ID"] for each in added])
        # A file may declare only the types that it uses.
        layer, declared = annotations[0].layer, self._contents.types
        if declared is not None and layer not in declared:
            editor.put(record, ["%TYPES", layer], declaration(layer, [*annotations[0].features]))
        return editor.result()


def declaration(layer: str, features: Sequence[str]) -> dict[str, Any]:
    strings = {name: {"%NAME": name, "%RANGE": "uima.cas.String"} for name in features}
    return {"%NAME": layer, "%SUPER_TYPE": "uima.tcas.Annotation", **strings}


def open_cas(source: Source) -> XmiCas | JsonCas:
    return JsonCas(source) if is_json(source) else XmiCas(source)
