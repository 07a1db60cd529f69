import numpy as np
import pytest
from numpy.testing import assert_allclose

from featstab.selectors.models.linear.columns import parts_of, rough_products
from featstab.selectors.models.linear.regression import PenalisedRegression, Penalty
from featstab.stats.outcome import Outcome


def awkward(n):
    """Columns of any scale, some far from 0, and some in which an outlier leaves the rest in one step."""
    rng = np.random.default_rng(n)
    X = rng.normal(size=(n, 300)) * 10.0 ** rng.integers(-2, 4, size=300) + 1e4 * (np.arange(300) % 2)
    X[0, ::3] += 1e3 * X[:, ::3].std(axis=0)
    return X, rng


def test_the_moments_of_many_parts_are_those_of_each():
    X, rng = awkward(20)
    X[1:, 5] = 0.1
    masks = rng.random((60, 20)) < 0.7
    for mask, part in zip(masks, parts_of(X, masks), strict=True):
        assert_allclose(part.mean, X[mask].mean(axis=0), rtol=1e-9)
        assert_allclose(part.squares, X[mask].var(axis=0) * mask.sum(), rtol=1e-8, atol=1e-20)
        assert mask[0] or part.squares[5] == 0


@pytest.mark.parametrize("n", [3, 8, 31])
def test_rough_products_are_within_their_bound(n):
    X, rng = awkward(n)
    part, vector, products = next(parts_of(X, [np.arange(n) > 0])), rng.normal(size=n - 1), np.ones(300)
    error = rough_products(part.rounded, part.rows, vector, products)
    assert (np.abs(products * part.step - vector @ (X[1:] - part.mean)) <= error * part.step).all()


def test_a_fit_is_optimal_in_the_columns_that_it_never_made():
    X, rng = awkward(61)
    Z = (X[1:] - X[1:].mean(axis=0)) / X[1:].std(axis=0)
    y = Z[:, :6].sum(axis=1) + rng.normal(size=60)
    part = next(parts_of(X, [np.arange(61) > 0]))
    regression = PenalisedRegression(X, Outcome.of(np.append(0, y)), Penalty(300), part)
    assert regression.lambda_max() == pytest.approx(np.abs(y @ Z).max() / 60, rel=1e-6)
    b = regression.solve(0.5, 0, 1e-8)[0]
    gradient = (y - b[-1] - Z @ b[:-1]) @ Z / 60
    assert np.abs(gradient).max() == pytest.approx(0.5, rel=1e-5) and b[::3].any()
    assert regression.columns.made.sum() < 200
