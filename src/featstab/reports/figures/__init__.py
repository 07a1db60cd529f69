"""The figures by name, and how a view of one becomes a Vega-Lite chart."""

import json
import re
import textwrap
from collections.abc import Iterator
from typing import Any

import pandas as pd

from featstab.benchmark.storage.folder import file_name
from featstab.benchmark.tables import scope
from featstab.benchmark.tables.results import Tables
from featstab.errors import InputError, unknown
from featstab.reports.figures import curves, heatmaps, patients, standings
from featstab.reports.figures.style import CONFIG, Figure, Spec
from featstab.reports.text import chart_text

FIGURES = {
    "overview": standings.OVERVIEW,
    "tradeoff": standings.TRADEOFF,
    "stability": curves.STABILITY,
    "overlay": curves.OVERLAY,
    "accuracy": curves.ACCURACY,
    "ranks": standings.RANKS,
    "inter": heatmaps.INTER,
    "pair": curves.PAIR,
    "intra": heatmaps.INTRA,
    "seed": heatmaps.SEED,
    "subnetwork": patients.SUBNETWORK,
    "components": patients.COMPONENTS,
    "importance": patients.IMPORTANCE,
    "times": standings.TIMES,
}
# The two keys that name a measure, and the measure at which each opens.
MEASURE_KEYS = {"measure": "nogueira", "similarity": "overlap"}


def measure_key(figure: Figure) -> str | None:
    return next((key for key in figure.keys if key in MEASURE_KEYS), None)


def _wrapped(text: str, width: int) -> str:
    """Lines that break between sentences where they can."""
    lines = [""]
    for sentence in re.split(r"(?<=\.) ", text.strip()):
        if len(joined := f"{lines[-1]} {sentence}".strip()) <= width or not lines[-1]:
            lines[-1] = joined
        else:
            lines.append(sentence)
    return "\n".join(textwrap.fill(line, width) for line in lines)


def presentable(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows with all text fit for a chart, and the heading and note broken into lines."""
    rows = rows.reset_index(drop=True)
    for column in rows.select_dtypes(exclude=["number", "bool"]):
        shown = {text: chart_text(text) for text in rows[column].dropna().unique()}
        if width := {"heading": 62, "note": 78}.get(column):
            shown = {text: _wrapped(line, width) for text, line in shown.items()}
        rows[column] = rows[column].map(shown)
    return rows


def template(spec: Spec) -> Spec:
    """A chart that lacks only its title and the dataset "rows"."""
    return spec | {"data": {"name": "rows"}, "config": CONFIG, "background": "white", "padding": 8}


def _filled(spec: Spec, rows: pd.DataFrame) -> Spec:
    rows = presentable(rows)
    title = {"text": rows["heading"][0].split("\n"), "subtitle": rows["note"][0].split("\n")}
    values = json.loads(rows.drop(columns=["heading", "note"]).to_json(orient="records"))
    return template(spec) | {"title": title, "datasets": {"rows": values}}


def chart(tables: Tables, figure: Figure, rows: pd.DataFrame, view: dict[str, Any]) -> Spec | None:
    """The chart of one view of a figure's rows, if it has any. A key that `view` omits takes its default."""
    view = MEASURE_KEYS | view
    for key in dict.fromkeys([*figure.keys, *({"selector"} & view.keys())]):
        if not rows.empty:
            rows = rows[rows[key] == view.get(key, rows[key].iloc[0])]
    if rows.empty:
        return None
    return _filled(figure.spec(tables, view[measure_key(figure) or "measure"]), rows)


def named_chart(
    tables: Tables, name: str, k: int | str | None, dataset: str | None, view: dict[str, Any]
) -> Spec:
    """The chart that a user asked for; see `Results.chart`."""
    if name not in FIGURES:
        raise unknown("figure", name, FIGURES)
    figure, sizes = FIGURES[name], scope.sizes(tables)
    rows = figure.rows(tables, sizes)
    if rows.empty:
        raise InputError(f'these results hold nothing for the figure "{name}"')
    options = {
        "measure" if key in MEASURE_KEYS else key: key for key in figure.keys if key not in ("dataset", "k")
    }
    options |= {"selector": "selector"} if name in ("intra", "seed") else {}
    chosen: dict[str, Any] = {}
    for option, value in view.items():
        if option not in options:
            raise unknown(f'option of the figure "{name}"', option, ["dataset", "k", *options])
        if value not in set(rows[options[option]]):
            raise unknown(option, value, rows[options[option]].unique())
        chosen[options[option]] = value
    if "dataset" in figure.keys:
        dataset = scope.choose_dataset(tables, dataset)
        chosen |= {"dataset": dataset, "k": scope.choose_size(tables, dataset, k)}
    else:
        chosen["k"] = tables.manifest.headline_k if k is None else k
    if (spec := chart(tables, figure, rows, chosen)) is None:
        wanted = ", ".join(
            f"{key} = {value}" for key, value in chosen.items() if key in (*figure.keys, *view)
        )
        raise InputError(f'these results hold nothing for the figure "{name}" at {wanted}')
    return spec


def figure_stem(name: str, dataset: str | None) -> str:
    """Where a saved figure lies in the results folder, without its ending."""
    return f"figures/{name}" if dataset is None else f"figures/{file_name(dataset)}/{name}"


def headline_charts(tables: Tables, rows: dict[str, pd.DataFrame]) -> Iterator[tuple[str, Spec]]:
    """Each figure's stem and chart as the page opens it, for each dataset. `rows` are by figure."""
    each = [{"dataset": dataset, "k": k} for dataset, k in scope.headline_sizes(tables).items()]
    for name, frame in rows.items():
        views: list[Any] = each if "dataset" in FIGURES[name].keys else [{"k": tables.manifest.headline_k}]
        for view in views:
            if spec := chart(tables, FIGURES[name], frame, view):
                yield figure_stem(name, view.get("dataset")), spec


def list_heatmap(matrix: pd.DataFrame, chance: pd.DataFrame, measure: str) -> Spec:
    """The clustered heatmap of gene lists that were made elsewhere."""
    cells = heatmaps.clustered_cells(matrix, chance.to_numpy(dtype=float))
    return _filled(heatmaps.matrix_spec(measure), cells.assign(heading="Agreement between gene lists"))
