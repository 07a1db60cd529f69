import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import polygamma

from featstab import get_selector
from featstab.stats.moderation import inverse_trigamma, variance_prior
from featstab.stats.moments import class_moments
from featstab.support.errors import InputError

INPUTS = ["binary", "multiclass", "equalvar", "golub_raw", "golub_log"]


@pytest.mark.parametrize("name", INPUTS)
def test_scores_equal_limmas(name, reference, reference_input):
    expected = pd.read_csv(reference / f"limma_{name}.csv")["F" if name == "multiclass" else "t"]
    assert_allclose(
        get_selector("limma").fit(*reference_input(name)).scores_, expected.abs(), rtol=1e-8, atol=1e-8
    )


@pytest.mark.parametrize("name", INPUTS)
def test_the_prior_equals_limmas(name, reference, reference_input):
    X, y = reference_input(name)
    moments = class_moments(X.to_numpy(), np.unique(y, return_inverse=True)[1])
    expected = pd.read_csv(reference / "scalars.csv").query("method == 'limma' and input == @name")
    assert_allclose(variance_prior(moments.variance, moments.df), expected["value"], rtol=1e-8)


@pytest.mark.parametrize("value", [1e-15, 1e-6, 0.3, 40.0, 1e6])
def test_trigamma_is_inverted_over_its_whole_range(value):
    assert polygamma(1, inverse_trigamma(value)) == pytest.approx(value, rel=1e-8, abs=0)


def test_a_single_feature_has_no_prior(planted):
    X, y = planted(features=1, genes=1)
    assert_allclose(get_selector("limma").fit(X, y).scores_ ** 2, get_selector("anova").fit(X, y).scores_)


@pytest.mark.parametrize(
    "outcome, covariates, file, column",
    [
        ("label", ["age", "batch"], "limma_covariates", "adjusted_t"),
        ("label3", ["age", "batch"], "limma_covariates", "multiclass_adjusted_F"),
        ("value", [], "limma_continuous", "plain_t"),
        ("value", ["age", "batch"], "limma_continuous", "adjusted_t"),
    ],
)
def test_adjusted_and_continuous_scores_equal_limmas(outcome, covariates, file, column, study, expected):
    X, samples = study("continuous")
    scores = get_selector("limma").fit(X, samples[outcome], covariates=samples[covariates]).scores_
    assert_allclose(scores, expected(file)[column].abs(), rtol=1e-9, atol=1e-9)


def test_paired_scores_equal_limmas(study, expected):
    X, samples = study("paired")
    t = expected("limma_paired")["fixed_t"].abs()
    assert_allclose(
        get_selector("limma").fit(X, samples["label"], groups=samples["patient"]).scores_, t, atol=1e-9
    )
    assert_allclose(
        get_selector("limma").fit(X, samples["label"], covariates=samples[["patient"]]).scores_, t, atol=1e-9
    )


def test_a_bootstrap_of_pairs_stays_paired(study):
    X, samples = study("paired")
    rows = np.concatenate([np.arange(len(X)), np.flatnonzero(samples["patient"] < "p06")])
    X, samples = X[rows], samples.iloc[rows]
    paired = get_selector("limma").fit(X, samples["label"], groups=samples["patient"]).scores_
    assert_allclose(
        paired, get_selector("limma").fit(X, samples["label"], covariates=samples[["patient"]]).scores_
    )


def test_covariates_that_add_nothing_cost_no_degree_of_freedom(study):
    X, samples = study("continuous")
    plain = samples[["age", "batch"]]
    padded = plain.assign(
        seconds=3e7 * plain["age"],
        one=0.1,
        lab="here",
        batch=pd.Categorical(plain["batch"], categories=list("ABCD")),
    )
    scores = [
        get_selector("limma").fit(X, samples["label"], covariates=table).scores_ for table in (plain, padded)
    ]
    assert_allclose(*scores)


def test_an_outcome_that_the_covariates_determine_is_refused_by_name(study):
    X, samples = study("continuous")
    samples["plate"] = samples["label"] + samples["batch"]
    with pytest.raises(InputError, match=r'determined by "plate", so.*batch to "none"'):
        get_selector("limma").fit(X, samples["label"], covariates=samples[["age", "plate"]])
    samples["rest"] = samples["value"] - samples["age"]
    with pytest.raises(InputError, match='determined by "age" and "rest"'):
        get_selector("limma").fit(X, samples["value"], covariates=samples[["age", "rest"]])


def test_a_large_offset_costs_no_digits(study):
    X, samples = study("continuous")
    X = (1000 * X).round()
    offsets = 10.0 ** (np.arange(X.shape[1]) % 12)
    scores = [
        get_selector("limma").fit(x, samples["value"], covariates=samples[["age"]]).scores_
        for x in (X, X + offsets)
    ]
    assert_allclose(*scores, atol=1e-9)
