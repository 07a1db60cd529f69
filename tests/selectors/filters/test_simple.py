import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from featstab import get_selector
from featstab.selectors.filters.column_ranks import column_ranks
from featstab.support.errors import InputError


@pytest.mark.parametrize("method, peer", [("pearson", stats.pearsonr), ("spearman", stats.spearmanr)])
def test_correlations_equal_scipys(method, peer, study):
    X, samples = study("continuous")
    X, y = X[:, :40].round(1), samples["value"].round(1)
    r = [peer(gene, y).statistic for gene in X.T]
    assert_allclose(get_selector("correlation", method=method).fit(X, y).scores_, np.abs(r), atol=1e-12)


def test_with_covariates_the_correlation_is_partial(study):
    X, samples = study("continuous")
    precisions = [np.linalg.inv(np.cov([gene, samples["value"], samples["age"]])) for gene in X.T[:20]]
    partial = [abs(p[0, 1]) / np.sqrt(p[0, 0] * p[1, 1]) for p in precisions]
    assert_allclose(
        get_selector("correlation").fit(X[:, :20], samples["value"], covariates=samples[["age"]]).scores_,
        partial,
    )


def test_a_gene_that_is_a_covariate_has_no_partial_correlation(study):
    X, samples = study("continuous")
    X[:, 0] = 0.1 * samples["age"] + 3
    assert get_selector("correlation").fit(X, samples["value"], covariates=samples[["age"]]).scores_[0] == 0


def test_a_constant_outcome_is_refused(planted):
    with pytest.raises(InputError, match="same value in every sample"):
        get_selector("correlation").fit(planted()[0], np.full(40, 0.1))


def test_fold_changes_equal_limmas(study, expected):
    X, samples = study("continuous")
    coefficients = expected("limma_covariates")
    assert_allclose(
        get_selector("fold_change").fit(X, samples["label"]).scores_,
        coefficients["trend_coef"].abs(),
        atol=1e-12,
    )
    adjusted = get_selector("fold_change").fit(X, samples["label"], covariates=samples[["age", "batch"]])
    assert_allclose(adjusted.scores_, coefficients["adjusted_coef"].abs(), atol=1e-12)


def test_the_fold_change_of_several_classes_is_the_widest():
    X = np.array([[1.0, 5], [3, 5], [9, 4], [4, 6]])
    assert get_selector("fold_change").fit(X, list("aabc")).scores_.tolist() == [7, 2]


def test_ranks_equal_scipys(planted):
    X = planted(features=300)[0].round() - 8
    X[:, :100] *= 1 + np.finfo(float).eps * np.random.default_rng(0).integers(4, size=(40, 100))
    X[::2, 100:200] *= -1
    assert_array_equal(column_ranks(X), stats.rankdata(X, axis=0))


@pytest.mark.parametrize("decimals", [0, 9])
def test_rank_tests_equal_scipys(decimals, planted):
    X, y = planted(samples=41, features=50, classes=3)
    X = X.round(decimals)
    assert_allclose(
        get_selector("wilcoxon").fit(X, y).scores_, stats.kruskal(*(X[y == c] for c in range(3))).statistic
    )
    p = stats.mannwhitneyu(X[y == 0], X[y != 0], use_continuity=False, method="asymptotic").pvalue
    assert_allclose(get_selector("wilcoxon").fit(X, y == 0).scores_, stats.norm.isf(p / 2), atol=1e-9)
