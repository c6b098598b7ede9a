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
from ed_assist.formats.support.revision import Revision, one_by_one
from ed_assist.formats.support.source import Source
from ed_assist.formats.support.xml_tree import FORBIDDEN, has_root
from ed_assist.formats.uima.cas import (
    FIRST_VIEW,
    SOFA,
    STRUCTURES,
    Annotation,
    declaration,
    open_cas,
)

SEGMENTATION = "de.tudarmstadt.ukp.dkpro.core.api.segmentation.type"


def recognises(source: Source) -> bool:
    return has_root(source, "xmi:XMI") or STRUCTURES in first_fields(source)


def infer(sources: Sequence[Source]) -> list[dict[str, str]]:
    features: defaultdict[str, set[str]] = defaultdict(set)
    for source in sources:
        for each in open_cas(source).annotations:
            features[each.layer].update(each.features)
    return [event_layer(sources[0], features, "uima")] * len(sources)


def read(source: Source) -> Reading:
    cas, layer, feature = open_cas(source), source.options["layer"], source.options["feature"]
    marks = [
        Mark(
            x.place,
            x.features.get(feature, "") if feature else short_name(layer),
            [(x.begin, x.end)],
        )
        for x in cas.annotations
        if x.layer == layer
    ]
    tokens, sentences = (
        [(each.begin, each.end) for each in cas.annotations if each.layer == name]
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
    for each in locate(revision, 0, cas.text):
        if feature or each.type == short_name(layer):
            features = {feature: revision.spell(each.type, FORBIDDEN)} if feature else {}
            added.append(
                Annotation(layer, ruler.offset(each.start), ruler.offset(each.end), features)
            )
        else:
            revision.left_out[each.addition] = f"the layer {layer} has no feature for a type"
    return cas.with_added(added) if added else source


def blank(name: str, documents: Sequence[Document]) -> Source:
    """The JSON form, which needs no type system beside it."""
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
