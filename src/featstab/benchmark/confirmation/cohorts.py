"""The gene test within each cohort of a dataset, and whether the cohorts tell the same story."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from featstab.benchmark.confirmation.forecast import CRITICAL_Z
from featstab.benchmark.dataset_statistics import DatasetStatistics
from featstab.stats.empirical_bayes import EffectPrior
from featstab.stats.gene_test import GeneTests

#: A cohort is known by so many of its strongest genes, and by at most a tenth of all.
LEADING_GENES, LEADING_SHARE = 50, 0.1
#: Another cohort falls short if it shows less than this share of their z. Other platforms keep well above it.
LEAST_SHOWN = 0.4
#: It must also miss that z by this much: twice the luck of a mean z, were all the genes copies of one.
LEAST_MISSED = 2


@dataclass(frozen=True, eq=False)
class CohortTests:
    """Tests the features that pass the dataset's filters in each of its cohorts, by the cohort's name."""

    statistics: DatasetStatistics

    @cached_property
    def rows(self) -> dict[str, np.ndarray]:
        """Each cohort's samples. A dataset that is one cohort has none."""
        data = self.statistics.data
        members = () if data.cohorts is None else data.members
        return {each.name: np.flatnonzero(data.cohorts == place) for place, each in enumerate(members)}

    @cached_property
    def tests(self) -> dict[str, GeneTests]:
        """Each cohort's tests. Of several classes, `effect` is that of the highest in the whole study."""
        means = self.statistics.gene_tests.class_means
        highest = means.argmax(axis=0) if len(means) > 2 else None
        return {name: self._tests_on(rows, highest) for name, rows in self.rows.items()}

    @cached_property
    def left_out(self) -> dict[str, np.ndarray]:
        """Each left-out cohort's z and correlation, as 2 x all features.

        Both are negative where a gene goes the other way in the training set, and 0 where it is not tested.
        """
        found, data = {}, self.statistics.data
        for name, split in data.left_out.items():
            own, found[name] = self.tests[name], np.zeros((2, data.n_features))
            direction = self._tests_on(split.train).direction_in(own)
            found[name][:, self.statistics.kept] = direction * [own.z, own.correlation]
        return found

    @cached_property
    def confirms(self) -> dict[str, np.ndarray]:
        """The masks of the genes that each cohort confirms, in the direction of the whole study."""
        whole = self.statistics.gene_tests
        return {name: whole.direction_in(own) * own.z > CRITICAL_Z for name, own in self.tests.items()}

    @cached_property
    def disagreeing(self) -> list[str]:
        """The cohorts that fall short of what most of the others lead one to expect."""
        short = [name for name, _ in {pair for of in self.tests for pair in self._falling_short(of)}]
        return [name for name in self.tests if short.count(name) > (len(self.tests) - 1) / 2]

    def _tests_on(self, rows: np.ndarray, highest: np.ndarray | None = None) -> GeneTests:
        """Test these samples. The first of two cohorts that are not pooled has been tested already."""
        is_whole = np.array_equal(rows, self.statistics.data.whole.train)
        return self.statistics.gene_tests if is_whole else self.statistics.tests_on(rows, highest)

    def _falling_short(self, of: str) -> Iterator[tuple[str, str]]:
        """Name the cohorts that fall short of the z of this one's leading genes, less the winner's curse.

        Each comes with the cohort that it falls short of. A reversal counts both ways, since the smaller
        cohort may be too weak to expect anything of the larger.
        """
        theirs = self.tests[of]
        leading = np.argsort(-theirs.z)[: int(np.clip(LEADING_SHARE * len(theirs.z), 1, LEADING_GENES))]
        true_z = EffectPrior.learn(theirs.z).posterior(theirs.z[leading])[0].mean()
        for name, own in self.tests.items():
            expected = true_z * np.sqrt(self._information(name) / self._information(of))
            shown = (theirs.direction_in(own) * own.z)[leading].mean()
            if name != of and shown < min(LEAST_SHOWN * expected, expected - LEAST_MISSED):
                yield name, of
                if shown < -LEAST_SHOWN * expected:
                    yield of, name

    def _information(self, name: str) -> float:
        """Give the size that a squared z grows with. A small class, or few events, make it small."""
        study = self.statistics.study.take(self.rows[name])
        own = study.observed_outcome.regressors
        return len(own) if study.outcome.kind == "continuous" else float(np.square(own).sum())
