"""The selectors side by side at one size: overview, trade-off, mean ranks and run times."""

import numpy as np
import pandas as pd

from featstab.benchmark.tables import scope
from featstab.benchmark.tables.results import Tables
from featstab.benchmark.verdict.inference import pareto_front
from featstab.reports.figures import style
from featstab.reports.figures.style import Figure, Sizes, Spec, category, layer, number
from featstab.reports.summary import summary_table
from featstab.wording import listing

_ROW = {"step": 19}
_RANKED = {"earned": "Earned", "stability": "Stability", "performance": "Prediction"}


def _selector_axis(**axis: object) -> Spec:
    return category("selector", "place", axis={"ticks": False, "domain": False, "grid": True, **axis})


def _points(tables: Tables, legend: bool = False) -> Spec:
    return style.pick(style.selector_marks(tables, legend), "color", "shape")


def _overview_rows(tables: Tables, sizes: Sizes) -> pd.DataFrame:
    rows = summary_table(tables, sizes).rename(columns={"null": "shuffled", "performance": "accuracy"})
    rows = rows[rows["stability"].notna()]
    return rows.assign(
        place=np.arange(len(rows)),
        low=rows["accuracy"] - rows["se"],
        high=(rows["accuracy"] + rows["se"]).clip(upper=1),
        heading=style.at_k(rows, "stability and prediction"),
        note=style.note(
            rows,
            ["dataset", "k"],
            shuffled="Hollow: shuffled labels.",
            random="Dotted: random genes.",
            ci_low="Bars: 95% interval (left), standard error (right).",
        ),
    )


def _overview_spec(tables: Tables, measure: str) -> Spec:
    points = _points(tables)
    tips = style.tooltip("selector", stability="stability", shuffled="shuffled labels", accuracy="accuracy")
    accuracy = style.accuracy("accuracy")
    y, bare = _selector_axis(), _selector_axis(labels=False)
    bar = {"type": "rule", "strokeWidth": 1.5}
    dotted = {"type": "rule", "yOffset": -9.5, "y2Offset": 9.5, **style.DOTTED}
    left = [
        style.span("x"),
        layer(style.HOLLOW | {"size": 110}, x=number("shuffled"), y=y, **points),
        layer(
            style.POINT, x=style.fraction("stability", "Stability (Nogueira)"), y=y, tooltip=tips, **points
        ),
        layer(bar, x=number("ci_low"), x2={"field": "ci_high"}, y=y, color=points["color"]),
        style.chance_rule("x", "chance"),
    ]
    right = [
        style.span("x", style.LOW_ACCURACY),
        layer(style.POINT, x=accuracy, y=bare, tooltip=tips, **points),
        layer(bar, x=number("low"), x2={"field": "high"}, y=bare, color=points["color"]),
        layer(dotted, x=number("random"), y=bare, y2={"field": "selector"}),
    ]
    panels = [
        {"width": width, "height": _ROW, "layer": layers} for width, layers in ((190, left), (150, right))
    ]
    return {"hconcat": panels, "spacing": 14, "resolve": {"scale": {"y": "shared"}}}


def _tradeoff_rows(tables: Tables, sizes: Sizes) -> pd.DataFrame:
    rows = summary_table(tables, sizes).rename(columns={"performance": "accuracy"})
    rows = rows.dropna(subset=["excess", "accuracy"])
    front = np.zeros(len(rows), dtype=bool)
    for members in rows.groupby(["dataset", "k"]).indices.values():
        front[members] = pareto_front(*rows[["excess", "accuracy"]].to_numpy()[members].T)
    return rows[["dataset", "k", "selector", "excess", "accuracy", "warnings"]].assign(
        front=front,
        zero=0,
        random=rows["random"].where(~rows["own_size"]),
        heading=style.at_k(rows, "stability against prediction"),
        note="Rings: the Pareto front. Dotted: chance.",
    )


def _tradeoff_spec(tables: Tables, measure: str) -> Spec:
    x = number(
        "excess",
        "Excess stability over shuffled labels",
        scale={"nice": False, "padding": 12},
    )
    y = style.accuracy("accuracy")
    tips = style.tooltip("selector", "warnings", excess="excess", accuracy="accuracy")
    front = {"x": number("excess"), "y": number("accuracy")}
    ring = {"type": "point", "size": 210, "color": "#999", "strokeWidth": 1}
    layers = [
        style.span("x", 0, 0.5),
        style.span("y", style.LOW_ACCURACY),
        layer({"type": "line", "color": "#bbb", "strokeWidth": 1}, "datum.front", **front),
        layer(ring, "datum.front", **front),
        style.chance_rule("x", "zero"),
        style.chance_rule("y", "random"),
        layer(style.POINT | {"size": 70}, x=x, y=y, tooltip=tips, **_points(tables, legend=True)),
    ]
    return {"width": 270, "height": 240, "layer": layers}


def _rank_rows(tables: Tables, sizes: Sizes) -> pd.DataFrame:
    summary = summary_table(tables, sizes)
    summary = summary[summary["k"] < summary["dataset"].map(scope.widths(tables)).astype(float)]
    parts: list[pd.DataFrame] = []
    for k, rows in summary.groupby("k"):
        order: dict[str, int] = {}
        for column, name in _RANKED.items():
            values = rows.pivot(index="dataset", columns="selector", values=column).dropna(how="all")
            # A mean rank compares like with like only among selectors that finished on every dataset.
            values = values.dropna(axis=1)
            if min(values.shape) < 2:
                continue
            ranks = values.round(10).rank(axis=1, ascending=False).mean().sort_values(kind="stable")
            part = ranks.rename("rank").reset_index().assign(k=k, chance=(len(ranks) + 1) / 2)
            place = [order.setdefault(label, len(order)) for label in ranks.index]
            parts.append(part.assign(place=place, panel=f"{name} ({len(values)} datasets)", turn=len(parts)))
    if not parts:
        return pd.DataFrame()
    ranked = pd.concat(parts, ignore_index=True)
    ranked["note"] = "1 is best. Dotted: chance."
    for k, rows in ranked.groupby("k"):
        panels = rows["selector"].value_counts().reindex(scope.selectors(tables), fill_value=0)
        if len(lacking := panels.index[panels < rows["panel"].nunique()]):
            ranked.loc[ranked["k"] == k, "note"] += f" Left out for missing figures: {listing(lacking)}."
    return ranked.assign(heading=ranked["k"].map("Mean rank across datasets, k = {:,}".format))


def _rank_spec(tables: Tables, measure: str) -> Spec:
    scale = {"domainMin": 1, "zero": False, "nice": False, "padding": 8}
    x = number("rank", "Mean rank", scale=scale, axis={"tickMinStep": 1})
    tips = style.tooltip("selector", rank="mean rank")
    points = layer(style.POINT, x=x, y=_selector_axis(), tooltip=tips, **_points(tables))
    panel = {"width": 140, "height": _ROW, "layer": [points, style.chance_rule("x", "chance")]}
    return {"facet": {"column": category("panel", "turn")}, "spacing": 16, "spec": panel}


def _time_rows(tables: Tables, sizes: Sizes) -> pd.DataFrame:
    fits = tables.fits
    fits = fits[(fits["step"] == "resample") & (fits["seconds"] > 0)]
    fits = fits.merge(tables.stability[["dataset", "selector"]].drop_duplicates())
    rows = fits.groupby(["dataset", "selector"])["seconds"].agg(seconds="median", low="min", high="max")
    rows = rows.sort_values("seconds").reset_index()
    return rows.assign(
        place=np.arange(len(rows)),
        heading=rows["dataset"] + ": time per fit",
        note="Median and range over the resamples.",
    )


def _time_spec(tables: Tables, measure: str) -> Spec:
    axis = {"format": "~g", "tickCount": 4, "labelOverlap": "greedy", "labelSeparation": 4}
    x = number("seconds", "CPU seconds", scale={"type": "log", "nice": True}, axis=axis)
    points = _points(tables)
    layers = [
        layer(style.POINT, x=x, tooltip=style.tooltip("selector", seconds="seconds"), **points),
        layer({"type": "rule"}, x=number("low"), x2={"field": "high"}, color=points["color"]),
    ]
    return {"width": 260, "height": _ROW, "encoding": {"y": _selector_axis()}, "layer": layers}


OVERVIEW = Figure(
    "The table as a figure",
    "A good selector's filled mark lies well to the right of its hollow one, and of the dotted lines.",
    ("dataset", "k"),
    _overview_rows,
    _overview_spec,
)
TRADEOFF = Figure(
    "Stable, predictive, or both?",
    "Up and to the right is better. No selector beats a ringed one on both counts. Small gaps are noise.",
    ("dataset", "k"),
    _tradeoff_rows,
    _tradeoff_spec,
)
RANKS = Figure(
    "Which selector does best across datasets?",
    "The selectors are ranked on each dataset that was run at this size, and the ranks are averaged.",
    ("k",),
    _rank_rows,
    _rank_spec,
)
TIMES = Figure(
    "How long does a fit take?",
    "On one thread. Where two selectors explain the same trained model, both are charged for the training.",
    ("dataset",),
    _time_rows,
    _time_spec,
)
