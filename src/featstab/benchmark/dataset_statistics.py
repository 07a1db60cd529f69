"""What a dataset's genes say of its outcome, whichever selectors run."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from featstab.benchmark.planning.dataset_plan import DatasetPlan
from featstab.datasets.preprocessing.split import lazily_filled
from featstab.stats.blocks import LazyMatrix, column_means, lazy
from featstab.stats.gene_test import GeneTests, gene_tests
from featstab.stats.signal import Signal, find_signal
from featstab.stats.study import Study


@dataclass(frozen=True, eq=False)
class DatasetStatistics:
    """The statistics that the tables of all selectors share. They see every sample, so no fit uses them."""

    data: DatasetPlan

    @cached_property
    def study(self) -> Study:
        """The model of the study, for all samples."""
        data = self.data
        return Study(data.outcome, data.groups, data.adjusted_for, data.counts is not None)

    @cached_property
    def whole_study(self) -> Study:
        """The model of the samples that give the whole-data list."""
        return self.study.take(self.data.whole.train)

    @cached_property
    def kept(self) -> np.ndarray:
        """The mask of the features that pass the filters on those samples."""
        return self.data.kept(self.data.whole)

    @cached_property
    def _values(self) -> LazyMatrix:
        """Those samples x all features, with the gaps filled."""
        return self._filled(self.data.whole.train)

    @cached_property
    def whole_means(self) -> np.ndarray:
        """Each feature's mean in those samples."""
        return column_means(self._values)

    @cached_property
    def gene_tests(self) -> GeneTests:
        """The tests of the `kept` features."""
        return gene_tests(self._values.take(self.kept), self.whole_study)

    def tests_on(self, rows: np.ndarray, highest: np.ndarray | None = None) -> GeneTests:
        """Test the `kept` features on some of the samples. `highest` is that of `gene_tests`."""
        return gene_tests(self._filled(rows).take(self.kept), self.study.take(rows), highest)

    @cached_property
    def signal(self) -> Signal:
        """The test of whether those features say anything of the outcome."""
        data = self.data
        return find_signal(
            self._values, self.kept, self.whole_study, data.blocks[data.whole.train], data.seed
        )

    @cached_property
    def mean_expression(self) -> np.ndarray:
        """Each feature's mean over all samples."""
        rows = np.arange(len(self.data.X))
        return self.whole_means if len(rows) == len(self._values) else column_means(self._filled(rows))

    def _filled(self, rows: np.ndarray) -> LazyMatrix:
        return lazily_filled(lazy(self.data.X, rows), self.data.gaps)
