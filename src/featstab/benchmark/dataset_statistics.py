"""What a dataset's genes say of its outcome, whichever selectors run."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from featstab.benchmark.planning.dataset_plan import DatasetPlan
from featstab.datasets.preprocessing.split import filled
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
    def gene_tests(self) -> GeneTests:
        """The tests of the features that pass the filters, on the samples of the whole-data list."""
        data, rows = self.data, self.data.whole.train
        return gene_tests(filled(data.X[rows])[:, data.kept(data.whole)], self.study.take(rows))

    @cached_property
    def signal(self) -> Signal:
        """The test of whether those features say anything of the outcome."""
        data, rows = self.data, self.data.whole.train
        kept, study = data.kept(data.whole), self.study.take(rows)
        return find_signal(filled(data.X[rows]), kept, study, data.blocks[rows], data.seed)

    @cached_property
    def mean_expression(self) -> np.ndarray:
        return filled(self.data.X).mean(axis=0)
