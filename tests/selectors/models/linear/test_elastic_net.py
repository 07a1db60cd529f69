import json
from functools import partialmethod

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from featstab import get_selector
from featstab.selectors.models.linear.glmgraph import graph_laplacian
from featstab.selectors.models.linear.regression import PenalisedRegression, Penalty
from featstab.selectors.models.linear.tuning import cross_validate, has_levelled
from featstab.stats.outcome import Outcome
from featstab.support.errors import InputError

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def survival(table, time="time"):
    return pd.DataFrame({"event": table["event"] == 1, "time": table[time]})


@pytest.mark.parametrize("family, name", [("cox", "survival"), ("gaussian", "continuous")])
def test_fits_equal_glmnet(family, name, reference, study):
    table, X = study(name, 120)
    records = json.loads((reference / f"glmnet_{family}.json").read_text())
    assert len(records) >= 12
    for record in records:
        y = survival(table, record["outcome"]) if family == "cox" else table["value"]
        covariates = table[["age", "er" if family == "cox" else "batch"]] if record["covariates"] else None
        selectors = [get_selector("elastic_net", lambda1=record["lambda"], l1_ratio=record["alpha"])]
        selectors += [get_selector("lasso", lambda1=record["lambda"])] * (record["alpha"] == 1)
        expected = np.bincount(np.atleast_1d(record["index"]), np.atleast_1d(record["coef"]), minlength=120)
        for fit in (selector.fit(X, y, covariates=covariates) for selector in selectors):
            assert_allclose(fit.coef_, expected, atol=1e-5)
            assert_allclose(fit.covariate_coef_, record["covariate_coef"], atol=1e-5)
            assert_allclose(fit.scores_, np.abs(expected) * X.std(axis=0), atol=1e-5)
            assert fit.intercept_ == pytest.approx(record.get("intercept", fit.intercept_), abs=1e-4)
        columns = X if covariates is None else np.hstack([X, fit.coding_.matrix(covariates)])
        problem = PenalisedRegression(columns, Outcome.of(y), Penalty(120, record["alpha"]))
        assert problem.lambda_max() == pytest.approx(record["lambda_max"], rel=1e-3)


@pytest.mark.filterwarnings("ignore:.*penalty")
def test_logistic_fits_equal_scikit_learn(planted):
    X, y = planted(features=30, shift=1)
    peer = LogisticRegression(
        penalty="elasticnet", l1_ratio=0.3, C=1 / (40 * 0.1), solver="saga", tol=1e-9, max_iter=9999
    ).fit((X - X.mean(axis=0)) / X.std(axis=0), y)
    ours = get_selector("elastic_net", lambda1=0.1, l1_ratio=0.3).fit(X, y)
    assert_allclose(ours.coef_ * X.std(axis=0), peer.coef_[0], atol=1e-5)


def test_glmgraph_on_a_quantity_meets_the_optimality_conditions(study):
    table, X = study("continuous", 60)
    y, A = table["value"].to_numpy(), sparse.random_array((60, 60), density=0.05, rng=0)
    fit = get_selector("glmgraph", network=A, lambda1=0.3, lambda2=0.2).fit(X, y)
    sd = X.std(axis=0, ddof=1)
    b, residual = fit.coef_ * sd, y - fit.predict(X)
    gradient = (X / sd).T @ residual / len(y) - 0.2 * graph_laplacian(A) @ b
    assert 5 < np.count_nonzero(b) < 55 and abs(residual.mean()) < 1e-6
    assert_allclose(gradient[b != 0], 0.3 * np.sign(b[b != 0]), atol=1e-5)
    assert np.abs(gradient[b == 0]).max() <= 0.3


def test_the_held_out_cox_deviance_is_what_a_fold_adds_to_the_partial_likelihood(study):
    table, X = study("survival", 20)
    y, fold = survival(table, "time_tied"), np.arange(80) % 2

    def log_likelihood(eta, y):
        return sum(e - np.log(np.exp(eta[y.time >= t]).sum()) for e, t in zip(eta[y.event], y.time[y.event]))  # noqa: B905

    added = 0
    for train in (fold == 0, fold == 1):
        eta = get_selector("elastic_net", lambda1=0.1).fit(X[train], y[train]).predict(X)
        added += log_likelihood(eta, y) - log_likelihood(eta[train], y[train])
    found = cross_validate(X, Outcome.of(y), Penalty(20, 0.5), fold, np.array([0.1]), np.zeros(1), tol=1e-8)
    assert found[0, 0] == pytest.approx(-2 * added / 80)


@pytest.mark.parametrize("name", ["survival", "continuous"])
def test_the_search_finds_the_penalty_that_the_whole_grid_finds(name, study):
    table, X = study(name, 120)
    y = survival(table) if name == "survival" else table["value"]
    searched, whole = (
        get_selector("elastic_net", lambda1_ratio=r, random_state=0).fit(X, y) for r in (None, 0.01)
    )
    assert searched.details_ == pytest.approx(whole.details_)
    assert (searched.ranking_[:6] <= 10).sum() >= 3


def test_a_search_ends_at_the_first_penalty_where_the_deviance_has_levelled(study):
    table, X = study("continuous", 120)
    lambda1 = table["value"].std() * np.geomspace(1, 0.003, 90)
    problem = X, Outcome.of(table["value"]), Penalty(120), np.arange(len(X)) % 4, lambda1, np.zeros(1)
    whole, searched = (cross_validate(*problem, past_minimum=past)[0] for past in (True, False))
    end = next(n for n in range(1, 90) if has_levelled(whole[:n], lambda1[:n], whole[:n].min()))
    assert_allclose(searched, np.where(np.arange(90) < end, whole, np.inf))


def test_the_unit_of_the_outcome_does_not_matter(study):
    table, X = study("continuous", 60)
    fits = [
        get_selector("elastic_net", random_state=0).fit(X, y)
        for y in (table["value"], 1e-12 * (table["value"] + 1e4))
    ]
    assert_allclose(fits[0].coef_, 1e12 * fits[1].coef_, atol=1e-5)
    table, X = study("survival", 60)
    y = survival(table, "time_tied")
    fits = [
        get_selector("elastic_net", random_state=0).fit(X, y.assign(time=t))
        for t in (y.time, 365 * (y.time - 1))
    ]
    assert_allclose(fits[0].coef_, fits[1].coef_)


def test_a_gene_that_only_follows_a_covariate_is_left_out():
    rng = np.random.default_rng(0)
    X, age = rng.normal(size=(100, 30)), pd.DataFrame({"age": rng.normal(60, 10, 100)})
    X[:, 0] += age["age"] / 3
    y = age["age"] / 3 + X[:, 1] + rng.normal(0, 0.3, 100)
    assert get_selector("elastic_net", random_state=0).fit(X, y).ranking_[0] == 1
    fit = get_selector("elastic_net", random_state=0).fit(X, y, covariates=age)
    assert fit.ranking_[1] == 1 and fit.scores_[0] < 0.1 * fit.scores_[1]
    assert np.std(y - fit.predict(X, age)) < 0.35


def test_a_batch_with_one_class_or_no_events_is_no_obstacle(planted):
    X, y = planted(samples=60, features=40, genes=4)
    batch = pd.DataFrame({"batch": np.where((y == 0) & (np.arange(60) < 20), "b", "a"), "same": 1.0})
    times = pd.DataFrame({"event": y == 1, "time": 1 + np.arange(60) % 7})
    for outcome in (y, times):
        assert (
            get_selector("elastic_net", random_state=0).fit(X, outcome, covariates=batch).scores_.argmax() < 4
        )


def test_a_gene_that_is_non_zero_in_one_early_event_does_not_top_the_list():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 50))
    time = rng.exponential(np.exp(-0.6 * X[:, 0]))
    y = pd.DataFrame({"event": time < np.quantile(time, 0.06), "time": time})
    X[:, 1] = time == time.min()
    fit = get_selector("elastic_net", lambda1=0.02).fit(X, y)
    assert fit.ranking_[0] == 1 and fit.coef_[1] == 0


def test_an_outcome_that_the_covariates_determine_is_refused(planted):
    X, y = planted()
    with pytest.raises(InputError, match='determined by "site"'):
        get_selector("elastic_net").fit(X, y, covariates=pd.DataFrame({"site": y.astype(str)}))


@pytest.mark.parametrize("events", [1, 3])
def test_hardly_any_samples_or_events_still_give_scores(events):
    X = np.random.default_rng(0).normal(size=(3, 10))
    for y in (
        pd.DataFrame({"event": np.arange(3) < events, "time": [0, 0, 2]}),
        0.5 + (np.arange(3) < events),
    ):
        for groups in (None, [0, 0, 1], [0, 0, 0]):
            assert np.isfinite(get_selector("elastic_net", random_state=0).fit(X, y, groups).scores_).all()


@pytest.mark.parametrize("value", [0, 1.5, True, "half"])
def test_a_bad_l1_ratio_is_named(value):
    with pytest.raises(InputError, match="l1_ratio"):
        get_selector("elastic_net", l1_ratio=value).check_parameters()


@pytest.mark.parametrize("seed, samples, limit", [(91, 11, None), (112, 14, None), (112, 14, 3)])
def test_a_tuned_lasso_that_saturates_or_is_stopped_reports_the_penalty_of_its_fit(
    seed, samples, limit, monkeypatch
):
    monkeypatch.setattr(PenalisedRegression, "path", partialmethod(PenalisedRegression.path, limit=limit))
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(samples, 3)) @ rng.normal(size=(3, 300)) + 0.3 * rng.normal(size=(samples, 300))
    y = X[:, 0] + X[:, 1] * 0.5 + 0.02 * rng.normal(size=samples)
    tuned = get_selector("lasso", random_state=0).fit(X, y)
    assert not limit or "last sound fit" in tuned.notices_[-1]
    # It is the lasso at the penalty that it reports: no gene's gradient exceeds that.
    gradient = (X - X.mean(axis=0)).T @ (y - tuned.predict(X)) / X.std(axis=0) / samples
    assert np.abs(gradient).max() == pytest.approx(tuned.details_["lambda1"], rel=0.01)
