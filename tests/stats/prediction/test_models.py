import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as oracle
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.svm import SVC

from featstab.stats.outcome import Outcome
from featstab.stats.prediction import held_out_score, metrics, models
from featstab.stats.prediction.kinds import PREDICTIONS


def standardised(X, rows):
    return models.standardise(X[:rows], X[:rows]), models.standardise(X[rows:], X[:rows])


@pytest.mark.parametrize("classes", [2, 3])
def test_logistic_on_wide_data_equals_plain_logistic_regression(planted, classes):
    X, y = planted(samples=40, features=120, classes=classes)
    train, test = standardised(X, 31)
    expected = LogisticRegression(class_weight="balanced", tol=1e-10, max_iter=5000).fit(train, y[:31])
    ours = models.logistic(train, Outcome.of(y[:31]))(test)
    assert np.exp(ours) == pytest.approx(expected.predict_proba(test), abs=5e-3)


@pytest.mark.parametrize(
    "sizes, genes, scale",
    [((9, 30), 100, 1), ((500, 90), 4, 1), ((8, 20, 40, 3), 10, 1), ((10, 10), 3, 0.01)],
)
def test_the_svm_equals_scikit_learns_with_unequal_classes(sizes, genes, scale):
    rng, y = np.random.default_rng(0), np.repeat(np.arange(len(sizes)), sizes)
    train, test = scale * (rng.normal(size=(2, len(y), genes)) + rng.normal(0, 0.5, (len(sizes), genes))[y])
    libsvm = SVC(kernel="linear", class_weight="balanced", tol=1e-9)
    expected = models.from_estimator(libsvm, train, Outcome.of(y))
    assert models.svm(train, Outcome.of(y))(test) == pytest.approx(expected(test), abs=1e-4)


@pytest.mark.parametrize("features", [5, 120])
def test_ridge_equals_scikit_learns(planted, features):
    train, test = standardised(planted(samples=40, features=features, genes=0)[0], 31)
    y = 1e4 + train[:, 0] + train[:, 1] ** 2
    expected = Ridge(alpha=features).fit(train, y).predict(test)
    assert models.ridge(train, Outcome.of(y))(test)[:, 0] == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("features", [5, 120])
def test_ridge_cox_equals_scikit_survivals_with_tied_times(reference, features):
    survival = pytest.importorskip("sksurv.linear_model")
    frame = pd.read_csv(reference / "input_survival.csv")
    outcome = Outcome.of(frame[["event", "time_tied"]].rename(columns={"time_tied": "time"}))
    X = frame.filter(regex=r"^g\d").to_numpy()[:, :features]
    X = models.standardise(X, X)
    expected = survival.CoxPHSurvivalAnalysis(alpha=features, tol=1e-13).fit(X, outcome.values).coef_
    assert models.ridge_cox(X, outcome).weights[:, 0] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("features", [0, 3, 50])
def test_ridge_cox_of_no_genes_or_constant_ones_predicts_one_risk(features):
    outcome = Outcome.of(pd.DataFrame({"event": np.arange(20) % 2, "time": np.arange(1, 21)}))
    predictor = models.ridge_cox(np.zeros((20, features)), outcome)
    assert predictor(np.ones((2, features))).tolist() == [[0], [0]]


def test_concordance_equals_the_r_package(reference):
    frame = pd.read_csv(reference / "input_concordance.csv")
    for row in pd.read_csv(reference / "concordance.csv").itertuples():
        outcome = Outcome.of(pd.DataFrame({"event": frame["event"], "time": frame[row.time]}))
        found = metrics.c_index(
            metrics.survival_counts(metrics.Observed.of(outcome), frame[[row.risk]].to_numpy())
        )
        assert found == pytest.approx(row.harrell, abs=1e-12)


def test_r2_and_pearson_of_pooled_test_sets_equal_those_of_all_predictions():
    y, noise = np.random.default_rng(0).normal(size=(2, 60))
    truth, predicted = metrics.Observed.of(Outcome.of(1e8 + y)), (1e8 + y / 2 + noise)[:, None]
    counts = sum(
        metrics.value_counts(truth.take(rows), predicted[rows]) for rows in np.arange(60).reshape(5, -1)
    )
    assert counts.dtype == np.float64
    assert metrics.r2(counts) == pytest.approx(oracle.r2_score(truth.outcome.values, predicted))
    assert metrics.pearson(counts) == pytest.approx(np.corrcoef(y, predicted[:, 0])[0, 1])


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("name", PREDICTIONS["classes"].models)
def test_every_classifier_finds_planted_classes_and_shrugs_at_no_genes(planted, name, classes):
    X, y = planted(samples=60, features=12, classes=classes, shift=4)
    (train, test), model = standardised(X, 45), PREDICTIONS["classes"].models[name][0]
    assert (model(train, Outcome.of(y[:45]))(test).argmax(axis=1) == y[45:]).all()
    assert np.ptp(model(train[:, :0], Outcome.of(y[:45]))(test[:, :0])) == 0


def test_the_tuned_penalty_beats_the_fixed_one_on_many_weak_correlated_genes():
    rng, y = np.random.default_rng(0), np.arange(1200) % 2
    train, test = standardised(rng.normal(size=(1200, 150)) + rng.normal(y, 1)[:, None], 200)
    fixed, tuned = (
        oracle.roc_auc_score(y[200:], model(train, Outcome.of(y[:200]))(test)[:, 1])
        for model in (models.logistic, models.tuned_logistic)
    )
    assert tuned > fixed + 0.04


def test_the_held_out_score_is_higher_for_the_genes_that_matter(planted):
    X = planted(samples=400, features=10, genes=0)[0]
    outcome, rows = Outcome.of(X[:, 0] + X[:, 1]), np.arange(400) < 200
    right, wrong = (
        held_out_score(X[rows][:, genes], outcome.take(rows), X[~rows][:, genes], outcome.take(~rows))
        for genes in ([0, 1], [2, 3])
    )
    assert right > 0.99 and abs(wrong) < 0.2


@pytest.mark.parametrize("seed", range(30))
def test_logistic_takes_the_steps_of_scikit_learns_default_solver(seed):
    rng = np.random.default_rng(seed)
    classes, genes, C = rng.choice([2, 3, 5]), rng.choice([1, 3, 20]), rng.choice([1, 1e-3])
    y = np.r_[np.arange(classes), rng.integers(classes, size=40)]
    X = rng.normal(size=(len(y), genes)) + rng.choice([0, 0.5, 3]) * rng.normal(size=(classes, genes))[y]
    X = models.standardise(X, X) * rng.choice([0.1, 1, 3])
    expected = LogisticRegression(C=C, class_weight="balanced", max_iter=2000).fit(X, y).predict_proba(X)
    assert np.exp(models.logistic(X, Outcome.of(y), C)(X)) == pytest.approx(expected, abs=1e-6)
