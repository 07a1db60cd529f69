"""The values and the network that a fit is shown."""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest

from featstab import get_selector
from featstab.benchmark.execution import split_data
from featstab.benchmark.execution.task import Payload
from featstab.benchmark.planning.split_spec import SplitSpec
from featstab.datasets.networks.coexpression import coexpression
from featstab.datasets.preprocessing.split import find_gaps
from featstab.stats.outcome import Outcome


@pytest.mark.parametrize(("room", "kept"), [(split_data.KEPT_BYTES, 4), (500, 2), (0, 0)])
def test_each_fit_gets_its_own_copy_of_its_training_sets_coexpression(room, kept, monkeypatch):
    monkeypatch.setattr(split_data, "KEPT_BYTES", room)
    X, outcome = np.random.default_rng(0).normal(size=(20, 50)), Outcome.of(["a", "b"] * 10, ("classes",))
    payload = Payload("data", X, np.arange(50), find_gaps(X), network="coexpression")
    rows, can = np.arange(20), get_selector("subnetwork").capabilities
    for train in (rows[:16], rows[:16], rows[4:], rows[:16]):
        spec = SplitSpec(train, np.setdiff1d(rows, train), outcome, rows)
        shown = split_data.prepare_split(spec, payload, can)
        np.testing.assert_array_equal(shown.network.toarray(), coexpression(X[train]).toarray())
        shown.network.data[:] = 7
    assert len(payload.memo["prepared"]) == kept


@pytest.mark.parametrize("counted", [False, True])
def test_a_fit_is_shown_the_same_whatever_the_worker_prepared_before(counted):
    rng, rows = np.random.default_rng(0), np.arange(24)
    counts = rng.poisson(rng.uniform(4, 12, 80), (24, 80)).astype(float)
    X = np.where(rng.random(counts.shape) < 0.1, np.nan, np.log1p(counts))
    table, can = pd.DataFrame({"age": rng.random(24)}), get_selector("limma").capabilities
    used = Payload(
        "data", X, np.arange(80), find_gaps(X), counts if counted else None, table, variance_filter=60
    )
    different = set()
    for train, cut, order, fixed in product(
        (rows[:20], rows[4:]), (8, 12), (None, rows[::-1]), (False, True)
    ):
        spec = SplitSpec(train, np.setdiff1d(rows, train), Outcome.of(rows < cut), rows, order)
        shown, fresh = (
            split_data.prepare_split(spec, payload, replace(can, fixed=fixed))
            for payload in (used, replace(used, memo={}))
        )
        np.testing.assert_array_equal(shown.train.X, fresh.train.X)
        np.testing.assert_array_equal(shown.test.X, fresh.test.X)
        assert not np.isnan(shown.test.X).any()
        different.add(shown.train.X.tobytes())
        shown.train.X[:] = 0
    # With counts, the sizes of the classes change which genes pass.
    assert len(different) > 8 if counted else len(different) == 8
