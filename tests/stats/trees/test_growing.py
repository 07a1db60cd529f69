import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import rankdata

from featstab import get_selector
from featstab.selectors.models.forests.forest import grow_forest
from featstab.stats.outcome import Outcome
from featstab.stats.risk_sets import cumulative_hazard
from featstab.stats.trees import growing
from featstab.stats.trees.ranks import rank_samples
from featstab.stats.trees.screening import screen
from featstab.stats.trees.sorting import sort_table
from featstab.stats.trees.workspace import COUNT_BITS, LANES, OPTIONS, RANK_SHIFT
from featstab.support.kernels import kernel


@kernel(**OPTIONS)
def compiled_sort(work, ranks, candidates, samples):
    sort_table(work, ranks, candidates, samples)


@kernel(**OPTIONS)
def compiled_screen(work, ranks, candidates, samples):
    return screen(work, ranks, candidates, samples)


def test_the_table_is_sorted_at_every_height():
    rng = np.random.default_rng(0)
    ranks = rank_samples(rng.normal(size=(1000, LANES)).round(2))
    work = growing.make_workspace(growing.as_tree_outcome(Outcome.of(np.arange(1000) % 2)), LANES)
    for height in [*range(1, 420), 511, 512, 513, 1000]:
        samples = rng.permutation(1000)[:height].astype(np.uint16)
        compiled_sort(work, ranks, np.arange(LANES), samples)
        assert_array_equal(
            work.table.reshape(-1, LANES)[:height] >> RANK_SHIFT, np.sort(ranks.dense[:, samples]).T
        )


@pytest.mark.parametrize("decimals", [0, 1, 9])
def test_screening_keeps_the_candidates_with_the_best_cut(decimals):
    rng, dropped = np.random.default_rng(0), 0
    X, y = rng.normal(size=(300, 11)).round(decimals), rng.integers(2, size=300)
    work, ranks = growing.make_workspace(growing.as_tree_outcome(Outcome.of(y)), 11**2), rank_samples(X)
    work.tags[:] = (y << COUNT_BITS) + 1
    for height in range(60, 300, 20):
        rows = rng.permutation(300)[:height].astype(np.uint16)
        work.totals[:] = np.bincount(y[rows])
        kept = work.contenders[: compiled_screen(work, ranks, np.arange(11), rows)]
        best = [max(DECREASE["classes"](y[rows], x <= cut) for cut in np.unique(x)[:-1]) for x in X[rows].T]
        assert np.argmax(best) in kept
        dropped += 11 - len(kept)
    assert dropped > 40 or decimals == 0  # With a few values the bins are too wide to rule any out.


def test_tied_values_share_a_rank():
    X = np.random.default_rng(0).normal(size=(30, 600)).round(1)
    assert_array_equal(rank_samples(X).dense, rankdata(X.T, "dense", axis=1) - 1)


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
    "kind, n, p, classes, decimals",
    [
        ("classes", 40, 3, 2, 0),
        ("classes", 60, 30, 5, 1),
        ("classes", 90, 30, 20, 1),
        ("classes", 150, 7100, 3, 1),
        ("continuous", 130, 100, 1000, 1),
        ("survival", 130, 100, 20, 1),
    ],
)
def test_a_tree_equals_an_exhaustive_search(kind, n, p, classes, decimals):
    """Replays the tree's bootstrap sample, and checks each node against every cut of its feature."""
    rng = np.random.default_rng(1)
    X, y = rng.normal(size=(n, p)).round(decimals), rng.integers(classes, size=n)
    if kind != "classes":
        y = y / 7 if kind == "continuous" else np.rec.fromarrays([rng.random(n) < 0.6, y], names="event,time")
    y = (outcome := Outcome.of(y)).values
    forest = grow_forest(rank_samples(X), outcome, np.arange(p), 1, np.random.default_rng(2))
    nodes, expected, decrease = forest.batches[0][0], np.zeros(p), DECREASE[kind]
    growing.set_thresholds(nodes, X)
    pending = [(0, (np.random.default_rng(2).random(n) * n).astype(int))]
    for index, rows in pending:
        feature, child, value = nodes[["feature", "child", "value"]][index]
        if feature >= 0:
            values, least = X[rows, feature], 2 if kind == "survival" else 1
            left, distinct = values <= value, np.sort(X[np.unique(rows), feature])
            assert value == pytest.approx((values[left].max() + values[~left].min()) / 2)
            cuts = {cut for cut in distinct if distinct[least - 1] <= cut < distinct[-least]}
            best = max(decrease(y[rows], values <= cut) for cut in cuts)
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
        expected /= expected.sum() if kind == "classes" else 1
        assert_allclose(forest.importances, expected, rtol=1e-5 if kind == "continuous" else 1e-10)


def test_neighbouring_floats_fall_on_their_own_sides():
    y = np.arange(40) % 2
    low = np.nextafter(1.0, 2)
    X = np.where(y, np.nextafter(low, 2), low)[:, None]
    assert_array_equal(get_selector("rf_gini", n_trees=1, random_state=0).fit(X, y).predict(X), y)
