"""How well the chances that were shown on cards have matched the verdicts."""

import pandas as pd

BINS = 10


def reliability(judged: pd.DataFrame) -> pd.DataFrame:
    """For each tenth of the range: the mean chance `shown`, the share `accepted`, the `cards`."""
    known = judged[["shown", "accepted"]].dropna().astype(float)
    bins = known.groupby((known["shown"] * BINS).astype(int).clip(0, BINS - 1))
    return bins.mean().assign(cards=bins.size()).reset_index(drop=True)


def calibration_error(bins: pd.DataFrame) -> float:
    """The mean gap between the chance shown and the share accepted."""
    gaps = (bins["shown"] - bins["accepted"]).abs()
    return float((gaps * bins["cards"]).sum() / bins["cards"].sum())
