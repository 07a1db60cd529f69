import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from featstab.selectors.filters.effects import gene_effects
from featstab.stats.covariates import find_pairs
from featstab.stats.outcome import Outcome


def adjusted(p):
    """Benjamini and Hochberg's step-up, by its definition."""
    p = np.asarray(p)
    bounds = p * len(p) / stats.rankdata(p, method="max")
    return [bounds[p >= value].min() for value in p]


@pytest.mark.parametrize(
    "name, outcome, covariates, file, model",
    [
        ("continuous", "label", ["age", "batch"], "limma_covariates", "adjusted"),
        ("continuous", "value", [], "limma_continuous", "plain"),
        ("continuous", "value", ["age", "batch"], "limma_continuous", "adjusted"),
        ("paired", "label", [], "limma_paired", "fixed"),
    ],
)
def test_effects_and_fdr_equal_limmas(name, outcome, covariates, file, model, study, expected):
    X, samples = study(name)
    y = Outcome.of(samples[outcome])
    pairs = find_pairs(y, samples["patient"]) if name == "paired" else None
    effects = gene_effects(X, y, samples[covariates], pairs)
    assert_allclose(effects.effect, expected(file)[f"{model}_coef"], atol=1e-11)
    assert_allclose(effects.fdr, adjusted(expected(file)[f"{model}_p_value"]), rtol=1e-8)
    assert_allclose(effects.mean, X.mean(axis=0))
    assert_array_equal(effects.highest, effects.effect > 0 if outcome == "label" else -1)


def test_several_classes_name_the_highest(study, expected):
    X, samples = study("continuous")
    y = Outcome.of(samples["label3"])
    p = expected("limma_covariates")["multiclass_adjusted_p_value"]
    assert_allclose(gene_effects(X, y, samples[["age", "batch"]]).fdr, adjusted(p), rtol=1e-8)
    means, effects = pd.DataFrame(X).groupby(y.values).mean().to_numpy(), gene_effects(X, y)
    assert_array_equal(effects.highest, means.argmax(axis=0))
    assert_allclose(effects.effect, means.max(axis=0) - np.sort(means, axis=0)[:2].mean(axis=0))


def test_a_class_that_is_a_batch_of_its_own_leaves_no_effect(study):
    X, samples = study("continuous")
    effects = gene_effects(X, Outcome.of(samples["label3"]), samples[["label3"]] == "c")
    assert np.isnan(effects.effect).all()
    assert np.isfinite(effects.fdr).all()


def test_hazard_ratios_and_fdr_equal_coxphs(study, expected):
    X, samples = study("survival")
    y = Outcome.of(pd.DataFrame({"event": samples["event"], "time": samples["time_tied"]}))
    theirs = expected("cox_survival")
    assert_allclose(gene_effects(X, y).effect, theirs["coef_efron"], atol=1e-9)
    some = gene_effects(X, y, samples[["age", "er", "batch"]], columns=np.array([0, 10]))
    assert_allclose(some.fdr, adjusted(2 * stats.norm.sf(theirs["z_efron_covariates_strata"].abs())))
    assert np.flatnonzero(~np.isnan(some.effect)).tolist() == [0, 10]
    # coxph(Surv(time_tied, event) ~ gene + age + er + strata(batch)) of survival 3.5-3.
    assert_allclose(some.effect[[0, 10]], [0.257081399741, 0.408190491858], rtol=1e-8)


def test_a_hazard_ratio_without_a_finite_estimate_is_undefined(study):
    X, samples = study("survival")
    X[:, 0], X[:, 1], X[:, 2] = 1, samples["event"] == 0, -samples["time"]
    effects = gene_effects(X[:, :5], Outcome.of(samples[["event", "time"]]))
    assert np.isnan(effects.effect).tolist() == [True, True, True, False, False]
    assert np.isnan(effects.fdr).tolist() == [True, False, False, False, False]
