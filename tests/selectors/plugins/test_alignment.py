from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.pipeline import make_pipeline

from featstab.selectors.base import Selector, parameters
from featstab.selectors.plugins.alignment import aligned, check_alignment
from featstab.selectors.registry import get_selector
from featstab.support.errors import InputError

IDS = np.array([f"g{j}" for j in range(30)], dtype=object)
ORDER = np.random.default_rng(0).permutation(30)


class Estimator(BaseEstimator):
    def __init__(self, prior=None):
        self.prior = prior

    def fit(self, X, y):
        self.scores_ = np.asarray(self.prior) * X[0]
        return self


@parameters
class Subclass(Selector):
    prior: object = None

    def score_features(self, X, y):
        return np.asarray(self.prior) * X[0]


def function(X, y, prior):
    return (prior * X[0]).sort_values()


def as_global(prior):
    namespace = {"__name__": "__main__", "prior": prior}
    exec("def inner(): return prior\ndef score(X, y): return list(inner()) * X[0]", namespace)
    return get_selector(namespace["score"])


HOLDERS = {
    "parameter": lambda prior: get_selector(function, prior=prior),
    "partial": lambda prior: get_selector(partial(function, prior=prior)),
    "default": lambda prior: get_selector(lambda X, y, prior=prior: prior * X[0]),
    "closure": lambda prior: get_selector(lambda X, y: np.asarray(prior) * X[0]),
    "global": as_global,
    "estimator": lambda prior: get_selector(make_pipeline(Estimator(prior))),
    "subclass": lambda prior: get_selector(Subclass, prior=prior),
    "member": lambda prior: get_selector("consensus", selector=Subclass(prior=prior), seeds=1),
}


@pytest.mark.parametrize("holder", HOLDERS)
def test_a_series_follows_the_columns_wherever_it_is_held(planted, holder):
    X, y = planted(features=30)
    prior = pd.Series(np.arange(31.0) + 1, [*IDS, "not measured"])
    selector = HOLDERS[holder](prior[::-1])
    check_alignment(selector, IDS)
    selector = aligned(selector, IDS[ORDER])
    selector.feature_ids = IDS[ORDER]
    found = IDS[ORDER][selector.fit(X[:, ORDER], y).fit_.order]
    assert found.tolist() == IDS[np.argsort(-X[0] * prior.to_numpy()[:30])].tolist()


@pytest.mark.parametrize("holder", HOLDERS)
@pytest.mark.parametrize(
    "prior",
    [np.ones(30), [1.0] * 30, np.ones((2, 30)), sparse.eye_array(30), pd.Series(np.ones(30))],
    ids=["array", "list", "matrix", "sparse", "numbered"],
)
def test_values_along_the_columns_without_ids_are_refused(holder, prior):
    with pytest.raises(InputError, match=r'"prior".*new order in every fit.*feature ID'):
        check_alignment(HOLDERS[holder](prior), IDS)


def test_a_data_frame_fitted_directly_aligns_a_series_too(planted):
    X, y = planted(features=30)
    selector = get_selector(function, prior=pd.Series(np.arange(30.0), IDS)[::-1])
    np.testing.assert_array_equal(selector.fit(pd.DataFrame(X, columns=IDS), y).scores_, X[0] * np.arange(30))


def test_a_square_table_is_aligned_on_both_axes_and_other_tables_are_left():
    square = pd.DataFrame(np.arange(900).reshape(30, 30), IDS, IDS)
    weights = pd.Series({"a": 1, "b": 2})
    new, same = aligned([square, weights], IDS[ORDER])
    np.testing.assert_array_equal(new, square.to_numpy()[np.ix_(ORDER, ORDER)])
    assert same is weights


def test_a_series_may_have_gaps_unless_it_is_as_long_as_the_features():
    gaps, misspelt = pd.Series(1.0, IDS[2:]), pd.Series(1.0, ["G0", "G1", *IDS[2:]])
    check_alignment(get_selector(lambda X, y, features, prior: prior.reindex(features), prior=gaps), IDS)
    with pytest.raises(InputError, match="lacks g0, g1"):
        check_alignment(get_selector("ensemble", selector={"name": function, "prior": misspelt}), IDS)
