import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier

from featstab.stats.outcome import Outcome
from featstab.stats.prediction import models
from featstab.stats.trees import classifier
from featstab.stats.trees.classifier import balanced_forest


@pytest.mark.parametrize("sizes, decimals", [((60, 15), 9), ((40, 20, 10), 0), ((300, 2), 9)])
def test_the_shares_are_as_near_to_scikit_learns_as_its_seeds_are_to_each_other(sizes, decimals):
    rng, y = np.random.default_rng(0), np.repeat(np.arange(len(sizes)), sizes)
    X, other = (rng.normal(size=(len(y), 2)) + y[:, None]).round(decimals), rng.normal(1, size=(300, 2))
    peers = [RandomForestClassifier(150, class_weight="balanced", random_state=s).fit(X, y) for s in range(3)]
    theirs = np.array([peer.predict_proba(other) for peer in peers])
    ours = balanced_forest(X, Outcome.of(y), 2000)(other)
    assert np.mean((ours - theirs) ** 2) < np.mean((theirs - np.roll(theirs, 1, axis=0)) ** 2)


def test_equal_samples_of_a_rare_and_a_common_class_split_their_leaf_evenly():
    y = (np.arange(1000) == 0).astype(int)
    assert balanced_forest(np.ones((1000, 1)), Outcome.of(y), 200)(np.ones((1, 1)))[0] == pytest.approx(
        0.5, abs=0.01
    )


def test_more_samples_than_the_trees_hold_still_get_a_forest(planted, monkeypatch):
    monkeypatch.setattr(classifier, "MAX_SAMPLES", 10)
    monkeypatch.setattr(classifier, "balanced_forest", None)
    X, y = planted(features=12, shift=4)
    assert (models.forest(X, Outcome.of(y))(X).argmax(axis=1) == y).all()
