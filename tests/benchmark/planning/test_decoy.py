import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.feature_selection import f_classif

from featstab.benchmark.planning.decoy import Decoy
from featstab.stats.exchanges import exchanges
from featstab.stats.outcome import SURVIVAL, Outcome
from featstab.stats.study import Study


def plant(X, y, groups=None, covariates=None, counts=False, blocks=None):
    outcome, n = Outcome.of(y), len(X)
    groups, blocks = np.arange(n) if groups is None else groups, np.zeros(n) if blocks is None else blocks
    decoy = Decoy(next(exchanges(outcome, groups, blocks, np.random.default_rng(1))), 2)
    planted, shuffled = decoy.plant(X, Study(outcome, groups, covariates), counts)
    return np.asarray(planted), shuffled


def strongest(statistic, k=10):
    return set(np.argsort(-np.abs(statistic))[:k])


@pytest.mark.parametrize("classes", [2, 4])
def test_the_same_f_statistics_go_to_other_genes_and_variances_stay(planted, classes):
    X, y = planted(classes=classes, shift=3)
    before = X.copy()
    new, outcome = plant(X, y)
    real, false = f_classif(X, y)[0], f_classif(new, outcome.values)[0]
    np.testing.assert_allclose(np.sort(false), np.sort(real), atol=1e-6)
    assert len(strongest(real) & strongest(false)) <= 2
    np.testing.assert_allclose([new.mean(axis=0), new.var(axis=0)], [X.mean(axis=0), X.var(axis=0)])
    assert (before == X).all() and (outcome.values != y).any()


@pytest.mark.parametrize("kind", ["continuous", "survival"])
def test_a_quantity_or_a_risk_is_planted_as_closely(planted, kind):
    X = planted(samples=60)[0]
    y = X[:, :5].sum(axis=1)
    if kind == "survival":
        y = np.array([(i % 4 > 0, np.exp(-risk / 10)) for i, risk in enumerate(y)], dtype=SURVIVAL)
    new, outcome = plant(X, y)
    real = stats.pearsonr(X, Outcome.of(y).regressors, axis=0).statistic
    false = stats.pearsonr(new, outcome.regressors, axis=0).statistic
    np.testing.assert_allclose(np.sort(false**2), np.sort(real**2), atol=1e-9)
    assert len(strongest(real) & strongest(false)) <= 2


def test_pairs_keep_their_levels_and_get_the_same_paired_t(planted):
    X, y = planted()
    groups = np.arange(40) // 2
    X += np.random.default_rng(0).normal(0, 0.5, (20, 200))[groups]
    new, outcome = plant(X, y, groups)
    np.testing.assert_allclose(new[::2] + new[1::2], X[::2] + X[1::2])
    real, false = (stats.ttest_rel(Z[c == 0], Z[c == 1])[0] for Z, c in ((X, y), (new, outcome.values)))
    np.testing.assert_allclose(np.sort(false**2), np.sort(real**2), atol=1e-6)


def test_a_batch_effect_stays_with_its_genes_and_is_not_planted(planted):
    X, batch = planted(shift=4)
    y = batch ^ (np.arange(40) < 8)
    new, outcome = plant(X, y, covariates=pd.DataFrame({"batch": batch.astype(str)}), blocks=batch)
    for b in (0, 1):
        np.testing.assert_allclose(new[batch == b].mean(axis=0), X[batch == b].mean(axis=0))
        assert outcome.values[batch == b].sum() == y[batch == b].sum()


def test_counts_stay_counts_at_their_depths():
    rng, y = np.random.default_rng(0), np.arange(30) % 2
    means = np.outer(rng.uniform(0.3, 3, 30), rng.lognormal(4, 0.7, 400))
    means[y == 1, :10] *= 4
    X = rng.negative_binomial(10, 10 / (10 + means)).astype(float)
    new, outcome = plant(X, y, counts=True)
    assert (new == np.rint(new)).all() and new.min() >= 0
    np.testing.assert_allclose(new.sum(axis=1), X.sum(axis=1), rtol=0.1)
    real, false = (
        f_classif(np.log1p(Z / Z.mean(axis=1, keepdims=True) * 70), c)[0]
        for Z, c in ((X, y), (new, outcome.values))
    )
    assert (false > 30).sum() == (real > 30).sum() == 10 and len(strongest(real) & strongest(false)) <= 2


def test_constant_genes_stay_constant_and_no_value_turns_negative(planted):
    X, y = planted()
    X = np.maximum(X - 8, 0)
    X[:, 50] = 0.1
    new = plant(X, y)[0]
    assert new.min() >= 0 and (new[:, 50] == 0.1).all()
    np.testing.assert_allclose(new.var(axis=0), X.var(axis=0), atol=1e-12)
