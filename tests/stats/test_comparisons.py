import numpy as np
import pytest
from scipy import stats

from featstab.stats.comparisons import friedman, holm
from featstab.stats.significance import t_test


def test_one_source_of_noise_gives_the_paired_t_test():
    gaps = np.random.default_rng(0).normal(0.5, 1, 10)
    expected = stats.ttest_1samp(gaps, 0)
    margin = expected.confidence_interval().high - gaps.mean()
    assert t_test(gaps.mean(), [gaps]) == pytest.approx((margin, expected.pvalue))


def test_two_sources_give_welchs_test():
    a, b = np.split(np.random.default_rng(0).normal(size=13), [10])
    assert t_test(a.mean() - b.mean(), [a, b])[1] == pytest.approx(
        stats.ttest_ind(a, b, equal_var=False).pvalue
    )


def test_without_variance_the_sign_test_decides_and_one_unit_decides_nothing():
    assert t_test(0.2, [np.full(10, 0.2)])[1] == pytest.approx(stats.binomtest(10, 10).pvalue)
    assert t_test(0, [np.zeros(10)])[1] == 1
    assert np.isnan(t_test(0.2, [np.array([0.2])])).all()


def test_holm_steps_down_and_passes_over_what_was_not_tested():
    np.testing.assert_allclose(holm([0.04, np.nan, 0.01, 0.03, 0.9]), [0.09, np.nan, 0.04, 0.09, 0.9])


def test_friedman_equals_scipy_with_ties():
    values = np.random.default_rng(0).integers(4, size=(8, 4))
    assert friedman(stats.rankdata(values, axis=1)) == pytest.approx(
        stats.friedmanchisquare(*values.T).pvalue
    )
    assert friedman(np.full((8, 3), 2.0)) == 1
