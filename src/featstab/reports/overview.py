"""The first screen as text, which the terminal, the page and the exports share: a verdict, then a table."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from featstab.benchmark.measures.genes import genes_back, genes_confirmed
from featstab.benchmark.tables.records import Finding
from featstab.reports.data import ReportData
from featstab.reports.table import TextTable
from featstab.reports.text import decimal, printable
from featstab.stats.prediction.kinds import PREDICTIONS
from featstab.support.wording import count

_CONFIRMATION = "A new study of this size confirms a gene if it finds the same direction, with p below 0.05."
_REPLICATION = (
    "A gene comes back if that study lists it too. Some do so whatever the outcome, such as very "
    "variable ones; the next column counts only the others. The ranges are 90% intervals."
)
_RESAMPLING = (
    "Stability is how alike the lists from the training sets are (Nogueira's index: 0 is chance, 1 is always "
    "the same list). Training sets that share samples make it far higher than new patients would. Shuffled "
    "is the same with a shuffled outcome, and Excess is (Stability - Shuffled) / (1 - Shuffled)."
)


@dataclass(frozen=True)
class Overview:
    """One dataset at one size.

    `tables` has the table to show first, and perhaps that of the resamples. Each has a row for each
    selector of `finding.ranked`, which begins with its name and ends with its warnings.
    """

    finding: Finding
    title: str
    facts: str
    tables: list[TextTable]


def overviews(data: ReportData, every_size: bool = False) -> list[Overview]:
    """Make an overview of each dataset, at its headline size or at every size."""
    datasets = {row.dataset: row for row in data.datasets.itertuples()}
    summary = data.summary if every_size else data.at_headline(data.summary)
    return [
        _overview(data.findings[name, k], datasets[name], rows)
        for (name, k), rows in summary.groupby(["dataset", "k"], sort=False)
    ]


def _overview(finding: Finding, about: Any, summary: pd.DataFrame) -> Overview:
    size = f"all {finding.k:,} genes" if finding.k >= about.features else f"top {count(finding.k, 'gene')}"
    title = printable(about.dataset if summary["own_size"].all() else f"{about.dataset}: {size}")
    facts = printable(f"{about.samples:,} samples ({about.class_counts}), {about.features:,} features")
    if adjusted := ", ".join(filter(None, [about.batch, about.covariates])):
        facts += printable(f"; adjusted for {adjusted}")
    rows, caption = summary.to_dict("records"), f"{title}. {facts}"
    views = [(_RESAMPLING, [_stability(row) for row in rows])]
    if summary["replication"].notna().any():
        views.insert(0, (_REPLICATION, [_replication(row, about.features) for row in rows]))
    if summary["confirmed"].notna().any():
        note, figures = views[0]
        views[0] = (
            f"{_CONFIRMATION} {note}",
            [_confirmation(row) | own for row, own in zip(rows, figures, strict=True)],
        )
    tables = [_table(caption, note, about, rows, figures) for note, figures in views]
    return Overview(finding, title, facts, tables)


def _confirmation(row: dict[str, Any]) -> dict[str, str]:
    """Give one selector's cell about confirmation, by heading."""
    genes = genes_confirmed(row["confirmed"], row["confirmed_low"], row["confirmed_high"], row["size"])
    return {"Genes confirmed": _with_interval(*genes, digits=0)}


def _replication(row: dict[str, Any], n_features: int) -> dict[str, str]:
    """Give one selector's cells about new patients, by heading."""
    k, back, earned = row["size"], "", ""
    if pd.notna(row["replication"]):
        ends = ("replication", "replication_low", "replication_high")
        back = _with_interval(*(genes_back(row[end], k, n_features) for end in ends), digits=0)
        earned = decimal(max(row["earned"], 0) * k * (1 - k / n_features), 0)
    return {"Genes that come back": back, "Thanks to the outcome": earned}


def _stability(row: dict[str, Any]) -> dict[str, str]:
    """Give one selector's cells about the resamples, by heading."""
    return {
        "Stability (95%)": _with_interval(row["stability"], row["ci_low"], row["ci_high"], digits=2),
        "Shuffled": decimal(row["null"]),
        "Excess": decimal(row["excess"]),
    }


def _with_interval(*value_low_high: float, digits: int) -> str:
    value, low, high = (decimal(number, digits) for number in value_low_high)
    return f"{value} ({low} to {high})" if low and high else value


def _table(
    title: str, note: str, about: Any, rows: list[dict[str, Any]], figures: list[dict[str, str]]
) -> TextTable:
    """Put each selector's name before its `figures`, and its prediction and warnings after them."""
    prediction = PREDICTIONS[about.outcome or "classes"]
    companion, companion_heading = prediction.companion or ("", "")
    cells = []
    for row, own in zip(rows, figures, strict=True):
        name = printable(row["selector"])
        if row["own_size"]:
            name += f" (own size, about {row['size']:,})"
        if row["role"] == "control":
            name += " (control)"
        held_out = _with_brackets(decimal(row["performance"]), decimal(row.get(companion, float("nan"))))
        cells.append([name, *own.values(), held_out, decimal(row["random"]), row["warnings"]])
    numbers = [*figures[0], _with_brackets(prediction.heading, companion_heading), "Random genes"]
    note += printable(
        f" {prediction.heading} is the {prediction.title} on held-out samples ({about.design}), from the "
        "listed genes and from as many random ones."
    )
    headings = ["Selector", *numbers, "Warnings"]
    return TextTable(title, note, headings, cells, [heading in numbers for heading in headings])


def _with_brackets(text: str, aside: str) -> str:
    return f"{text} ({aside})" if aside else text
