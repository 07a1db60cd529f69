import numpy as np
import pytest

from featstab.selectors.models.forests.permutation import add_permutation_losses
from featstab.stats.outcome import Outcome
from featstab.stats.prediction.metrics import Observed, c_index, survival_counts
from featstab.stats.trees import growing
from featstab.stats.trees.ranks import rank_samples
from featstab.stats.trees.workspace import make_workspace


def path_of(nodes, root, values):
    """The features that a sample meets, each once, and its leaf's risk."""
    features, node = [], nodes[root]
    while node["feature"] >= 0:
        features.append(node["feature"])
        node = nodes[node["child"] + (values[node["feature"]] > node["value"])]
    return dict.fromkeys(features), node["value"]


@pytest.mark.parametrize("n, p, n_trees", [(4, 3, 10), (60, 30, 3), (1200, 3, 1)])
def test_the_losses_are_those_of_predicting_again_with_the_donors_values(n, p, n_trees):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, p)).round(1)
    time = rng.exponential(np.exp(X[:, 0])).round(1) + 1
    outcome = Outcome.of(np.rec.fromarrays([rng.random(n) < 0.7, time], names="event,time"))
    ranks, bags, (found, expected) = rank_samples(X), np.zeros((n_trees, n), np.uint8), np.zeros((2, p))
    pool = np.arange(p, dtype=np.uint32)
    nodes = growing.grow_trees(make_workspace(outcome), ranks, pool, bags, rng, np.zeros(p))
    add_permutation_losses(nodes, bags, ranks.dense, outcome.values, np.random.default_rng(1), found)

    rng = np.random.default_rng(1)
    for root, bag in enumerate(bags):
        values, truth = ranks.dense.T[bag == 0], Observed.of(outcome).take(bag == 0)
        risks = np.empty((len(values), p + 1))  # The last column is without any swap.
        for i, own in enumerate(values):
            features, risks[i] = path_of(nodes, root, own)
            for j in features:
                swapped = np.where(np.arange(p) == j, values[int(rng.random() * len(values))], own)
                risks[i, j] = path_of(nodes, root, swapped)[1]
        counts = np.array([survival_counts(truth, column[:, None]) for column in risks.T])
        if counts[0, 1]:
            expected += c_index(counts[-1]) - c_index(counts[:-1])
    assert found == pytest.approx(expected, abs=1e-12)
