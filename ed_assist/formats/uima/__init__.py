"""UIMA, as INCEpTION exports it: triggers are one layer's spans, and a feature is their type."""

import json
from collections import defaultdict
from collections.abc import Sequence

from ed_assist.core.corpus import Document
from ed_assist.formats.support.base import Format, Reading
from ed_assist.formats.support.inception import event_layer, short_name
from ed_assist.formats.support.json_files import first_fields
from ed_assist.formats.support.passages import (
    Counting,
    Mark,
    Passage,
    Ruler,
    locate,
    plain_text,
    read_passages,
)
from ed_assist.formats.support.revision import (
    Revision,
    one_by_one,
)
from ed_assist.formats.support.source import Source
from ed_assist.formats.support.xml_tree import FORBIDDEN, has_root
from ed_assist.formats.uima.cas import (
    FIRST_VIEW,
    SOFA,
    STRUCTURES,
    Annotation,
    Changes,
    Node,
    declaration,
    open_cas,
)

SEGMENTATION = "de.tudarmstadt.ukp.dkpro.core.api.segmentation.type"


def recognises(source: Source) -> bool:
    return has_root(source, "xmi:XMI") or STRUCTURES in first_fields(source)


def infer(sources: Sequence[Source]) -> list[dict[str, str]]:
    """Chooses the layer and the feature of the events, from those that any of the files use."""
    features: defaultdict[str, set[str]] = defaultdict(set)
    for source in sources:
        for annotation in open_cas(source).annotations:
            features[annotation.layer].update(annotation.features)
    return [event_layer(sources[0], features, "uima")] * len(sources)


def _marks(annotations: Sequence[Annotation], layer: str, feature: str) -> list[Mark]:
    return [
        Mark(
            annotation.place,
            annotation.features.get(feature, "") if feature else short_name(layer),
            [(annotation.begin, annotation.end)],
            origin=annotation.position,
        )
        for annotation in annotations
        if annotation.layer == layer
    ]


def read(source: Source) -> Reading:
    cas = open_cas(source)
    marks = _marks(cas.annotations, source.options["layer"], source.options["feature"])
    tokens, sentences = (
        [(x.begin, x.end) for x in cas.annotations if x.layer == name]
        for name in (f"{SEGMENTATION}.Token", f"{SEGMENTATION}.Sentence")
    )
    ruler = Ruler(cas.text, Counting.UTF16)
    return read_passages(
        [Passage(source.name, source.path.stem, ruler, marks, tokens=tokens, sentences=sentences)]
    )


def _revise(revision: Revision) -> Source:
    source = revision.source
    cas, layer, feature = open_cas(source), source.options["layer"], source.options["feature"]
    ruler, added = Ruler(cas.text, Counting.UTF16), []
    changed: dict[int, dict[str, object]] = {}
    removed: set[int] = set()
    for located in locate(revision, 0, ruler, _marks(cas.annotations, layer, feature)):
        edit, begin, end = located.edit, ruler.offset(located.start), ruler.offset(located.end)
        if not edit.after:
            removed.update(located.origins)
            continue
        if not feature and located.type != short_name(layer):
            revision.left_out[edit] = f"the layer {layer} has no feature for a type"
            continue
        features = {feature: revision.spell(located.type, FORBIDDEN)} if feature else {}
        span: dict[str, object] = {"begin": begin, "end": end}
        if not edit.before:
            added.append(Annotation(layer, begin, end, features))
        for position in located.origins:
            changed[position] = edit.changed(type=features, span=span)
            if edit.moves:
                changed |= dict.fromkeys(_relations_ending_at(cas.nodes, position), span)
    if removed:
        removed = _with_dependents(revision, cas.nodes, removed)
    return cas.edited(Changes(added, changed, removed)) if added or changed or removed else source


def _relations_ending_at(nodes: Sequence[Node], position: int) -> list[int]:
    """The relations whose dependent is at `position`. INCEpTION gives them that one's span."""
    return [
        at for at, x in enumerate(nodes) if nodes[position].id in x.references.get("Dependent", ())
    ]


def _with_dependents(revision: Revision, nodes: Sequence[Node], triggers: set[int]) -> set[int]:
    """The triggers, the relations and slots that end at them, and what only they refer to."""
    removed: set[int] = set()
    more = triggers
    while more:
        removed |= more
        ids = {nodes[at].id for at in removed}
        referred: dict[bool, set[str]] = {True: set(), False: set()}
        for at, node in enumerate(nodes):
            referred[at in removed].update(*node.references.values())
        orphans, more = referred[True] - referred[False], set()
        for at, node in enumerate(nodes):
            ends = ("Governor", "Dependent") if node.is_annotation else ("target",)
            hangs = any(not ids.isdisjoint(node.references.get(name, ())) for name in ends)
            if at not in removed and (hangs or (node.id in orphans and not node.is_annotation)):
                more.add(at)
    for node in (nodes[at] for at in removed - triggers):
        if node.is_annotation or "target" in node.references:
            revision.drop("relation" if node.is_annotation else "argument")
    return removed


def blank(name: str, documents: Sequence[Document]) -> Source:
    """A CAS in JSON, the form that needs no type system beside it."""
    layer, feature = "webanno.custom.Event", "label"
    sofa = {"%ID": 1, "%TYPE": SOFA, "sofaNum": 1, "sofaID": FIRST_VIEW}
    cas = {
        "%TYPES": {layer: declaration(layer, [feature])},
        STRUCTURES: [sofa | {"mimeType": "text", "sofaString": plain_text(documents[0])}],
        "%VIEWS": {FIRST_VIEW: {"%SOFA": 1, "%MEMBERS": []}},
    }
    data = json.dumps(cas, ensure_ascii=False, indent=2).encode()
    return Source(name, data + b"\n", options={"layer": layer, "feature": feature})


FORMAT = Format(
    "uima",
    (".json", ".xmi", ".xml"),
    recognises,
    read,
    one_by_one(_revise),
    blank,
    per_document=True,
    shared=("typesystem.xml",),
    any_spans=True,
    options=("layer", "feature"),
    infer=infer,
)
