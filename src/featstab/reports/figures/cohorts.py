"""The selectors over several cohorts: mean ranks, the critical-difference diagram, and their families."""

from functools import partial

import numpy as np
import pandas as pd

from featstab.benchmark.tables import scope
from featstab.benchmark.verdict.rules import MIN_COHORTS
from featstab.benchmark.verdict.wording.terms import QUANTITY_WORDS
from featstab.reports.data import ReportData
from featstab.reports.exports import matrices
from featstab.reports.figures import heatmaps, style
from featstab.reports.figures.style import ReportFigure, Spec, category, layer, number
from featstab.reports.text import p_value
from featstab.support.wording import listing


def _rank_rows(data: ReportData) -> pd.DataFrame:
    rows = []
    for comparison in data.manifest.comparisons:
        panels = {
            name: comparison.ranks_at_k[name] for name in QUANTITY_WORDS if name in comparison.ranks_at_k
        }
        if "earned" in panels:
            panels.pop("excess", None)
        order = [*dict.fromkeys(label for ranking in panels.values() for label in ranking.ranks)]
        labels = scope.selectors(data)
        lacking = [label for label in labels if any(label not in each.ranks for each in panels.values())]
        rows += [
            {
                "selector": label,
                "name": label,
                "rank": rank,
                "k": comparison.k,
                "middle": (len(ranking.ranks) + 1) / 2,
                "place": order.index(label),
                "panel": f"{QUANTITY_WORDS[name].short} ({ranking.cohorts} cohorts)",
                "turn": turn,
                "heading": f"Mean rank across cohorts, k = {comparison.k:,}",
                "note": f"1 is best. Dotted: the middle rank.{_left_out(lacking)}",
            }
            for turn, (name, ranking) in enumerate(panels.items())
            for label, rank in ranking.ranks.items()
        ]
    return pd.DataFrame(rows)


def _left_out(labels: list[str]) -> str:
    return f" Left out for missing figures: {listing(labels)}." if labels else ""


def _rank_spec(data: ReportData) -> Spec:
    scale = {"domainMin": 1, "zero": False, "nice": False, "padding": 8}
    x = number("rank", "Mean rank", scale=scale, axis={"tickMinStep": 1})
    tips = style.tooltip("selector", rank="mean rank")
    points = layer(style.POINT, x=x, y=style.selector_axis(), tooltip=tips, **style.selector_points(data))
    panel = {"width": 140, "height": style.ROW, "layer": [points, style.dotted_rule("x", "middle")]}
    return {"facet": {"column": category("panel", "turn")}, "spacing": 16, "spec": panel}


def _critical_rows(quantity: str, data: ReportData) -> pd.DataFrame:
    """Give a row per selector, whose line runs from its rank to its name, and one per bar and per dot."""
    standings = data.headline.standings.get(quantity)
    if standings is None or (ranking := standings.ranking) is None:
        return pd.DataFrame()
    ranks, runs = pd.Series(ranking.ranks), standings.alike
    turn = np.arange(len(ranks))
    left = turn < len(ranks) / 2
    names = pd.DataFrame(
        {"selector": ranks.index, "rank": ranks.to_numpy(), "left": left.astype(float)}
    ).assign(
        name=[f"{label} ({rank:.1f})" for label, rank in ranks.items()],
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
    note += _left_out([label for label in standings.values if label not in ranks])
    heading = (
        f"{QUANTITY_WORDS[quantity].title}: mean rank over {ranking.cohorts} cohorts, {data.size_words()}"
    )
    rows = pd.concat(
        [names, pd.DataFrame(bars + dots, columns=["first", "last", "member", "level"], dtype=float)]
    )
    return rows.assign(heading=heading, note=note, selectors=len(ranks), depth=names["level"].max())


def _critical_spec(data: ReportData, selectors: int, depth: float) -> Spec:
    axis = {"orient": "top", "grid": False, "tickMinStep": 1, "format": "d", "title": "Mean rank"}
    across = {"scale": {"domain": [0.7, selectors + 0.3], "nice": False, "zero": False}, "axis": axis}
    y = number("level", scale={"domain": [depth + 0.3, 0], "nice": False}, axis=None)
    colour = {"color": style.selector_colour(data)}
    rank, line, named = number("rank", **across), {"type": "rule", "strokeWidth": 1.3}, "isValid(datum.rank)"
    text = {"x": number("end", **across), "text": style.nominal("name")}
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
    if (datasets := data.inter["dataset"].nunique()) < 2:
        return pd.DataFrame()
    cells = pd.concat(
        heatmaps.pair_cells(matrices.mean_pairs(pairs), data).assign(similarity=measure)
        for measure, pairs in data.at_headline(data.inter).groupby("measure", sort=False)
    )
    return cells.assign(
        heading=f"Mean agreement between selectors over {datasets} datasets, {data.size_words()}"
    )


def _critical(quantity: str, title: str) -> ReportFigure:
    caption = (
        "A critical-difference diagram. Two selectors have dots on one bar unless their paired test, with "
        "Holm's correction, separates them. The table of tests has every pair."
    )
    return ReportFigure(
        title, caption, (), partial(_critical_rows, quantity), _critical_spec, ("selectors", "depth")
    )


RANKS = ReportFigure(
    "Which selector does best across cohorts?",
    "The selectors are ranked on each cohort that was run at this size, and the ranks are averaged. Datasets "
    "that share samples count as one cohort.",
    ("k",),
    _rank_rows,
    _rank_spec,
)
CRITICAL_CONFIRMED = _critical("confirmed", "Whose genes would clearly be confirmed more?")
CRITICAL_EARNED = _critical("earned", "Whose genes clearly come back more?")
CRITICAL_PERFORMANCE = _critical("performance", "Whose genes clearly predict better?")
FAMILIES = ReportFigure(
    "Which selectors are alike?",
    "The inter-method matrix, each pair averaged over the datasets on which both ran. Families of methods "
    "form dark blocks.",
    ("similarity",),
    _family_rows,
    lambda data, measure: heatmaps.matrix_spec(measure),
    looks=("similarity",),
)
