"""The similarity matrices: between selectors, between one selector's resamples, and between its seeds."""

from collections.abc import Collection
from functools import partial

import numpy as np
import pandas as pd

from featstab.benchmark.tables.results import Tables
from featstab.benchmark.verdict.rules import MOSTLY_TIES
from featstab.reports.data import ReportData, top
from featstab.reports.exports import matrices
from featstab.reports.figures import style
from featstab.reports.figures.style import ReportFigure, Spec, category, layer, number
from featstab.reports.text import decimal

MOST_RUNS = 10
MOST_PAIRS = 25
#: A lower chance level is given to two digits, since it would round to 0.00 or 0.01.
SMALL_CHANCE = 0.01
#: The figure in a cell is white from this value on, where the cell is dark.
DARK = 0.66
_VIEW = ["dataset", "k", "similarity"]


def _chance_note(low: float, high: float) -> str:
    if np.isnan(low):
        return ""
    low_text, high_text = (
        f"{value:.2g}" if value < SMALL_CHANCE else decimal(value) for value in (low, high)
    )
    return f"Random lists would score {low_text}{'' if low_text == high_text else f' to {high_text}'}."


def clustered_cells(
    matrix: pd.DataFrame, chance: pd.DataFrame, tied: pd.DataFrame | None = None
) -> pd.DataFrame:
    """Make a row per cell off the diagonal, placed by average-linkage clustering, with a `note`."""
    place = np.argsort(matrices.cluster_order(matrix.to_numpy()))
    row, column = np.nonzero(~np.eye(len(matrix), dtype=bool))
    cells = pd.DataFrame(
        {
            "row": matrix.index[row],
            "column": matrix.index[column],
            "y": place[row],
            "x": place[column],
            "value": matrix.to_numpy()[row, column],
            "chance": chance.to_numpy()[row, column],
            "ties": False if tied is None else tied.to_numpy()[row, column] > MOSTLY_TIES,
        }
    )
    ties = " * Mostly ties." if cells["ties"].any() else ""
    return cells.assign(note=_chance_note(cells["chance"].min(), cells["chance"].max()) + ties)


def pair_cells(pairs: pd.DataFrame, data: ReportData, merged: Collection[str] = ()) -> pd.DataFrame:
    """Make the `clustered_cells` of pairs of selectors, and mark those whose lists are `merged` from fits.

    A column `tied`, if any, marks the pairs with ties.
    """
    names = {label: f"{name} †" if label in merged else name for label, name in data.names.items()}
    squares = (
        matrices.square(pairs, list(names), column).rename(index=names)
        for column in pairs.filter(["value", "chance", "tied"])
    )
    cells = clustered_cells(*squares)
    return cells.assign(note=cells["note"] + (" † Consensus of repeated fits." if merged else ""))


def _inter_rows(data: ReportData) -> pd.DataFrame:
    parts = []
    for (dataset, k, measure), pairs in data.inter.groupby(["dataset", "k", "measure"]):
        cells = pair_cells(pairs, data, matrices.consensus_lists(pairs))
        heading = f"{dataset}: agreement between selectors, {top(k)}"
        parts.append(cells.assign(dataset=dataset, k=k, similarity=measure, heading=heading))
    return pd.concat(parts) if parts else pd.DataFrame()


def _heatmap(measure: str, step: int, font: float, text: str) -> Spec:
    scale = {"domain": [0, 1], "range": ["#f4f8fd", "#74b2d8", "#0a3a78"], "clamp": True}
    axis = {"ticks": False, "domain": False, "labelPadding": 4, "labelFontSize": font + 1}
    name = style.measure_name(measure)
    legend = {"gradientLength": 100, "gradientThickness": 9, "values": [0, 0.5, 1], "format": ".1~f"}
    colour = number("value", name[:1].upper() + name[1:], scale=scale, legend=legend)
    ink = {"condition": {"test": f"datum.value > {DARK}", "value": "white"}, "value": "#111"}
    return {
        "width": {"step": step},
        "height": {"step": step - 2},
        "transform": [{"filter": "isValid(datum.value)"}, {"calculate": text, "as": "text"}],
        "encoding": {
            "x": category("column", "x", axis=axis | {"labelAngle": -45}),
            "y": category("row", "y", axis=axis),
            "tooltip": style.tooltip("row", "column", value=name, chance="chance"),
        },
        "layer": [
            layer({"type": "rect", "stroke": "white", "strokeWidth": 1}, color=colour),
            layer({"type": "text", "fontSize": font}, text=style.nominal("text"), color=ink),
        ],
    }


def matrix_spec(measure: str) -> Spec:
    """Draw the heatmap of `clustered_cells`."""
    return _heatmap(measure, 29, 10, "format(datum.value, '.2f') + (datum.ties ? '*' : '')")


def _within_rows(kind: str, what: str, data: ReportData) -> pd.DataFrame:
    pairs = matrices.within_selector(data, data.sizes).rename(columns={"measure": "similarity"})
    pairs = pairs[pairs["kind"] == kind]
    if pairs.empty:
        return pairs
    mean = pairs.groupby([*_VIEW, "selector"])["value"].transform("mean")
    pairs = pairs.assign(
        panel=pairs["selector"].map(data.names) + " (mean " + mean.map(decimal) + ")",
        place=style.places(pairs, data),
    )
    cells = pd.concat(_arrange(rows, kind, data) for _, rows in pairs.groupby("dataset"))
    chance = cells.groupby(_VIEW)["chance"].agg(["min", "max"])
    notes = pd.Series([_chance_note(*span) for span in chance.to_numpy()], chance.index, name="note")
    cells = cells.join(notes, on=_VIEW)
    cells = cells.assign(heading=style.at_k(cells, what), note=cells["note"] + cells["cut"])
    drawn = ["selector", "panel", "place", "row", "column", "x", "y", "value", "chance", "heading", "note"]
    return cells[_VIEW + drawn]


def _arrange(pairs: pd.DataFrame, kind: str, tables: Tables) -> pd.DataFrame:
    """Place one dataset's pairs: a triangle per selector, or a row per selector if no run is in two pairs."""
    distinct = pairs[["run_a", "run_b"]].drop_duplicates()
    runs = matrices.run_order(distinct.assign(dataset=pairs["dataset"].iloc[0]), tables)
    place = {run: index for index, run in enumerate(runs)}
    first, second = pairs["run_a"].map(place), pairs["run_b"].map(place)
    low, high = np.minimum(first, second), np.maximum(first, second)
    if len(runs) == 2 * len(distinct):
        pair = low.rank(method="dense").astype(int)
        cut = f" The first {MOST_PAIRS} of {len(distinct)} pairs." if len(distinct) > MOST_PAIRS else ""
        cells = pairs.assign(row=pairs["panel"], y=pairs["place"], column="pair " + pair.astype(str), x=pair)
        title = f"Pairs of {'training sets' if kind == 'intra' else 'seeds'}"
        return cells.assign(panel=title, cut=cut)[pair <= MOST_PAIRS]
    cut = f" The first {MOST_RUNS} of {len(runs)} fits; means are over all." if len(runs) > MOST_RUNS else ""
    names = np.array(runs, dtype=object)
    return pairs.assign(row=names[high], y=high, column=names[low], x=low, cut=cut)[high < MOST_RUNS]


def _within_spec(data: ReportData, measure: str) -> Spec:
    text = "replace(replace(format(datum.value, '.2f'), '0.', '.'), '1.00', '1')"
    panel = _heatmap(measure, 19, 8.5, text)
    facet = category("panel", "place", header=style.header(200))
    return {"transform": panel.pop("transform"), "facet": facet, "columns": 4, "spacing": 12, "spec": panel}


INTER = ReportFigure(
    "Do the selectors agree?",
    "The inter-method matrix: how much two selectors' lists from the whole dataset have in common. "
    "Selectors that agree are drawn side by side.",
    tuple(_VIEW),
    _inter_rows,
    lambda data, measure: matrix_spec(measure),
    looks=("similarity",),
)
INTRA = ReportFigure(
    "How alike are the lists from two resamples?",
    "The intra-method matrices: how much one selector's lists from two training sets have in common. "
    "Training sets that share samples agree in part for that reason alone.",
    tuple(_VIEW),
    partial(_within_rows, "intra", "agreement between resamples"),
    _within_spec,
    looks=("similarity",),
    narrowed_by="selector",
    folded=True,
)
SEED = ReportFigure(
    "Would another seed give the same genes?",
    "How much a stochastic selector's lists have in common when only the random seed changes.",
    tuple(_VIEW),
    partial(_within_rows, "seed", "agreement between seeds"),
    _within_spec,
    looks=("similarity",),
    narrowed_by="selector",
    folded=True,
)
