"""A run's tables, with what several parts of a report take from them."""

from functools import cached_property

import pandas as pd

from featstab.benchmark.tables import scope
from featstab.benchmark.tables.records import Comparison, Finding
from featstab.benchmark.tables.results import Tables
from featstab.reports.summary import summary_table
from featstab.stats.prediction.kinds import PREDICTIONS

#: Each kind of prediction, by its headline metric.
PREDICTION_BY_METRIC = {prediction.headline: prediction for prediction in PREDICTIONS.values()}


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

    def size_words(self) -> str:
        """Word the headline size: "k = 50", or "k = 20 to 50" where the datasets differ."""
        low, high = min(self.headline_sizes.values()), max(self.headline_sizes.values())
        return f"k = {low:,}" if low == high else f"k = {low:,} to {high:,}"
