"""The network that a fit is shown."""

import numpy as np
import pytest

from featstab import get_selector
from featstab.benchmark.execution import split_data
from featstab.benchmark.execution.task import Payload
from featstab.benchmark.planning.split_spec import SplitSpec
from featstab.datasets.networks.coexpression import coexpression
from featstab.datasets.preprocessing.split import find_gaps
from featstab.stats.outcome import Outcome


@pytest.mark.parametrize(("room", "kept"), [(split_data.KEPT_LINKS, 2), (0, 1)])
def test_each_fit_gets_its_own_copy_of_its_training_sets_coexpression(room, kept, monkeypatch):
    monkeypatch.setattr(split_data, "KEPT_LINKS", room)
    X, outcome = np.random.default_rng(0).normal(size=(20, 50)), Outcome.of(["a", "b"] * 10, ("classes",))
    payload = Payload("data", X, np.arange(50), find_gaps(X), network="coexpression")
    rows, can = np.arange(20), get_selector("subnetwork").capabilities
    for train in (rows[:16], rows[:16], rows[4:], rows[:16]):
        spec = SplitSpec(train, np.setdiff1d(rows, train), outcome, rows)
        shown = split_data.prepare_split(spec, payload, can)
        np.testing.assert_array_equal(shown.network.toarray(), coexpression(X[train]).toarray())
        shown.network.data[:] = 7
    assert len(payload.memo["coexpression"]) == kept
