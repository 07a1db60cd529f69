import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import rankdata
from sklearn.metrics import mutual_info_score

from featstab import get_selector
from featstab.selectors.filters import information
from featstab.selectors.filters.information import JMI, MRMR


def cut(X, bins):
    return ((2 * rankdata(X, axis=0) - 1) * bins // (2 * len(X))).astype(int)


@pytest.mark.parametrize("samples, bins", [(3, 5), (7, 2), (64, 3), (65, 5), (150, 10)])
@pytest.mark.parametrize("decimals", [0, 1, 9])
def test_information_equals_scikit_learns_on_the_same_bins(samples, bins, decimals, planted):
    X, y = planted(samples=samples, features=14, classes=3)
    X = X.round(decimals)
    X[:, -1], X[:, -2] = X[:, -1] > 9, X[:, -2] > 7
    theirs = [mutual_info_score(gene, y) for gene in cut(X, bins).T]
    assert_allclose(get_selector("mutual_info", bins=bins).fit(X, y).scores_, theirs, atol=1e-8)


def test_a_quantity_is_cut_as_the_genes_are(planted):
    X = planted(samples=70, features=12)[0]
    y = X[:, 0] + X[:, 1]
    theirs = [mutual_info_score(gene, cut(y, 5)) for gene in cut(X, 5).T]
    assert_allclose(get_selector("mutual_info").fit(X, y).scores_, theirs, atol=1e-8)


@pytest.mark.parametrize("selector", [MRMR, JMI])
def test_a_copy_of_the_best_gene_is_passed_over(selector, planted):
    X, y = planted(samples=200, features=30, genes=4, shift=1.5)
    X = np.column_stack([X, X[:, selector(k=1).fit(X, y).ranking_.argmin()]])
    chosen = selector(k=4, random_state=0).fit(X, y).transform(X)
    assert np.unique(chosen, axis=1).shape[1] == 4


def test_jmi_finds_a_gene_that_tells_only_beside_another():
    X = np.random.default_rng(0).normal(size=(300, 40))
    y = np.where(X[:, 0] > 0, X[:, 1] > 0, X[:, 1] < 0) | (X[:, 0] > 1)
    assert np.argsort(JMI(k=2).fit(X, y).ranking_)[:2].tolist() == [0, 1]


def test_depth_is_k_unless_it_is_given_and_has_a_limit(planted, monkeypatch):
    X, y = planted(samples=60, features=80)
    order = np.argsort(MRMR(k=30).fit(X, y).ranking_)
    assert_array_equal(np.argsort(MRMR(k=5, depth=30).fit(X, y).ranking_)[:30], order[:30])
    assert_array_equal(np.argsort(MRMR(k="all").fit(X, y).ranking_)[:30], order[:30])
    served = MRMR(k=5)
    served.serve([10, 30])
    assert_array_equal(np.argsort(served.fit(X, y).ranking_)[:30], order[:30])
    shallow = MRMR(k=5).fit(X, y)
    assert (np.argsort(shallow.ranking_)[:30] != order[:30]).any()
    monkeypatch.setattr(information, "MOST_DEPTH", 5)
    capped = MRMR(k=30).fit(X, y)
    assert_array_equal(capped.scores_, shallow.scores_)
    assert "at most 5 genes" in capped.notices_[0]


def test_scores_and_picks_equal_prazniks(study, expected):
    """miScores, MRMR and JMI of praznik 11.0.0, on `cut` genes with `event` as the class."""
    X, samples = study("survival")
    theirs = expected("praznik_survival")
    assert_allclose(
        get_selector("mutual_info").fit(X, samples["event"]).scores_, theirs["mutual_info"], atol=1e-8
    )
    for name, selector in (("mrmr", MRMR), ("jmi", JMI)):
        ranking = selector(k=40).fit(X, samples["event"]).ranking_
        assert_array_equal(np.where(ranking <= 40, ranking, np.nan), theirs[name])
