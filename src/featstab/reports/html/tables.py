"""The page's tables, each with a view for every dataset, size and measure on which it depends."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from featstab.benchmark.tables import scope
from featstab.benchmark.verdict.rules import JUDGED
from featstab.benchmark.verdict.wording.terms import QUANTITY_WORDS, SHARED_SAMPLES
from featstab.reports.data import ReportData, top
from featstab.reports.exports import paper_tables, typeset
from featstab.reports.figures.style import measure_name
from featstab.reports.table import TextTable, text_table
from featstab.reports.text import chart_text, decimal

#: A table, and the dataset, size and measure to which it belongs.
View = tuple[dict[str, Any], TextTable]
_CELL = {"dataset": "Dataset", "selector": "Selector"}
_STABILITY = (
    "How alike the lists from resamples of these samples are, with a 95% interval; 1 is the same list."
)
_BIAS = "Are abundant or well-connected genes favoured?"
# Across cohorts, these are always by Nogueira's index.
_BY_NOGUEIRA = ("stability", "excess")


@dataclass(frozen=True)
class PageTable:
    """The views of one table. It is `folded` like a figure, and can be `saved` in each format.

    `title` stands above it where no view belongs to what the reader chose.
    """

    title: str
    views: list[View]
    folded: bool = True
    saved: bool = False

    def packed(self) -> dict[str, Any]:
        """Give the table as the page's script reads it."""
        views = [
            {name: getattr(table, name) for name in ("title", "note", "headings", "cells", "numeric")}
            | {"place": place, "best": sorted(table.best), "files": self.saved and typeset.table_files(table)}
            for place, table in self.views
        ]
        return {"title": self.title, "views": views}


def comparison_views(data: ReportData) -> dict[str, PageTable]:
    """Make the tables across cohorts, by their IDs in the page and in its order."""
    found: dict[str, PageTable] = {}
    for comparison in sorted(data.manifest.comparisons, key=lambda each: not each.headline):
        for name, table in paper_tables.comparison_tables(data, comparison).items():
            place = {"k": comparison.k} | ({"measure": "nogueira"} if name in _BY_NOGUEIRA else {})
            views = found.setdefault(
                f"cohorts_{name}", PageTable(table.title, [], name not in JUDGED, True)
            ).views
            views.append((place, paper_tables.at_size(table, comparison.k)))
    return found


def detail_views(data: ReportData) -> dict[str, PageTable]:
    """Make the tables of the part "Details", by their IDs in the page and in its order."""

    def only_view(table: TextTable, saved: bool = False) -> PageTable:
        return PageTable(table.title, [({}, paper_tables.with_names(data, table))], saved=saved)

    found = {
        "table_stability": PageTable("Stability", list(_stability(data)), folded=False),
        "table_bias": PageTable(_BIAS, list(_bias(data))),
        "table_models": only_view(_models(data)),
        "table_seconds": only_view(paper_tables.time_table(data), saved=True),
        "table_datasets": only_view(_datasets(data)),
        "table_selectors": only_view(paper_tables.selector_table(data), saved=True),
    }
    return {name: each for name, each in found.items() if any(table.cells for _, table in each.views)}


def _stability(data: ReportData) -> Iterator[View]:
    rows = data.by_place(data.stability.dropna(subset="value")).sort_values("place", kind="stable")
    controls = {name: QUANTITY_WORDS[name] for name in ("null", "excess") if rows[name].notna().any()}
    headings = {"selector": "Selector", "value": "Stability", "ci_low": "From", "ci_high": "To"}
    headings |= {name: words.short for name, words in controls.items()}
    meanings = [
        f"{words.short} ({name} in stability.csv): {words.meaning}" for name, words in controls.items()
    ]
    shared = set(data.datasets["dataset"][data.datasets["shared_samples"] > 0])
    for (dataset, k, measure), part in rows.groupby(["dataset", "k", "measure"], sort=False):
        title = f"Stability ({measure_name(measure)}) in {dataset}, {top(k)}"
        note = " ".join([_STABILITY, *([SHARED_SAMPLES] if dataset in shared else []), *meanings])
        chance = {"chance": "Random lists"} if (part["chance"] > 0).any() else {}
        table = paper_tables.with_names(data, text_table(title, note, part, headings | chance))
        yield {"dataset": chart_text(dataset), "k": int(k), "measure": measure}, table


def _bias(data: ReportData) -> Iterator[View]:
    of_patients = data.bias["kind"] == "patients"
    patients = data.bias[of_patients].rename(columns={"k": "size"})
    headings = {"selector": "Selector", "size": "Genes", "kind": "Lists of", "expression": "Expression"}
    headings |= {"degree": "Degree"} if data.bias["degree"].notna().any() else {}
    note = "Spearman correlation of how often a gene is chosen with its mean expression or its degree."
    for (dataset, k), rows in scope.at_sizes(data.bias[~of_patients], data, data.sizes).groupby(
        ["dataset", "k"]
    ):
        rows = pd.concat([rows, patients[patients["dataset"] == dataset]])
        table = paper_tables.with_names(data, text_table(_BIAS, f"{dataset}: {note}", rows, headings))
        yield {"dataset": chart_text(dataset), "k": int(k)}, table


def _models(data: ReportData) -> TextTable:
    errors = [f" ± {decimal(se)}" if pd.notna(se) else "" for se in data.models["se"]]
    scores = data.models.assign(text=data.models["value"].map(decimal).astype(object) + errors)
    scores = scores.pivot(index=[*_CELL, "majority", "learned"], columns="metric", values="text")
    scores = scores.fillna("").reset_index()
    return text_table(
        "The selectors' own models",
        "Mean ± standard error over the splits. Always guessing the largest class would score its share.",
        scores.assign(learned=scores["learned"].map({True: "yes", False: "no"})),
        _CELL
        | {"train_accuracy": "Training accuracy", "accuracy": "Held-out accuracy"}
        | {"f1_weighted": "Weighted F1", "majority": "Largest class", "learned": "Learned"},
    )


def _datasets(data: ReportData) -> TextTable:
    return text_table(
        "Datasets",
        "Shared: the share of their samples that two compared training sets have in common.",
        data.datasets,
        {"dataset": "Dataset", "samples": "Samples", "features": "Features", "class_counts": "Outcome"}
        | {"transform": "Transform", "design": "Resampling", "shared_samples": "Shared"},
    )
