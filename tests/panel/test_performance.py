import numpy as np
import pytest
from scipy.stats import binomtest, norm

from featstab.benchmark.evaluation.tally import one_test_set
from featstab.panel.performance import figures, wilson
from featstab.stats.outcome import Outcome


@pytest.mark.parametrize("right", [0, 7, 19, 20])
def test_wilsons_interval_is_scipys(right):
    assert wilson(right / 20, 20) == pytest.approx(binomtest(right, 20).proportion_ci(method="wilson"))


def test_a_small_cohorts_intervals_hold_a_high_true_value():
    y, rng, gap = np.repeat([0, 1], [14, 5]), np.random.default_rng(0), 2.0
    truth, outcome = (
        {"auc": norm.cdf(gap / np.sqrt(2)), "balanced_accuracy": norm.cdf(gap / 2)},
        Outcome.of(y),
    )
    held = []
    for _ in range(300):
        odds = rng.normal(gap * (y - 0.5))
        metrics = one_test_set(outcome, np.arange(19), np.column_stack([-odds, odds]))
        found = figures(metrics, outcome, np.arange(19))
        held.append([found[name].low <= value <= found[name].high for name, value in truth.items()])
    assert np.mean(held, axis=0).min() >= 0.94
