"""The patient-level analyses: a patient's subnetwork, its components, and the permutation test."""

import numpy as np
import pandas as pd

from featstab.benchmark.tables.results import Tables
from featstab.reports.data import ReportData, top
from featstab.reports.figures import style
from featstab.reports.figures.layout import FONT, HEIGHT, WIDTH, fitted, label_places, layout
from featstab.reports.figures.style import ReportFigure, Spec, category, layer, number
from featstab.reports.network import edges_among, neighbours
from featstab.reports.text import chart_text
from featstab.support.wording import count

MOST_PATIENTS = 6
MOST_GENES = 150
_CONDITIONS = {
    "intact": "Nothing shuffled",
    "selected": "Selected genes shuffled",
    "random": "Random genes shuffled",
}
_OWN_SIZE = "The suite sets the size of a sample's list; the menu at the top does not change it."
_METRICS = {"accuracy": "Accuracy", "f1_weighted": "Weighted F1"}


def _drawing(genes: pd.DataFrame, network: dict[str, set[str]]) -> pd.DataFrame:
    """Give a row for each gene that has a neighbour among the genes, and one for each edge."""
    edges = np.array(edges_among(genes["feature"].tolist(), network), dtype=int).reshape(-1, 2)
    linked, ends = np.unique(edges, return_inverse=True)
    note = f"Top {count(len(genes), 'gene')}; larger is higher in rank."
    if len(edges):
        position, alone = fitted(layout(len(linked), ends)), len(genes) - len(linked)
        genes = genes.iloc[linked]
        if alone:
            note += f" Not drawn: {alone} without an edge."
    else:
        angle = np.linspace(0, 2 * np.pi, len(genes), endpoint=False)
        position, note = fitted(np.c_[np.sin(angle), np.cos(angle)]), f"{note} No two are neighbours."
    labels = label_places(position, [*map(chart_text, genes["feature"])])
    if unnamed := int(np.isnan(labels[:, 0]).sum()):
        note += f" No room for {count(unnamed, 'name')}."
    nodes = genes.assign(x=position[:, 0], y=position[:, 1], label_x=labels[:, 0], label_y=labels[:, 1])
    lines = pd.DataFrame(position[ends].reshape(-1, 4), columns=["x", "y", "x2", "y2"])
    return pd.concat([nodes, lines]).assign(note=note)


def _subnetwork_rows(data: ReportData) -> pd.DataFrame:
    parts = []
    for (dataset, selector), rows in data.subnetworks.groupby(["dataset", "selector"], sort=False):
        rows, network = rows[rows["k"] == rows["k"].min()], neighbours(data, dataset)
        patients = rows[["sample", "label"]].drop_duplicates()
        in_turn = np.argsort(patients.groupby("label").cumcount().to_numpy(), kind="stable")
        for sample, label in patients.to_numpy()[in_turn[:MOST_PATIENTS]]:
            genes = rows[rows["sample"] == sample].nsmallest(MOST_GENES, "rank")
            patient = f"{sample} ({label})"
            view = {"dataset": dataset, "selector": selector, "patient": patient, "sample": sample}
            drawing = _drawing(genes[["feature", "rank", "relevance"]], network)
            parts.append(drawing.assign(**view, heading=f"{dataset}: {selector}'s subnetwork of {patient}"))
    return pd.concat(parts) if parts else pd.DataFrame()


def _subnetwork_spec(data: ReportData) -> Spec:
    across, up = ({"axis": None, "scale": {"domain": [0, side], "nice": False}} for side in (WIDTH, HEIGHT))
    name = {"text": style.nominal("feature")}
    name |= {"x": number("label_x", **across), "y": number("label_y", **up)}
    size = number("rank", scale={"range": [220, 25], "zero": False}, legend=None)
    colour = style.selector_colour(data)
    tips = [*style.tooltip("feature", rank="rank"), number("relevance", format=".3~g")]
    gene = "isValid(datum.rank)"
    layers = [
        layer(
            {"type": "rule", "color": "#c4c4c4"}, "isValid(datum.x2)", x2={"field": "x2"}, y2={"field": "y2"}
        ),
        layer({"type": "circle", "opacity": 0.6}, gene, size=size, color=colour, tooltip=tips),
        layer({"type": "text", "fontSize": FONT}, "isValid(datum.label_x)", **name),
    ]
    encoding = {"x": number("x", **across), "y": number("y", **up)}
    return {"width": WIDTH, "height": HEIGHT, "encoding": encoding, "layer": layers}


def _in_order(rows: pd.DataFrame, tables: Tables) -> pd.Series:
    return style.places(rows, tables) * (rows["k"].max() + 1) + rows["k"]


def _with_size(rows: pd.DataFrame, data: ReportData) -> pd.Series:
    return rows["selector"].map(data.names) + ", " + rows["k"].map(top)


def _component_rows(data: ReportData) -> pd.DataFrame:
    if data.components.empty:
        return pd.DataFrame()
    rows = data.components.groupby(["dataset", "selector", "k"])["components"].describe().reset_index()
    rows = rows.rename(columns={"25%": "lower", "50%": "median", "75%": "upper", "count": "patients"})
    return rows.drop(columns=["mean", "std"]).assign(
        row=_with_size(rows, data),
        place=_in_order(rows, data),
        heading=rows["dataset"] + ": connected components per sample",
        note="Median, quartiles and range over the held-out samples.",
    )


def _component_spec(data: ReportData) -> Spec:
    colour = style.selector_colour(data)
    x = number("min", "Connected components", axis={"tickMinStep": 1})
    tips = style.tooltip("row", patients="samples", median="median", min="least", max="most")
    box = {"type": "bar", "size": 14, "opacity": 0.45}
    layers = [
        layer({"type": "rule"}, x=x, x2={"field": "max"}),
        layer(box, x=number("lower"), x2={"field": "upper"}),
        layer({"type": "tick", "size": 16, "thickness": 2.5, "opacity": 1}, x=number("median")),
    ]
    encoding = {"y": category("row", "place"), "color": colour, "tooltip": tips}
    return {"width": 280, "height": {"step": 28}, "encoding": encoding, "layer": layers}


def _importance_rows(data: ReportData) -> pd.DataFrame:
    rows = data.importance
    if rows.empty:
        return pd.DataFrame()
    genes = rows.groupby(["dataset", "selector", "k"])["genes"].transform("max")
    return rows[["dataset", "selector", "value", "se"]].assign(
        row=_with_size(rows, data) + genes.map(" ({:,} in all)".format),
        place=_in_order(rows, data),
        condition=rows["condition"].map(_CONDITIONS),
        metric=rows["metric"].map(_METRICS),
        low=rows["value"] - rows["se"],
        high=rows["value"] + rows["se"],
        heading=rows["dataset"] + ": does the model need the selected genes?",
        note="Mean and standard error. In brackets: the genes in any sample's list.",
    )


def _importance_spec(data: ReportData) -> Spec:
    scale = {"domain": list(_CONDITIONS.values())}
    condition = {"field": "condition", "type": "nominal", "title": None}
    shape = condition | {"scale": scale, "legend": {"orient": "bottom", "symbolFillColor": style.GREY}}
    colour = style.selector_colour(data)
    x = style.fraction("value", "Held-out score")
    tips = style.tooltip("row", "condition", value="score", se="standard error")
    layers = [
        style.span("x"),
        layer(style.POINT, x=x, shape=shape, tooltip=tips),
        layer({"type": "rule"}, x=number("low"), x2={"field": "high"}),
    ]
    encoding = {"y": category("row", "place"), "yOffset": condition | {"scale": scale}, "color": colour}
    panel = {"width": 200, "height": {"step": 13, "for": "offset"}, "encoding": encoding, "layer": layers}
    return style.side_by_side("metric", panel)


SUBNETWORK = ReportFigure(
    "Which genes mattered for one sample?",
    "The genes that mattered most for a held-out sample, joined where the network joins them. "
    "The folder subnetworks/ has every sample's, as GraphML for Cytoscape. " + _OWN_SIZE,
    ("dataset", "selector", "patient"),
    _subnetwork_rows,
    _subnetwork_spec,
    folded=True,
)
COMPONENTS = ReportFigure(
    "How connected are the subnetworks?",
    "Few components: a sample's top genes lie together in the network. As many as genes: no two touch. "
    + _OWN_SIZE,
    ("dataset",),
    _component_rows,
    _component_spec,
    folded=True,
)
IMPORTANCE = ReportFigure(
    "Does the model need those genes?",
    "Prediction after the selected genes' values are shuffled. As many random genes are the control. "
    + _OWN_SIZE,
    ("dataset",),
    _importance_rows,
    _importance_spec,
    folded=True,
)
