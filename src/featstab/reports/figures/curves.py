"""Stability, accuracy and agreement against the size of the list."""

import pandas as pd

from featstab.benchmark.tables import scope
from featstab.benchmark.tables.results import Tables
from featstab.reports.exports import matrices
from featstab.reports.figures import style
from featstab.reports.figures.style import Figure, Sizes, Spec, layer, number

# Paul Tol's muted colours, so that a dataset is not taken for a selector.
_DATASET_COLOURS = ("#332288", "#CC6677", "#44AA99", "#999933", "#AA4499", "#117733", "#88CCEE", "#DDCC77")


def _stability_rows(tables: Tables, sizes: Sizes) -> pd.DataFrame:
    rows = tables.stability[tables.stability["value"].notna()].rename(
        columns={"k": "size", "null": "shuffled"}
    )
    rows = rows[rows["size"] > 0]
    lines = {
        "ci_low": "Band: 95% interval.",
        "shuffled": "Dashed: shuffled labels.",
        "chance": "Dotted: chance.",
    }
    return rows[
        ["dataset", "measure", "selector", "size", "value", "ci_low", "ci_high", "shuffled", "chance"]
    ].assign(
        place=style.places(rows, tables),
        heading=rows["dataset"] + ": stability by list size",
        note=style.note(rows, ["dataset", "measure"], **lines),
    )


def _stability_spec(tables: Tables, measure: str) -> Spec:
    marks = style.selector_marks(tables, legend=False)
    colour = marks["color"]
    y = style.fraction("value", f"Stability ({style.measure_name(measure)})")
    tips = style.tooltip("selector", size="k", value="stability", shuffled="shuffled labels", chance="chance")
    interval = {"y": number("ci_low"), "y2": {"field": "ci_high"}, "color": colour}
    shuffled = {"y": number("shuffled"), "color": colour}
    layers = [
        style.span("y"),
        layer({"type": "line", "strokeWidth": 1.5}, y=number("value"), color=colour),
        *style.chance_curve("chance"),
        layer({"type": "area", "opacity": 0.15}, "isValid(datum.ci_low)", **interval),
        layer({"type": "rule"}, "isValid(datum.ci_low)", **interval),
        layer({"type": "line", "strokeDash": [4, 3], "strokeWidth": 1.2}, **shuffled),
        layer(style.HOLLOW | {"size": 14}, **shuffled),
        layer(style.POINT | {"size": 30}, y=y, tooltip=tips, **style.pick(marks, "color", "shape")),
    ]
    return {
        "facet": style.category("selector", "place", header={"labelLimit": 150}),
        "columns": 4,
        "spacing": 14,
        "spec": {"width": 150, "height": 115, "encoding": {"x": style.size_axis(tables)}, "layer": layers},
    }


def _by_size(tables: Tables, layers: list[Spec]) -> Spec:
    return {"width": 270, "height": 240, "encoding": {"x": style.size_axis(tables)}, "layer": layers}


def _overlay_rows(tables: Tables, sizes: Sizes) -> pd.DataFrame:
    rows = _stability_rows(tables, sizes).drop(columns=["ci_low", "ci_high", "place"])
    return rows.assign(note=style.note(rows, ["dataset", "measure"], chance="Dotted: chance."))


def _overlay_spec(tables: Tables, measure: str) -> Spec:
    y = style.fraction("value", f"Stability ({style.measure_name(measure)})")
    tips = style.tooltip("selector", size="k", value="stability", shuffled="shuffled labels")
    return _by_size(
        tables, style.curves(style.selector_marks(tables), y, tips) + style.chance_curve("chance")
    )


def _accuracy_rows(tables: Tables, sizes: Sizes) -> pd.DataFrame:
    rows = scope.headline_performance(tables).rename(columns={"k": "size"})
    rows = rows[rows["value"].notna() & (rows["size"] > 0)]
    return rows[["dataset", "selector", "size", "value", "se", "random"]].assign(
        heading=rows["dataset"] + ": prediction by list size",
        note=style.note(rows, ["dataset"], random="Dotted: as many genes drawn at random."),
    )


def _accuracy_spec(tables: Tables, measure: str) -> Spec:
    y = style.accuracy("value")
    tips = style.tooltip("selector", size="k", value="accuracy", se="standard error", random="random genes")
    return _by_size(
        tables,
        style.curves(style.selector_marks(tables), y, tips, style.LOW_ACCURACY)
        + style.chance_curve("random"),
    )


def _dataset_labels(tables: Tables) -> dict[str, str]:
    return {
        row.dataset: f"{row.dataset} ({row.samples:,} / {row.features:,} / {row.classes})"
        for row in tables.datasets.itertuples()
    }


def _pair_rows(tables: Tables, sizes: Sizes) -> pd.DataFrame:
    pairs = tables.similarity[tables.similarity["kind"] == "inter"]
    names = {"k": "size", "measure": "similarity"}
    rows = pd.concat(
        pairs.rename(columns=names | {f"selector_{one}": "selector", f"selector_{two}": "other"})
        for one, two in ("ab", "ba")
    ).reset_index(drop=True)
    merged = matrices.consensus_lists(pairs)
    shown = {label: f"{label} (consensus)" if label in merged else label for label in scope.selectors(tables)}
    first, second = (rows[side].map(shown).astype(object) for side in ("selector", "other"))
    return rows[["similarity", "selector", "other", "size", "value", "chance"]].assign(
        dataset=rows["dataset"].map(_dataset_labels(tables)),
        heading="Agreement of " + first + " with " + second,
        note=style.note(
            rows, ["similarity"], chance="Dotted: chance.", value="In brackets: samples / features / classes."
        ),
    )


def _pair_spec(tables: Tables, measure: str) -> Spec:
    marks = style.marks_for("dataset", list(_dataset_labels(tables).values()), _DATASET_COLOURS)
    y = style.fraction("value", f"Similarity ({style.measure_name(measure)})")
    tips = style.tooltip("dataset", size="k", value="similarity", chance="chance")
    chance = style.chance_curve("chance", color=marks["color"])
    return _by_size(tables, style.curves(marks, y, tips) + chance)


STABILITY = Figure(
    "How many genes make a stable list?",
    "The gap between the solid and the dashed line is the stability that the class labels earn. The interval "
    "covers resampling noise on this dataset, not what a new cohort would give.",
    ("dataset", "measure"),
    _stability_rows,
    _stability_spec,
)
OVERLAY = Figure(
    "Stability, all selectors together",
    "A selector that ignores the labels can be on top here: read it beside the shuffled-label lines.",
    ("dataset", "measure"),
    _overlay_rows,
    _overlay_spec,
)
ACCURACY = Figure(
    "How many genes does prediction need?",
    "The same classifier, trained on each selector's top genes and tested on samples that neither has seen.",
    ("dataset",),
    _accuracy_rows,
    _accuracy_spec,
)
PAIR = Figure(
    "Two selectors across sizes and datasets",
    "How much two selectors' lists from the whole dataset have in common. Long lists overlap by chance.",
    ("similarity", "selector", "other"),
    _pair_rows,
    _pair_spec,
)
