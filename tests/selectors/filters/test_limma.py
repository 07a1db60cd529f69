import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import polygamma

from featstab.selectors.filters.baselines import Anova
from featstab.selectors.filters.limma import Limma, inverse_trigamma, variance_prior
from featstab.selectors.filters.moments import class_moments

INPUTS = ["binary", "multiclass", "equalvar", "golub_raw", "golub_log"]


@pytest.mark.parametrize("name", INPUTS)
def test_scores_equal_limmas(name, reference, reference_input):
    expected = pd.read_csv(reference / f"limma_{name}.csv")["F" if name == "multiclass" else "t"]
    assert_allclose(Limma().fit(*reference_input(name)).scores_, expected.abs(), rtol=1e-8, atol=1e-8)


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
    assert_allclose(Limma().fit(X, y).scores_ ** 2, Anova().fit(X, y).scores_)
