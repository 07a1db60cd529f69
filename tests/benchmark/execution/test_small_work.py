"""Small work needs no worker, and gives the same numbers as one."""

import random
import sys

import numpy as np
import pytest
from sklearn.linear_model import RidgeClassifier

import featstab
from featstab.benchmark.execution import executor
from featstab.selectors.filters.limma import Limma

QUICK = {"sizes": [5], "permutations": 1, "repeats": 2, "halves": 2, "resampling": {"folds": 3}}


@pytest.fixture
def pools(monkeypatch):
    """The sizes of the pools of workers that were opened."""
    opened, pool = [], executor.LocalPool
    monkeypatch.setattr(executor, "LocalPool", lambda size, limit: opened.append(size) or pool(size, limit))
    # A kernel's first compilation would use up the usual allowance.
    monkeypatch.setattr(executor, "SMALL_SECONDS", 600)
    return opened


def run(selectors, **settings):
    return featstab.run(featstab.simulate(24, 60), selectors, progress=False, **QUICK | settings)


def test_built_in_selectors_run_here_with_a_workers_numbers(pools, assert_same_tables):
    selectors = ["limma", "rankprod", "relieff", "svm", {"name": "rf_gini", "n_trees": 20}]
    before = np.random.get_state()[1].tolist(), random.getstate()
    here = run(selectors)
    assert not pools and before == (np.random.get_state()[1].tolist(), random.getstate())
    assert_same_tables(here, run(selectors, jobs=1))
    assert pools == [1]


@pytest.mark.parametrize(
    "selector, settings",
    [
        (lambda X, y: X.std(axis=0), {}),
        ("limma", {"timeout": 60}),
        ("limma", {"classifier": RidgeClassifier()}),
    ],
)
def test_a_users_code_and_a_timeout_get_a_worker(pools, selector, settings):
    assert not run(selector, **settings).failed and len(pools) == 1


def test_work_that_lasts_longer_than_expected_moves_to_workers(pools, monkeypatch, assert_same_tables):
    whole = run("limma")
    monkeypatch.setattr(executor, "SMALL_SECONDS", 0.002)
    assert_same_tables(run("limma"), whole)
    assert len(pools) == 1


def test_a_request_to_end_is_no_failed_fit(pools, monkeypatch):
    monkeypatch.setattr(Limma, "score_features", lambda *_: sys.exit(143))
    with pytest.raises(SystemExit, match="143"):
        run("limma")


def test_a_callers_strictness_fails_no_fit(pools, monkeypatch):
    monkeypatch.setattr(
        Limma, "score_features", lambda self, X, y: np.asarray(X)[0] + np.exp(-np.full(1, 1e4))
    )
    with np.errstate(under="raise"):
        assert not run("limma").failed and not pools
