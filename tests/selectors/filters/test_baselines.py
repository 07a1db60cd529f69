import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.feature_selection import f_classif

from featstab import get_selector
from featstab.selectors.graphs import links
from featstab.support.errors import InputError

STAR = np.array([[0, 1, 1, 1], [1, 0, 0, 0], [1, 0, 0, 0], [1, 0, 0, 0]])


@pytest.mark.parametrize("classes", [2, 5])
def test_anova_equals_scikit_learns(classes, planted):
    X, y = planted(samples=90, features=9000, classes=classes)
    assert_allclose(get_selector("anova").fit(X, y).scores_, f_classif(X, y)[0], rtol=1e-7, atol=1e-9)


def test_a_large_offset_costs_anova_no_precision(planted):
    X, y = planted()
    X = np.round(X * 64)
    assert_allclose(
        get_selector("anova").fit(X + 1e9, y).scores_, get_selector("anova").fit(X, y).scores_, atol=1e-6
    )


def test_a_gene_without_noise_has_an_infinite_f(planted):
    X, y = planted(samples=14)
    X[:, 50] = np.where(y, 0.1, 0.7)
    assert get_selector("anova").fit(X, y).scores_[50] == np.inf


def test_variance_ignores_the_labels_to_the_last_bit(planted):
    X, y = planted()
    assert_allclose(get_selector("variance").fit(X, y).scores_, X.var(axis=0, ddof=1))
    assert_array_equal(
        get_selector("variance").fit(X, y).scores_, get_selector("variance").fit(X, np.sort(y)).scores_
    )


def test_random_lists_overlap_by_chance_only(planted):
    X, y = planted(features=2000)
    a, b = (get_selector("random", k=400, random_state=seed).fit(X, y).get_support() for seed in (0, 1))
    assert (a & b).sum() / 400 == pytest.approx(0.2, abs=0.06)


def test_hub_is_mean_expression_times_the_root_of_the_degree():
    hub = get_selector("hub", network=STAR).fit([[1, 2, 3, 4], [3, 4, 5, 8]], [0, 1])
    assert_allclose(hub.scores_, [2 * np.sqrt(3), 3, 4, 6])
    assert hub.notices_ == []


@pytest.mark.parametrize("offset", [0, -10])
def test_hub_prefers_hubs_on_centred_and_negative_values(offset, planted):
    X, y = planted(features=4, genes=0)
    hub = get_selector("hub", network=STAR).fit(X - X.mean(axis=0) + offset, y)
    assert hub.ranking_[0] == 1
    assert "negative" in hub.notices_[0]


def test_degree_counts_neighbours_and_not_weights_directions_or_loops():
    assert links(sparse.csr_matrix(np.triu(STAR) * -0.5 + np.eye(4))).sum(axis=1).tolist() == [3, 1, 1, 1]


def test_hub_needs_a_network(planted):
    with pytest.raises(InputError, match="network"):
        get_selector("hub").fit(*planted())
