import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.preprocessing import scale
from sklearn.svm import SVC

from featstab.selectors.models import svm
from featstab.selectors.models.svm import SVM, SVMRFE
from featstab.stats.ranking import lexical_midranks, midranks
from featstab.stats.svm.dual import solve_dual
from featstab.stats.svm.tall import solve_in_parts


def libsvm_weights(Z, y, C=1):
    return np.abs(SVC(kernel="linear", C=C, tol=1e-8).fit(Z, y).coef_[0])


def test_weights_and_elimination_equal_the_reference(reference, reference_input):
    X, y = reference_input("binary")
    expected = pd.read_csv(reference / "svm_binary.csv")
    assert_allclose(SVM().fit(X, y).scores_, expected["weight"].abs(), rtol=0, atol=1e-6)
    assert_array_equal(SVMRFE(step=1).fit(X, y).ranking_, expected["rfe_rank_step1"])
    # scikit-learn gives one rank to all features of a step, and refits before it keeps the last one.
    in_steps = expected["rfe_rank_step10pct"][np.argsort(SVMRFE(step=30).fit(X, y).ranking_)[30:]]
    assert in_steps.is_monotonic_increasing


@pytest.mark.parametrize("features, C", [(3, 1), (3, 20), (30, 0.01), (30, 1), (300, 1e-4), (300, 100)])
def test_weights_equal_libsvms_when_classes_overlap(features, C, planted):
    X, y = planted(samples=90, features=features, genes=2, shift=1)
    expected = libsvm_weights(scale(X), y, C)
    assert_allclose(SVM(C=C).fit(X, y).scores_, expected, atol=1e-4 * expected.max())


def test_updating_the_gram_matrix_equals_refitting(planted):
    X, y = planted(samples=50, features=400, shift=1)
    Z, remaining, order = scale(X), np.arange(400), []
    while len(remaining):
        lightest = remaining[np.argsort(libsvm_weights(Z[:, remaining], y))]
        count = max(1, len(remaining) // 10)
        order, remaining = [*order, *lightest[:count]], lightest[count:]
    assert_array_equal(np.argsort(SVMRFE().fit(X, y).scores_), order)


@settings(max_examples=150)
@given(st.integers(0, 10**6), st.integers(2, 150), st.integers(1, 60), st.integers(-4, 4), st.booleans())
def test_the_duality_gap_closes_with_copies_conflicts_and_few_levels(seed, n, p, exponent, rounded):
    rng, C = np.random.default_rng(seed), 10.0**exponent
    Z = rng.normal(size=(n, p))[rng.integers(n, size=n)].round(0 if rounded else 9)
    sign = np.r_[1.0, -1.0, np.where(rng.random(n - 2) < rng.random(), 1, -1)]
    c = np.zeros(n)
    solve_dual(Z @ Z.T, sign, sign, np.full(n, C), c)
    assert abs(c.sum()) < 1e-9 * C and (c * sign >= 0).all() and (c * sign <= C).all()
    w = c @ Z
    errors = sign - Z @ w
    hinge = min(np.maximum(sign * (errors - intercept), 0).sum() for intercept in errors)
    assert w @ w / 2 + C * hinge == pytest.approx(sign @ c - w @ w / 2, abs=1e-6 * C * n)


@pytest.mark.parametrize("share, shift, decimals", [(0.5, 1, 9), (0.2, 0.5, 0), (0.1, 0, 9), (0.5, 5, 1)])
def test_solving_many_samples_in_parts_equals_solving_them_at_once(share, shift, decimals, monkeypatch):
    rng = np.random.default_rng(0)
    y = rng.random(600) < share
    X = (rng.normal(size=(600, 12)) + shift * y[:, None] * rng.random(12)).round(decimals)
    weights, places = SVM().fit(X, y).scores_, SVMRFE().fit(X, y).scores_
    monkeypatch.setattr(svm, "is_tall", lambda *_: False)
    assert_allclose(weights, SVM().fit(X, y).scores_, atol=1e-8)
    assert_array_equal(places, SVMRFE().fit(X, y).scores_)


def test_many_samples_are_solved_when_a_few_lie_far_out():
    order, c = np.arange(700), np.zeros(700)
    X, sign = 20 * scale(np.where(order < 15, 1.0, 0.0)[:, None]), np.where(order > 690, 1.0, -1.0)
    solve_in_parts(X, sign, 10_500 / np.where(sign > 0, 9, 691), c)
    # The rest lie at one point, on the margin of the second class, and those 15 on the other margin.
    assert c @ X == pytest.approx(-2 / np.ptp(X))


def test_features_stay_tied_when_the_optimum_uses_none():
    X = np.random.default_rng(0).normal(size=(100, 3))
    X[:4] = [[1, 0, 0], [-1, 0, 0], [0, 1, 0], [0, -1, 0]]
    assert SVM().fit(X, np.arange(100) < 4).scores_.tolist() == [0, 0, 0]


@pytest.mark.parametrize("selector", [SVM, SVMRFE])
def test_genes_that_no_support_vector_expresses_are_tied_in_last_place(selector):
    rng, y = np.random.default_rng(0), np.arange(60) % 2
    X = np.column_stack([rng.normal(size=(60, 8)) + y[:, None], np.eye(60, 4)])
    X[:4, :8] = 8 * y[:4, None] - 4  # These samples lie far from the margin.
    scores = selector().fit(X, y).scores_
    assert np.ptp(scores[8:]) == 0 and scores[8] < scores[:8].min()


@pytest.mark.parametrize("selector", [SVM, SVMRFE])
def test_fits_that_share_a_memo_equal_fits_alone(selector, planted):
    (X, y), memo = planted(samples=30, features=60), {}
    for labels in (y, np.sort(y), y):
        sharing = selector()
        sharing.memo = memo
        assert_array_equal(sharing.fit(X, labels).scores_, selector().fit(X, labels).scores_)


@pytest.mark.parametrize("selector", [SVM, SVMRFE])
def test_sharing_the_gram_matrix_equals_each_class_against_the_rest(selector, reference_input):
    X, y = reference_input("multiclass")
    ranks = [midranks(selector().fit(X, y == label).scores_) for label in y.unique()]
    assert_array_equal(selector().fit(X, y).scores_, -lexical_midranks(np.sort(ranks, axis=0)))
