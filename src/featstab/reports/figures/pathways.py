"""The lists at the level of pathways: what each is enriched in, and how far they agree on that."""

import numpy as np
import pandas as pd

from featstab.reports.data import ReportData, top
from featstab.reports.figures import heatmaps, style
from featstab.reports.figures.style import ReportFigure, Spec, category, layer, number
from featstab.reports.text import decimal, p_value
from featstab.stats.gene_test import FDR

MOST_PATHWAYS = 15
#: A rate of 0 has no logarithm, and is drawn here.
LEAST_FDR = 1e-300
_PANELS = {"halves": "In a new study (of half this size)", "resamples": "In resamples of these same samples"}


def _enrichment_rows(data: ReportData) -> pd.DataFrame:
    rows = data.enrichment
    if rows.empty:
        return pd.DataFrame()
    rows = rows.groupby(["dataset", "selector", "k"], sort=False).head(MOST_PATHWAYS)
    rows = data.by_place(rows.rename(columns={"size": "members"}))
    return rows[["dataset", "k", "selector", "pathway", "genes", "hits", "members", "expected"]].assign(
        list=rows["selector"],
        place=rows.groupby(["dataset", "k", "selector"]).cumcount(),
        strength=-np.log10(rows["fdr"].clip(lower=LEAST_FDR)),
        FDR=rows["fdr"].map(p_value),
        heading=style.at_k(rows, "pathways of " + rows["selector"], "size"),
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
        layer(style.POINT, x=x, y=y, tooltip=tips, color=style.selector_colour(data)),
        layer(names, x={"value": {"expr": "width + 8"}}, y=y, text=style.nominal("genes"), tooltip=tips),
    ]
    return {"width": 140, "height": style.ROW, "layer": layers}


def _stability_rows(data: ReportData) -> pd.DataFrame:
    rows = data.pathway_stability.dropna(subset="value")
    if rows.empty:
        return pd.DataFrame()
    rows = data.by_place(rows.rename(columns={"null": "control"})).sort_values("kind", kind="stable")
    marks = {
        "control": "Hollow: with a false outcome.",
        "chance": "Dotted: random genes.",
        "genes": "Grey stroke: the agreement in genes.",
    }
    return rows.drop(columns=["size", "earned"]).assign(
        panel=rows["kind"].map(_PANELS),
        heading=style.at_k(rows, "agreement in pathways"),
        note=style.note(rows, ["dataset", "k"], **marks),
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
                dataset=dataset, k=k, heading=f"{dataset}: selectors' agreement in pathways, {top(k)}"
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
    "Would a new study give the same pathways?",
    "Quote the panel for a new study: it compares two halves with no sample in common. Resamples that "
    "share samples agree far more than two studies would. Large pathways turn up in any list, so "
    "read each filled mark against the hollow one and the dotted line.",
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
    folded=True,
)
