import threading

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import RFE, SelectKBest, f_classif
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from featstab.selectors.base import Selector
from featstab.selectors.conformance import check
from featstab.selectors.registry import default_label
from featstab.support.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore:.*(constant|converge)", "ignore::RuntimeWarning")


def spread(X, y):
    return np.ptp([X[y == c].mean(axis=0) for c in np.unique(y)], axis=0)


def noise(rng, X):
    return rng.random(X.shape[1]) / 10


def centres_in_place(X, y):
    X -= X.mean(axis=0)
    return spread(X, y)


def ties_by_position(X, y, seed=None):
    scores = (spread(X, y) > 1) + (0 if seed is None else noise(np.random.default_rng(seed), X) / 1000)
    return scores - np.arange(X.shape[1]) / 1000


def divides_by_spread(X, y):
    scores = spread(X / X.std(axis=0), y)
    return scores / scores.sum()


def holds_a_lock(X, y, lock=threading.Lock()):  # noqa: B008
    return spread(X, y)


def failures(reference, **params):
    return {finding.name: finding.message for finding in check(reference, **params) if not finding.passed}


@pytest.mark.parametrize(
    "reference",
    [
        spread,
        lambda X, y, rng: spread(X, y) + noise(rng, X),
        lambda X, y: spread(X, y) > 1,
        RFE(LinearSVC(), step=0.2),
        RandomForestClassifier(30),
        make_pipeline(SelectKBest(k=30), LogisticRegression()),
        *["limma", "sam", "rankprod", "relieff", "svm_rfe", "rf_gini", "lasso", "glmgraph"],
    ],
    ids=default_label,
)
def test_a_sound_selector_passes_every_check(reference):
    findings = check(reference, **({"n_lambda1": 10} if reference in ("glmgraph", "lasso") else {}))
    assert [finding.message for finding in findings if not finding.passed] == []
    assert len(findings) >= 9


@pytest.mark.parametrize(
    ("plugin", "name", "words"),
    [
        (holds_a_lock, "copying", "lock"),
        (lambda X, y: X.mean(axis=1), "shape", "got (60,)"),
        (lambda X, y: None, "shape", "return statement"),
        (lambda X, y: np.where(spread(X, y) > 0.1, spread(X, y), np.nan), "NaN", "got NaN"),
        (centres_in_place, "input", "in place"),
        (lambda X, y: f_classif(X, y)[1], "direction", "Higher must be better"),
        (lambda X, y: X[y == y.max()].mean(axis=0) - X[y == 0].mean(axis=0), "direction", "absolute value"),
        (lambda X, y, seed: spread(X, y) + noise(np.random.default_rng(), X), "seed", "one seed differ"),
        (lambda X, y, seed: spread(X, y) + noise(np.random.default_rng(0), X), "seed", "fixed seed"),
        (lambda X, y: spread(X, y) + noise(np.random, X), "seed", "does not say so"),
        (lambda X, y: ties_by_position(X, y), "column order", "Reversing"),
        (ties_by_position, "column order", "Reversing"),
        (lambda X, y: spread(X, y) + noise(np.random.default_rng(0), X), "column order", "Reversing"),
        (divides_by_spread, "constant features", "NaN"),
        (lambda X, y: abs(X[y == 1].mean(axis=0) - X[y == 0].mean(axis=0)), "three classes", "binary_only"),
    ],
)
def test_a_fault_fails_its_own_check_and_no_other(plugin, name, words):
    failed = failures(plugin)
    assert list(failed) == [name]
    assert words in failed[name]


def test_indices_in_place_of_scores_are_noticed():
    assert "not indices" in failures(lambda X, y: np.argsort(-spread(X, y)))["direction"]


def test_declaring_two_classes_mends_the_third():
    assert failures(lambda X, y: abs(X[y == 1].mean(axis=0) - X[y == 0].mean(axis=0)), binary_only=True) == {}


def test_a_bad_parameter_is_an_input_error():
    with pytest.raises(InputError, match="n_trees"):
        check("rf_gini", n_trees=0)


@pytest.mark.parametrize(
    ("answer", "passed"),
    [(lambda high: high * 1, True), (lambda high: high * 0.9, False), (lambda high: high[:, None], False)],
)
def test_predict_must_give_labels(answer, passed):
    class Predicting(Selector):
        def score_features(self, X, y):
            return X.var(axis=0)

        def predict(self, X):
            return answer(X[:, 5] > 9)

    assert {finding.name: finding.passed for finding in check(Predicting)}["predict"] is passed


def test_each_declared_outcome_is_checked():
    def correlation(X, y):
        return abs(np.corrcoef(X.T, y)[-1, :-1])

    assert list(failures(correlation, outcomes=["classes", "continuous"], binary_only=True)) == []
    assert list(failures(correlation, outcomes=["continuous", "survival"])) == ["survival"]
    assert list(failures(correlation, outcomes="survival")) == ["shape"]


def test_counts_covariates_and_ids_are_given_to_those_that_ask():
    def strict(X, y, features, covariates, prior):
        assert (X % 1 == 0).all() and list(prior.index) == list(features)
        return spread(np.log1p(X), y) + (0 if covariates is None else covariates["sex"].sum())

    prior = pd.Series(1.0, [f"probe {j}" for j in range(500)])
    assert list(failures(strict, takes_counts=True, prior=prior)) == ["covariates"]
