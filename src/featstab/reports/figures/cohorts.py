"""The selectors over several cohorts: the critical-difference diagram, and their families."""

from functools import partial

import numpy as np
import pandas as pd

from featstab.benchmark.tables.records import Comparison
from featstab.benchmark.verdict.rules import MIN_COHORTS
from featstab.benchmark.verdict.wording.terms import QUANTITY_WORDS
from featstab.reports.data import ReportData, top
from featstab.reports.exports import matrices
from featstab.reports.figures import heatmaps, style
from featstab.reports.figures.style import ReportFigure, Spec, layer, number
from featstab.reports.text import p_value
from featstab.support.wording import listing


def _critical_rows(quantity: str, data: ReportData) -> pd.DataFrame:
    return pd.concat(_diagram(quantity, data, comparison) for comparison in data.manifest.comparisons)


def _diagram(quantity: str, data: ReportData, comparison: Comparison) -> pd.DataFrame:
    """Give a row per selector, whose line runs from its rank to its name, and one per bar and per dot."""
    standings = comparison.standings.get(quantity)
    if standings is None or (ranking := standings.ranking) is None:
        return pd.DataFrame()
    ranks, runs = pd.Series(ranking.ranks), standings.alike
    turn = np.arange(len(ranks))
    left = turn < len(ranks) / 2
    names = pd.DataFrame(
        {"selector": ranks.index, "rank": ranks.to_numpy(), "left": left.astype(float)}
    ).assign(
        text=[f"{data.names[label]}: {rank:.1f}" for label, rank in ranks.items()],
        end=np.where(left, 0.7, len(ranks) + 0.3),
        level=0.5 * len(runs) + 1 + np.where(left, turn, turn[::-1]),
    )
    bars = [
        {"first": ranks[run[0]], "last": ranks[run[-1]], "level": 0.5 * n} for n, run in enumerate(runs, 1)
    ]
    dots = [{"member": ranks[label], "level": 0.5 * n} for n, run in enumerate(runs, 1) for label in run]
    if np.isnan(ranking.friedman_p):
        note = f"1 is best. No difference is tested: that needs {MIN_COHORTS} independent cohorts."
    else:
        note = (
            f"1 is best. Friedman's test: p = {p_value(ranking.friedman_p)}. Selectors with a dot on one bar "
            "do not differ clearly."
        )
    if lacking := [label for label in standings.values if label not in ranks]:
        note += f" Left out for missing figures: {listing(lacking)}."
    heading = (
        f"{QUANTITY_WORDS[quantity].title}: mean rank over {ranking.cohorts} cohorts, {top(comparison.k)}"
    )
    rows = pd.concat(
        [names, pd.DataFrame(bars + dots, columns=["first", "last", "member", "level"], dtype=float)]
    )
    looks = {"selectors": len(ranks), "depth": names["level"].max()}
    return rows.assign(k=comparison.k, heading=heading, note=note, **looks)


def _critical_spec(data: ReportData, selectors: int, depth: float) -> Spec:
    axis = {"orient": "top", "grid": False, "tickMinStep": 1, "format": "d", "title": "Mean rank"}
    across = {"scale": {"domain": [0.7, selectors + 0.3], "nice": False, "zero": False}, "axis": axis}
    y = number("level", scale={"domain": [depth + 0.3, 0], "nice": False}, axis=None)
    colour = {"color": style.selector_colour(data)}
    rank, line, named = number("rank", **across), {"type": "rule", "strokeWidth": 1.3}, "isValid(datum.rank)"
    text = {"x": number("end", **across), "text": style.nominal("text")}
    bar = {"type": "rule", "strokeWidth": 1.5, "color": "#222"}
    dot = {"type": "circle", "size": 35, "opacity": 1, "color": "#222"}
    layers = [
        layer(line, named, x=rank, y2={"datum": 0}, **colour),
        layer(line, named, x=rank, x2={"field": "end"}, **colour),
        layer({"type": "text", "align": "right", "dx": -4}, f"{named} && datum.left", **text),
        layer({"type": "text", "align": "left", "dx": 4}, f"{named} && !datum.left", **text),
        layer(bar, "isValid(datum.first)", x=number("first", **across), x2={"field": "last"}),
        layer(dot, "isValid(datum.member)", x=number("member", **across)),
    ]
    return {"width": 320, "height": round(17 * depth), "encoding": {"y": y}, "layer": layers}


def _family_rows(data: ReportData) -> pd.DataFrame:
    parts = []
    for comparison in data.manifest.comparisons:
        for measure, pairs in data.compared(data.inter, comparison).groupby("measure", sort=False):
            if (datasets := pairs["dataset"].nunique()) > 1:
                cells = heatmaps.pair_cells(matrices.mean_pairs(pairs), data)
                heading = f"Mean agreement between selectors over {datasets} datasets, {top(comparison.k)}"
                parts.append(cells.assign(k=comparison.k, similarity=measure, heading=heading))
    return pd.concat(parts) if parts else pd.DataFrame()


def _critical(quantity: str, title: str) -> ReportFigure:
    caption = (
        "A critical-difference diagram: the selectors are ranked on each cohort. Two have dots on one bar "
        "unless their paired test, with Holm's correction, separates them."
    )
    rows = partial(_critical_rows, quantity)
    return ReportFigure(title, caption, ("k",), rows, _critical_spec, ("selectors", "depth"), folded=True)


CRITICAL_CONFIRMED = _critical("confirmed", "Whose genes would clearly be confirmed more?")
CRITICAL_EARNED = _critical("earned", "Whose genes clearly come back more?")
CRITICAL_PERFORMANCE = _critical("performance", "Whose genes clearly predict better?")
FAMILIES = ReportFigure(
    "Which selectors are alike?",
    "The inter-method matrix, each pair averaged over the datasets on which both ran. Families of methods "
    "form dark blocks.",
    ("k", "similarity"),
    _family_rows,
    lambda data, measure: heatmaps.matrix_spec(measure),
    looks=("similarity",),
    folded=True,
)
