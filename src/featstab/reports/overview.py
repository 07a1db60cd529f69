"""The first screen as text, which the terminal, the page and the exports share: a verdict, then a table."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from featstab.benchmark.measures.genes import genes_back, genes_confirmed
from featstab.benchmark.tables.records import Finding
from featstab.benchmark.verdict.wording.terms import MEASURED_MEANINGS, QUANTITY_WORDS, SHARED_SAMPLES
from featstab.reports.data import ReportData
from featstab.reports.table import TextTable
from featstab.reports.text import decimal, printable
from featstab.stats.prediction.kinds import PREDICTIONS
from featstab.support.wording import count

#: The columns of the tables, by their names in summary.csv. Without a forecast of the genes that come
#: back, the first table has the stability in its place.
_NEW_STUDY = ("confirmed", "replication", "earned", "performance", "random")
_WITHOUT_FORECAST = ("confirmed", "stability", "null", "performance", "random")
_RESAMPLES = ("stability", "null", "excess")
#: These stand to the right of the column that they qualify, so their short name is enough.
_SHORT = ("earned", "random")
_ENDS = ("", "_low", "_high")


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
    views: list[tuple[str, ...]] = [_NEW_STUDY if summary["replication"].notna().any() else _WITHOUT_FORECAST]
    if summary["stability"].notna().any():
        views.append(_RESAMPLES)
    tables = []
    for view in views:
        columns = [name for name in view if summary[name].notna().any()]
        tables.append(_table(f"{title}. {facts}", _note(columns, about, finding), about, summary, columns))
    return Overview(finding, title, facts, tables)


def _table(title: str, note: str, about: Any, summary: pd.DataFrame, columns: list[str]) -> TextTable:
    """Put each selector's name before these columns, and its warnings after them."""
    prediction = PREDICTIONS[about.outcome or "classes"]
    companion, companion_heading = prediction.companion or ("", "")
    headings = {name: words.title for name, words in QUANTITY_WORDS.items()}
    headings |= {name: QUANTITY_WORDS[name].short for name in _SHORT}
    headings["performance"] = _with_brackets(prediction.heading, companion_heading)
    cells = []
    for row in summary.to_dict("records"):
        figures = _figures(row, about.features, companion)
        cells.append([_name(row), *(figures[name] for name in columns), row["warnings"]])
    numeric = [False, *(True for _ in columns), False]
    return TextTable(
        title, note, ["Selector", *(headings[name] for name in columns), "Warnings"], cells, numeric
    )


def _note(columns: list[str], about: Any, finding: Finding) -> str:
    """Explain each column, beside its name in the files."""
    prediction = PREDICTIONS[about.outcome or "classes"]
    guess = 1 / about.classes if about.classes else prediction.chance(about)
    meanings = {name: words.meaning for name, words in QUANTITY_WORDS.items()}
    meanings |= MEASURED_MEANINGS if finding.measured_in else {}
    meanings["performance"] += (
        f" It is the {prediction.title} ({about.design}): a guess scores {guess:.2g}, and 1 is perfect."
    )
    if about.shared_samples > 0:
        meanings["stability"] += f" {SHARED_SAMPLES}"
    meanings["stability"] += " Any range is a 95% interval."
    sentences = [f"{QUANTITY_WORDS[name].title} ({name}): {meanings[name]}" for name in columns]
    if {"confirmed", "replication"} & set(columns):
        sentences.append(basis(finding))
    return printable(" ".join([*sentences, "The names in brackets are the columns of summary.csv."]))


def basis(finding: Finding) -> str:
    """Say whether the numbers of genes were measured or forecast, and so what their ranges are."""
    if len(finding.measured_in) > 1:
        return "Means and ranges of the left-out cohorts."
    if finding.measured_in:
        return f"Measured in {finding.measured_in[0]}."
    return "Ranges: 90% intervals of the forecast."


def _name(row: dict[str, Any]) -> str:
    remarks = ["control"] if row["role"] == "control" else []
    if row["role"] == "reference":
        remarks = [f"given, {count(row['size'], 'gene')}"]
    elif row["own_size"]:
        remarks.append(f"own size, about {row['size']:,}")
    return _with_brackets(printable(row["selector"]), ", ".join(remarks))


def _figures(row: dict[str, Any], n_features: int, companion: str) -> dict[str, str]:
    """Write one selector's figures, by column. Shares of the list become numbers of genes."""
    k, (value, low, high) = row["size"], (row[f"confirmed{end}"] for end in _ENDS)
    is_measured = row["basis"] == "measured"
    confirmed = (k * value, k * low, k * high) if is_measured else genes_confirmed(value, low, high, k)
    back = (genes_back(row[f"replication{end}"], k, n_features) for end in _ENDS)
    return {name: decimal(row[name]) for name in ("null", "excess", "random")} | {
        "confirmed": _with_interval(*confirmed, digits=0),
        "replication": _with_interval(*back, digits=0),
        "earned": decimal(np.maximum(row["earned"], 0) * k * (1 - k / n_features), 0),
        "stability": _with_interval(row["stability"], row["ci_low"], row["ci_high"], digits=2),
        "performance": _with_brackets(decimal(row["performance"]), decimal(row.get(companion, np.nan))),
    }


def _with_interval(*value_low_high: float, digits: int) -> str:
    value, low, high = (decimal(number, digits) for number in value_low_high)
    return f"{value} ({low} to {high})" if low and high else value


def _with_brackets(text: str, aside: str) -> str:
    return f"{text} ({aside})" if aside else text
