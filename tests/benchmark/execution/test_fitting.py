"""A plug-in's ordinary mistakes earn it nothing in a run."""

import numpy as np
import pandas as pd
import pytest

import featstab

QUICK = {"sizes": 20, "permutations": 0, "halves": 0, "random_sets": 0, "repeats": 1, "jobs": 1}


def gap(X, y):
    return np.abs(X[y == 0].mean(0) - X[y == 1].mean(0))


def fixed_seed(X, y):
    return gap(X, y) * (np.random.default_rng(0).random(X.shape[1]) < 0.1)


def honest_seed(X, y, rng):
    return gap(X, y) * (rng.random(X.shape[1]) < 0.1)


def ties_by_column(X, y):
    return -(np.argsort(np.argsort(np.zeros(X.shape[1]), kind="stable")) ** 3.0)


@pytest.fixture(scope="module")
def data():
    return featstab.simulate(40, 600)


def test_a_fixed_seed_and_ties_by_column_earn_no_stability(data):
    found = (
        featstab.run(data, [fixed_seed, honest_seed, ties_by_column], **QUICK).summary().set_index("selector")
    )
    assert found.loc["fixed_seed", "stability"] == pytest.approx(
        found.loc["honest_seed", "stability"], abs=0.05
    )
    assert found.loc["ties_by_column", "stability"] == pytest.approx(0, abs=0.03)


def test_features_a_series_and_the_network_follow_the_columns(data):
    prior = pd.Series(np.random.default_rng(0).random(600), data.X.columns)
    degree = pd.Series((data.network != 0).sum(axis=1), data.X.columns).to_dict()

    def weighted(X, y, features, network, weights):
        assert (network != 0).sum(axis=1).tolist() == [degree[name] for name in features]
        return np.asarray(weights)

    results = featstab.run(data, {"name": weighted, "weights": prior[::-1]}, **QUICK)
    assert results.signatures["feature"].tolist() == prior.nlargest(20).index.tolist()
    with pytest.raises(featstab.InputError, match="Series"):
        featstab.run(data, {"name": weighted, "weights": prior.to_numpy()}, **QUICK)


def test_excess_is_empty_where_shuffled_lists_are_mostly_ties(data):
    def thresholded(X, y):
        return gap(X, y) * (gap(X, y) > 1.5 * X.std(axis=0))

    rows = featstab.run(data, [thresholded, "anova"], **QUICK | {"permutations": 1}).stability.groupby(
        "selector"
    )
    assert rows["excess"].count().to_dict() == {"anova": 4, "thresholded": 0}
    assert "mostly ties" in rows["reason"].first()["thresholded"]
