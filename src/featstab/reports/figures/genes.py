"""The listed genes' values: a heatmap of one list, and a plot of one gene.

A row holds all of a gene's values as one text, which the chart takes apart. That keeps the page small.
"""

import json

import numpy as np
import pandas as pd

from featstab.reports.data import ReportData
from featstab.reports.figures import outcome_names, style
from featstab.reports.figures.style import ReportFigure, Spec, category, layer, number
from featstab.reports.text import chart_text
from featstab.support.wording import listing

MOST_GENES = 50
#: A gene without a symbol is named by so many letters of its description.
NAME_LENGTH = 28
_WIDTH = 420


def gene_names(rows: pd.DataFrame) -> pd.Series:
    """Give each row of `signatures` a name that a biologist knows and that no other gene has."""
    known = rows["symbol"].where(rows["symbol"] != "", rows["description"].str[:NAME_LENGTH].str.strip())
    return (known + " (" + rows["feature"] + ")").where(
        (known != "") & (known != rows["feature"]), rows["feature"]
    )


def _listed(data: ReportData) -> pd.DataFrame:
    """Give the listed genes whose values were kept, by rank."""
    columns = ["dataset", "k", "selector", "feature", "rank", "symbol", "description", "effect", "highest"]
    rows = data.signatures
    rows = rows.loc[~rows["tied"] & rows["feature"].isin(data.gene_values["feature"]), columns]
    return data.selecting(rows).merge(data.gene_values).sort_values("rank", kind="stable")


def _samples(data: ReportData, dataset: str) -> pd.DataFrame:
    """Give each sample's `position`, with its outcome as a `group`, as an `amount`, or as both.

    Pooled cohorts may count time in different units, so survival times also come with their `cohort`.
    """
    rows = data.gene_samples
    rows = rows[rows["dataset"] == dataset]
    group = rows["event"].map({0: "censored", 1: "event"}).astype(object).fillna(rows["label"])
    texts = rows[["sample", "cohort"]].assign(group=group).map(chart_text)
    return texts.assign(amount=rows["value"].fillna(rows["time"]), position=np.arange(len(rows)))


def _unfolded(samples: pd.DataFrame) -> list[Spec]:
    """Make the transforms that give a row per gene and sample, with the gene's `level` in that sample."""
    known = {"data": {"values": json.loads(samples.to_json(orient="records"))}, "key": "position"}
    return [
        {"calculate": "split(datum.values, ' ')", "as": "level"},
        {"calculate": f"sequence(0, {len(samples)})", "as": "position"},
        {"flatten": ["level", "position"]},
        {"calculate": "toNumber(datum.level)", "as": "level"},
        {"filter": "isFinite(datum.level)"},
        {"lookup": "position", "from": known | {"fields": ["sample", "group", "amount", "cohort"]}},
    ]


def _groups(samples: pd.DataFrame, legend: bool) -> Spec:
    names = samples["group"].unique().tolist()
    return style.marks_for("group", names, style.OTHER_COLOURS, legend and any(names))


def _thinning(data: ReportData) -> dict[str, str]:
    """Say, by dataset, if only some of its samples are drawn."""
    kept = data.gene_samples.groupby("dataset").size().to_dict()
    total = data.datasets.set_index("dataset")["samples"]
    return {
        name: f" {n:,} of the {total[name]:,} samples." if n < total[name] else "" for name, n in kept.items()
    }


def _heatmap_rows(data: ReportData) -> pd.DataFrame:
    if data.gene_values.empty:
        return pd.DataFrame()
    view = ["dataset", "k", "selector"]
    rows = data.by_place(_listed(data).groupby(view).head(MOST_GENES))
    shown = rows.groupby(view)["rank"].transform("size")
    part = shown.map(" {} of the list's genes.".format).astype(object).where(shown < rows["size"], "")
    notes = _thinning(data)
    for name, cohorts in data.gene_samples.query("cohort != ''").groupby("dataset")["cohort"]:
        notes[name] += f" From the left: {listing(cohorts.unique())}."
    # Genes that go the same way lie together.
    way = rows.groupby(["dataset", "highest", rows["effect"] > 0]).ngroup()
    return rows[["dataset", "k", "values"]].assign(
        list=rows["selector"],
        gene=gene_names(rows),
        place=way * (rows["rank"].max() + 1) + rows["rank"],
        heading=style.at_k(rows, "the list of " + rows["selector"], "size"),
        note="Each gene is centred and scaled." + part + rows["dataset"].map(notes),
    )


def _heatmap_spec(data: ReportData, dataset: str) -> Spec:
    samples = _samples(data, dataset)
    x = {"field": "position", "type": "ordinal", "axis": None, "scale": {"domain": list(range(len(samples)))}}
    spread = [{"op": op, "field": "level", "as": op} for op in ("mean", "stdev")]
    scale = {"domain": [-2.5, 0, 2.5], "range": ["#2166ac", "#f7f7f7", "#b2182b"], "clamp": True}
    legend = {"gradientLength": 80, "gradientThickness": 9, "values": [-2, 0, 2]}
    genes = category(
        "gene", "place", axis={"ticks": False, "domain": False, "labelFontSize": 9.5, "labelPadding": 4}
    )
    cells = {
        "width": _WIDTH,
        "height": {"step": 11},
        "transform": [
            *_unfolded(samples),
            {"joinaggregate": spread, "groupby": ["gene"]},
            {"calculate": "datum.stdev ? (datum.level - datum.mean) / datum.stdev : 0", "as": "z"},
        ],
        "mark": {"type": "rect", "aria": False},
        "encoding": {
            "x": x,
            "y": genes,
            "color": number("z", "SDs from the mean", scale=scale, legend=legend),
            "tooltip": style.tooltip("gene", "sample", "group", level="value"),
        },
    }
    outcome: Spec = {"x": x, "color": _groups(samples, legend=True)["color"]}
    title = ["Time" if samples["group"].any() else "Outcome"]
    if samples["cohort"].any():
        samples["amount"] /= samples.groupby("cohort")["amount"].transform("max")
        title = ["Share of cohort's", "longest time"]
    if measured := bool(samples["amount"].notna().any()):
        outcome["y"] = number("amount", axis={"title": title, "tickCount": 2})
    strip: Spec = {"width": _WIDTH, "height": 45 if measured else 10, "mark": "bar" if measured else "rect"}
    strip |= {
        "name": style.STRIP,
        "data": {"values": json.loads(samples.to_json(orient="records"))},
        "encoding": outcome,
    }
    return {"vconcat": [strip, cells], "spacing": 3, "resolve": {"scale": {"color": "independent"}}}


def _gene_rows(data: ReportData) -> pd.DataFrame:
    if data.gene_values.empty:
        return pd.DataFrame()
    rows = _listed(data)
    # The figure opens at the first gene of the first list.
    rows = pd.concat([data.at_headline(data.places).merge(rows), rows]).drop_duplicates(
        ["dataset", "feature"]
    )
    return rows[["dataset", "values"]].assign(
        gene=rows["feature"],
        heading=rows["dataset"] + ": " + gene_names(rows),
        note="Each point is a sample." + rows["dataset"].map(_thinning(data)),
    )


def _gene_spec(data: ReportData, dataset: str) -> Spec:
    samples = _samples(data, dataset)
    measured, transform = bool(samples["amount"].notna().any()), _unfolded(samples)
    groups, scale = _groups(samples, legend=measured), {"zero": False, "nice": False, "padding": 10}
    y = number("level", "Expression", scale=scale)
    dots = style.POINT | {"size": 26, "opacity": 0.75}
    points = {
        "y": y,
        "tooltip": style.tooltip("sample", "group", level="value"),
        **style.pick(groups, "color", "shape"),
    }
    if measured:
        x = number("amount", scale=scale, axis={"title": outcome_names.amount(data, dataset)})
        panel = {"width": 260, "height": 230, "layer": [layer(dots, x=x, **points)]}
        if samples["cohort"].any():
            panel = style.side_by_side("cohort", panel) | {"resolve": {"scale": {"x": "independent"}}}
        return panel | {"transform": transform}
    x = category(
        "group",
        "position",
        axis={"labelAngle": 0 if samples["group"].nunique() < style.MOST_LEVEL_LABELS else -45},
    )
    # Multiples of the golden ratio spread the points evenly, and the same way every time.
    transform.append({"calculate": "datum.position * 0.618034 % 1", "as": "aside"})
    aside = number("aside", scale={"domain": [-0.3, 1.3]})
    median = layer(
        {"type": "tick", "color": "#222", "thickness": 2, "size": 34}, y=y | {"aggregate": "median"}
    )
    layers = [layer(dots, xOffset=aside, **points), median]
    width = max(220, 45 * samples["group"].nunique())
    return {"width": width, "height": 230, "transform": transform, "encoding": {"x": x}, "layer": layers}


HEATMAP = ReportFigure(
    "The list across the samples",
    "Genes that were chosen on these very samples would show a pattern even without a signal. "
    "Batches and covariates are not taken out here.",
    ("dataset", "k", "list"),
    _heatmap_rows,
    _heatmap_spec,
    looks=("dataset",),
)
GENE = ReportFigure(
    "One gene",
    "Click a gene in the table to draw it. With classes, a dark stroke is the median of each.",
    ("dataset", "gene"),
    _gene_rows,
    _gene_spec,
    looks=("dataset",),
)
