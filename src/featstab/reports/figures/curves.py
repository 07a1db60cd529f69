"""Replication, stability, prediction and agreement against the size of the list or of the study."""

import pandas as pd

from featstab.benchmark.tables import scope
from featstab.benchmark.tables.results import Tables
from featstab.benchmark.verdict.wording.terms import QUANTITY_WORDS
from featstab.reports.data import ReportData
from featstab.reports.exports import matrices
from featstab.reports.figures import style
from featstab.reports.figures.style import ReportFigure, Spec, layer, number

_SHARE = style.fraction("value", "Share of the list, beyond chance")


def _stability_rows(data: ReportData) -> pd.DataFrame:
    rows = data.stability.dropna(subset="value").rename(
        columns={"k": "size", "null": "control", "ci_low": "low", "ci_high": "high"}
    )
    rows = rows[rows["size"] > 0]
    lines = {
        "low": "Band: 95% interval.",
        "control": "Dashed: shuffled outcome.",
        "chance": "Dotted: chance.",
    }
    return rows[
        ["dataset", "measure", "selector", "size", "value", "low", "high", "control", "chance"]
    ].assign(
        place=style.places(rows, data),
        heading=rows["dataset"] + ": stability by list size",
        note=style.note(rows, ["dataset", "measure"], **lines),
    )


def _banded(data: ReportData, x: Spec, y: Spec, tips: list[Spec], *more: Spec) -> Spec:
    """Draw a panel per selector: `value` from `low` to `high`, its `control` dashed, and `more` layers."""
    marks = style.selector_marks(data)
    colour = marks["color"]
    interval = {"y": number("low"), "y2": {"field": "high"}, "color": colour}
    control = {"y": number("control"), "color": colour}
    layers = [
        style.span("y"),
        layer({"type": "line", "strokeWidth": 1.5}, y=number("value"), color=colour),
        layer({"type": "area", "opacity": 0.15}, "isValid(datum.low)", **interval),
        layer({"type": "rule"}, "isValid(datum.low)", **interval),
        layer({"type": "line", "strokeDash": [4, 3], "strokeWidth": 1.2}, **control),
        layer(style.HOLLOW | {"size": 14}, **control),
        layer(style.POINT | {"size": 30}, y=y, tooltip=tips, **style.pick(marks, "color", "shape")),
        *more,
    ]
    return style.panels("name", {"encoding": {"x": x}, "layer": layers})


def _stability_spec(data: ReportData, measure: str) -> Spec:
    y = style.fraction("value", f"Stability ({style.measure_name(measure)})")
    tips = style.tooltip("selector", size="k", value="stability", control="shuffled outcome", chance="chance")
    return _banded(data, style.size_axis(data), y, tips, *style.dotted_curve("chance"))


def _replications(rows: pd.DataFrame, tables: Tables, band: str = "90% interval") -> pd.DataFrame:
    rows = rows.dropna(subset="value").rename(columns={"null": "control"})
    drawn = ["dataset", "k", "selector", "samples", "kind", "value", "low", "high", "control"]
    lines = {"low": f"Band: {band}.", "control": f"Dashed: {QUANTITY_WORDS['decoy'].title.lower()}."}
    return rows[drawn].assign(place=style.places(rows, tables), note=style.note(rows, ["dataset"], **lines))


def _replication_rows(data: ReportData) -> pd.DataFrame:
    if data.cohorts.empty:
        rows = _replications(scope.headline_replication(data), data)
        where = rows["samples"].map("a new study of {:,} samples".format).astype(object)
    else:
        rows = _replications(scope.headline_replication(data), data, "the range over the cohorts")
        where = "a left-out cohort"
    heading = rows["dataset"] + ": genes that come back in " + where
    return rows.rename(columns={"k": "size"}).assign(heading=heading)


def _replication_spec(data: ReportData) -> Spec:
    tips = style.tooltip("selector", size="k", value="come back", low="from", high="to")
    return _banded(data, style.size_axis(data), _SHARE, tips)


def _sample_size_rows(data: ReportData) -> pd.DataFrame:
    if not data.manifest.suite.get("curve") or data.replication.empty:
        return pd.DataFrame()
    rows = _replications(scope.at_sizes(data.replication.query("cohort == ''"), data, data.sizes), data)
    heading = style.at_k(rows, "genes that come back, by the size of the study")
    return rows.assign(heading=heading, note=rows["note"] + " Rings: forecast.")


def _sample_size_spec(data: ReportData) -> Spec:
    ticks = sorted(data.replication["samples"].unique().tolist()) if len(data.sizes) == 1 else None
    axis = {"format": ",d", "grid": False, "labelOverlap": "greedy"} | ({"values": ticks} if ticks else {})
    x = number(
        "samples", "Samples in each study", scale={"type": "log", "nice": False, "padding": 8}, axis=axis
    )
    tips = style.tooltip("selector", "kind", samples="samples", value="come back", low="from", high="to")
    rings = layer(style.RING | {"size": 120}, "datum.kind == 'forecast'", y=number("value"))
    return _banded(data, x, _SHARE, tips, rings)


def _by_size(data: ReportData, layers: list[Spec]) -> Spec:
    return {"width": 270, "height": 240, "encoding": {"x": style.size_axis(data)}, "layer": layers}


def _accuracy_rows(data: ReportData) -> pd.DataFrame:
    rows = scope.headline_performance(data).rename(columns={"k": "size"})
    rows = rows[rows["value"].notna() & (rows["size"] > 0)]
    return rows[["dataset", "selector", "size", "metric", "value", "se", "random"]].assign(
        heading=rows["dataset"] + ": prediction by list size",
        note=style.note(rows, ["dataset"], random="Dotted: as many genes drawn at random."),
    )


def _accuracy_spec(data: ReportData, metric: str) -> Spec:
    y = style.held_out("value", metric)
    tips = style.tooltip("selector", size="k", value="held out", se="standard error", random="random genes")
    lines = style.curves(style.selector_marks(data, legend=True), y, tips, style.LOW_PERFORMANCE)
    return _by_size(data, lines + style.dotted_curve("random"))


def _dataset_labels(tables: Tables) -> dict[str, str]:
    return {
        row.dataset: f"{row.dataset} ({row.samples:,} / {row.features:,} / {row.classes or row.outcome})"
        for row in tables.datasets.itertuples()
    }


def _pair_rows(data: ReportData) -> pd.DataFrame:
    pairs = data.inter
    names = {"k": "size", "measure": "similarity"}
    rows = pd.concat(
        pairs.rename(columns=names | {f"selector_{one}": "selector", f"selector_{two}": "other"})
        for one, two in ("ab", "ba")
    ).reset_index(drop=True)
    merged = matrices.consensus_lists(pairs)
    shown = {label: f"{name} (consensus)" if label in merged else name for label, name in data.names.items()}
    first, second = (rows[side].map(shown).astype(object) for side in ("selector", "other"))
    return rows[["similarity", "selector", "other", "size", "value", "chance"]].assign(
        dataset=rows["dataset"].map(_dataset_labels(data)),
        heading="Agreement of " + first + " with " + second,
        note=style.note(
            rows,
            ["similarity"],
            chance="Dotted: chance.",
            value="In brackets: samples / features / classes or outcome.",
        ),
    )


def _pair_spec(data: ReportData, measure: str) -> Spec:
    marks = style.marks_for("dataset", list(_dataset_labels(data).values()), style.OTHER_COLOURS)
    y = style.fraction("value", f"Similarity ({style.measure_name(measure)})")
    tips = style.tooltip("dataset", size="k", value="similarity", chance="chance")
    chance = style.dotted_curve("chance", color=marks["color"])
    return _by_size(data, style.curves(marks, y, tips) + chance)


REPLICATION = ReportFigure(
    "How long a list would come back?",
    "The share of a list, beyond chance, that another study would list too. The part above the "
    "dashed line is due to the outcome.",
    ("dataset",),
    _replication_rows,
    _replication_spec,
    folded=True,
)
SAMPLE_SIZE = ReportFigure(
    "How many samples do I need?",
    "How far the lists of two studies of each size would agree. Small sizes were measured on parts of your "
    "samples, and the others are forecast.",
    ("dataset", "k"),
    _sample_size_rows,
    _sample_size_spec,
)
STABILITY = ReportFigure(
    "How does stability change with the list size?",
    "Resamples that share samples agree far more than a new study would. The interval covers resampling "
    "noise on this dataset only.",
    ("dataset", "measure"),
    _stability_rows,
    _stability_spec,
    looks=("measure",),
    folded=True,
)
ACCURACY = ReportFigure(
    "How many genes does prediction need?",
    "The same model, trained on each selector's top genes and tested on samples that neither has seen.",
    ("dataset",),
    _accuracy_rows,
    _accuracy_spec,
    looks=("metric",),
    folded=True,
)
PAIR = ReportFigure(
    "Do two selectors agree at every size and in every dataset?",
    "How much two selectors' lists from the whole dataset have in common. Long lists overlap by chance.",
    ("similarity", "selector", "other"),
    _pair_rows,
    _pair_spec,
    looks=("similarity",),
    folded=True,
)
