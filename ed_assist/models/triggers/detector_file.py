"""What a saved detector says about itself. Read without torch, so that a bad file fails at once."""

import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import msgspec
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from ed_assist.errors import ScanError
from ed_assist.models.triggers.blueprint import Blueprint
from ed_assist.models.triggers.settings import Settings, chosen

FORMAT = "ed-assist detector 1"
CHANGEABLE = ("depth", "encoder", "samples", "seed", "threshold")


def checksum(blueprint: str, weights: Iterable[NDArray[Any]]) -> str:
    """`weights` are in the order of their names."""
    total = zlib.crc32(blueprint.encode())
    for each in weights:
        total = zlib.crc32(each.tobytes(), total)
    return f"{total:08x}"


def read_blueprint(path: Path, *, whole: bool = True) -> Blueprint:
    """With `whole`, the weights are checked too."""
    advice = "Save one from a scanned project, with ed-assist save-detector or on its Train page."
    if not path.is_file():
        raise ScanError(f"There is no detector file at {path}. {advice}")
    try:
        with safe_open(path, "numpy") as file:
            about = file.metadata() or {}
            if whole and "checksum" in about:  # the earliest detectors have none
                weights = map(file.get_tensor, sorted(file.keys()))
                if about["checksum"] != checksum(about.get("blueprint", ""), weights):
                    raise ScanError(f"{path.name} is damaged: its content has changed. {advice}")
        if about.get("format") == FORMAT:
            blueprint = msgspec.json.decode(about.get("blueprint", ""), type=Blueprint)
            if len(blueprint.prompts) == len(set(blueprint.types)) == len(blueprint.types):
                return blueprint
    except (OSError, SafetensorError, msgspec.DecodeError) as error:
        raise ScanError(f"{path.name} is no detector, or is damaged: {error}. {advice}") from error
    raise ScanError(f"{path.name} is not a detector that this version can read. {advice}")


def settings_for_use(path: Path, changes: Mapping[str, object]) -> Settings:
    """The detector's own, with changes to those that do not concern its training."""
    if fixed := changes.keys() - set(CHANGEABLE):
        raise ScanError(
            f"A saved detector is not trained again, so its {min(fixed).replace('_', '-')} cannot "
            f"be set. Leave that out; only these can be: {', '.join(CHANGEABLE)}."
        )
    return chosen(read_blueprint(path, whole=False).settings, None, changes)
