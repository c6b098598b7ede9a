"""The charts. Plotly reads HTML in labels, so names from a corpus are escaped."""

from collections.abc import Mapping, Sequence
from html import escape
from itertools import pairwise
from typing import Any

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from ed_assist.models.triggers.settings import REPORTS_PER_TRAINING
from ed_assist.research.experiments.plan import BINS, METHODS, OURS
from ed_assist.review.status import DRY_RATE
from ed_assist.web.widgets import hue

ACCENT = "#23919d"
DASHES = ("solid", "dash", "dot", "dashdot", "longdash")
MOST_TYPES = 12


def acceptance(groups: pd.DataFrame) -> None:
    """The share of cards accepted, in groups from the top of the ranking down."""
    places = [
        f"{first}–{last}" for first, last in zip(groups["first"], groups["last"], strict=True)
    ]
    bars = go.Bar(
        x=places,
        y=groups["rate"],
        marker_color=ACCENT,
        texttemplate="%{y:.0%}",
        textposition="outside",
        cliponaxis=False,
        customdata=groups["accepted"],
        hovertemplate="cards %{x}: %{customdata} accepted<extra></extra>",
    )
    figure = go.Figure(bars)
    figure.add_hline(DRY_RATE, line_dash="dot", line_color="gray", line_width=1)
    figure.update_yaxes(tickformat=".0%", range=[0, 1.08], title="accepted")
    figure.update_xaxes(type="category", title="judged cards, best score first")
    _show(figure)


def reliability(bins: pd.DataFrame) -> None:
    """A reliability diagram: the predicted chance of acceptance against the share accepted."""
    points = go.Scatter(
        x=bins["shown"],
        y=bins["accepted"],
        mode="markers",
        marker={"color": ACCENT, "size": 7 + 18 * (bins["cards"] / bins["cards"].max()) ** 0.5},
        cliponaxis=False,
        customdata=bins["cards"],
        hovertemplate="%{customdata} cards: %{x:.0%} expected, %{y:.0%} accepted<extra></extra>",
    )
    figure = go.Figure(points)
    figure.add_shape(type="line", x0=0, y0=0, x1=1, y1=1, line={"dash": "dot", "color": "gray"})
    figure.update_xaxes(tickformat=".0%", range=[0, 1.03], title="chance that was predicted")
    _show(figure.update_yaxes(tickformat=".0%", range=[-0.04, 1.08], title="accepted"))


def misses_by_type(misses: pd.DataFrame, colours: Mapping[str, int]) -> None:
    totals = misses.groupby("type")["found"].sum()
    totals = totals[totals > 0].nlargest(MOST_TYPES)[::-1]
    bars = go.Bar(
        x=totals.to_numpy(),
        y=[escape(name, quote=False).replace("$", "&#36;") for name in totals.index],
        orientation="h",
        marker_color=[f"hsl({hue(colours[name])}, 55%, 52%)" for name in totals.index],
        texttemplate="%{x}",
        textposition="outside",
        cliponaxis=False,
        hoverinfo="skip",
    )
    figure = go.Figure(bars).update_yaxes(type="category")
    _show(figure.update_xaxes(title="triggers found", showticklabels=False))


def losses(curves: Mapping[str, Sequence[float]], *, finished: bool = False) -> None:
    """The training loss of each model of a job."""
    figure = go.Figure()
    for number, (name, values) in enumerate(curves.items()):
        line = {"dash": DASHES[number % len(DASHES)]}
        reports = len(values) if finished else REPORTS_PER_TRAINING  # a warm start has few steps
        steps = [(step + 1) / reports for step in range(len(values))]
        figure.add_scatter(x=steps, y=list(values), name=name, mode="lines", line=line)
    figure.update_xaxes(title="share of each model's training", tickformat=".0%", range=[0, 1])
    _show(figure.update_yaxes(title="loss", rangemode="tozero"), showlegend=True, height=240)


def curves(rows: Sequence[Mapping[str, Any]], threshold: str, key: str) -> None:
    """F1 against the share of the labels kept, for each method."""
    figure = go.Figure()
    for number, name in enumerate(dict.fromkeys((x["method"], x["scope"]) for x in rows)):
        points = sorted(
            (x for x in rows if (x["method"], x["scope"]) == name), key=lambda x: x["kept"]
        )
        colour = f"hsl({hue(list(METHODS).index(name[0]))}, 60%, 50%)"
        line = {"dash": DASHES[number % len(DASHES)], "color": colour}
        figure.add_scatter(
            x=[point["kept"] for point in points],
            y=[point[threshold]["f1"] for point in points],
            name=escape(", ".join(filter(None, name))),
            mode="lines+markers",
            line=line | {"width": 4 if name[0] == OURS else 2},
            yhoverformat=".1f",
        )
    figure.update_xaxes(title="labels kept", tickformat=".0%", range=[0, 1.03])
    _show(
        figure.update_yaxes(title="F1 on test", rangemode="tozero"),
        showlegend=True,
        legend={"orientation": "h", "y": -0.25},
        height=340 + 10 * len(figure.data),
        key=key,
    )


def distributions(histograms: Sequence[Sequence[int]], key: str) -> None:
    """Histograms of the model's probabilities, on triggers and on other words."""
    figure = go.Figure()
    middles = [(low + high) / 2 for low, high in pairwise(BINS)]
    for name, colour, counts in zip(
        ("triggers", "other words"), (ACCENT, "gray"), histograms, strict=True
    ):
        shares = [count / max(1, sum(counts)) for count in counts]
        figure.add_bar(x=middles, y=shares, name=name, marker_color=colour)
    figure.update_xaxes(title="the model's chance of a trigger", tickformat=".0%")
    figure.update_yaxes(title="share of each kind", tickformat=".0%", range=[0, 1])
    _show(figure, showlegend=True, height=220, key=key)


def _show(figure: Any, height: int = 290, key: str | None = None, **layout: Any) -> None:
    figure.update_layout(margin={"l": 0, "r": 20, "t": 10, "b": 0}, dragmode=False, **layout)
    st.plotly_chart(figure, height=height, config={"displayModeBar": False}, key=key)
