import numpy as np
import pytest

from featstab.selectors.models.elimination import eliminate


def run(weights, step):
    sizes = []

    def weigh(remaining, dropped):
        assert len(dropped) == (sizes[-1] - len(remaining) if sizes else 0)
        sizes.append(len(remaining))
        return np.array(weights, dtype=float)[remaining]

    return eliminate(weigh, np.arange(len(weights))[::-1], step).tolist(), sizes


@pytest.mark.parametrize(
    "step, sizes", [(0.5, [10, 5, 3, 2]), (4, [10, 6, 2]), (99, [10]), (0.01, list(range(10, 1, -1)))]
)
def test_a_step_is_a_count_or_a_share_of_what_remains(step, sizes):
    assert run(range(10), step) == (list(range(1, 11)), sizes)


def test_a_share_is_not_rounded_down_by_floating_point():
    assert run(range(100), 0.29)[1][:2] == [100, 71]


def test_a_step_never_cuts_through_a_tie():
    assert run([0, 5, 0, 0.3, 0, 0.1 + 0.2], 1) == ([2, 6, 2, 4.5, 2, 4.5], [6, 3])


def test_features_that_leave_together_are_ordered_by_the_weights_of_that_step():
    weights = {4: np.array([1.0, 2, 3, 4]), 2: np.array([9.0, 8])}
    assert eliminate(lambda remaining, _: weights[len(remaining)], np.arange(4), 2).tolist() == [1, 2, 4, 3]
