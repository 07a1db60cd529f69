"""The ROC curve of a panel's calls, as a table and as a chart."""

import numpy as np
import pandas as pd

from featstab.reports.figures.style import COLOURS, CONFIG, DOTTED, Spec, marks_for
from featstab.reports.text import chart_text
from featstab.stats.prediction.metrics import Observed

COLUMNS = ["class", "threshold", "sensitivity", "specificity"]


def roc_table(truth: Observed, scores: np.ndarray) -> pd.DataFrame:
    """Set each class against the rest at every score that occurs; of two classes, only the later one."""
    classes, curves = truth.outcome.classes, []
    for code in range(len(classes) == 2, len(classes)):
        own, weights = truth.outcome.values == code, truth.weights[:, code]
        if not weights.any():
            continue
        cuts, at = np.unique(-scores[:, code], return_inverse=True)
        reached = [np.append(0, np.bincount(at, weights * side).cumsum()) for side in (own, ~own)]
        sensitivity, false_positives = (side / side[-1] for side in reached)
        columns = classes[code], np.append(np.inf, np.exp(-cuts)), sensitivity, 1 - false_positives
        curves.append(pd.DataFrame(dict(zip(COLUMNS, columns, strict=True))))
    return pd.concat(curves, ignore_index=True) if curves else pd.DataFrame(columns=COLUMNS)


def roc_chart(table: pd.DataFrame, title: str, subtitle: str) -> Spec:
    """Draw the curves above the diagonal of guessing."""
    rows = [
        {"class": chart_text(name), "step": step, "x": 1 - specificity, "y": sensitivity}
        for step, (name, _, sensitivity, specificity) in enumerate(table.itertuples(index=False))
    ]
    axes = {
        field: {"field": field, "type": "quantitative", "title": name, "axis": {"tickCount": 5}}
        for field, name in (("x", "1 - specificity"), ("y", "Sensitivity"))
    }
    marks = marks_for("class", list(table["class"].unique()), COLOURS)
    lines = {
        "color": marks["color"] | {"legend": {"title": None}},
        "order": {"field": "step", "type": "quantitative"},
    }
    diagonal = [{"x": 0, "y": 0}, {"x": 1, "y": 1}]
    return {
        "config": CONFIG,
        "title": {"text": chart_text(title), "subtitle": subtitle},
        "width": 280,
        "height": 280,
        "layer": [
            {"data": {"values": diagonal}, "mark": {"type": "line", **DOTTED}, "encoding": axes},
            {"data": {"values": rows}, "mark": "line", "encoding": axes | lines},
        ],
    }
