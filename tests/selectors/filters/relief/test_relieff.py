import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from featstab import get_selector


def plain_relieff(X, y, k):
    Z = X / np.ptp(X, axis=0)
    total = np.zeros(X.shape[1])
    for target in range(len(y)):
        gaps = np.abs(Z - Z[target])
        for label in np.unique(y):
            hit = label == y[target]
            others = gaps[(y == label) & (gaps.any(axis=1) | ~hit)]
            if len(others):
                nearest = others[np.argsort(others.sum(axis=1))[:k]].mean(axis=0)
                total += -nearest if hit else nearest * np.mean(y == label) / np.mean(y != y[target])
    return total / len(y)


@pytest.mark.parametrize(
    "name, column, k",
    [
        ("binary", "fastselect_k10", 10),
        ("multiclass", "fastselect_k10", 10),
        ("binary", "skrebate_k10", 10),
        ("binary", "skrebate_k3", 3),
    ],
)
def test_weights_equal_the_references(name, column, k, reference, reference_input):
    expected = pd.read_csv(reference / f"relieff_{name}.csv")[column]
    assert_allclose(
        get_selector("relieff", n_neighbors=k).fit(*reference_input(name)).scores_,
        expected,
        rtol=0,
        atol=1e-6,
    )


@pytest.mark.parametrize("features", [3, 512, 1100])
def test_the_kernels_equal_the_definition_with_short_classes(features):
    y = np.repeat([0, 1, 2, 3], [1, 2, 9, 14])
    X = np.random.default_rng(0).normal(size=(len(y), features))
    assert_allclose(
        get_selector("relieff", n_neighbors=4).fit(X, y).scores_, plain_relieff(X, y, 4), atol=1e-12
    )


def test_bootstrap_copies_are_not_each_others_hits(planted):
    X, y = planted(genes=0)
    rows = np.random.default_rng(0).integers(40, size=40)
    assert_allclose(
        get_selector("relieff", n_neighbors=3).fit(X[rows], y[rows]).scores_,
        plain_relieff(X[rows], y[rows], 3),
    )
    doubled = get_selector("relieff", n_neighbors=2).fit(np.tile(X, (2, 1)), np.tile(y, 2))
    assert_allclose(doubled.scores_, get_selector("relieff", n_neighbors=1).fit(X, y).scores_)


def test_equally_near_neighbours_share_their_place():
    # Rows 1 and 2 are both one step from row 0, each in another feature; each of them has row 0 as its miss.
    scores = get_selector("relieff", n_neighbors=1).fit([[0, 0], [1, 0], [0, 1]], [0, 1, 1]).scores_
    assert_allclose(scores, [(0.5 + (1 - 1) + (0 - 1)) / 3] * 2)


def test_capped_neighbours_get_a_notice(planted):
    X, y = planted(samples=22)
    assert get_selector("relieff").fit(X, y).notices_ == []
    assert "capped" in get_selector("relieff").fit(X[1:], y[1:]).notices_[0]
    X[2] = X[0]
    assert "capped" in get_selector("relieff").fit(X, y).notices_[0]
