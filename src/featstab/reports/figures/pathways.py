"""The lists at the level of pathways: what each is enriched in, and how far they agree on that."""

import numpy as np
import pandas as pd

from featstab.benchmark.tables import scope
from featstab.reports.data import ReportData
from featstab.reports.figures import heatmaps, style
from featstab.reports.figures.standings import summary_rows
from featstab.reports.figures.style import ReportFigure, Spec, category, layer, number
from featstab.reports.text import decimal, p_value
from featstab.stats.gene_test import FDR

MOST_PATHWAYS = 15
#: A rate of 0 has no logarithm, and is drawn here.
LEAST_FDR = 1e-300
_CONTROLS = {"halves": "the decoy control", "resamples": "shuffled outcome"}
_PANELS = {"halves": "Disjoint halves", "resamples": "Training sets that share samples"}


def _by_selector(data: ReportData, rows: pd.DataFrame) -> pd.DataFrame:
    """Give the rows at each size their selector's `name` and `place`, with the best selector first."""
    order = summary_rows(data)[["dataset", "k", "selector", "name", "place"]]
    return order.merge(scope.at_sizes(rows, data, data.sizes))


def _enrichment_rows(data: ReportData) -> pd.DataFrame:
    rows = data.enrichment
    if rows.empty:
        return pd.DataFrame()
    rows = rows.groupby(["dataset", "selector", "k"], sort=False).head(MOST_PATHWAYS)
    rows = _by_selector(data, rows.rename(columns={"size": "members"}))
    return rows[["dataset", "k", "pathway", "genes", "hits", "members", "expected"]].assign(
        list=rows["selector"],
        place=rows.groupby(["dataset", "k", "selector"]).cumcount(),
        strength=-np.log10(rows["fdr"].clip(lower=LEAST_FDR)),
        FDR=rows["fdr"].map(p_value),
        heading=style.at_k(rows, "pathways of " + rows["selector"]),
        note=f"Dotted: a false discovery rate (FDR) of {FDR}. On the right: the listed genes in the pathway.",
    )


def _enrichment_spec(data: ReportData) -> Spec:
    y = category("pathway", "place", axis={"ticks": False, "domain": False, "grid": True, "labelLimit": 280})
    tips = style.tooltip("pathway", "FDR", "genes", hits="listed", expected="expected", members="measured")
    x = number("strength", "-log10 FDR", scale={"nice": False, "padding": 6}, axis={"tickCount": 4})
    names = {"type": "text", "align": "left", "fontSize": 10, "limit": 230, "color": "#444"}
    layers = [
        style.span("x", 0, 2),
        layer({"type": "rule", **style.DOTTED}, x={"datum": -float(np.log10(FDR)), "type": "quantitative"}),
        layer(style.POINT | {"color": style.OTHER_COLOURS[0]}, x=x, y=y, tooltip=tips),
        layer(names, x={"value": 148}, y=y, text=style.nominal("genes"), tooltip=tips),
    ]
    return {"width": 140, "height": style.ROW, "layer": layers}


def _stability_rows(data: ReportData) -> pd.DataFrame:
    rows = data.pathway_stability.dropna(subset="value")
    if rows.empty:
        return pd.DataFrame()
    rows = _by_selector(data, rows.rename(columns={"null": "control"}))
    controls = rows.dropna(subset="control").groupby(["dataset", "k"])["kind"].unique()
    hollow = controls.map(lambda kinds: f" Hollow: {' or '.join(_CONTROLS[kind] for kind in sorted(kinds))}.")
    hollow = rows[["dataset", "k"]].join(hollow.rename("words").astype(object), on=["dataset", "k"])["words"]
    return rows.drop(columns=["size", "earned"]).assign(
        panel=rows["kind"].map(_PANELS),
        heading=style.at_k(rows, "agreement in pathways"),
        note="Dotted: random genes. Grey stroke: the agreement in genes." + hollow.fillna(""),
    )


def _stability_spec(data: ReportData) -> Spec:
    points, y = style.selector_points(data), style.selector_axis()
    tips = style.tooltip(
        "selector", value="pathways", control="control", chance="random genes", genes="genes"
    )
    layers = [
        style.span("x"),
        style.dotted_strokes("chance", y),
        layer({"type": "tick", "color": "#999", "thickness": 3, "size": 13}, x=number("genes"), y=y),
        layer(style.HOLLOW | {"size": 110}, x=number("control"), y=y, **points),
        layer(
            style.POINT,
            x=style.fraction("value", "Share of leading pathways in common"),
            y=y,
            tooltip=tips,
            **points,
        ),
    ]
    panel = {"width": 210, "height": style.ROW, "layer": layers}
    return style.side_by_side("panel", panel)


def _inter_rows(data: ReportData) -> pd.DataFrame:
    rows, parts = data.pathway_similarity, []
    for (dataset, k), pairs in rows[rows["kind"] == "whole"].groupby(["dataset", "k"]):
        if pairs["value"].isna().all():
            continue
        cells = heatmaps.pair_cells(pairs, data)
        if len(controls := pairs["null"].dropna()):
            ends = dict.fromkeys(map(decimal, (controls.min(), controls.max())))
            cells["note"] += f" With a shuffled outcome, the selectors score {' to '.join(ends)}."
        parts.append(
            cells.assign(
                dataset=dataset, k=k, heading=f"{dataset}: selectors' agreement in pathways, k = {k:,}"
            )
        )
    return pd.concat(parts) if parts else pd.DataFrame()


ENRICHMENT = ReportFigure(
    "Which pathways does the list touch?",
    "The first pathways of the list that is chosen in the gene table, tested against the measured genes. "
    "Those to the left of the dotted line may well be chance. enrichment.csv has more of them.",
    ("dataset", "k", "list"),
    _enrichment_rows,
    _enrichment_spec,
)
STABILITY = ReportFigure(
    "Would other patients give the same pathways?",
    "Lists that share few genes may share their biology. Large pathways turn up in any list, so read each "
    "filled mark against the hollow one and the dotted line.",
    ("dataset", "k"),
    _stability_rows,
    _stability_spec,
)
INTER = ReportFigure(
    "Do the selectors agree on the pathways?",
    "How many of their most enriched pathways two selectors' lists from the whole dataset have in common.",
    ("dataset", "k"),
    _inter_rows,
    lambda data: heatmaps.matrix_spec("overlap"),
)
