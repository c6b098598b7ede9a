"""What INCEpTION's formats share: the layer that holds the events, and its export's folders."""

import re
from collections.abc import Collection, Mapping

from ed_assist.errors import FormatError
from ed_assist.formats.support.source import Source

#: The folders of a project's export, the final one first.
INCEPTION_STAGES = ("curation", "annotation")
_NOT_LABELS = re.compile(r"^uima\.|\.api\.(segmentation|metadata|lexmorph|syntax|transform|pdf)\.")
_USUAL_NAMES = {"layer": r"(?i).*(event|trigger)s?", "feature": r"(?i)value|label|(event_?)?type"}


def exported_document(source: Source) -> str | None:
    """The name of a file's document, if its path is like `annotation/report.txt/ada.tsv`."""
    folder = source.path.parent
    is_exported = folder.parent.name in INCEPTION_STAGES and folder.suffix[1:].isalpha()
    return folder.stem if is_exported else None


def short_name(layer: str) -> str:
    return layer.rpartition(".")[2]


def event_layer(
    source: Source, features: Mapping[str, Collection[str]], format: str
) -> dict[str, str]:
    """The options `layer` and `feature`, given the features that each layer uses."""
    layers, given = [name for name in features if not _NOT_LABELS.search(name)], source.options
    # Where nothing is labelled yet, only the user's options can name the layer.
    if re.fullmatch(r"\w+(\.\w+)+", given.get("layer", "")) and not layers:
        if not given.get("feature", "none").isidentifier():
            raise FormatError(f'"{given["feature"]}" cannot be the name of a feature. Check it.')
        return {"layer": given["layer"], "feature": given.get("feature", "")}
    layer = _choose(source, "layer", layers, format)
    if not features[layer] and "feature" not in given:
        return {"layer": layer, "feature": ""}
    return {"layer": layer, "feature": _choose(source, "feature", features[layer], format)}


def _choose(source: Source, option: str, names: Collection[str], format: str) -> str:
    """The layer or feature that the user named, or else the only or the usual one."""
    if given := source.options.get(option):
        fitting = [name for name in names if given in (name, short_name(name))]
    else:
        fitting = [x for x in names if len(names) == 1 or re.fullmatch(_USUAL_NAMES[option], x)]
    if len(fitting) != 1:
        cause = f'no single {option} is called "{given}"' if given else f"the {option} is not clear"
        raise FormatError(
            f"{source.name}: {cause}. In use: {', '.join(sorted(names)) or 'none'}. Name where the "
            f"event types are with a format like {format}:layer=webanno.custom.Event,feature=label."
        )
    return fitting[0]
