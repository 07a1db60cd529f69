"""The forest plot: one gene's effect in each cohort."""

import numpy as np
import pandas as pd

from featstab.reports.data import ReportData
from featstab.reports.figures import style
from featstab.reports.figures.genes import gene_names
from featstab.reports.figures.style import ReportFigure, Spec, category, layer, number

_AXES = {
    "classes": "Effect (difference between the classes)",
    "continuous": "Effect (slope on the outcome)",
    "survival": "Effect (log hazard ratio)",
}
_NOTE = "Lines are 95% intervals. A filled mark confirms the gene, and a hollow one does not."


def _rows(data: ReportData) -> pd.DataFrame:
    """Give a row for each tested gene and cohort. The listed genes come first, by their best rank."""
    if data.cohort_effects.empty:
        return pd.DataFrame()
    genes = data.measured_genes.merge(
        data.signatures.groupby(["dataset", "feature"], as_index=False)["rank"].min(), how="left"
    ).sort_values("rank", kind="stable")
    genes = genes.assign(heading=genes["dataset"] + ": " + gene_names(genes))
    cohorts = data.cohorts.assign(
        study=data.cohorts["cohort"] + data.cohorts["samples"].map(" ({:,} samples)".format),
        place=np.arange(len(data.cohorts)),
    )
    rows = genes[["dataset", "feature", "heading"]].merge(data.cohort_effects)
    rows = rows.merge(cohorts[["dataset", "cohort", "study", "place"]], how="left")
    return rows[["dataset", "heading", "effect", "ci_low", "ci_high", "p_value", "confirms"]].assign(
        gene=rows["feature"],
        study=rows["study"].fillna("All cohorts, pooled"),
        place=rows["place"].fillna(len(cohorts)),
        pooled=rows["cohort"] == "",
        note=_NOTE,
    )


def _spec(data: ReportData, dataset: str) -> Spec:
    title = _AXES[data.datasets.set_index("dataset")["outcome"][dataset]]
    x = number("effect", title, scale={"nice": False, "padding": 8}, axis={"tickCount": 5})
    y = category("study", "place", axis={"ticks": False, "domain": False, "grid": True})
    tips = style.tooltip("study", effect="effect", ci_low="from", ci_high="to")
    tips.append(number("p_value", "p", format=".2~g"))
    colour = style.OTHER_COLOURS[0]
    mark = style.POINT | {"size": 70, "stroke": colour, "strokeWidth": 1.3}
    fill = {"condition": {"test": "datum.confirms", "value": colour}, "value": "white"}
    shape = {"condition": {"test": "datum.pooled", "value": "diamond"}, "value": "square"}
    layers = [
        layer({"type": "rule", **style.DOTTED}, x={"datum": 0, "type": "quantitative"}),
        layer({"type": "rule", "color": colour}, x=number("ci_low"), x2={"field": "ci_high"}, y=y),
        layer(mark, x=x, y=y, fill=fill, shape=shape, tooltip=tips),
    ]
    return {"width": 260, "height": style.ROW, "layer": layers}


FOREST = ReportFigure(
    "One gene in each cohort",
    "A cohort confirms a gene if it shows it changed in the direction of its effect, with p below 0.05.",
    ("dataset", "gene"),
    _rows,
    _spec,
    looks=("dataset",),
)
