from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from featstab.benchmark import measures
from featstab.benchmark.replication import genes
from featstab.benchmark.replication.agreement import Agreement, overlap
from featstab.benchmark.replication.forecast import Estimate, enlarged, forecast

SEEN = Agreement(50, 5000, 10, 0.3, 0.58, 0.02, 0.03, 0.6)
shares = st.floats(0, 1)


def test_the_overlap_is_that_of_the_stability_measures():
    a, b = np.arange(20), np.arange(12, 32)
    assert overlap(a, b, 300) == pytest.approx(measures.value("nogueira", measures.Selections([a, b], 300)))
    assert overlap(a, a, 300) == 1 and overlap(a[:0], a[:0], 300) == overlap(a, a[:0], 300) == 0


@given(st.floats(-0.01, 1), shares, st.floats(-0.01, 1), shares, shares, st.integers(1, 10))
def test_forecasts_lie_in_their_intervals_and_grow_with_the_samples(h, w, z, share, support, pairs):
    seen = Agreement(50, 5000, pairs, h, w, z, share * w, support)
    now, twice, four = forecast(seen), enlarged(seen, 2), enlarged(seen, 4)
    for each in (now, twice, four):
        assert -50 / 4950 <= each.low <= each.value <= each.high + 1e-9 and each.high <= 1
    assert h <= now.value <= twice.value + 1e-6 <= four.value + 2e-6
    assert enlarged(seen, 1).value == pytest.approx(max(now.value, now.null), abs=1e-4)


def test_short_lists_and_few_pairs_widen_the_interval():
    def width(**change):
        estimate = forecast(replace(SEEN, **change))
        return estimate.high - estimate.low

    assert width() < min(width(size=10), width(pairs=2))


def test_lists_that_a_decoy_leaves_alone_earn_nothing_however_strong_their_genes():
    rng = np.random.default_rng(0)
    listed, *halves = (rng.choice(30, 20, replace=False) for _ in range(11))
    trios = [(a, b, a) for a, b in zip(halves[:5], halves[5:], strict=True)]
    estimate = forecast(Agreement.of(listed, trios, 1000, support=1))
    assert estimate.value > 0.6 and estimate.earned == 0


def test_the_genes_chances_add_up_to_the_forecast_in_the_order_of_their_clues():
    trios = [(np.array([0, 1, 10 + i]), np.array([0, 30 + i, 50 + i]), np.arange(3)) for i in range(10)]
    chances = genes.chances(genes.clues(np.arange(3), trios, np.zeros(300), SEEN), 0.4, 300)
    assert chances.mean() == pytest.approx(0.4 + 0.6 * 3 / 300) and (np.diff(chances) < -0.1).all()


@pytest.mark.parametrize(
    ("values", "size"),
    [
        ([0.9, 0.8, 0.45, 0.2], 10),
        ([0.3, 0.5, 0.4, 0.45], None),
        ([1, 1, 0.8, 0.8], None),
        ([0.3, 0.32, 0.29, 0.2], None),
        ([0.05, 0.02, 0.08, 0], None),
    ],
)
def test_a_size_is_advised_only_where_longer_lists_are_clearly_diluted(values, size):
    estimates = {k: Estimate(v, v - 0.15, v + 0.15, 0) for k, v in zip((5, 10, 20, 50), values, strict=True)}
    assert genes.advised_size(estimates) == size
