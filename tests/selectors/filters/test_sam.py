import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from featstab.selectors.filters.sam import SAM, sam_d


@pytest.mark.parametrize("name", ["binary", "multiclass", "golub_raw", "golub_log"])
def test_d_equals_samrs(name, reference, reference_input):
    X, y = reference_input(name)
    expected = pd.read_csv(reference / f"samr_{name}.csv")["d_smallest_s0" if name == "golub_log" else "d"]
    assert_allclose(sam_d(X.to_numpy(), np.unique(y, return_inverse=True)[1]), expected, rtol=1e-8, atol=1e-8)
    assert_allclose(SAM().fit(X, y).scores_, expected.abs(), rtol=1e-8, atol=1e-8)


@pytest.mark.parametrize("varying", [1, 5, 300])
def test_mostly_constant_data_is_ranked_where_samr_stops(varying, planted):
    X, y = planted(features=600, genes=1, shift=4)
    X[:, varying:] = 0.1
    selector = SAM().fit(X, y)
    assert np.isfinite(selector.scores_).all()
    assert selector.ranking_[0] == 1


def test_the_product_of_many_class_sizes_does_not_overflow(planted):
    X, y = planted(samples=1200, features=40, genes=1, classes=30, shift=5)
    assert SAM().fit(X, y).ranking_[0] == 1
