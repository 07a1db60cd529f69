import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import rankdata

from featstab import get_selector
from featstab.stats.outcome import Outcome
from featstab.stats.risk_sets import cumulative_hazard
from featstab.stats.trees import growing
from featstab.stats.trees.ranks import rank_samples
from featstab.stats.trees.sorting import sort_table
from featstab.stats.trees.workspace import LANES, MAX_SAMPLES, OPTIONS, RANK_SHIFT, make_workspace
from featstab.support.kernels import kernel


@kernel(**OPTIONS)
def compiled_sort(work, ranks, candidates, members):
    sort_table(work, ranks, candidates, members)


@pytest.mark.parametrize("n, lanes", [(5, LANES), (21, LANES), (1001, LANES), (1001, 3), (1001, 1)])
def test_the_table_is_sorted_at_every_height(n, lanes):
    rng = np.random.default_rng(0)
    ranks, work = (
        rank_samples(rng.normal(size=(n, 20)).round(2)),
        make_workspace(Outcome.of(np.arange(n) % 2)),
    )
    for height in [*range(1, min(n, 140)), *range(n, 140, -43), n]:
        samples, features = rng.permutation(n)[:height], rng.permutation(20)[:lanes].astype(np.uint32)
        compiled_sort(work, ranks, features, (samples << RANK_SHIFT | samples).astype(np.uint32))
        table = work["table"].reshape(-1, LANES)[:height, :lanes].T
        cells = ranks.dense[features][:, samples].astype(int) << RANK_SHIFT | samples
        assert_array_equal(np.sort(table), np.sort(cells))
        assert (np.diff(table >> RANK_SHIFT) >= 0).all()


@pytest.mark.parametrize("noise", [0, 1e-15], ids=["ties", "neighbouring floats"])
def test_tied_values_share_a_rank(noise):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(32, 1500)).round(1) * (1 + noise * rng.normal(size=(32, 1500)))
    ranks = rank_samples(X)
    assert_array_equal(ranks.dense, rankdata(X.T, "dense", axis=1) - 1)
    assert_array_equal(np.take_along_axis(X.T, ranks.places.argsort(), axis=1), np.sort(X.T))


def gini(y):
    return len(y) - (np.bincount(y) ** 2).sum() / len(y)


def log_rank(y, left):
    expected = cumulative_hazard(y)
    sides = [(y["event"][side].sum(), expected[side].sum()) for side in (left, ~left)]
    return sum((o - e) ** 2 / e for o, e in sides) if min(e for _, e in sides) > 1e-9 else 0


def mortality(y, times):
    steps = [(t, 1 / (y["time"] >= t).sum()) for t in y["time"][y["event"]]]
    return sum(step * (times >= t).sum() for t, step in steps)


DECREASE = {
    "classes": lambda y, left: gini(y) - gini(y[left]) - gini(y[~left]),
    "continuous": lambda y, left: len(y) * y.var() - sum(s.sum() * y[s].var() for s in (left, ~left)),
    "survival": log_rank,
}


@pytest.mark.parametrize(
    "kind, n, p, copies, classes, decimals",
    [
        ("classes", 40, 3, 1, 2, 0),
        ("classes", 60, 30, 1, 5, 1),
        ("classes", 90, 30, 1, 20, 1),
        ("classes", 150, 7100, 1, 3, 1),
        ("classes", 70, 4, 900, 2, 1),
        ("classes", 50, 4, 900, 4, 1),
        ("continuous", 130, 100, 1, 1000, 1),
        ("continuous", 50, 4, 900, 1000, 1),
        ("survival", 130, 100, 1, 20, 1),
    ],
)
def test_a_tree_equals_an_exhaustive_search(kind, n, p, copies, classes, decimals):
    """Checks each node against every cut of its feature, or of all where each has copies among the tried."""
    rng = np.random.default_rng(1)
    X, y = rng.normal(size=(n, p)).round(decimals), rng.integers(classes, size=n)
    if kind != "classes":
        y = y / 7 if kind == "continuous" else np.rec.fromarrays([rng.random(n) < 0.6, y], names="event,time")
    y = (outcome := Outcome.of(y)).values
    bags, (importances, expected), decrease = np.zeros((1, n), np.uint8), np.zeros((2, p)), DECREASE[kind]
    pool = np.tile(np.arange(p, dtype=np.uint32), copies)
    nodes = growing.grow_trees(make_workspace(outcome), rank_samples(X), pool, bags, rng, importances)
    growing.set_thresholds(nodes, X)
    pending = [(0, np.repeat(np.arange(n), bags[0]))]
    for index, rows in pending:
        feature, child, value = nodes[["feature", "child", "value"]][index]
        if feature >= 0:
            values, least = X[rows, feature], 2 if kind == "survival" else 1
            left, distinct = values <= value, np.sort(X[np.unique(rows), feature])
            assert value == pytest.approx((values[left].max() + values[~left].min()) / 2)
            cuts = {cut for cut in distinct if distinct[least - 1] <= cut < distinct[-least]}
            best = max(decrease(y[rows], values <= cut) for cut in cuts)
            if copies > 1:
                best = max(decrease(y[rows], x <= cut) for x in X[rows].T for cut in np.unique(x)[:-1])
            assert decrease(y[rows], left) == pytest.approx(best, rel=1e-5)
            expected[feature] += best
            pending += [(child, rows[left]), (child + 1, rows[~left])]
        elif kind == "classes":
            assert len(set(y[rows])) == 1 or (X[rows] == X[rows[0]]).all()
            assert value == np.bincount(y[rows]).argmax()
        elif kind == "continuous":
            assert len(rows) <= 5 or len(set(y[rows])) == 1
            assert y.mean() + value * y.std() == pytest.approx(y[rows].mean())
        else:
            assert value == pytest.approx(mortality(y[rows], np.unique(y["time"])))
    assert len(pending) == len(nodes) > 5
    if kind != "survival":
        scale = {"classes": expected.sum(), "continuous": y.var()}[kind]
        assert_allclose(importances, expected / scale, rtol=1e-5 if kind == "continuous" else 1e-10)


def test_among_the_most_samples_a_clean_cut_beats_those_with_one_mistake():
    y = (np.arange(MAX_SAMPLES) >= 14_321).astype(int)
    X = np.tile(np.arange(MAX_SAMPLES, dtype=float), (4, 1)).T * [1, -1, 1, -1]
    X[0, 2:] = 2 * X[-1, 2:]
    bags, pool = np.ones((10, len(y)), np.uint8), np.tile(np.arange(4, dtype=np.uint32), 900)
    work, rng = make_workspace(Outcome.of(y)), np.random.default_rng(0)
    nodes = growing.grow_trees(work, rank_samples(X), pool, bags, rng, np.zeros(4))
    assert len(nodes) == 30 and set(nodes["feature"][:10]) == {0, 1}


def test_the_samples_and_the_features_are_drawn_evenly():
    n, p, n_trees, rng = 10, 9, 9000, np.random.default_rng(0)
    y, bags = np.arange(n) % 2, np.zeros((n_trees, n), np.uint8)
    ranks, pool = rank_samples(np.tile(y, (p, 1)).T), np.arange(p, dtype=np.uint32)
    nodes = growing.grow_trees(make_workspace(Outcome.of(y)), ranks, pool, bags, rng, np.zeros(p))
    assert (bags.sum(axis=1) == n).all()
    assert np.cov(bags.T) == pytest.approx(np.eye(n) - 1 / n, abs=0.05)
    roots = nodes["feature"][:n_trees]
    assert np.bincount(roots[roots >= 0]) == pytest.approx(n_trees / p, rel=0.1)


def test_neighbouring_floats_fall_on_their_own_sides():
    y = np.arange(40) % 2
    low = np.nextafter(1.0, 2)
    X = np.where(y, np.nextafter(low, 2), low)[:, None]
    assert_array_equal(get_selector("rf_gini", n_trees=1, random_state=0).fit(X, y).predict(X), y)
