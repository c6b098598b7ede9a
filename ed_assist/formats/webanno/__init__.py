"""WebAnno TSV 3, INCEpTION's usual export: a token a line, and a column for each feature."""

from collections import defaultdict
from collections.abc import Sequence

from ed_assist.core.corpus import Document
from ed_assist.formats.support.base import Format, Reading
from ed_assist.formats.support.inception import event_layer, exported_document, short_name
from ed_assist.formats.support.passages import (
    Mark,
    Passage,
    Ruler,
    locate,
    read_passages,
)
from ed_assist.formats.support.revision import (
    Revision,
    one_by_one,
)
from ed_assist.formats.support.segmenting import SOLID
from ed_assist.formats.support.source import Source
from ed_assist.formats.webanno.tsv import (
    NO_ANNOTATION,
    NO_VALUE,
    SIGNATURE,
    Tsv,
    Unit,
    parse,
    stacked_values,
    unescaped,
    utf16_length,
    without_id,
)
from ed_assist.formats.webanno.tsv import recognises as recognises
from ed_assist.formats.webanno.writer import Annotation, Writer


def infer(sources: Sequence[Source]) -> list[dict[str, str]]:
    """Chooses the layer and the feature of the events, from those that any of the files declare."""
    features: defaultdict[str, set[str]] = defaultdict(set)
    for tsv in map(parse, sources):
        for layer in tsv.span_layers.values():
            features[layer.name].update(layer.features())
    return [event_layer(sources[0], features, "webanno")] * len(sources)


def _marks(source: Source, tsv: Tsv) -> list[Mark]:
    """The layer's annotations. One that covers several lines has the same id on each of them."""
    layer, feature = tsv.span_layers.get(source.options["layer"]), source.options["feature"]
    if layer is None:
        return []
    has_feature = feature in layer.columns
    column = layer.first_column + (layer.columns.index(feature) if has_feature else 0)
    lines: defaultdict[object, list[tuple[Unit, int, str]]] = defaultdict(list)
    for unit in tsv.units():
        for at, stacked in enumerate(stacked_values(unit.cells[column])):
            value, number = without_id(stacked)
            if value != NO_ANNOTATION:
                lines[(unit.line, at) if number is None else number].append((unit, at, value))
    marks = []
    for key, parts in lines.items():
        parts.sort(key=lambda part: part[0].start)
        first, _, value = parts[0]
        start, end = first.start, max(unit.end for unit, _, _ in parts)
        name = unescaped(value) if has_feature and value != NO_VALUE else ""
        origin = Annotation(key if isinstance(key, int) else None, [part[:2] for part in parts])
        name = name if feature else short_name(layer.name)
        marks.append(Mark(first.place, name, [(start, end)], tsv.text[start:end], origin))
    return marks


def read(source: Source) -> Reading:
    tsv = parse(source)
    passage = Passage(
        source.name,
        exported_document(source) or source.path.stem,
        Ruler(tsv.text),
        _marks(source, tsv),
        tokens=[(token.start, token.end) for token in tsv.tokens],
        sentences=list(tsv.sentences.values()),
    )
    return read_passages([passage])


def _revise(revision: Revision) -> Source:
    source, tsv = revision.source, parse(revision.source)
    name, feature = source.options["layer"], source.options["feature"]
    writer = Writer(revision, tsv, name, feature)
    for located in locate(revision, 0, Ruler(tsv.text), _marks(source, tsv)):
        edit, units = located.edit, tsv.units_of(located.start, located.end)
        has_type = feature in writer.layer.columns if feature else located.type == short_name(name)
        if edit.after and not has_type:
            revision.left_out[edit] = f"the layer {name} has no feature for a type"
        elif not units and (edit.moves or not edit.before):
            revision.left_out[edit] = "a span is made of the file's own tokens"
        else:
            writer.edits.append((located, units))
    return writer.result() if writer.edits else source


def blank(name: str, documents: Sequence[Document]) -> Source:
    layer, feature = "webanno.custom.Event", "label"
    lines, offset = [f"{SIGNATURE}.3", f"#T_SP={layer}|{feature}", ""], 0
    sentences = filter(None, (SOLID.findall(x.text()) for x in documents[0].sentences))
    for number, words in enumerate(sentences, 1):
        lines += ["", "#Text=" + " ".join(words).replace("\\", "\\\\")]
        for position, word in enumerate(words, 1):
            end = offset + utf16_length(word)
            lines.append(f"{number}-{position}\t{offset}-{end}\t{word}\t{NO_ANNOTATION}\t")
            offset = end + 1
    data = "".join(line + "\n" for line in lines).encode()
    return Source(name, data, options={"layer": layer, "feature": feature})


FORMAT = Format(
    "webanno",
    (".tsv",),
    recognises,
    read,
    one_by_one(_revise),
    blank,
    per_document=True,
    any_spans=True,
    options=("layer", "feature"),
    infer=infer,
)
