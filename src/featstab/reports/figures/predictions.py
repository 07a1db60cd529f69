"""Held-out predictions: risk groups, predicted against observed, covariates, and the two directions."""

import numpy as np
import pandas as pd

from featstab.benchmark.tables import scope
from featstab.reports.data import ReportData
from featstab.reports.figures import style
from featstab.reports.figures.standings import summary_rows
from featstab.reports.figures.style import ReportFigure, Spec, layer, number

MOST_POINTS = 1000
_RISKS = ("Low risk", "High risk")
_INPUTS = {"covariates_alone": "Covariates alone", "performance": "Genes alone", "with_covariates": "Both"}
_PANEL = ["dataset", "selector", "k", "panel"]


def _held_out(data: ReportData, column: str) -> pd.DataFrame:
    """Give the first model's predictions of outcomes with this column. Two cohorts get a `panel` each."""
    rows = data.predictions.dropna(subset=[column, "score"])
    rows = rows[rows["classifier"] == rows.groupby("dataset")["classifier"].transform("first")]
    directions = data.performance[data.performance["trained_on"] != ""]
    panels = {}
    for dataset, cohorts in directions.groupby("dataset")["trained_on"].unique().items():
        # Each of the two splits trains on one cohort, in their order.
        for run, cohort in zip(data.splits["run"][data.splits["dataset"] == dataset], cohorts, strict=False):
            panels[dataset, run] = f"Trained on {cohort}"
    names = [panels.get(key, "Held-out samples") for key in zip(rows["dataset"], rows["run"], strict=True)]
    return rows.assign(panel=pd.Series(names, rows.index, object))


def kaplan_meier(time: np.ndarray, event: np.ndarray) -> pd.DataFrame:
    """Estimate the share without an event at time 0 and after each distinct time, and mark censorings."""
    times, at, leaving = np.unique(time, return_inverse=True, return_counts=True)
    events = np.bincount(at, weights=event)
    share = np.cumprod(1 - events / leaving[::-1].cumsum()[::-1])
    steps = {"time": np.r_[0, times], "share": np.r_[1, share], "censored": np.r_[False, leaving > events]}
    return pd.DataFrame(steps).assign(step=np.arange(len(times) + 1))


def _survival_rows(data: ReportData) -> pd.DataFrame:
    rows = _held_out(data, "time")
    # Each split has a model of its own, so scores compare only within a test set.
    scores = rows.groupby([*_PANEL, "run"])["score"]
    rows = rows.assign(high=rows["score"] > scores.transform("median"))[scores.transform("nunique") > 1]
    rows, parts = rows.drop_duplicates([*_PANEL, "sample"]), []
    for (dataset, selector, k, panel, high), group in rows.groupby([*_PANEL, "high"], sort=False):
        curve = kaplan_meier(group["time"].to_numpy(), group["event"].to_numpy())
        risk = _RISKS[int(high)]
        parts.append(
            curve.assign(
                dataset=dataset,
                selector=selector,
                panel=panel,
                risk=risk,
                counts=f"{risk}: {len(group):,} patients, {group['event'].sum():,.0f} with an event",
                level=0.12 - 0.07 * high,
                heading=f"{dataset}: risk groups from the genes of {selector}, k = {k:,}",
                note="Kaplan-Meier curves. Ticks: censored.",
            )
        )
    return _by_merit(pd.concat(parts), data) if parts else pd.DataFrame()


def _by_merit(rows: pd.DataFrame, data: ReportData) -> pd.DataFrame:
    """Put the best selector of each dataset first, since a figure opens at its first."""
    return data.at_headline(data.summary)[["dataset", "selector"]].merge(rows)


def _per_panel(layers: list[Spec], **encoding: Spec) -> Spec:
    panel = {"width": 280, "height": 230, "encoding": encoding, "layer": layers}
    return style.side_by_side("panel", panel)


def _survival_spec(data: ReportData) -> Spec:
    colour = style.marks_for("risk", _RISKS, style.OTHER_COLOURS, legend=False)["color"]
    x, y = number("time", "Time"), style.fraction("share", "Share without an event")
    counts = {"x": {"value": 6}, "y": number("level"), "text": style.nominal("counts")}
    layers = [
        style.span("y"),
        layer({"type": "line", "interpolate": "step-after"}, x=x, y=y, order=number("step")),
        layer({"type": "tick", "orient": "vertical", "size": 6}, "datum.censored", x=x, y=y),
        layer({"type": "text", "align": "left", "fontSize": 10.5}, "datum.step == 0", **counts),
    ]
    return _per_panel(layers, color=colour)


def _observed_rows(data: ReportData) -> pd.DataFrame:
    rows = _held_out(data, "value").drop_duplicates([*_PANEL, "sample"])
    if rows.empty:
        return pd.DataFrame()
    turn = rows.groupby(_PANEL).cumcount()
    cut = (turn >= MOST_POINTS).groupby(rows["dataset"]).transform("any")
    note = "Dotted: a perfect prediction." + np.where(cut, f" The first {MOST_POINTS:,} samples.", "").astype(
        object
    )
    heading = style.at_k(rows, "predictions from the genes of " + rows["selector"])
    rows = rows[["dataset", "selector", "panel", "sample", "value", "score"]].assign(
        heading=heading, note=note
    )
    return _by_merit(rows[turn < MOST_POINTS], data)


def _observed_spec(data: ReportData) -> Spec:
    scale = {"zero": False, "nice": False, "padding": 8}
    tips = style.tooltip("sample", value="observed", score="predicted")
    points = {"y": number("score", "Predicted", scale=scale), "tooltip": tips}
    layers = [
        layer(style.POINT | {"size": 28, "opacity": 0.7}, **points, **style.selector_points(data)),
        layer({"type": "line", **style.DOTTED}, y=number("value")),
    ]
    return _per_panel(layers, x=number("value", "Observed", scale=scale))


def _covariate_rows(data: ReportData) -> pd.DataFrame:
    if "with_covariates" not in data.summary:
        return pd.DataFrame()
    rows = summary_rows(data).dropna(subset="with_covariates")
    kept = ["dataset", "k", "selector", "name", "place", "metric"]
    rows = rows[[*kept, *_INPUTS]].rename(columns=_INPUTS).melt(kept, var_name="case")
    covariates = rows["dataset"].map(data.datasets.set_index("dataset")["covariates"])
    heading = style.at_k(rows, "what the genes add")
    return rows.assign(heading=heading, note="Covariates: " + covariates + ".")


def _cases_spec(cases: Spec, metric: str, *more: Spec, **encoding: Spec) -> Spec:
    """Draw a line per selector, with a point for each case."""
    points = layer(
        style.POINT,
        x=style.held_out("value", metric),
        tooltip=style.tooltip("selector", "case", value="held out"),
        shape=cases["shape"],
    )
    layers = [
        style.span("x", style.LOW_PERFORMANCE),
        {
            "encoding": {"y": style.selector_axis(), "color": cases["color"], **encoding},
            "layer": [points, *more],
        },
    ]
    return {"width": 280, "height": {"step": 13, "for": "offset"}, "layer": layers}


def _covariate_spec(data: ReportData, metric: str) -> Spec:
    cases = style.marks_for("case", list(_INPUTS.values()), style.OTHER_COLOURS)
    return _cases_spec(
        cases, metric, yOffset={"field": "case", "type": "nominal", "sort": list(_INPUTS.values())}
    )


def _direction_rows(data: ReportData) -> pd.DataFrame:
    rows = data.performance[data.performance["trained_on"] != ""].dropna(subset="value")
    if rows.empty:
        return pd.DataFrame()
    rows = rows.merge(scope.headline_performance(data)[["dataset", "classifier", "metric"]].drop_duplicates())
    rows = summary_rows(data)[["dataset", "k", "selector", "name", "place"]].merge(
        scope.at_sizes(rows, data, data.sizes)
    )
    return rows[
        ["dataset", "k", "selector", "name", "place", "metric", "value", "ci_low", "ci_high", "random"]
    ].assign(
        case="Trained on " + rows["trained_on"],
        heading=style.at_k(rows, "each direction"),
        note=style.note(rows, ["dataset", "k"], ci_low="Bars: 95% interval.", random="Hollow: random genes."),
    )


def _direction_spec(data: ReportData, dataset: str, metric: str) -> Spec:
    rows = data.performance
    cohorts = rows["trained_on"][(rows["dataset"] == dataset) & (rows["trained_on"] != "")].unique()
    cases = style.marks_for("case", [f"Trained on {name}" for name in cohorts], style.OTHER_COLOURS)
    bars = layer({"type": "rule", "strokeWidth": 1.5}, x=number("ci_low"), x2={"field": "ci_high"})
    random = layer(style.HOLLOW, x=number("random"), shape=cases["shape"])
    return _cases_spec(cases, metric, bars, random, yOffset=style.nominal("case"))


SURVIVAL = ReportFigure(
    "Do the genes tell high risk from low?",
    "A patient is at high risk if the model, which has not seen them, scores them above the median of their "
    "test set. A patient who was held out several times counts the first time.",
    ("dataset", "selector"),
    _survival_rows,
    _survival_spec,
)
OBSERVED = ReportFigure(
    "How close are the predictions?",
    "Each sample is predicted by a model that has not seen it, the first time that it was held out.",
    ("dataset", "selector"),
    _observed_rows,
    _observed_spec,
)
COVARIATES = ReportFigure(
    "Do the genes add to what the clinic knows?",
    "Each line compares three models. Whether the genes add is decided by a test, which the verdict quotes "
    "and which can show a gain too small to see here.",
    ("dataset", "k"),
    _covariate_rows,
    _covariate_spec,
    looks=("metric",),
)
DIRECTIONS = ReportFigure(
    "Do the genes carry over to the other cohort?",
    "The genes are chosen and the model is trained on one cohort, and tested on the other.",
    ("dataset", "k"),
    _direction_rows,
    _direction_spec,
    looks=("dataset", "metric"),
)
