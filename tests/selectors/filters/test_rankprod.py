import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import rankdata, spearmanr

from featstab import get_selector
from featstab.selectors.filters import pair_ranks
from featstab.selectors.filters.pair_ranks import PairRanker
from featstab.selectors.filters.rankprod import all_pairs, choose_pairs, log_rank_sums
from featstab.stats.ranking import lexical_midranks, midranks
from featstab.support.errors import InputError


@pytest.mark.parametrize("name", ["binary", "golub_raw", "golub_log"])
def test_rank_products_equal_rankprods(name, reference, reference_input):
    X, y = reference_input(name)
    expected = pd.read_csv(reference / f"rankprod_{name}.csv")[["allpairs_up", "allpairs_down"]].to_numpy()
    second = (y == max(y)).to_numpy()
    assert_allclose(
        np.exp(all_pairs(PairRanker(np.array(X, order="C")), [~second, second])[1]), expected.T, rtol=1e-8
    )
    assert_allclose(get_selector("rankprod").fit(X, y).scores_, -np.log(expected.min(axis=1)), rtol=1e-8)


AWKWARD = st.sampled_from([0.0, -0.0, 5e-324, 0.1, 0.2, 0.3, 1.0, 1 + 2e-16, 1 + 1e-12, -1.0, -1 - 2e-16])


@given(arrays(float, st.tuples(st.just(2), st.integers(1, 80)), elements=AWKWARD | st.floats(-1e300, 1e300)))
def test_the_kernels_equal_plain_ranking_on_ties_and_last_bits(X):
    expected = np.log([rankdata(X[0] - X[1]), rankdata(X[1] - X[0])])
    assert_allclose(log_rank_sums(PairRanker(X), np.array([[0, 1]])), expected, rtol=1e-14)


@given(st.integers(1, 12), st.integers(1, 12), st.floats(0, 1))
def test_chosen_pairs_are_distinct_and_use_the_samples_evenly(n_a, n_b, share):
    count = max(1, round(share * n_a * n_b))
    pairs = choose_pairs(np.arange(n_a), np.arange(n_b), count)
    assert len(np.unique(pairs, axis=0)) == count
    assert np.ptp(np.bincount(pairs[:, 0], minlength=n_a)) <= 1
    assert np.ptp(np.bincount(pairs[:, 1], minlength=n_b)) <= 1


@pytest.mark.parametrize("classes, pairs", [(2, 400), (4, 300)])
def test_the_seed_matters_only_above_max_pairs(classes, pairs, planted):
    X, y = planted(classes=classes)
    whole, again = (get_selector("rankprod", max_pairs=pairs, random_state=seed).fit(X, y) for seed in (0, 1))
    assert_array_equal(whole.scores_, again.scores_)
    assert not whole.is_stochastic(y) and whole.notices_ == []
    part, other = (
        get_selector("rankprod", max_pairs=pairs - 1, random_state=seed).fit(X, y) for seed in (0, 1)
    )
    assert (part.scores_ != other.scores_).any()
    assert part.is_stochastic(y) and len(part.notices_) == 1
    assert spearmanr(part.scores_, whole.scores_).statistic > 0.99


def test_sharing_pairs_between_classes_equals_each_against_the_rest(reference_input):
    X, y = reference_input("multiclass")
    ranks = [midranks(get_selector("rankprod").fit(X, y == label).scores_) for label in y.unique()]
    assert_array_equal(get_selector("rankprod").fit(X, y).scores_, -lexical_midranks(np.sort(ranks, axis=0)))


def test_more_features_than_a_key_can_number_are_refused():
    with pytest.raises(InputError, match="2,097,151 features"):
        get_selector("rankprod").fit(np.zeros((2, 2**21)), [0, 1])


@pytest.mark.parametrize("room", [2**30, 2000])
def test_remembered_pairs_change_no_bit(planted, monkeypatch, room):
    monkeypatch.setattr(pair_ranks, "KNOWN_BYTES", room)
    (X, y), rng, memo, reused = planted(classes=3), np.random.default_rng(0), {}, []
    for values in (X.round(), X.round(), X.round(), X):
        rows, labels = rng.choice(len(X), len(X)), rng.permutation(y)
        selector = get_selector("rankprod")
        selector.memo = memo
        selector.fit(values[rows], labels)
        assert_array_equal(selector.scores_, get_selector("rankprod").fit(values[rows], labels).scores_)
        reused.append(selector.reused_seconds_)
    kept = sum(places.nbytes for places, _ in memo["rankprod"].values())
    assert sum(reused) > 0 and kept < room + 2 * X.shape[1]


def test_many_features_and_pairs_do_not_overflow():
    X, pairs = np.stack([np.arange(2.0**20), np.zeros(2**20)]), np.tile([0, 1], (60, 1))
    assert_allclose(log_rank_sums(PairRanker(X), pairs)[0], 60 * np.log(1 + X[0]), rtol=1e-13)
