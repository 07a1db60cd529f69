"""A matrix that is read block by block gives what its copy gives."""

import numpy as np
import pandas as pd
import pytest

from featstab import get_selector
from featstab.stats import blocks
from featstab.stats.blocks import by_blocks, constant_columns, lazy
from featstab.stats.moments import class_moments
from featstab.stats.ranking import midranks, top_midranks

ROWS = np.r_[3:25, 7, 30]


@pytest.fixture
def X(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_VALUES", 1)
    X = np.random.default_rng(0).normal(8, 1, (32, 1100))
    X[:, 1099], X[ROWS, 70] = X[:, 5], 0.1
    return X


def test_changes_know_their_columns_whatever_is_taken_before_and_after(X):
    before, after, original = np.arange(100, 400), np.random.default_rng(1).permutation(300)[:150], X.copy()
    view = lazy(X, ROWS).take(before).changed(lambda block, columns: np.add(block, columns, out=block))
    expected = (X[ROWS][:, before] + np.arange(300))[:, after]
    np.testing.assert_array_equal(np.asarray(view.take(after)), expected)
    np.testing.assert_array_equal(by_blocks(lambda block: block[:2], view.take(after)), expected[:2])
    np.testing.assert_array_equal(X, original)


@pytest.mark.parametrize("samples", [2, 5, 6, 20])
@pytest.mark.parametrize("exceptions", [0, 2])
def test_constant_columns_are_those_that_counting_finds(samples, exceptions):
    rng = np.random.default_rng(samples)
    X = rng.normal(size=(samples, 500)) ** 2 * (rng.random((samples, 500)) < rng.random(500) ** 2)
    X *= rng.choice([-1, 1], 500)
    usual = np.maximum((X.min(axis=0) == X).sum(axis=0), (X.max(axis=0) == X).sum(axis=0))
    np.testing.assert_array_equal(constant_columns(X, exceptions), samples - usual <= exceptions)


def test_a_column_that_is_constant_once_its_gaps_are_filled_is_found():
    X = np.array([[np.nan, 1], [0, 2], [0, 3]])
    assert constant_columns(lazy(X).changed(lambda block, _: np.nan_to_num(block))).tolist() == [True, False]


@pytest.mark.parametrize("changed", [False, True])
def test_class_moments_are_those_of_the_formulas(X, changed):
    view, y = lazy(X, ROWS).take(slice(2, None)), np.arange(len(ROWS)) % 3
    moments = class_moments(view.changed(lambda block, _: block) if changed else view, y)
    classes = [X[ROWS[y == label], 2:] for label in range(3)]
    np.testing.assert_allclose(moments.means, [each.mean(axis=0) for each in classes])
    np.testing.assert_allclose(moments.within, sum(len(c) * c.var(axis=0) for c in classes), atol=1e-20)
    assert moments.within[68] == 0 and moments.within[3] == moments.within[-1]


@pytest.mark.parametrize("study", ["plain", "paired", "adjusted"])
@pytest.mark.parametrize(
    ("name", "quantity"),
    [
        *((name, False) for name in ("limma", "sam", "anova", "variance", "fold_change", "wilcoxon", "svm")),
        *((name, True) for name in ("limma", "sam", "correlation")),
    ],
)
def test_a_selector_scores_a_lazy_matrix_as_it_scores_the_copy(X, name, quantity, study, monkeypatch):
    numbers = np.arange(len(ROWS))
    y = np.sqrt(numbers) if quantity else numbers % 2
    given = {"paired": {"groups": numbers // 2}, "adjusted": {"covariates": pd.DataFrame(numbers % 5)}}
    found = get_selector(name).fit(lazy(X, ROWS), y, **given.get(study, {})).fit_
    monkeypatch.undo()
    expected = get_selector(name).fit(X[ROWS], y, **given.get(study, {})).fit_
    np.testing.assert_allclose(found.scores, expected.scores, rtol=1e-9)
    assert np.isnan(found.scores[70]) and found.ranks[5] == found.ranks[1099]


@pytest.mark.parametrize("count", [1, 7, 60, 199, 300])
def test_the_top_ranks_are_those_of_the_whole_ranking(count):
    rng = np.random.default_rng(count)
    for pool in ([np.nan, -1, 0, 1, 2, np.inf], rng.normal(size=150), 1 + 9e-13 * np.arange(30)):
        scores = rng.choice(pool, 200)
        ranks, top = midranks(scores), top_midranks(scores, count)
        best = ranks <= np.sort(ranks)[min(count, 200) - 1]
        np.testing.assert_array_equal(top[best], ranks[best])
        assert (top[~best] > ranks[best].max()).all()
