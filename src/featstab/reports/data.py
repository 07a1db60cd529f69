"""A run's tables, with what several parts of a report take from them."""

from functools import cached_property

import pandas as pd

from featstab.benchmark.tables import scope
from featstab.benchmark.tables.records import Comparison, Finding
from featstab.benchmark.tables.results import Tables
from featstab.reports.summary import summary_table
from featstab.stats.prediction.kinds import PREDICTIONS
from featstab.support.wording import count

#: Each kind of prediction, by its headline metric.
PREDICTION_BY_METRIC = {prediction.headline: prediction for prediction in PREDICTIONS.values()}
#: Stands before the name of the selector that `compare` judges, in every table and figure.
JUDGED_MARK = "►"


class ReportData(Tables):
    """The tables, and views of them that are worked out when first needed. Make one with `ReportData.of`."""

    @cached_property
    def sizes(self) -> dict[str, list[int]]:
        return scope.sizes(self)

    @cached_property
    def headline_sizes(self) -> dict[str, int]:
        return scope.headline_sizes(self)

    @cached_property
    def summary(self) -> pd.DataFrame:
        """The rows of summary.csv, which has every size."""
        return summary_table(self, self.sizes)

    @cached_property
    def findings(self) -> dict[tuple[str, int], Finding]:
        """The verdicts, by dataset and size."""
        return {(finding.dataset, finding.k): finding for finding in self.manifest.findings}

    @property
    def judged(self) -> str | None:
        """The selector that `compare` held against the others."""
        return self.manifest.verdict.selector if self.manifest.verdict else None

    @cached_property
    def names(self) -> dict[str, str]:
        """Each selector as a reader sees it, by label. The judged one and the controls are marked."""
        names = {}
        for record in self.manifest.selectors:
            mark = f"{JUDGED_MARK} " if record.label == self.judged else ""
            role = " (given list)" if record.fixed else " (control)" if record.control else ""
            names[record.label] = f"{mark}{record.label}{role}"
        return names

    @cached_property
    def places(self) -> pd.DataFrame:
        """Each selector's `place` by merit, at each dataset and size.

        The rows are in the order in which the page offers the lists: the judged selector's, then the best.
        """
        rows = self.summary[["dataset", "k", "selector"]].assign(place=range(len(self.summary)))
        return rows.sort_values("selector", key=lambda labels: labels != self.judged, kind="stable")

    def by_place(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Join `places` to the rows of a table by dataset, selector and k. `size` is the list's own size."""
        return self.places.merge(scope.at_sizes(rows, self, self.sizes))

    @cached_property
    def inter(self) -> pd.DataFrame:
        """The rows of `similarity` that compare two selectors."""
        return self.similarity.query("kind == 'inter'")

    @property
    def headline(self) -> Comparison:
        """The comparison of the selectors at the headline size."""
        return self.manifest.headline_comparison

    def at_headline(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Keep the rows whose `k` is their dataset's headline size."""
        return rows[rows["k"] == rows["dataset"].map(self.headline_sizes).astype(float)]

    def selecting(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Drop the rows whose `k` is all of their dataset's features."""
        return rows[rows["k"] < rows["dataset"].map(scope.feature_counts(self)).astype(float)]

    def compared(self, rows: pd.DataFrame, comparison: Comparison) -> pd.DataFrame:
        """Keep the rows at the size with which their dataset enters this comparison."""
        if comparison.headline:
            return self.at_headline(rows)
        return self.selecting(rows[rows["k"] == comparison.k])


def top(k: int) -> str:
    """Word a list size: "top 50 genes"."""
    return f"top {count(k, 'gene')}"
