"""UIMA, as INCEpTION exports it: triggers are one layer's spans, and a feature is their type."""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Sequence

from ed_assist.corpus import Document
from ed_assist.errors import FormatError
from ed_assist.formats.base import Format, Reading, Revision, Source, one_by_one
from ed_assist.formats.cas import FIRST_VIEW, SOFA, STRUCTURES, Annotation, declaration, open_cas
from ed_assist.formats.json_records import first_fields
from ed_assist.formats.offsets import Counting, Mark, Ruler
from ed_assist.formats.passages import Passage, locate, plain_text, read_passages
from ed_assist.formats.xml_tree import FORBIDDEN, has_root

SEGMENTATION = "de.tudarmstadt.ukp.dkpro.core.api.segmentation.type"
_NOT_LABELS = re.compile(r"^uima\.|\.api\.(segmentation|metadata|lexmorph|syntax|transform)\.")


def recognises(source: Source) -> bool:
    return has_root(source, "xmi:XMI") or STRUCTURES in first_fields(source)


def _short(layer: str) -> str:
    return layer.rpartition(".")[2]


def infer(sources: Sequence[Source]) -> dict[str, str]:
    layers: defaultdict[str, set[str]] = defaultdict(set)
    for source in sources:
        for each in open_cas(source).annotations:
            if not _NOT_LABELS.search(each.layer):
                layers[each.layer].update(each.features)
    first = sources[0]
    given = first.options
    # Where nothing is labelled yet, there is only the user's word to go by.
    if re.fullmatch(r"\w+(\.\w+)+", given.get("layer", "")) and not layers:
        if not given.get("feature", "none").isidentifier():
            raise FormatError(f'"{given["feature"]}" cannot be the name of a feature. Check it.')
        return {"layer": given["layer"], "feature": given.get("feature", "")}
    layer = _choose(first, "layer", layers, r"(?i).*(event|trigger)s?")
    if not layers[layer] and "feature" not in given:
        return {"layer": layer, "feature": ""}
    usual = r"(?i)value|label|(event_?)?type"
    return {"layer": layer, "feature": _choose(first, "feature", layers[layer], usual)}


def _choose(source: Source, option: str, names: Collection[str], usual: str) -> str:
    if given := source.options.get(option):
        fitting = [name for name in names if given in (name, _short(name))]
    else:
        fitting = [name for name in names if len(names) == 1 or re.fullmatch(usual, name)]
    if len(fitting) != 1:
        cause = f'no single {option} is called "{given}"' if given else f"the {option} is not clear"
        raise FormatError(
            f"{source.name}: {cause}. In use: {', '.join(sorted(names)) or 'none'}. Name where the "
            "event types are with a format like uima:layer=webanno.custom.Event,feature=label."
        )
    return fitting[0]


def read(source: Source) -> Reading:
    cas, layer, feature = open_cas(source), source.options["layer"], source.options["feature"]
    marks = [
        Mark(x.place, x.features.get(feature, "") if feature else _short(layer), [(x.begin, x.end)])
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
        if feature or each.type == _short(layer):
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
