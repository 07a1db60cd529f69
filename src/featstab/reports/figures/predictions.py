"""Held-out predictions: risk groups, predicted against observed, covariates, and the two directions."""

import numpy as np
import pandas as pd

from featstab.benchmark.tables import scope
from featstab.reports.data import ReportData, top
from featstab.reports.figures import outcome_names, style
from featstab.reports.figures.style import ReportFigure, Spec, layer, number
from featstab.support.wording import count

MOST_POINTS = 1000
_RISKS = ("Low risk", "High risk")
#: What each model is given, and the columns of `performance` with its figure and the ends of its interval.
_INPUTS = {
    "Covariates alone": ["covariates_alone", "covariates_alone_low", "covariates_alone_high"],
    "Genes alone": ["value", "ci_low", "ci_high"],
    "Both": ["with_covariates", "with_covariates_low", "with_covariates_high"],
}
_LIST = ["dataset", "k", "selector"]
_PANEL = [*_LIST, "panel"]


def _held_out(data: ReportData, column: str) -> pd.DataFrame:
    """Give the first model's predictions of outcomes with this column. Each cohort gets a `panel`."""
    rows = data.predictions.dropna(subset=[column, "score"])
    rows = rows[rows["classifier"] == rows.groupby("dataset")["classifier"].transform("first")]
    if len(others := data.other_predictions.dropna(subset=[column, "score"])):
        rows = pd.concat([rows, others])
    rows = data.by_place(rows)
    directions = data.performance[data.performance["trained_on"] != ""]
    panels = {}
    for dataset, cohorts in directions.groupby("dataset")["trained_on"].unique().items():
        # Each split holds out one cohort, in their order.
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
    if data.predictions["time"].isna().all():
        return pd.DataFrame()
    rows = _held_out(data, "time")
    # Each split has a model of its own, so scores compare only within a test set.
    scores = rows.groupby([*_PANEL, "run"])["score"]
    rows = rows.assign(high=rows["score"] > scores.transform("median"))[scores.transform("nunique") > 1]
    rows, parts = rows.drop_duplicates([*_PANEL, "sample"]), []
    for (dataset, k, selector, panel, size, high), group in rows.groupby(
        [*_PANEL, "size", "high"], sort=False
    ):
        curve = kaplan_meier(group["time"].to_numpy(), group["event"].to_numpy())
        risk = _RISKS[int(high)]
        labels = {
            "risk": risk,
            "counts": f"{risk}: {count(len(group), 'sample')}, {count(group['event'].sum(), 'event')}",
            "heading": f"{dataset}: risk groups by {selector}, {top(size)}",
            "note": "Kaplan-Meier curves. Ticks: follow-up ended without the event.",
        }
        parts.append(curve.assign(dataset=dataset, k=k, selector=selector, panel=panel, **labels))
    return pd.concat(parts) if parts else pd.DataFrame()


def _per_panel(layers: list[Spec], **encoding: Spec) -> Spec:
    panel = {"width": 280, "height": 230, "encoding": encoding, "layer": layers}
    return style.side_by_side("panel", panel)


def _survival_spec(data: ReportData, dataset: str) -> Spec:
    colour = style.marks_for("risk", _RISKS, style.OTHER_COLOURS, legend=False)["color"]
    x = number("time", axis={"title": outcome_names.amount(data, dataset)})
    y = number("share", axis={"title": f"Share without {outcome_names.event(data, dataset)}", "tickCount": 5})
    counts = {"x": {"value": 0}, "y": {"value": 0}, "text": style.nominal("counts")}
    # The counts stand above the plot, where no curve can cross them.
    above = {"expr": f"datum.risk == '{_RISKS[0]}' ? -24 : -11"}
    layers = [
        style.span("y"),
        layer({"type": "line", "interpolate": "step-after"}, x=x, y=y, order=number("step")),
        layer({"type": "tick", "orient": "vertical", "size": 6}, "datum.censored", x=x, y=y),
        layer({"type": "text", "align": "left", "fontSize": 10.5, "dy": above}, "datum.step == 0", **counts),
    ]
    # Cohorts may count time in different units.
    return _per_panel(layers, color=colour) | {"resolve": {"scale": {"x": "independent"}}}


def _observed_rows(data: ReportData) -> pd.DataFrame:
    if data.predictions["value"].isna().all():
        return pd.DataFrame()
    rows = _held_out(data, "value").drop_duplicates([*_PANEL, "sample"])
    turn = rows.groupby(_PANEL).cumcount()
    cut = (turn >= MOST_POINTS).groupby(rows["dataset"]).transform("any")
    note = "Dotted: a perfect prediction." + np.where(cut, f" The first {MOST_POINTS:,} samples.", "").astype(
        object
    )
    heading = style.at_k(rows, "predictions by " + rows["selector"], "size")
    return rows[[*_PANEL, "sample", "value", "score"]].assign(heading=heading, note=note)[turn < MOST_POINTS]


def _observed_spec(data: ReportData, dataset: str) -> Spec:
    scale = {"zero": False, "nice": False, "padding": 8}
    tips = style.tooltip("sample", value="observed", score="predicted")
    points = {"y": number("score", "Predicted", scale=scale), "tooltip": tips}
    layers = [
        layer(style.POINT | {"size": 28, "opacity": 0.7}, **points, **style.selector_points(data)),
        layer({"type": "line", **style.DOTTED}, y=number("value")),
    ]
    observed = {"title": outcome_names.amount(data, dataset), "tickCount": 5}
    return _per_panel(layers, x=number("value", scale=scale, axis=observed))


def _covariate_rows(data: ReportData) -> pd.DataFrame:
    if data.performance["with_covariates"].isna().all():
        return pd.DataFrame()
    found = data.by_place(scope.headline_performance(data).dropna(subset="with_covariates"))
    rows = pd.concat(
        found[[*_LIST, "place", "metric"]].assign(
            case=case, value=found[value], low=found[low], high=found[high]
        )
        for case, (value, low, high) in _INPUTS.items()
    )
    covariates = rows["dataset"].map(data.datasets.set_index("dataset")["covariates"])
    heading = style.at_k(rows, "what the genes add")
    return rows.assign(heading=heading, note="Bars: 95% interval. Covariates: " + covariates + ".")


def _cases_spec(names: list[str], metric: str, *more: Spec) -> Spec:
    """Draw a line per selector, with a point and its interval for each `case` of these names."""
    cases = style.marks_for("case", names, style.OTHER_COLOURS)
    tips = style.tooltip("selector", "case", value="held out", low="from", high="to")
    marks = [
        layer(style.POINT, x=style.held_out("value", metric), tooltip=tips, shape=cases["shape"]),
        layer({"type": "rule", "strokeWidth": 1.5}, x=number("low"), x2={"field": "high"}),
        *more,
    ]
    offset = style.nominal("case", scale={"domain": cases["color"]["scale"]["domain"]})
    encoding = {"y": style.selector_axis(), "color": cases["color"], "yOffset": offset}
    layers = [style.span("x", style.LOW_PERFORMANCE), {"encoding": encoding, "layer": marks}]
    return {"width": 280, "height": {"step": 13, "for": "offset"}, "layer": layers}


def _direction_rows(data: ReportData) -> pd.DataFrame:
    rows = data.performance[data.performance["trained_on"] != ""].dropna(subset="value")
    if rows.empty:
        return pd.DataFrame()
    rows = rows.merge(scope.headline_performance(data)[["dataset", "classifier", "metric"]].drop_duplicates())
    rows = data.by_place(rows).rename(columns={"ci_low": "low", "ci_high": "high"})
    return rows[[*_LIST, "place", "metric", "value", "low", "high", "random"]].assign(
        case="Trained on " + rows["trained_on"],
        heading=style.at_k(rows, "prediction in another cohort"),
        note=style.note(rows, ["dataset", "k"], low="Bars: 95% interval.", random="Hollow: random genes."),
    )


def _direction_spec(data: ReportData, dataset: str, metric: str) -> Spec:
    rows = data.performance
    cohorts = rows["trained_on"][(rows["dataset"] == dataset) & (rows["trained_on"] != "")].unique()
    return _cases_spec(
        [f"Trained on {name}" for name in cohorts], metric, layer(style.HOLLOW, x=number("random"))
    )


SURVIVAL = ReportFigure(
    "Do the genes tell high risk from low?",
    "A sample is at high risk if the model, which has not seen it, scores it above the median of its test "
    "set. The C-index sums this up: it is the share of pairs in which the higher score has the earlier "
    "event, so 0.5 is a coin toss and 1 is perfect. A sample that was held out several times counts once.",
    tuple(_LIST),
    _survival_rows,
    _survival_spec,
    looks=("dataset",),
)
OBSERVED = ReportFigure(
    "How close are the predictions?",
    "Each sample is predicted by a model that has not seen it, the first time that it was held out.",
    tuple(_LIST),
    _observed_rows,
    _observed_spec,
    looks=("dataset",),
)
COVARIATES = ReportFigure(
    "Do the genes add to what the covariates tell?",
    "Each line compares three models. Whether the genes add is decided by a test, which the verdict quotes "
    "and which can show a gain even where these intervals overlap.",
    ("dataset", "k"),
    _covariate_rows,
    lambda data, metric: _cases_spec(list(_INPUTS), metric),
    looks=("metric",),
)
DIRECTIONS = ReportFigure(
    "Do the genes carry over to another cohort?",
    "The genes are chosen and the model is trained without the cohort on which it is tested.",
    ("dataset", "k"),
    _direction_rows,
    _direction_spec,
    looks=("dataset", "metric"),
)
