"""The figures by name, and how a view of one becomes a Vega-Lite chart."""

import json
import re
import textwrap
from collections.abc import Iterator
from typing import Any

import pandas as pd

from featstab.benchmark.tables import scope
from featstab.benchmark.tables.results import Tables
from featstab.reports.data import ReportData
from featstab.reports.figures import (
    cohorts,
    curves,
    forest,
    genes,
    heatmaps,
    pathways,
    patients,
    predictions,
    standings,
)
from featstab.reports.figures.restyle import Colours, restyled
from featstab.reports.figures.style import CONFIG, ReportFigure, Spec
from featstab.reports.text import chart_text
from featstab.support.errors import InputError, unknown
from featstab.support.files import file_name

#: The figures of each part of the page, in its order.
PARTS = {
    "cohorts": {
        "critical_confirmed": cohorts.CRITICAL_CONFIRMED,
        "critical_earned": cohorts.CRITICAL_EARNED,
        "critical_performance": cohorts.CRITICAL_PERFORMANCE,
        "families": cohorts.FAMILIES,
    },
    "genes": {"forest": forest.FOREST, "gene": genes.GENE, "heatmap": genes.HEATMAP},
    "pathways": {
        "enrichment": pathways.ENRICHMENT,
        "pathway_stability": pathways.STABILITY,
        "pathway_inter": pathways.INTER,
    },
    "selectors": {
        "overview": standings.OVERVIEW,
        "survival": predictions.SURVIVAL,
        "observed": predictions.OBSERVED,
        "covariates": predictions.COVARIATES,
        "directions": predictions.DIRECTIONS,
        "inter": heatmaps.INTER,
        "sample_size": curves.SAMPLE_SIZE,
        "parameters": standings.PARAMETERS,
        "tradeoff": standings.TRADEOFF,
        "replication": curves.REPLICATION,
        "accuracy": curves.ACCURACY,
        "pair": curves.PAIR,
    },
    "details": {
        "stability": curves.STABILITY,
        "intra": heatmaps.INTRA,
        "seed": heatmaps.SEED,
        "subnetwork": patients.SUBNETWORK,
        "components": patients.COMPONENTS,
        "importance": patients.IMPORTANCE,
    },
}
FIGURES = {name: figure for part in PARTS.values() for name, figure in part.items()}
# The two keys that name a measure, and the measure at which each opens.
MEASURE_KEYS = {"measure": "nogueira", "similarity": "overlap"}
# What `Results.chart` calls a key, where that differs.
_OPTIONS = {"similarity": "measure", "list": "selector"}
#: Beyond this many datasets, each has only its overview saved unless every figure is asked for.
MOST_DATASETS_SAVED = 5
#: In characters, as wide as most figures.
_LINE_LENGTHS = {"heading": 62, "note": 78}
_ON_REQUEST = ("heatmap", "gene")


def all_rows(data: ReportData) -> dict[str, pd.DataFrame]:
    """Make the rows of each figure that has any."""
    return {name: rows for name, figure in FIGURES.items() if len(rows := _rows(data, figure))}


def _rows(data: ReportData, figure: ReportFigure) -> pd.DataFrame:
    rows = figure.rows(data)
    return rows.assign(name=rows["selector"].map(data.names)) if "selector" in rows else rows


def _wrapped(text: str, width: int) -> str:
    """Break text into lines, between sentences where it can."""
    if len(text) <= width:
        return text.strip()
    lines = [""]
    for sentence in re.split(r"(?<=\.) ", text.strip()):
        if len(joined := f"{lines[-1]} {sentence}".strip()) <= width or not lines[-1]:
            lines[-1] = joined
        else:
            lines.append(sentence)
    return "\n".join(textwrap.fill(line, width) for line in lines)


def presentable(rows: pd.DataFrame) -> pd.DataFrame:
    """Make all text in the rows fit for a chart, and break the heading and note into lines."""
    rows = rows.reset_index(drop=True)
    for column in rows.select_dtypes(exclude=["number", "bool"]):
        shown = {text: chart_text(text) for text in rows[column].dropna().unique()}
        if width := _LINE_LENGTHS.get(column):
            shown = {text: _wrapped(line, width) for text, line in shown.items()}
        rows[column] = rows[column].map(shown)
    return rows


def template(spec: Spec) -> Spec:
    """Complete a chart, but for its title and the dataset "rows"."""
    return spec | {"data": {"name": "rows"}, "config": CONFIG, "background": "white", "padding": 8}


def _filled(spec: Spec, rows: pd.DataFrame) -> Spec:
    rows = presentable(rows)
    title = {"text": rows["heading"][0].split("\n"), "subtitle": rows["note"][0].split("\n")}
    values = json.loads(rows.drop(columns=["heading", "note"]).to_json(orient="records"))
    return template(spec) | {"title": title, "datasets": {"rows": values}}


def looks(figure: ReportFigure, rows: pd.DataFrame) -> list[Any]:
    """Give the arguments of the figure's `spec` for the view that these rows begin with."""
    return [rows[column].iloc[:1].tolist()[0] for column in figure.looks]


def chart(data: ReportData, figure: ReportFigure, rows: pd.DataFrame, view: dict[str, Any]) -> Spec | None:
    """Chart one view of a figure's rows, if it has any. A key that `view` omits takes its default."""
    view = MEASURE_KEYS | view
    for key in [*figure.keys, *(key for key in view if key == figure.narrowed_by)]:
        if not rows.empty:
            rows = rows[rows[key] == view.get(key, rows[key].iloc[0])]
    return None if rows.empty else _filled(figure.spec(data, *looks(figure, rows)), rows)


def named_chart(
    tables: Tables,
    name: str,
    k: int | str | None,
    dataset: str | None,
    view: dict[str, Any],
    width: int | None = None,
    height: int | None = None,
    colours: Colours | None = None,
) -> Spec:
    """Make the chart that a user asked for; see `Results.chart`."""
    if name not in FIGURES:
        raise unknown("figure", name, FIGURES)
    figure, data = FIGURES[name], ReportData.of(tables)
    rows = _rows(data, figure)
    if rows.empty:
        raise InputError(f'these results hold nothing for the figure "{name}"')
    keys = filter(None, [*figure.keys, figure.narrowed_by])
    options = {_OPTIONS.get(key, key): key for key in keys if key not in ("dataset", "k")}
    if "patient" in view and "patient" in options:
        # The rows name a patient with their class, which the caller need not know.
        own = rows[(rows["sample"] == view["patient"]) & (rows["dataset"] == (dataset or rows["dataset"]))]
        view = view | {"patient": next(iter(own["patient"]), view["patient"])}
    if "gene" in view and "gene" in options:
        view = view | {"gene": _feature(data, view["gene"], rows["gene"])}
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
    if (spec := chart(data, figure, rows, chosen)) is None:
        wanted = ", ".join(
            f"{key} = {value}" for key, value in chosen.items() if key in (*figure.keys, *view)
        )
        raise InputError(f'these results hold nothing for the figure "{name}" at {wanted}')
    return restyled(spec, width, height, colours, data.names)


def _feature(data: ReportData, gene: str, drawn: pd.Series) -> str:
    """Give the ID of a gene that is named by ID or by symbol. Of several probes, that is the first drawn."""
    names = data.signatures if data.measured_genes.empty else data.measured_genes
    probes = names["feature"][names["symbol"].str.lower() == str(gene).lower()]
    return gene if (drawn == gene).any() else next(iter(drawn[drawn.isin(probes)]), gene)


def figure_stem(name: str, dataset: str | None) -> str:
    """Name a saved figure's file in the results folder, without its ending."""
    return f"figures/{name}" if dataset is None else f"figures/{file_name(dataset)}/{name}"


def headline_charts(
    data: ReportData, rows: dict[str, pd.DataFrame], every_figure: bool = False
) -> Iterator[tuple[str, Spec]]:
    """Yield the stem and the chart of each figure to save, as the page opens it. `rows` are by figure."""
    each = [{"dataset": dataset, "k": k} for dataset, k in data.headline_sizes.items()]
    for name, frame in rows.items():
        views: list[Any] = [{"k": data.manifest.headline_k}]
        if "dataset" in FIGURES[name].keys:
            usual = name not in _ON_REQUEST if len(each) <= MOST_DATASETS_SAVED else name == "overview"
            views = each if usual or every_figure else []
        for view in views:
            if spec := chart(data, FIGURES[name], frame, view):
                yield figure_stem(name, view.get("dataset")), spec


def list_heatmap(matrix: pd.DataFrame, chance: pd.DataFrame, measure: str) -> Spec:
    """Make the clustered heatmap of gene lists that were made elsewhere."""
    cells = heatmaps.clustered_cells(matrix, chance.astype(float))
    return _filled(heatmaps.matrix_spec(measure), cells.assign(heading="Agreement between gene lists"))
