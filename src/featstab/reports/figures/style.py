"""What the figures share: a colour and shape per selector, the type sizes, and pieces of Vega-Lite.

Users' text reaches a chart only as a value in its rows or in a scale's domain, never as a field name or
inside an expression.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import compress, cycle, islice
from typing import Any

import pandas as pd

from featstab.benchmark.tables import scope
from featstab.benchmark.tables.results import Tables
from featstab.benchmark.verdict.wording.terms import QUANTITY_WORDS
from featstab.reports.data import PREDICTION_BY_METRIC, ReportData, top
from featstab.reports.text import chart_text

Spec = dict[str, Any]

# Okabe and Ito's colours, with Paul Tol's wine for their yellow, which is faint on white. Eight colours
# and seven shapes give 56 selectors a pair of their own.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#882255")
SHAPES = ("circle", "square", "triangle-up", "diamond", "triangle-down", "cross", "triangle-right")
DASHES = ([1, 0], [7, 2], [7, 2, 1, 2])
# Paul Tol's muted colours, so that a dataset or a class is not taken for a selector.
OTHER_COLOURS = ("#332288", "#CC6677", "#44AA99", "#999933", "#AA4499", "#117733", "#88CCEE", "#DDCC77")
GREY = "#666666"
ROW = {"step": 19}
#: The name of a thin panel that labels another, and keeps its height when the chart is resized.
STRIP = "strip"
#: An axis of held-out performance reaches down to this at least, so that small gaps near 1 look small.
LOW_PERFORMANCE = 0.8
#: An axis has room for so many labels, and for so many if they are not slanted.
MOST_TICKS, MOST_LEVEL_LABELS = 13, 4
DOTTED = {"color": GREY, "strokeDash": [1.5, 2.5], "strokeWidth": 1.2}
POINT = {"type": "point", "filled": True, "opacity": 1, "size": 55}
HOLLOW = {"type": "point", "filled": False, "opacity": 1, "size": 35, "strokeWidth": 1.2}
RING = {"type": "point", "size": 210, "color": "#999", "strokeWidth": 1}

_TYPE = {"labelFontSize": 11, "titleFontSize": 11, "titleFontWeight": "normal"}
CONFIG = {
    "font": "Helvetica, Arial, Liberation Sans, sans-serif",
    "view": {"stroke": None},
    "axisQuantitative": {"grid": True},
    "title": {
        "anchor": "start",
        "fontSize": 13,
        "subtitleFontSize": 10.5,
        "subtitleColor": "#444",
        "offset": 10,
    },
    "axis": _TYPE | {"gridColor": "#eee", "labelLimit": 220},
    "legend": _TYPE | {"labelLimit": 380, "symbolLimit": 0},
    "header": {"labelFontSize": 11, "labelFontWeight": "bold", "labelPadding": 4, "title": None},
}
_MEASURE_NAMES = {"nogueira": "Nogueira", "kuncheva": "Kuncheva", "jaccard": "Jaccard"}
_GUESSES = {"c_index": "0.5 is a coin toss, 1 is perfect"}


@dataclass(frozen=True)
class ReportFigure:
    """One kind of figure. The page and the saved files draw the same `rows` with the same `spec`.

    `rows` gives the rows of every view, each with its view's `heading` and `note`. A view is the rows with
    one value in each column of `keys`, and perhaps in the column `narrowed_by` too. `spec` takes the view's
    values in the columns `looks`. Rows with a `selector` gain its `name`, as the reader sees it.

    A figure that answers no question of the first screen is `folded`: the page shows only its title, until
    that is clicked.
    """

    title: str
    caption: str
    keys: tuple[str, ...]
    rows: Callable[[ReportData], pd.DataFrame]
    spec: Callable[..., Spec]
    looks: tuple[str, ...] = ()
    narrowed_by: str | None = None
    folded: bool = False


def measure_name(measure: str) -> str:
    """Spell a measure's name for a reader."""
    return _MEASURE_NAMES.get(measure, measure.replace("_", " "))


def at_k(rows: pd.DataFrame, what: str | pd.Series, size: str = "k") -> pd.Series:
    """Write the heading of rows that belong to one dataset, and to the list size in the column `size`."""
    return rows["dataset"] + ": " + what + ", " + rows[size].map(top).astype(object)


def note(rows: pd.DataFrame, view: list[str], **sentences: str) -> pd.Series:
    """Join for each row the sentences of those columns that have a value somewhere in its view."""
    drawn = rows[list(sentences)].notna().groupby([rows[key] for key in view]).transform("any")
    texts = [" ".join(compress(sentences.values(), flags)) for flags in drawn.to_numpy()]
    return pd.Series(texts, rows.index, dtype=object)


def places(rows: pd.DataFrame, tables: Tables) -> pd.Series:
    """Give the place of each row's selector in the suite."""
    return rows["selector"].map({label: index for index, label in enumerate(scope.selectors(tables))})


def number(field: str, title: str | None = None, /, **more: Any) -> Spec:
    """Encode a column of numbers."""
    return {"field": field, "type": "quantitative", **({"title": title} if title else {}), **more}


def nominal(field: str, **more: Any) -> Spec:
    """Encode a column of names."""
    return {"field": field, "type": "nominal", **more}


def fraction(field: str, title: str, **more: Any) -> Spec:
    """Make an axis for values from about 0 to 1."""
    scale = {"nice": False, "padding": 6}
    axis = {"tickCount": 5, "format": ".1f", "labelOverlap": True, "labelSeparation": 3}
    return number(field, title, scale=scale, axis=axis, **more)


def held_out(field: str, metric: str) -> Spec:
    """Make an axis for a dataset's headline metric."""
    scale = {"zero": False, "nice": False, "padding": 10}
    title = f"{QUANTITY_WORDS['performance'].title}: {PREDICTION_BY_METRIC[metric].title}"
    lines = [title, _GUESSES[metric]] if metric in _GUESSES else title
    axis = {"title": lines, "tickCount": 4, "labelOverlap": True, "labelSeparation": 8}
    return number(field, title, scale=scale, axis=axis)


def category(field: str, order: str, **more: Any) -> Spec:
    """Put names along an axis or over panels, in the order of the column `order`."""
    return nominal(field, sort={"field": order, "op": "min"}, title=None) | more


def size_axis(data: ReportData) -> Spec:
    """Make the logarithmic axis of list sizes, with ticks at those that were run."""
    width = scope.feature_counts(data)
    ticks = sorted({k for name, ks in data.sizes.items() for k in ks if k < width[name]})
    spaced = ticks[:1]
    for k in ticks[1:]:
        if k / spaced[-1] > (ticks[-1] / ticks[0]) ** (1 / MOST_TICKS):
            spaced.append(k)
    angle = -45 if len(spaced) > MOST_LEVEL_LABELS else 0
    axis = {
        "values": spaced or list(width.values()),
        "labelAngle": angle,
        "labelOverlap": False,
        "labelFlush": False,
        "grid": False,
        "format": ",d",
    }
    scale = {"type": "log", "nice": False, "padding": 8}
    return number("size", "Genes in the list", scale=scale, axis=axis)


def marks_for(field: str, names: Sequence[str], colours: Sequence[str], legend: bool = True) -> Spec:
    """Make the `color`, `shape` and `strokeDash` channels that tell names apart.

    Args:
        field: The column with the names.
        names: All its values, in the order of the colours.
        colours: The palette, which repeats with other shapes and dashes.
        legend: Whether to draw a legend.
    """
    domain = list(map(chart_text, names))
    dashes = [dash for dash in DASHES for _ in colours]
    # Without an outline, the legend's marks are not broken up by the dashes.
    key = {"title": None, "symbolStrokeWidth": 0} if legend else None
    return {
        channel: nominal(
            field, scale={"domain": domain, "range": list(islice(cycle(values), len(names)))}, legend=key
        )
        for channel, values in (("color", colours), ("shape", SHAPES), ("strokeDash", dashes))
    }


def selector_marks(data: ReportData, legend: bool = False) -> Spec:
    """Give each selector a look by its place in the suite, so that it is the same in every figure."""
    ran = set(data.stability["selector"].unique())
    return marks_for("name", [name for label, name in data.names.items() if label in ran], COLOURS, legend)


def selector_colour(data: ReportData) -> Spec:
    """Encode each selector's colour, without a legend."""
    return selector_marks(data)["color"]


def selector_points(data: ReportData, legend: bool = False) -> Spec:
    """Encode the colour and shape of each selector's points."""
    return pick(selector_marks(data, legend), "color", "shape")


def selector_axis(**axis: object) -> Spec:
    """Make an axis with a line for each selector, labelled by the column `name` and sorted by `place`."""
    return category(
        "name", "place", axis={"ticks": False, "domain": False, "grid": True, "labelPadding": 6, **axis}
    )


def header(width: int) -> Spec:
    """Fit titles to panels this wide. In a long one, what stands in brackets gets lines of its own."""
    lines = r"split(replace(replace(datum.value, / \(/g, '\n('), /, /g, ',\n'), '\n')"
    return {"labelLimit": width, "labelExpr": f"length(datum.value) > {width // 7} ? {lines} : datum.value"}


def dotted_strokes(field: str, y: Spec) -> Spec:
    """Draw a dotted stroke across each line of a `selector_axis`, at the column's value."""
    dotted = {"type": "rule", "yOffset": -ROW["step"] / 2, "y2Offset": ROW["step"] / 2, **DOTTED}
    return layer(dotted, x=number(field), y=y, y2={"field": "name"})


def panels(field: str, panel: Spec) -> Spec:
    """Repeat a small panel for each value of a column, in the order of the column `place`."""
    facet = category(field, "place", header=header(150))
    return {"facet": facet, "columns": 4, "spacing": 14, "spec": {"width": 150, "height": 115} | panel}


def side_by_side(field: str, panel: Spec) -> Spec:
    """Repeat a panel for each value of a column, in the order of the rows."""
    return {"facet": nominal(field, title=None, sort=None), "columns": 3, "spec": panel}


def pick(marks: Spec, *channels: str) -> Spec:
    """Keep only these channels of an encoding."""
    return {channel: marks[channel] for channel in channels}


def tooltip(*names: str, **numbers: str) -> list[Spec]:
    """Make a tooltip: text columns as they are, and numeric ones under the given titles."""
    figures = [number(field, title, format=".3~f") for field, title in numbers.items()]
    return [*map(nominal, names), *figures]


def layer(mark: Spec, where: str = "", /, **encoding: Any) -> Spec:
    """Make a layer of marks; `where` is a Vega expression on our own column names."""
    return {"mark": mark, "encoding": encoding} | ({"transform": [{"filter": where}]} if where else {})


def span(channel: str, low: float = 0, high: float = 1) -> Spec:
    """Stretch an axis this far at least with an unseen layer, so that small gaps look small.

    A scale's own domain would do so too, but would not grow to hold the other layers' marks.
    """
    ends = {channel: {"datum": low, "type": "quantitative"}, f"{channel}2": {"datum": high}}
    return layer({"type": "rule", "opacity": 0, "aria": False, "tooltip": None}, **ends)


def dotted_rule(channel: str, field: str) -> Spec:
    """Draw one dotted line across the plot, at the column's mean."""
    return layer({"type": "rule", **DOTTED}, **{channel: number(field, aggregate="mean")})


def curves(marks: Spec, y: Spec, tips: list[Spec], low: float = 0) -> list[Spec]:
    """Draw a line with points for each name of `marks`, on an axis from `low` or less to 1."""
    return [
        span("y", low),
        layer(
            {"type": "line", "strokeWidth": 1.5}, y=number(y["field"]), **pick(marks, "color", "strokeDash")
        ),
        layer(POINT | {"size": 38}, y=y, tooltip=tips, **pick(marks, "color", "shape")),
    ]


def dotted_curve(field: str, **encoding: Any) -> list[Spec]:
    """Draw a dotted line over the sizes, with a dash at each so that it shows at a single size too."""
    y = number(field, aggregate="mean")
    dash = {"type": "point", "shape": "stroke", "size": 30, "color": GREY, "strokeWidth": 1.2}
    return [layer({"type": "line", **DOTTED}, y=y, **encoding), layer(dash, y=y, **encoding)]
