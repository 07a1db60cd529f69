from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import spearmanr

from featstab.benchmark.measures import Selections, chance, stability, value
from featstab.benchmark.measures.ranks import PERSISTENCE


def measured(measure, scores, k=1):
    scores = np.array(scores, dtype=float)
    return value(measure, Selections(np.argsort(-scores)[:, :k], scores.shape[1], scores=scores))


def slow_rbo(a, b, k, p=PERSISTENCE):
    agreement = [len(set(a[:d]) & set(b[:d])) / d for d in range(1, k + 1)]
    return agreement[-1] * p**k + (1 - p) / p * sum(x * p**d for d, x in enumerate(agreement, 1))


def orders(scores):
    return [o for o in permutations(range(len(scores))) if (np.diff(np.take(scores, o)) <= 0).all()]


def test_spearman_uses_mid_ranks_with_nan_last():
    expected = spearmanr([3, 1, 1, -9, -9, 99], [1, 2, 2, 2, 0, 5]).statistic
    found = measured("spearman", [[3, 1, 1, np.nan, np.nan, np.inf], [1, 2, 2, 2, 0, 5]])
    assert found == pytest.approx(expected)


def test_pearson_holds_nan_and_infinity_at_the_ends_of_the_finite_scores():
    expected = np.corrcoef([3, 1, 2, 1, 3], [5, 1, 0, 2, 4])[0, 1]
    assert measured("pearson", [[3, 1, 2, np.nan, np.inf], [5e200, 1e200, 0, 2e200, 4e200]]) == pytest.approx(
        expected
    )


@pytest.mark.parametrize("measure", ["spearman", "pearson"])
@pytest.mark.parametrize("flat", [0.1, np.nan])
def test_scores_that_are_all_tied_have_no_correlation(measure, flat):
    assert np.isnan(measured(measure, [[flat] * 3, [1, 2, 3]]))


@pytest.mark.parametrize("measure", ["spearman", "pearson", "rbo"])
def test_bare_sets_have_no_rank_measure(measure):
    assert np.isnan(value(measure, Selections(np.array([[0, 1], [0, 1]]), 5)))


@given(
    st.lists(st.lists(st.integers(0, 3), min_size=5, max_size=5), min_size=2, max_size=2), st.integers(1, 5)
)
def test_rbo_is_the_mean_over_all_ways_to_break_ties(scores, k):
    first, second = map(orders, scores)
    expected = np.mean([slow_rbo(a, b, k) for a in first for b in second])
    assert measured("rbo", scores, k) == pytest.approx(expected)


def test_rbo_of_ordered_names_and_of_random_orders():
    assert stability([list("abcd"), list("baed")], 9, "rbo") == pytest.approx(slow_rbo("abcd", "baed", 4))
    everything = [slow_rbo(range(5), order, 3) for order in permutations(range(5))]
    assert chance("rbo", 3, 5) == pytest.approx(np.mean(everything))
