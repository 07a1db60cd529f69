"""The selectors side by side: the overview, the trade-off and a grid's variants."""

import numpy as np
import pandas as pd

from featstab.benchmark.verdict.wording.terms import QUANTITY_WORDS
from featstab.reports.data import PREDICTION_BY_METRIC, ReportData, top
from featstab.reports.figures import style
from featstab.reports.figures.style import ReportFigure, Spec, category, layer, number
from featstab.reports.text import chart_text

# The summary's columns, under the names that the figures draw. Stability stands in without replication.
_COLUMNS = {
    "replication": ["replication", "replication_low", "replication_high", "decoy", "earned"],
    "stability": ["stability", "ci_low", "ci_high", "null", "excess"],
}
_DRAWN = ["value", "low", "high", "control", "merit"]
_CONFIRMED = ["confirms", "confirmed", "confirmed_low", "confirmed_high"]
_WORDS = {
    "replication": {
        "value": QUANTITY_WORDS["replication"].title,
        "low": "Shares of the list; for coming back, beyond chance. Bars: 90% interval.",
        "control": QUANTITY_WORDS["decoy"].title.lower(),
        "merit": QUANTITY_WORDS["earned"].title,
    },
    "stability": {
        "value": f"{QUANTITY_WORDS['stability'].title} (Nogueira)",
        "low": "Bars: 95% interval of the stability.",
        "control": QUANTITY_WORDS["null"].title.lower(),
        "merit": QUANTITY_WORDS["excess"].title,
    },
}


def _summary_rows(data: ReportData) -> pd.DataFrame:
    """Add to the summary each selector's `place`, and the columns `_DRAWN` of its `basis`."""
    rows = data.summary
    measured = rows["replication"].notna().groupby([rows["dataset"], rows["k"]]).transform("any")
    figures = np.where(measured.to_numpy(bool)[:, None], *(rows[names] for names in _COLUMNS.values()))
    return rows.assign(
        **dict(zip(_DRAWN, figures.astype(float).T, strict=True)),
        basis=np.where(measured, *_COLUMNS),
        place=np.arange(len(rows)),
    )


def _overview_rows(data: ReportData) -> pd.DataFrame:
    rows, parts = _summary_rows(data).dropna(subset="stability"), []
    rows["confirms"] = rows["confirmed"].notna().groupby([rows["dataset"], rows["k"]]).transform("any")
    kept = ["dataset", "k", "selector", "place", "basis", "metric", "performance", "random", *_DRAWN]
    for basis, part in rows[kept + _CONFIRMED].groupby("basis"):
        words = _WORDS[basis]
        notes = {
            "low": words["low"],
            "control": f"Hollow: {words['control']}.",
            "random": "Dotted: random genes.",
        }
        if not data.cohorts.empty:
            notes["low"] = "Coming back is beyond chance. Bars: the range over the cohorts."
            notes = {"confirmed": "Shares of the list, measured in left-out cohorts."} | notes
        elif basis == "stability":
            notes["confirmed"] = "For confirmed genes, the interval is 90%."
        heading = style.at_k(part, "the selectors side by side")
        parts.append(part.assign(heading=heading, note=style.note(part, ["dataset", "k"], **notes)))
    return pd.concat(parts) if parts else pd.DataFrame()


def _overview_spec(data: ReportData, basis: str, metric: str, confirms: bool) -> Spec:
    points, words = style.selector_points(data), _WORDS[basis]
    numbers = {"confirmed": "confirmed"} if confirms else {}
    numbers |= {"value": basis, "low": "from", "high": "to", "control": words["control"]}
    tips = style.tooltip("selector", **numbers, performance="held out", random="random genes")
    named, bare = style.selector_axis(), style.selector_axis(labels=False)

    def with_interval(x: Spec, low: str, high: str, y: Spec) -> list[Spec]:
        bar = {"type": "rule", "strokeWidth": 1.5}
        return [
            style.span("x"),
            layer(style.POINT, x=x, y=y, tooltip=tips, **points),
            layer(bar, x=number(low), x2={"field": high}, y=y, color=points["color"]),
        ]

    y = bare if confirms else named
    panels = [
        [
            *with_interval(style.fraction("value", words["value"]), "low", "high", y),
            layer(style.HOLLOW | {"size": 110}, x=number("control"), y=y, **points),
        ],
        [
            style.span("x", style.LOW_PERFORMANCE),
            layer(style.POINT, x=style.held_out("performance", metric), y=bare, tooltip=tips, **points),
            style.dotted_strokes("random", bare),
        ],
    ]
    if confirms:
        x = style.fraction("confirmed", QUANTITY_WORDS["confirmed"].title)
        panels.insert(0, with_interval(x, "confirmed_low", "confirmed_high", named))
    charts = [{"width": 170, "height": style.ROW, "layer": layers} for layers in panels]
    return {"hconcat": charts, "spacing": 18, "resolve": {"scale": {"y": "shared"}}}


def _tradeoff_rows(data: ReportData) -> pd.DataFrame:
    rows = _summary_rows(data).dropna(subset=["merit", "performance"])
    front = [row.selector in data.findings[row.dataset, row.k].front for row in rows.itertuples()]
    rows = rows.assign(front=front, random=rows["random"].where(~rows["own_size"]))
    kept = ["dataset", "k", "selector", "basis", "metric", "merit", "performance", "warnings"]
    return rows[[*kept, "front", "random"]].assign(
        heading=style.at_k(rows, "the trade-off with prediction"),
        note=style.note(
            rows, ["dataset", "k"], front="Rings: the Pareto front.", random="Dotted: random genes."
        ),
    )


def _tradeoff_spec(data: ReportData, basis: str, metric: str) -> Spec:
    title = _WORDS[basis]["merit"]
    x, y = number("merit", title, scale={"nice": False, "padding": 12}), style.held_out("performance", metric)
    tips = style.tooltip("selector", "warnings", merit=title.lower(), performance="held out")
    front, points = (
        {"x": number("merit"), "y": number("performance")},
        style.selector_points(data, True),
    )
    layers = [
        style.span("x", 0, 0.5),
        style.span("y", style.LOW_PERFORMANCE),
        layer({"type": "line", "color": "#bbb", "strokeWidth": 1}, "datum.front", **front),
        layer(style.RING, "datum.front", **front),
        style.dotted_rule("y", "random"),
        layer(style.POINT | {"size": 70}, x=x, y=y, tooltip=tips, **points),
    ]
    return {"width": 270, "height": 240, "layer": layers}


def _settings(data: ReportData) -> pd.DataFrame:
    """Make a row for each variant and each parameter that its grid varies, with the others in words."""
    variants = [record for record in data.manifest.selectors if record.variant]
    rows = []
    for record in variants:
        for name, value in record.variant.items():
            tried = [each.variant[name] for each in variants if each.family == record.family]
            tried = sorted(tried) if all(isinstance(each, int | float) for each in tried) else tried
            others = ", ".join(f"{key} = {its}" for key, its in record.variant.items() if key != name)
            if len(set(map(str, tried))) > 1:
                rows.append(
                    (record.label, f"{record.family}: {name}", str(value), tried.index(value), others)
                )
    settings = pd.DataFrame(rows, columns=["selector", "parameter", "setting", "turn", "line"])
    return settings.assign(chart=pd.factorize(settings["parameter"])[0])


def _parameter_rows(data: ReportData) -> pd.DataFrame:
    if (settings := _settings(data)).empty:
        return pd.DataFrame()
    rows = _summary_rows(data)[["dataset", "k", "selector", "basis", "metric", "merit", "performance"]]
    merit = rows["basis"].map(lambda basis: _WORDS[basis]["merit"])
    held_out = rows["metric"].map(lambda metric: f"Prediction: {PREDICTION_BY_METRIC[metric].title}")
    rows = pd.concat(
        rows[["dataset", "k", "selector"]].assign(value=rows[column], quantity=names, place=place)
        for place, (column, names) in enumerate([("merit", merit), ("performance", held_out)])
    ).merge(settings)
    # A mean over the datasets compares like with like only where every variant has a figure.
    lines = [rows[key] for key in ("dataset", "k", "parameter", "line", "quantity")]
    rows = rows[rows["value"].notna().groupby(lines).transform("all").astype(bool)]
    note = "Thin: each dataset. Thick: their mean." if len(data.sizes) > 1 else ""
    return rows.assign(heading="The variants of each grid, " + rows["k"].map(top), note=note)


def _parameter_spec(data: ReportData) -> Spec:
    settings = _settings(data)
    y = {"title": None, "axis": {"tickCount": 4}}
    mean = number("value", aggregate="mean", **y)
    each = {"y": number("value", **y), "detail": style.nominal("dataset")}
    tips = [*style.tooltip("selector"), number("value", "value", aggregate="mean", format=".3~f")]
    layers = [
        layer({"type": "line", "strokeWidth": 0.7, "strokeOpacity": 0.35}, **each),
        layer({"type": "line", "strokeWidth": 2.2}, y=mean),
        layer(style.POINT, y=mean, tooltip=tips),
    ]
    charts = []
    for (chart, parameter), rows in settings.groupby(["chart", "parameter"]):
        lines = rows["line"].unique().tolist()
        colour = style.marks_for("line", lines, style.OTHER_COLOURS, legend=len(lines) > 1)["color"]
        x = category("setting", "turn", axis={"labelAngle": -45, "title": chart_text(parameter)})
        charts.append(
            {
                "transform": [{"filter": f"datum.chart == {chart}"}],
                "facet": {"column": category("quantity", "place")},
                "spec": {"width": 190, "height": 130, "encoding": {"x": x, "color": colour}, "layer": layers},
                "resolve": {"scale": {"y": "independent"}},
            }
        )
    return {"vconcat": charts, "resolve": {"scale": {"color": "independent"}}}


OVERVIEW = ReportFigure(
    "Whose genes are confirmed, come back and predict?",
    "Further right is better. A good selector's filled mark lies well to the right of its hollow one, which "
    "is what it reaches without your outcome, and of the dotted line.",
    ("dataset", "k"),
    _overview_rows,
    _overview_spec,
    looks=("basis", "metric", "confirms"),
)
TRADEOFF = ReportFigure(
    "Which lists both come back and predict?",
    "Up and to the right is better. No selector beats a ringed one on both counts. Small gaps are noise.",
    ("dataset", "k"),
    _tradeoff_rows,
    _tradeoff_spec,
    looks=("basis", "metric"),
    folded=True,
)
PARAMETERS = ReportFigure(
    "How much does a parameter matter?",
    "Each point is one variant of a grid. Choosing the best of them afterwards flatters it; the option tune "
    "chooses inside each training set.",
    ("k",),
    _parameter_rows,
    _parameter_spec,
)
