"""Ordinary mistakes earn a plug-in no stability in a run, and what it is given stays aligned."""

import numpy as np
import pandas as pd
import pytest

import featstab

SETTINGS = {"sizes": [10], "permutations": 0, "halves": 0, "repeats": 1, "random_sets": 2, "jobs": 1}
SETTINGS["resampling"] = {"folds": 6}


@pytest.fixture(scope="module")
def data():
    return featstab.simulate(30, 200)


def test_a_fixed_seed_or_ties_by_column_earn_nothing(data):
    kept = np.random.default_rng(0)

    def fixed_seed(X, y):
        np.random.seed(0)
        return np.random.rand(X.shape[1])

    def own_generator(X, y):
        return kept.random(X.shape[1])

    def by_column(X, y):
        return -np.arange(X.shape[1]) / 2

    results = featstab.run(data, [fixed_seed, own_generator, by_column], **SETTINGS)
    stability = results.stability.query("measure == 'nogueira'")["value"]
    assert len(stability) == 3 and stability.abs().max() < 0.15


def test_ids_a_series_and_the_network_follow_the_columns(data):
    degree = pd.Series(data.network.sum(axis=0), data.X.columns)
    prior = pd.Series(np.arange(200.0), data.X.columns)

    def score(X, y, features, prior, network=None):
        assert np.allclose(network.sum(axis=0), degree[features])
        assert np.isin(X[:, 0], data.X[features[0]]).all()
        return prior.to_numpy()

    def coexpressed(X, y, network=None):
        return network.sum(axis=0)

    results = featstab.run(data, [{"name": score, "prior": prior}], **SETTINGS)
    assert results.signatures["feature"].tolist()[:10] == list(data.X.columns[::-1][:10])
    built = featstab.load_dataset(data.X, data.y, network="coexpression")
    assert (featstab.run(built, coexpressed, **SETTINGS).fits["status"] != "failed").all()
    with pytest.raises(featstab.InputError, match="pandas Series indexed by feature ID"):
        featstab.run(data, [{"name": score, "prior": prior.to_numpy()}], **SETTINGS)
    with pytest.raises(featstab.InputError, match='"network" has 200 values'):
        featstab.run(data, lambda X, y: data.network.sum(axis=0), **SETTINGS)


def test_torch_follows_the_seed_although_it_is_imported_during_the_fit(data):
    pytest.importorskip("torch")

    def draws(X, y):
        import torch

        return torch.rand(X.shape[1], requires_grad=True)

    first, again = (featstab.run(data, draws, **SETTINGS) for _ in range(2))
    assert len(first.signatures)
    pd.testing.assert_frame_equal(first.signatures, again.signatures)
    pd.testing.assert_frame_equal(first.stability, again.stability)
