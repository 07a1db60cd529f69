"""Boruta, stability selection and boosting.

boruta_binary.csv holds the decisions of R's Boruta 9.0.0 with `getImpRfGini` under two seeds. stabs.csv holds
the shares of stabs 0.6-4's `glmnet.lasso(q = 8)` over the ten halves that the test deals.
"""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import GradientBoostingClassifier, GradientBoostingRegressor
from sklearn.linear_model import lasso_path

from featstab import get_selector
from featstab.selectors.models.forests import boosting
from featstab.selectors.models.linear import stability
from featstab.selectors.models.linear.regression import PenalisedRegression, Penalty
from featstab.stats.outcome import Outcome
from featstab.support.errors import InputError

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

QUICK = {"boruta": {"n_trees": 60, "max_rounds": 30}, "stability_selection": {"n_pairs": 10}, "boosting": {}}


def fit(name, X, y, groups=None, **params):
    return get_selector(name, **{"random_state": 0, **QUICK[name], **params}).fit(X, y, groups)


def simulated(kind, n=150, p=40):
    """Data in which genes 0 and 1 set the outcome."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, p))
    signal = 2 * X[:, 0] - 2 * X[:, 1] + rng.normal(size=n)
    if kind == "survival":
        return X, pd.DataFrame({"event": rng.random(n) < 0.7, "time": np.exp(-signal)})
    return X, signal if kind == "continuous" else np.digitize(signal, [0] if kind == "two" else [-1.5, 1.5])


@pytest.mark.parametrize("kind", ["two", "three", "continuous", "survival"])
@pytest.mark.parametrize("name", QUICK)
def test_planted_genes_come_first_and_a_constant_one_last(name, kind):
    X, y = simulated(kind)
    X[:, -1] = 3
    found = fit(name, X, y)
    assert set(found.ranking_[:2]) == {1, 2} and found.ranking_[-1] == 40
    order = np.random.default_rng(1).permutation(40)
    assert_allclose(fit(name, X[:, order], y).scores_, found.scores_[order], atol=1e-9)


@pytest.mark.parametrize("name", QUICK)
def test_tiny_or_constant_data_are_ranked(name):
    X = np.random.default_rng(0).normal(size=(4, 7))
    for y in ([0, 1, 1, 1], [0, 1, 2, 2], [0.5, 0.5, 0.5, 2]):
        for data, groups in ((X, None), (X[:, :1], None), (0 * X, None), (X, [0, 1, 1, 1])):
            assert np.isfinite(fit(name, data, y, groups).scores_).all()


def test_boruta_decides_as_the_r_package_does(reference_input, reference):
    theirs = pd.read_csv(reference / "boruta_binary.csv", index_col=0)
    ours = get_selector("boruta", random_state=0).fit(*reference_input("binary"))
    sure, rejected = ((theirs == word).all(axis=1).to_numpy() for word in ("Confirmed", "Rejected"))
    assert sure.sum() == 10 and ours.confirmed_[sure].sum() >= 9
    assert ours.confirmed_[rejected].sum() <= 1  # Each of R's seeds confirms a gene that the other rejects.
    assert ours.ranking_[ours.confirmed_].max() == ours.details_["confirmed"]
    assert ours.tentative_.sum() == ours.details_["tentative"] <= 8


def test_boruta_confirms_nothing_before_its_test_can():
    X, y = simulated("continuous")
    # Winning every round has a chance of 2 ** -rounds, which falls below 0.01 / 40 in round 12.
    assert [fit("boruta", X, y, max_rounds=r).details_["confirmed"] for r in (11, 12)] == [0, 2]


@pytest.mark.parametrize("name", ["binary", "continuous"])
def test_stability_selection_follows_stabs_on_the_same_halves(
    name, reference_input, study, reference, monkeypatch
):
    table, X = study("continuous", 300)
    data, blocks = reference_input(name) if name == "binary" else (X, table["value"]), iter(range(1, 6))
    monkeypatch.setattr(stability, "deal_folds", lambda y, *_: np.arange(len(y)) // next(blocks) % 2)
    theirs = pd.read_csv(reference / "stabs.csv")[name]
    # stabs also counts the genes that have left the path against q, and so sometimes stops earlier.
    assert (
        np.abs(fit("stability_selection", *data, q=8, n_pairs=5).scores_ - theirs).sum() < 0.15 * theirs.sum()
    )


def test_the_first_genes_are_those_of_scikit_learns_lasso_path(study):
    table, X = study("continuous", 300)
    y = table["value"].to_numpy()
    problem = PenalisedRegression(X, Outcome.of(y), Penalty(300))
    grid = problem.lambda_max() * np.geomspace(1, 0.01, 100)[:50]
    path = lasso_path((X - X.mean(axis=0)) / X.std(axis=0), y - y.mean(), alphas=grid, tol=1e-9)[1].T
    for q in (2, 6, 12):
        expected = path[np.argmax(np.count_nonzero(path, axis=1) > q) - 1]
        assert_array_equal(stability.first_genes(problem, q), np.flatnonzero(expected))


@pytest.mark.parametrize("n, q", [(120, 15), (30, 30)], ids=["many events", "a nearly perfect fit"])
def test_skipping_ahead_finds_the_first_genes_of_the_whole_cox_path(n, q):
    X, y = simulated("survival", n, 400)
    problem = PenalisedRegression(X, Outcome.of(y), Penalty(400))
    path = problem.path(problem.lambda_max() * np.geomspace(1, 0.01, 100), 0, 1e-7, q)
    assert (len(path) == 100) == (n == 30)
    assert_array_equal(stability.first_genes(problem, q), np.flatnonzero(path[-1, :-1]))


def test_the_error_bound_is_the_papers_and_holds_on_noise():
    rng, false = np.random.default_rng(0), 0
    for _ in range(10):
        found = fit("stability_selection", rng.normal(size=(60, 200)), np.arange(60) % 2)
        assert found.details_["q"] == 10
        assert 0.6 < found.details_["error_bound"] == pytest.approx(found.scores_.sum() ** 2 / (0.5 * 200))
        assert found.details_["error_bound"] <= 1
        false += found.stable_.sum()
    assert false <= 10


def test_halves_keep_groups_whole(monkeypatch):
    (X, y), groups, halves = simulated("continuous"), np.arange(150) // 3, []
    monkeypatch.setattr(
        stability, "PenalisedRegression", lambda *a: halves.append(a[3].rows) or PenalisedRegression(*a)
    )
    fit("stability_selection", X, y, groups)
    assert len(halves) == 20 and all(not set(groups[half]) & set(np.delete(groups, half)) for half in halves)


@pytest.mark.parametrize("kind", ["two", "three", "continuous", "survival"])
@pytest.mark.parametrize("depth, gap", [(1, 1e-7), (2, 4e-3)])
def test_boosting_equals_scikit_learn_and_scikit_survival(kind, depth, gap):
    """Below the root two genes can give the same cut, and then scikit-learn's own seeds differ by 3e-3."""
    X, y = simulated(kind, 600, 8)
    X, peer = X.round(2), GradientBoostingRegressor if kind == "continuous" else GradientBoostingClassifier
    if kind == "survival":
        peer = pytest.importorskip("sksurv.ensemble").GradientBoostingSurvivalAnalysis
        y = Outcome.of(y).values
    theirs = peer(n_estimators=25, max_depth=depth, learning_rate=0.3, random_state=0).fit(X, y)
    ours = fit("boosting", X, y, n_trees=25, max_depth=depth, learning_rate=0.3)
    assert_allclose(ours.scores_, theirs.feature_importances_, atol=gap)


@pytest.mark.parametrize("members", [200, 18], ids=["all samples", "a few, sorted anew"])
def test_boosting_finds_the_best_cut_of_each_node(members):
    rng = np.random.default_rng(0)
    dense, samples = rng.integers(30, size=(7, 200), dtype=np.int16), rng.permutation(200)[:members]
    nodes, residuals = np.arange(members) % 3, rng.normal(size=members)
    residuals -= (np.bincount(nodes, residuals) / np.bincount(nodes))[nodes]
    found = boosting.best_splits(dense.argsort().astype(np.uint16), dense, samples, nodes, residuals, rng)

    def decrease(node, feature, cut):
        left, own = dense[feature, samples[nodes == node]] <= cut, residuals[nodes == node]
        return sum(own[side].sum() ** 2 / max(side.sum(), 1) for side in (left, ~left))

    for node, gain, feature, cut in zip(range(3), *found, strict=False):
        best = max(decrease(node, j, rank) for j in range(7) for rank in range(30))
        assert [gain, decrease(node, feature, cut)] == pytest.approx([best, best], rel=1e-12)
    assert not found[0][3:].any()


def test_copies_of_a_gene_win_equally_often_in_boosting():
    order, dense = (np.tile(np.arange(4, dtype=t), (5, 1)) for t in (np.uint16, np.int16))
    rng, gains = np.random.default_rng(0), np.zeros(5)
    for _ in range(1000):
        boosting.grow_trees(order, dense, np.array([[0.0, 0, 1, 1]]), 1, rng, gains)
    assert gains == pytest.approx(200, rel=0.2)


@pytest.mark.parametrize(
    "name, parameter, value",
    [
        ("boruta", "alpha", 0.5),
        ("boruta", "max_rounds", 0),
        ("boruta", "n_trees", 10**9),
        ("stability_selection", "cutoff", 0.5),
        ("stability_selection", "q", 2.5),
        ("stability_selection", "max_false", 0),
        ("boosting", "learning_rate", 2),
        ("boosting", "max_depth", 17),
    ],
)
def test_a_bad_parameter_is_named(name, parameter, value):
    with pytest.raises(InputError, match=f"{parameter} must be"):
        get_selector(name, **{parameter: value}).check_parameters()
