import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import NotFittedError

from featstab import get_selector
from featstab.support.errors import InputError


@pytest.mark.parametrize("name, tied", [("binary", False), ("multiclass", False), ("multiclass", True)])
def test_importances_are_as_near_to_scikit_learns_as_its_seeds_are_to_each_other(name, tied, reference_input):
    X, y = reference_input(name)
    X = X.to_numpy()[:, :80].copy()
    if tied:
        X[:, :40], X[:, 40:60] = X[:, :40].round(), 0
    theirs = [RandomForestClassifier(300, random_state=s).fit(X, y).feature_importances_ for s in range(3)]
    ours = [get_selector("rf_gini", n_trees=300, random_state=s).fit(X, y).scores_ for s in range(6)]
    between_seeds = np.mean([(theirs[i] - theirs[i - 1]) ** 2 for i in range(3)])
    assert np.mean([(a - b) ** 2 for a in ours for b in theirs]) < 1.25 * between_seeds


def test_regression_importances_equal_rangers(study, reference):
    (table, X), theirs = study("continuous", 40), pd.read_csv(reference / "ranger_continuous.csv")
    ours = get_selector("rf_gini", n_trees=10_000, random_state=0).fit(X, table["value"]).scores_
    first, second = theirs["impurity_seed1"], theirs["impurity_seed2"]
    assert ours.sum() == pytest.approx(first.sum(), rel=0.02)
    assert np.mean([(ours - first) ** 2, (ours - second) ** 2]) < 2 * np.mean((first - second) ** 2)


def test_survival_importances_follow_rangers(study, reference):
    (table, X), theirs = study("survival", 40), pd.read_csv(reference / "ranger_survival.csv")
    ours = get_selector("rf_gini", n_trees=10_000, random_state=0).fit(X, table[["event", "time"]]).scores_
    for seed in (theirs["logrank_seed1"], theirs["logrank_seed2"]):
        assert np.corrcoef(ours, seed)[0, 1] > 0.975
        assert ours.max() == pytest.approx(seed.max(), rel=0.15)


@pytest.mark.parametrize("kind", ["continuous", "survival"])
def test_a_planted_quantity_or_risk_is_found_and_predicted(kind):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 20))
    truth = 2 * X[:, 0] + 2 * X[:, 1] + 50
    y = pd.DataFrame({"event": rng.random(300) < 0.7, "time": rng.exponential(np.exp(-truth))})
    y = y if kind == "survival" else truth + rng.normal(size=300)
    forest = get_selector("rf_gini", n_trees=150, random_state=0).fit(X[:200], y[:200])
    assert (
        set(forest.ranking_[:2])
        == set(get_selector("rfe_rf", n_trees=50, random_state=0).fit(X, y).ranking_[:2])
        == {1, 2}
    )
    assert np.corrcoef(forest.predict(X[200:]), truth[200:])[0, 1] > 0.75
    assert kind == "survival" or np.abs(forest.predict(X[200:]) - truth[200:]).mean() < 1.5


def test_copies_of_a_feature_share_its_importance_evenly(planted):
    X, y = planted(features=16, genes=1)
    X[:, 1:8] = X[:, :1]
    shares = get_selector("rf_gini", n_trees=5000, random_state=0).fit(X, y).scores_[:8]
    assert shares == pytest.approx(shares.mean(), rel=0.15)


def test_the_only_feature_that_varies_is_found_among_constant_ones(planted):
    X, y = planted(features=400, genes=1)
    X[:, 1:] = 0
    assert get_selector("rf_gini", n_trees=1, random_state=0).fit(X, y).scores_[0] == 1


def test_predict_gives_the_labels_of_new_samples(planted):
    X, y = planted(samples=120, features=60, genes=12, classes=3, shift=3)
    labels = np.array(["b", "c", "a"])[y]
    with pytest.raises(NotFittedError):
        get_selector("rf_gini").predict(X)
    forest = get_selector("rf_gini", n_trees=250, random_state=0).fit(X[:60], labels[:60])
    assert_array_equal(forest.predict(X), labels)
    with pytest.raises(ValueError, match="features"):
        forest.predict(X[:, :5])


def test_features_that_no_tree_used_leave_together(planted):
    X, y = planted(features=500)
    unused = get_selector("rf_gini", n_trees=5, random_state=0).fit(X, y).scores_ == 0
    places = get_selector("rfe_rf", n_trees=5, step=1, random_state=0).fit(X, y).scores_
    assert unused.sum() > 400
    assert set(places[unused]) == {(1 + unused.sum()) / 2}


def test_more_samples_than_a_cell_can_rank_are_refused():
    with pytest.raises(InputError, match="32,767 samples"):
        get_selector("rf_gini").fit(np.arange(2.0**15)[:, None], np.arange(2**15) % 2)
