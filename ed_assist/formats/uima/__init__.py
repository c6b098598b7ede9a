"""UIMA, as INCEpTION exports it: triggers are one layer's spans, and a feature is their type."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence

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
from ed_assist.formats.support.revision import Revision, TriggerEdit, named, one_by_one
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
    removals: dict[int, TriggerEdit] = {}
    for located in locate(revision, 0, ruler, _marks(cas.annotations, layer, feature)):
        edit, begin, end = located.edit, ruler.offset(located.start), ruler.offset(located.end)
        if not edit.after:
            removals |= dict.fromkeys(located.origins, edit)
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
    removed = _with_dependents(cas.nodes, removals) if removals else {}
    if removed:
        _report_dropped(revision, cas.nodes, cas.annotations, ruler, removed)
    return cas.edited(Changes(added, changed, removed)) if added or changed or removed else source


def _relations_ending_at(nodes: Sequence[Node], position: int) -> list[int]:
    """The relations whose dependent is at `position`. INCEpTION gives them that one's span."""
    return [
        at for at, x in enumerate(nodes) if nodes[position].id in x.references.get("Dependent", ())
    ]


def _with_dependents(
    nodes: Sequence[Node], triggers: Mapping[int, TriggerEdit]
) -> dict[int, set[TriggerEdit]]:
    """The triggers, the relations and slots that end at them, and what only they refer to.

    Each is given by its position, with the edits that remove it.
    """
    removed: dict[int, set[TriggerEdit]] = {}
    more = {at: {edit} for at, edit in triggers.items()}
    while more:
        removed |= more
        gone = {nodes[at].id: edits for at, edits in removed.items()}
        orphans, in_use, more = defaultdict[str, set[TriggerEdit]](set), set[str](), {}
        for at, node in enumerate(nodes):
            for name in (name for ids in node.references.values() for name in ids):
                if at in removed:
                    orphans[name] |= removed[at]
                else:
                    in_use.add(name)
        for at, node in enumerate(nodes):
            edits = {edit for end in _ends(node) for edit in gone.get(end, ())}
            if not node.is_annotation and node.id not in in_use:
                edits |= orphans[node.id]
            if edits and at not in removed:
                more[at] = edits
    return removed


def _ends(node: Node) -> list[str]:
    """The ids of a relation's two annotations, or of the one that fills a slot."""
    features = ("Governor", "Dependent") if node.is_annotation else ("target",)
    return [name for feature in features for name in node.references.get(feature, ())]


def _report_dropped(
    revision: Revision,
    nodes: Sequence[Node],
    annotations: Sequence[Annotation],
    ruler: Ruler,
    removed: Mapping[int, set[TriggerEdit]],
) -> None:
    """Records the removed relations and slots, and the features that joined a removed trigger."""
    by_id = {nodes[x.position].id: x for x in annotations}
    words = {k: ruler.text_at(Mark("", "", [(x.begin, x.end)])) for k, x in by_id.items()}
    for at, node in enumerate(nodes):
        if at in removed and (ends := _ends(node)):
            kind = short_name(by_id[node.id].layer) if node.id in by_id else node.role
            noun = "relation" if node.is_annotation else "argument"
            revision.drop(noun, named(kind, *map(words.get, ends)), *removed[at])
        elif node.id in by_id:
            for feature, ids in node.references.items():
                for name in (name for name in ids if name in by_id):
                    if edits := removed.get(at) or removed.get(by_id[name].position):
                        revision.drop("argument", named(feature, words[name]), *edits)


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
