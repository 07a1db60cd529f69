import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from featstab.stats.gene_test import gene_tests, log_hazard_ratios
from featstab.stats.outcome import Outcome
from featstab.stats.study import Study


def study_of(y, covariates=None, groups=None, counts=False):
    return Study(
        Outcome.of(y), np.arange(len(y)) if groups is None else np.asarray(groups), covariates, counts
    )


def adjusted(p):
    """Benjamini and Hochberg's step-up, by its definition."""
    p = np.asarray(p)
    bounds = p * len(p) / stats.rankdata(p, method="max")
    return [bounds[p >= value].min() for value in p]


@pytest.mark.parametrize(
    "name, outcome, covariates, file, model",
    [
        ("continuous", "label", ["age", "batch"], "limma_covariates", "adjusted"),
        ("continuous", "label", ["age", "batch"], "limma_covariates", "adjusted_trend"),
        ("continuous", "value", [], "limma_continuous", "plain"),
        ("continuous", "value", ["age", "batch"], "limma_continuous", "adjusted"),
        ("paired", "label", [], "limma_paired", "fixed"),
    ],
)
def test_effects_and_fdr_equal_limmas(name, outcome, covariates, file, model, study, expected):
    X, samples = study(name)
    groups, theirs = samples["patient"] if name == "paired" else None, expected(file)
    tests = gene_tests(X, study_of(samples[outcome], samples[covariates], groups, counts="trend" in model))
    assert_allclose(tests.effect, theirs[f"{model}_coef"], atol=1e-11)
    assert_allclose(tests.effect / tests.se, theirs[f"{model}_t"], rtol=1e-7, atol=1e-10)
    assert_allclose(tests.fdr, adjusted(theirs[f"{model}_p_value"]), rtol=1e-7)


def test_several_classes_set_the_highest_against_the_others(study, expected):
    X, samples = study("continuous")
    p = expected("limma_covariates")["multiclass_adjusted_p_value"]
    assert_allclose(
        gene_tests(X, study_of(samples["label3"], samples[["age", "batch"]])).fdr, adjusted(p), rtol=1e-8
    )
    means = pd.DataFrame(X).groupby(samples["label3"].to_numpy()).mean().to_numpy()
    tests = gene_tests(X, study_of(samples["label3"]))
    assert_array_equal(tests.class_means.argmax(axis=0), means.argmax(axis=0))
    assert_allclose(tests.effect, means.max(axis=0) - np.sort(means, axis=0)[:2].mean(axis=0))


def test_a_class_that_is_a_batch_of_its_own_leaves_no_effect(study):
    X, samples = study("continuous")
    tests = gene_tests(X, study_of(samples["label3"], samples[["label3"]] == "c"))
    assert np.isnan(tests.effect).all() and np.isfinite(tests.fdr).all()
    assert np.isnan(gene_tests(X, study_of(samples["label3"], samples[["label3"]])).fdr).all()


def test_hazard_ratios_and_fdr_equal_coxphs(study, expected):
    X, samples = study("survival")
    y = pd.DataFrame({"event": samples["event"], "time": samples["time_tied"]})
    theirs, adjusting = expected("cox_survival"), study_of(y, samples[["age", "er", "batch"]])
    assert_allclose(log_hazard_ratios(X, study_of(y)), theirs["coef_efron"], atol=1e-9)
    p = 2 * stats.norm.sf(theirs["z_efron_covariates_strata"].abs())
    assert_allclose(gene_tests(X, adjusting).fdr, adjusted(p))
    # coxph(Surv(time_tied, event) ~ gene + age + er + strata(batch)) of survival 3.5-3.
    assert_allclose(log_hazard_ratios(X[:, [0, 10]], adjusting), [0.257081399741, 0.408190491858], rtol=1e-8)


def test_a_hazard_ratio_without_a_finite_estimate_is_undefined(study):
    X, samples = study("survival")
    X[:, 0], X[:, 1], X[:, 2] = 1, samples["event"] == 0, -samples["time"]
    survival = study_of(samples[["event", "time"]])
    assert np.isnan(log_hazard_ratios(X[:, :5], survival)).tolist() == [True, True, True, False, False]
    assert np.isnan(gene_tests(X[:, :5], survival).fdr).tolist() == [True, False, False, False, False]


@pytest.mark.parametrize(
    ("name", "outcome"),
    [("continuous", "label"), ("continuous", "value"), ("survival", ["event", "time"]), ("paired", "label")],
)
def test_repeated_samples_are_tested_as_their_mean(name, outcome, study):
    X, samples = study(name)
    rng, subjects = np.random.default_rng(0), samples.get("patient", samples.index.to_series())
    rows = rng.permutation(np.repeat(np.arange(len(X)), rng.integers(1, 4, len(X))))
    noise = pd.DataFrame(rng.normal(size=(len(rows), X.shape[1])))
    repeats = X[rows] + (noise - noise.groupby(rows).transform("mean")).to_numpy()
    once = study_of(samples[outcome], samples.filter(["age"]), subjects)
    assert_allclose(gene_tests(repeats, once.take(rows)).p_value, gene_tests(X, once).p_value, rtol=1e-6)


def test_genes_that_a_few_samples_carry_are_no_discoveries_in_a_small_class():
    rng, y, found = np.random.default_rng(0), np.arange(100) < 10, []
    for _ in range(20):
        X = rng.lognormal(0, 1.5, size=(100, 2000))
        usual = stats.false_discovery_control(stats.ttest_ind(X[y], X[~y]).pvalue)
        found.append([usual.min() < 0.05, gene_tests(X, study_of(y)).fdr.min() < 0.05])
    assert np.sum(found, axis=0)[0] >= 15 and np.sum(found, axis=0)[1] <= 2
    X = rng.normal(size=(100, 2000)) + 2.5 * np.outer(y, np.arange(2000) < 50)
    assert (gene_tests(X, study_of(y)).fdr[:50] < 0.05).all()
