import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import rankdata

from featstab.selectors.models.forests.trees import LANES, add_votes, dense_ranks, grow_trees, sort_columns


def test_the_sorting_network_sorts_at_every_height():
    rng = np.random.default_rng(0)
    for height in [*range(1, 140), 511, 512, 513, 1000]:
        table = rng.integers(2**31, size=(height + 2, 2 * LANES), dtype=np.int32)
        expected = np.vstack([np.sort(table[:height], axis=0), table[height:]])
        sort_columns(table, height)
        assert_array_equal(table, expected)


def test_tied_values_share_a_rank():
    X = np.random.default_rng(0).normal(size=(30, 600)).round(1)
    assert_array_equal(dense_ranks(X), rankdata(X.T, "dense", axis=1) - 1)


def impurity(y):
    return len(y) - (np.bincount(y) ** 2).sum() / len(y)


def decrease(y, left):
    return impurity(y) - impurity(y[left]) - impurity(y[~left])


@pytest.mark.parametrize("n, p, classes, decimals", [(40, 3, 2, 0), (60, 30, 5, 1), (150, 7100, 3, 1)])
def test_a_tree_equals_an_exhaustive_search(n, p, classes, decimals):
    """Replays the tree's bootstrap sample, and checks each node against every cut of its feature."""
    rng = np.random.default_rng(1)
    X, y = rng.normal(size=(n, p)).round(decimals), rng.integers(classes, size=n)
    importances, expected = np.zeros(p), np.zeros(p)
    nodes = grow_trees(X, dense_ranks(X), y, np.arange(p), 1, np.random.default_rng(2), importances)
    pending = [(0, (np.random.default_rng(2).random(n) * n).astype(int))]
    for index, rows in pending:
        feature, target, threshold = nodes[index]
        if feature < 0:
            assert len(set(y[rows])) == 1 or (X[rows] == X[rows[0]]).all()
            assert target == np.bincount(y[rows]).argmax()
            continue
        values = X[rows, feature]
        left = values <= threshold
        assert threshold == pytest.approx((values[left].max() + values[~left].min()) / 2)
        best = max(decrease(y[rows], values <= cut) for cut in np.unique(values)[:-1])
        assert decrease(y[rows], left) == pytest.approx(best)
        expected[feature] += best
        pending += [(target, rows[left]), (target + 1, rows[~left])]
    assert len(pending) == len(nodes) > 5
    assert_allclose(importances, expected / expected.sum(), atol=1e-12)


def test_neighbouring_floats_fall_on_their_own_sides():
    y = np.arange(40) % 2
    low = np.nextafter(1.0, 2)
    X = np.where(y, np.nextafter(low, 2), low)[:, None]
    nodes = grow_trees(X, dense_ranks(X), y, np.arange(1), 5, np.random.default_rng(0), np.zeros(1))
    votes = np.zeros((40, 2), dtype=np.int64)
    add_votes(X, nodes, 5, votes)
    assert_array_equal(votes, 5 * np.eye(2)[y])
