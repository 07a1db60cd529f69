"""The page's tables, each with a view for every dataset, size and measure on which it depends."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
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
# Across cohorts, these are always by Nogueira's index.
_BY_NOGUEIRA = ("stability", "excess")


@dataclass(frozen=True)
class PageTable:
    """The views of one table. It is `folded` like a figure, and can be `saved` in each format."""

    folded: bool = True
    saved: bool = False
    views: list[View] = field(default_factory=list)

    @property
    def title(self) -> str:
        """What stands above it until the page's script has chosen a view."""
        return self.views[0][1].title

    def packed(self) -> list[dict[str, Any]]:
        """Give the views as the page's script reads them."""
        return [
            {
                "place": place,
                "best": sorted(table.best),
                "files": typeset.table_files(table) if self.saved else {},
            }
            | {name: getattr(table, name) for name in ("title", "note", "headings", "cells", "numeric")}
            for place, table in self.views
        ]


def page_tables(data: ReportData) -> dict[str, dict[str, PageTable]]:
    """Make the tables of each part of the page, by name and in its order."""
    across = defaultdict(list)
    for comparison in sorted(data.manifest.comparisons, key=lambda each: not each.headline):
        for name, table in paper_tables.comparison_tables(data, comparison).items():
            measure = {"measure": "nogueira"} if name in _BY_NOGUEIRA else {}
            across[name].append(({"k": comparison.k} | measure, table))
    details: dict[str, list[View]] = {
        "stability": [*_stability(data)],
        "bias": [*_bias(data)],
        "models": [({}, paper_tables.with_names(data, _models(data)))],
        "seconds": [({}, paper_tables.time_table(data))],
        "datasets": [({}, _datasets(data))],
        "selectors": [({}, paper_tables.with_names(data, paper_tables.selector_table(data)))],
    }
    return {
        "cohorts": {
            f"cohorts_{name}": PageTable(name not in JUDGED, True, views) for name, views in across.items()
        },
        "details": {
            f"table_{name}": PageTable(name != "stability", name in ("seconds", "selectors"), views)
            for name, views in details.items()
            if any(table.cells for _, table in views)
        },
    }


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
    title = "Are abundant or well-connected genes favoured?"
    note = "Spearman correlation of how often a gene is chosen with its mean expression or its degree."
    for (dataset, k), rows in scope.at_sizes(data.bias[~of_patients], data, data.sizes).groupby(
        ["dataset", "k"]
    ):
        rows = pd.concat([rows, patients[patients["dataset"] == dataset]])
        table = paper_tables.with_names(data, text_table(title, f"{dataset}: {note}", rows, headings))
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
