"""The ROC curve of a panel's calls, as a table and as a chart."""

import numpy as np
import pandas as pd

from featstab.reports.figures.style import COLOURS, CONFIG, DOTTED, Spec, marks_for
from featstab.reports.text import chart_text
from featstab.stats.outcome import Outcome

COLUMNS = ["class", "threshold", "sensitivity", "specificity"]


def roc_table(truth: Outcome, scores: np.ndarray) -> pd.DataFrame:
    """Each class against the rest, at every score that occurs; of two classes, only the later one."""
    curves = []
    for code, name in list(enumerate(truth.classes))[len(truth.classes) == 2 :]:
        own, rest = (np.sort(scores[side, code]) for side in (truth.values == code, truth.values != code))
        if len(own) and len(rest):
            cuts = np.r_[np.inf, np.unique(scores[:, code])[::-1]]
            below = [np.searchsorted(side, cuts) / len(side) for side in (own, rest)]
            curves.append(
                pd.DataFrame(dict(zip(COLUMNS, (name, np.exp(cuts), 1 - below[0], below[1]), strict=True)))
            )
    return pd.concat(curves, ignore_index=True) if curves else pd.DataFrame(columns=COLUMNS)


def roc_chart(table: pd.DataFrame, title: str, subtitle: str) -> Spec:
    """The curves above the diagonal of guessing."""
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
