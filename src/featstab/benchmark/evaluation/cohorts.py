"""The cohorts of a dataset that has several, and each gene's effect in each of them."""

import numpy as np
from scipy.special import stdtrit

from featstab.benchmark.confirmation.cohorts import CohortTests
from featstab.benchmark.confirmation.forecast import LEVEL
from featstab.benchmark.dataset_statistics import DatasetStatistics
from featstab.benchmark.evaluation.signatures import effect_sign
from featstab.benchmark.tables.rows import Rows
from featstab.datasets.preprocessing.split import filled
from featstab.stats.gene_test import GeneTests, log_hazard_ratios


def add_cohort_rows(cohorts: CohortTests, rows: Rows) -> None:
    """Add `cohorts` and `cohort_effects`. The effects in all pooled samples have no cohort's name."""
    statistics, data = cohorts.statistics, cohorts.statistics.data
    for name, samples in cohorts.rows.items():
        rows.add(
            "cohorts",
            cohort=name,
            samples=len(samples),
            class_counts=data.outcome.take(samples).description,
            disagrees=name in cohorts.disagreeing,
            subjects=len(set(data.groups[samples])),
        )
        effects = _effects(statistics, cohorts.tests[name], samples)
        rows.add("cohort_effects", cohort=name, **effects, confirms=cohorts.confirms[name])
    if data.pooled:
        effects = _effects(statistics, statistics.gene_tests, data.whole.train)
        rows.add("cohort_effects", **effects, confirms=statistics.gene_tests.p_value < LEVEL)


def _effects(statistics: DatasetStatistics, tests: GeneTests, samples: np.ndarray) -> dict[str, np.ndarray]:
    """Give the tested genes' effects in these samples, with their 95% intervals."""
    data = statistics.data
    X = data.X[np.ix_(samples, statistics.kept)]
    if data.outcome.kind == "survival":
        # Miettinen's test-based error, so that an interval leaves out 0 just where the gene test does.
        effect = log_hazard_ratios(filled(X), statistics.study.take(samples))
        se = tests.se * np.divide(
            effect, tests.effect, out=np.ones(len(effect)), where=effect * tests.effect > 0
        )
    else:
        # Filled gaps pull an effect and its error towards 0 by the share of the samples that they are.
        measured = np.mean(~np.isnan(X), axis=0)
        effect, se = np.array([tests.effect, tests.se]) / np.where(measured > 0, measured, np.nan)
    effect, margin = effect_sign(data.dataset) * effect, stdtrit(tests.df, 1 - LEVEL / 2) * se
    return {
        "feature": data.features[statistics.kept],
        "effect": effect,
        "ci_low": effect - margin,
        "ci_high": effect + margin,
        "p_value": tests.p_value,
    }
