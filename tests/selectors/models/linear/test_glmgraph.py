import json

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from featstab import get_selector
from featstab.selectors.fit import subset
from featstab.selectors.models.linear import penalised
from featstab.selectors.models.linear.glmgraph import graph_laplacian
from featstab.selectors.models.linear.regression import PenalisedRegression, Penalty
from featstab.selectors.models.linear.tuning import cross_validate
from featstab.stats.outcome import Outcome
from featstab.support.errors import InputError

SHORT = {"n_lambda1": 10, "lambda2": [0, 0.1]}


@pytest.fixture
def case(reference_input, reference):
    X, y = reference_input("binary")
    edges = pd.read_csv(reference / "input_graph.csv")
    ends = X.columns.get_indexer(edges.source), X.columns.get_indexer(edges.target)
    A = sparse.csr_array((edges.weight, ends), shape=(300, 300))
    return X.to_numpy(), (y == "NEG").to_numpy().astype(int), A + A.T


@pytest.fixture
def tight(reference):
    return [fit for fit in json.loads((reference / "glmgraph_fits.json").read_text()) if fit["eps"] < 1e-9]


def dense(record):
    return np.bincount(record["index"], record["coef"], minlength=300)


def chain(n):
    return sparse.diags_array([np.ones(n - 1)] * 2, offsets=[-1, 1])


def optimality_gap(fit, X, y):
    """The largest miss of the stationarity conditions, from the definition."""
    sd, lambda1, lambda2 = X.std(axis=0, ddof=1), fit.details_["lambda1"], fit.details_["lambda2"]
    b, residual = fit.coef_ * sd, y - expit(X @ fit.coef_ + fit.intercept_)
    L = graph_laplacian(fit.network, fit.laplacian == "normalized").toarray()
    gradient = ((X - X.mean(axis=0)) / sd).T @ residual / len(y) - lambda2 * L @ b
    slope = lambda1 if fit.penalty == "lasso" else np.maximum(lambda1 - np.abs(b) / fit.gamma, 0)
    gap = np.where(b == 0, np.abs(gradient) - lambda1, np.abs(gradient - np.sign(b) * slope))
    return max(gap.max(), abs(residual.mean()))


def test_lasso_fits_equal_the_r_package(case, tight):
    X, y, A = case
    records = [record for record in tight if record["penalty"] == "lasso"]
    assert len(records) == 6
    for record in records:
        fit = get_selector(
            "glmgraph", network=A, **{key: record[key] for key in ("lambda1", "lambda2", "laplacian")}
        ).fit(X, y)
        np.testing.assert_allclose(fit.coef_, dense(record), atol=1e-6)
        assert fit.intercept_ == pytest.approx(record["intercept"], abs=1e-5)
        np.testing.assert_allclose(fit.scores_, np.abs(dense(record)) * X.std(axis=0, ddof=1), atol=1e-6)
        assert not fit.stochastic


def test_mcp_fits_meet_the_optimality_conditions(case, tight):
    X, y, A = case
    for record in tight[6:10]:
        given = {key: record[key] for key in ("penalty", "lambda1", "lambda2", "laplacian")}
        fit = get_selector("glmgraph", network=A, **given).fit(X, y)
        assert fit.penalty == "MCP"
        assert fit.details_["lambda1"] == record["lambda1"]
        assert optimality_gap(fit, X, y) < 1e-7


def test_the_order_of_the_columns_seldom_decides_among_correlated_genes_under_mcp():
    selector, same = get_selector("glmgraph", network=chain(180), penalty="mcp", lambda1=0.17, lambda2=0), 0
    for rng in map(np.random.default_rng, range(12)):
        shared = rng.normal(size=(150, 3))
        X, y = np.repeat(shared, 60, axis=1) + 0.4 * rng.normal(size=(150, 180)), shared.sum(axis=1) > 0
        forward, backward = (selector.fit(data, y).scores_ for data in (X, X[:, ::-1]))
        same += forward.any() and np.allclose(forward, backward[::-1], atol=1e-4)
    assert same >= 9


def test_convex_mcp_equals_the_r_package(case, tight):
    X, y, A = case
    L = graph_laplacian(A) + sparse.eye_array(300, format="csr")
    problem = PenalisedRegression(X, Outcome.of(y), Penalty(300, laplacian=L, gamma=8, ddof=1))
    b, _ = problem.solve(tight[-1]["lambda1"], tight[-1]["lambda2"], 1e-8)
    np.testing.assert_allclose(b[:-1] / problem.sd, dense(tight[-1]), atol=1e-6)


def test_the_kernel_equals_plain_proximal_gradient_on_a_weighted_graph(planted):
    X, y = planted(samples=30, features=25, genes=4)
    A = sparse.random_array((25, 25), density=0.1, rng=0)
    L, Z = graph_laplacian(A).toarray(), (X - X.mean(axis=0)) / X.std(axis=0, ddof=1)
    b, b0 = np.zeros(25), 0.0
    for _ in range(5000):
        residual = y - expit(b0 + Z @ b)
        b, b0 = b + 0.4 * (Z.T @ residual / 30 - 0.1 * L @ b), b0 + 0.4 * residual.mean()
        b = np.sign(b) * np.maximum(np.abs(b) - 0.4 * 0.03, 0)
    np.testing.assert_allclose(
        get_selector("glmgraph", network=A, lambda1=0.03, lambda2=0.1).fit(X, y).scores_, abs(b), atol=1e-6
    )


def test_tuning_equals_the_r_package_on_its_folds(case, reference, monkeypatch):
    X, y, A = case
    cv = json.loads((reference / "glmgraph_cv.json").read_text())
    run = next(r for r in cv["runs"] if (r["settings"], r["type_measure"]) == ("tight", "deviance"))
    fold, grid = np.array(cv["fold"]), (np.array(run["lambda1"]), np.array(run["lambda2"]))
    model = X, Outcome.of(y), Penalty(300, laplacian=graph_laplacian(A), ddof=1)
    np.testing.assert_allclose(cross_validate(*model, fold, *grid, tol=1e-8), run["cvm"], atol=1e-5)
    np.testing.assert_allclose(cross_validate(*model, fold, *grid), run["cvm"], atol=2e-3)
    assert PenalisedRegression(*model).lambda_max() == pytest.approx(
        cv["default_grid"]["lambda1"][0], abs=1e-6
    )
    monkeypatch.setattr(penalised, "deal_folds", lambda *_: fold)
    fit = get_selector("glmgraph", network=A, lambda1=run["lambda1"], lambda2=run["lambda2"]).fit(X, y)
    assert (fit.details_["lambda1"], fit.details_["lambda2"]) == (run["lambda1_min"], run["lambda2_min"])
    np.testing.assert_allclose(fit.coef_, dense(run["beta_min"]), atol=1e-5)


@pytest.mark.parametrize("penalty", ["lasso", "mcp"])
def test_a_planted_module_is_recovered(planted, penalty):
    X, y = planted(samples=80, features=300, genes=0)
    X[:, 100:120] += 1.0 * y[:, None]
    fit = get_selector("glmgraph", network=chain(300), penalty=penalty, n_lambda1=30, random_state=0).fit(
        X, y
    )
    found = subset(fit.fit_, 20)
    assert np.isin(found.features[~found.tied], range(100, 120)).sum() >= 18
    assert fit.stochastic
    assert fit.details_["lambda2"] > 0
    assert optimality_gap(fit, X, y) < 1e-7


def test_mcp_stops_and_says_so_where_the_classes_separate(planted):
    X, y = planted(shift=4)
    fit = get_selector("glmgraph", network=chain(200), penalty="mcp", lambda1=0.01, lambda2=0).fit(X, y)
    assert "perfect fit" in fit.notices_[0]
    assert fit.details_["lambda1"] > 0.01
    assert optimality_gap(fit, X, y) < 1e-7


@pytest.mark.parametrize("classes", [2, 3])
def test_predictions_hold_on_new_samples(planted, classes):
    X, y = planted(samples=120, genes=12, classes=classes, shift=3)
    labels = np.array(["b", "c", "a"])[y]
    fit = get_selector("glmgraph", network=chain(200), random_state=0, **SHORT).fit(X[:60], labels[:60])
    assert (fit.predict(X[60:]) == labels[60:]).mean() > 0.95
    assert fit.coef_.shape == ((200,) if classes == 2 else (3, 200))
    assert np.size(json.loads(json.dumps(fit.details_))["lambda1"]) == (1 if classes == 2 else 3)


def test_inner_folds_keep_groups_whole_and_shrink_for_a_small_class(planted, monkeypatch):
    X, y = planted(samples=24)
    groups, folds = np.arange(24) % 6, []
    monkeypatch.setattr(
        penalised, "cross_validate", lambda *a, **k: folds.append(a[3]) or cross_validate(*a, **k)
    )
    fit = get_selector("glmgraph", network=chain(200), random_state=0, **SHORT).fit(X, y, groups=groups)
    assert len(set(folds[0])) == 3
    assert len(set(zip(groups, folds[0], strict=True))) == 6
    assert "fewer than 5 inner folds" in fit.notices_[0]


def test_the_only_sample_of_a_class_stays_in_every_inner_training_set(planted):
    X, y = planted(samples=24, shift=6)
    rows = np.r_[np.flatnonzero(y == 0), 1]
    fit = get_selector("glmgraph", network=chain(200), random_state=0, **SHORT).fit(X[rows], y[rows])
    assert fit.scores_.argmax() < 10 and "one independent training sample" in fit.notices_[0]
    assert fit.fit(X, y, groups=y).scores_.argmax() < 10


def test_zeros_and_copies_are_tied_and_constant_features_come_last(planted):
    X, y = planted(genes=1, shift=5)
    X[:, 1], X[:, 2] = 3 - 2 * X[:, 0], 7
    fit = get_selector("glmgraph", network=chain(200), lambda1=0.2, lambda2=0).fit(X, y)
    assert fit.fit_.ranks.tolist() == [1.5, 1.5, 200, *[101] * 197]
    assert (fit.predict(X) == y).all()
    assert get_selector("glmgraph", network=chain(200), lambda1=0.01, lambda2=1).fit(X, y).coef_[2] == 0
    assert not get_selector("lasso", random_state=0).fit(np.ones((40, 3)), y).coef_.any()


@pytest.mark.filterwarnings("ignore:.*penalty")
def test_lasso_equals_scikit_learn(planted):
    X, y = planted(features=30, shift=1)
    Z = (X - X.mean(axis=0)) / X.std(axis=0, ddof=1)
    peer = LogisticRegression(
        penalty="l1", l1_ratio=1, C=1 / (40 * 0.05), solver="saga", tol=1e-9, max_iter=9999
    )
    np.testing.assert_allclose(
        get_selector("lasso", lambda1=0.05).fit(X, y).scores_, abs(peer.fit(Z, y).coef_[0]), atol=1e-5
    )


@pytest.mark.parametrize(
    "params",
    [
        {"penalty": "ridge"},
        {"laplacian": "signed"},
        {"lambda1": 0},
        {"lambda1": "big"},
        {"lambda2": [0, -1]},
        {"lambda2": []},
        {"gamma": 1},
        {"lambda1_ratio": 2},
        {"inner_folds": 1},
    ],
)
def test_a_bad_parameter_is_named(params):
    with pytest.raises(InputError, match=next(iter(params))):
        get_selector("glmgraph", **params).check_parameters()
