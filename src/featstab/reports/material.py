"""A run's tables, with what several parts of a report take from them."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from featstab.benchmark.tables import scope
from featstab.benchmark.tables.records import Comparison
from featstab.benchmark.tables.results import Tables
from featstab.reports.summary import summary_table
from featstab.stats.prediction.kinds import PREDICTIONS, Prediction

_BY_METRIC = {prediction.headline: prediction for prediction in PREDICTIONS.values()}


@dataclass(frozen=True, eq=False)
class Material:
    """Each part is worked out when it is first needed, and only once."""

    tables: Tables

    @cached_property
    def sizes(self) -> dict[str, list[int]]:
        return scope.sizes(self.tables)

    @cached_property
    def headline_sizes(self) -> dict[str, int]:
        return scope.headline_sizes(self.tables)

    @cached_property
    def summary(self) -> pd.DataFrame:
        """The summary at every size."""
        return summary_table(self.tables, self.sizes)

    @property
    def comparison(self) -> Comparison:
        """The comparison of the selectors at the headline size."""
        return self.tables.manifest.headline_comparison


def prediction_by(metric: str) -> Prediction:
    """The kind of prediction whose headline metric this is."""
    return _BY_METRIC[metric]
