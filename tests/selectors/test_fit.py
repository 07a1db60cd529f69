"""Lists from fits, with the consensus equations worked out by hand."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import rankdata

from featstab.selectors.fit import Fit, at_size, consensus, subset
from featstab.stats.ranking import midranks

# Three runs over features A to E. Their top twos are {A, B}, {A, C} and {B, D}, so the occurrences are
# 2 2 1 1 0. The ranks are 1 2 3 4 5, 1 4 2 3 5 and 5 1 3 2 4, with medians 1 2 3 3 5.
RUNS = [
    Fit(np.array([0.9, 0.8, 0.3, 0.2, 0.1])),
    Fit(np.array([0.7, 0.2, 0.6, 0.5, 0.1])),
    Fit(np.array([0.0, 0.9, 0.4, 0.8, 0.3])),
]


@pytest.mark.parametrize(
    ("equation", "scores"),
    [
        (1, [2, 2, 1, 1, 0]),
        (2, [2.4 + 0.7, 2.4 + 0.8, 1.2 + 0.4, 1.2 + 0.5, 0 + 0.1]),
        (3, [2.4 + 1 / 2, 2.4 + 1 / 3, 1.2 + 1 / 4, 1.2 + 1 / 4, 0 + 1 / 6]),
    ],
)
def test_consensus_scores_follow_the_papers_equations(equation, scores):
    assert at_size(consensus(RUNS, equation), 2).scores == pytest.approx(scores)


def test_equations_2_and_3_order_the_same_two_genes_differently():
    assert subset(consensus(RUNS, 2), 2).features.tolist() == [1, 0]
    assert subset(consensus(RUNS, 3), 2).features.tolist() == [0, 1]


def test_a_tie_at_a_members_cut_counts_as_a_share_whatever_its_seed():
    run = Fit(np.array([2.0, 1.0, 1.0, 1.0, 0.0]))
    assert at_size(consensus([run, run], 1), 2).scores == pytest.approx([2, 2 / 3, 2 / 3, 2 / 3, 0])


def test_frequency_counts_own_top_lists_and_then_goes_by_score():
    fit = Fit(np.array([0.1, 0.2, 0.9, 0.3, 5.0]), "frequency", tuple(RUNS))
    assert at_size(fit, 2).order.tolist() == [1, 0, 2, 3, 4]


def test_only_a_tie_across_the_cut_is_marked():
    fit = Fit(np.array([3.0, 3.0, 1.0, 1.0, 1.0, np.nan]))
    assert subset(fit, 2).tied.tolist() == [False, False]
    assert subset(fit, 4).tied.tolist() == [False, False, True, True]
    assert subset(fit, 6).features[-1] == 5


def test_ties_are_broken_evenly_and_not_by_position():
    first = [subset(Fit(np.zeros(4), tie_seed=seed), 1).features[0] for seed in range(400)]
    assert np.bincount(first).min() > 70


def test_a_set_keeps_its_size():
    fit = Fit(np.array([1.0, 0, 1, 0, 0]), "set")
    assert [sorted(subset(fit, k).features) for k in (1, 4)] == [[0, 2], [0, 2]]


@given(st.lists(st.sampled_from([-np.inf, -1.0, 0.0, 0.5, 2.0, np.inf, np.nan]), min_size=1, max_size=20))
def test_midranks_equal_scipys_with_nan_below_everything(values):
    finite = np.nan_to_num(values, nan=-100, neginf=-50, posinf=50)
    assert midranks(np.array(values)).tolist() == rankdata(-finite).tolist()


def test_rounding_noise_does_not_split_a_tie():
    assert midranks(np.array([0.1 + 0.2, 0.3, 0.3 + 1e-9])).tolist() == [2.5, 2.5, 1]


@given(st.integers(0, 50), st.sampled_from([3, 300, 10**9]), st.sampled_from([1, 40, 500, 501, 900]))
def test_a_list_is_the_start_of_the_whole_order(seed, levels, k):
    rng = np.random.default_rng(seed)
    fit = Fit(np.where(rng.random(900) < rng.random(), np.nan, rng.integers(levels, size=900)), tie_seed=seed)
    expected = np.lexsort((np.random.default_rng(seed).permutation(900), fit.ranks))
    assert subset(fit, k).features.tolist() == expected[:k].tolist() == fit.order[:k].tolist()
