"""The event types' colours, chosen so that types that occur together look different."""

import numpy as np
import pandas as pd
from sqlalchemy import Connection

from ed_assist.store import columns, corpus

#: How many colours there are to choose from.
PALETTE = 55
#: A label occurs together with this many of the next labels in its document.
FOLLOWING_LABELS = 3
#: Hues that are this many degrees apart, as the eye sees them, begin to look different.
NOTICEABLE = 35
#: OKLCH's hue at every 30 degrees of HSL's, in which a wide range of greens looks the same.
_SEEN_HUES = (29, 53, 110, 136, 142, 151, 195, 256, 264, 294, 328, 363, 389)


def hue(colour: int) -> int:
    """The HSL hue of a colour's number. Steps of the golden angle keep neighbours apart."""
    return round(colour * 137.508 + 205) % 360


def of_types(connection: Connection) -> dict[str, int]:
    """The number of each type's colour. Only the original labels count, so review changes none."""
    type_ids = corpus.event_type_ids(connection)
    ids = sorted(set(type_ids.values()))
    version = columns.labels_version(connection), ids
    table = columns.cached(
        connection, "colours", version, lambda: _assign(columns.triggers(connection), ids)
    )
    colour_of = dict(zip(ids, table["colour"].tolist(), strict=True))
    return {name: colour_of[type_id] for name, type_id in type_ids.items()}


def _assign(triggers: pd.DataFrame, type_ids: list[int]) -> pd.DataFrame:
    """From the commonest type down, each gets the colour least like those of its neighbours."""
    in_order = triggers.sort_values(["sentence_id", "start"])
    types, documents = (
        np.searchsorted(type_ids, in_order["type_id"]),
        in_order["document_id"].to_numpy(),
    )
    # Every pair counts a little, which also spreads the types that have no labels.
    together = np.full((len(type_ids), len(type_ids)), 0.1)
    for step in range(1, FOLLOWING_LABELS + 1):
        in_one = documents[step:] == documents[:-step]
        np.add.at(together, (types[step:][in_one], types[:-step][in_one]), 1)
    together += together.T
    seen = np.interp([hue(x) for x in range(PALETTE)], range(0, 361, 30), _SEEN_HUES)
    distance = abs((seen[:, None] - seen + 180) % 360 - 180)
    likeness = np.exp(-distance / NOTICEABLE)  # (colours, colours)
    clashes, colours = np.zeros((len(type_ids), PALETTE)), np.zeros(len(type_ids), int)
    for at in np.argsort(-np.bincount(types, minlength=len(type_ids)), kind="stable"):
        colours[at] = clashes[at].argmin()
        clashes += together[:, [at]] * likeness[colours[at]]
    return pd.DataFrame({"colour": colours})
