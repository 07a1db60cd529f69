"""The first screen as text, which the terminal, the page and the exports share: a verdict, then a table."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from featstab.benchmark.measures.genes import genes_back
from featstab.benchmark.tables.records import Caution
from featstab.benchmark.tables.results import Tables
from featstab.reports.text import decimal, printable
from featstab.stats.prediction.kinds import PREDICTIONS, Prediction
from featstab.support.wording import count

_RESAMPLING = (
    "Stability is how alike the lists from the training sets are (Nogueira's index: 0 is chance, 1 is always "
    "the same list). Training sets that share samples make it far higher than new patients would. Shuffled "
    "is the same with a shuffled outcome, and Excess is (Stability - Shuffled) / (1 - Shuffled)."
)


@dataclass(frozen=True)
class Panel:
    """A table of text with a note below it. Its first column is the selector, and its last the warnings."""

    headings: list[str]
    cells: list[list[str]]
    note: str


@dataclass(frozen=True)
class Overview:
    """One dataset at one size. `panels` has the table to show first, and perhaps that of the resamples.

    Each has a row for each of `selectors`.
    """

    dataset: str
    k: int
    title: str
    facts: str
    findings: list[str]
    selectors: list[str]
    panels: list[Panel]
    warnings: dict[Caution, list[str]]


def overviews(tables: Tables, rows: pd.DataFrame) -> list[Overview]:
    """One overview for each dataset and size in the rows of a summary table."""
    datasets = tables.datasets.set_index("dataset")
    findings = {(finding.dataset, finding.k): finding for finding in tables.manifest.findings}
    result = []
    for (name, k), group in rows.groupby(["dataset", "k"], sort=False):
        about, finding, records = datasets.loc[name], findings[name, k], group.to_dict("records")
        size = f"all {k:,} genes" if k >= about["features"] else f"top {count(k, 'gene')}"
        facts = f"{about['samples']:,} samples ({about['class_counts']}), {about['features']:,} features"
        if adjusted := ", ".join(filter(None, about[["batch", "covariates"]])):
            facts += f"; adjusted for {adjusted}"
        prediction = PREDICTIONS[about["outcome"] or "classes"]
        panels = [_resampling(records, prediction, about["design"])]
        if group["replication"].notna().any():
            panels.insert(0, _replication(records, prediction, about["features"], about["design"]))
        result.append(
            Overview(
                dataset=name,
                k=int(k),
                title=printable(name if group["own_size"].all() else f"{name}: {size}"),
                facts=printable(facts),
                findings=[printable(sentence) for sentence in finding.sentences],
                selectors=group["selector"].tolist(),
                panels=panels,
                warnings={warning: [*map(printable, labels)] for warning, labels in finding.warnings.items()},
            )
        )
    return result


def _replication(rows: list[dict[str, Any]], prediction: Prediction, width: int, design: str) -> Panel:
    cells = []
    for row in rows:
        value, low, high = (
            genes_back(row[f"replication{end}"], row["size"], width) for end in ("", "_low", "_high")
        )
        back = (
            "" if pd.isna(value) else f"{value:.0f}" + ("" if pd.isna(low) else f" ({low:.0f} to {high:.0f})")
        )
        earned = (
            "" if pd.isna(value) else f"{max(row['earned'], 0) * row['size'] * (1 - row['size'] / width):.0f}"
        )
        cells.append([_name(row), back, earned, *_held_out(row, prediction), row["warnings"]])
    headings = [
        "Selector",
        "Genes that come back",
        "Thanks to the outcome",
        *_held_out_headings(prediction),
        "Warnings",
    ]
    note = (
        "The range of the genes that would come back with new patients is a 90% interval. Some come back "
        "by chance or whatever the outcome, such as very variable ones; the next column counts only the "
        "others. "
    )
    return Panel(headings, cells, note + _held_out_note(prediction, design))


def _resampling(rows: list[dict[str, Any]], prediction: Prediction, design: str) -> Panel:
    cells = []
    for row in rows:
        low, high = decimal(row["ci_low"]), decimal(row["ci_high"])
        stability = decimal(row["stability"]) + (f" ({low} to {high})" if low and high else "")
        figures = [stability, decimal(row["null"]), decimal(row["excess"]), *_held_out(row, prediction)]
        cells.append([_name(row), *figures, row["warnings"]])
    headings = [
        "Selector",
        "Stability (95%)",
        "Shuffled",
        "Excess",
        *_held_out_headings(prediction),
        "Warnings",
    ]
    return Panel(headings, cells, f"{_RESAMPLING} {_held_out_note(prediction, design)}")


def _name(row: dict[str, Any]) -> str:
    own = f" (own size, about {row['size']:,})" if row["own_size"] else ""
    return printable(row["selector"]) + own + " (control)" * (row["role"] == "control")


def _held_out(row: dict[str, Any], prediction: Prediction) -> list[str]:
    beside = decimal(row.get(prediction.companion[0], float("nan"))) if prediction.companion else ""
    return [decimal(row["performance"]) + (f" ({beside})" if beside else ""), decimal(row["random"])]


def _held_out_headings(prediction: Prediction) -> list[str]:
    return [
        prediction.heading + (f" ({prediction.companion[1]})" if prediction.companion else ""),
        "Random genes",
    ]


def _held_out_note(prediction: Prediction, design: str) -> str:
    return printable(
        f"{prediction.heading} is the {prediction.title} on held-out samples ({design}), from the listed "
        "genes and from as many random ones."
    )
