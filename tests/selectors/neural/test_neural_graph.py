import numpy as np
import pytest
from scipy import sparse

from featstab.selectors.neural.graph import adjacency, coarsen, match
from featstab.support.errors import InputError


def scaled(matrix):
    """-D^(-1/2) A D^(-1/2) without self-loops, and with a fake node appended."""
    matrix = matrix - np.diag(np.diag(matrix))
    root = np.sqrt(np.maximum(matrix.sum(axis=1), 1e-300))
    return np.pad(-matrix / root[:, None] / root, (0, 1))


def test_a_node_takes_the_neighbour_of_greatest_normalised_cut():
    # Node 0's edge to the hub 1 is the heavier one, but 2 (1/3 + 1/22) < 1 (1/3 + 1/1).
    upper = sparse.csr_array(([2.0, 1, 10, 10], ([0, 0, 1, 1], [1, 2, 3, 4])), shape=(5, 5))
    assert match(adjacency(upper + upper.T), np.arange(5)).tolist() == [[0, 2], [1, 3], [4, 5]]


def test_every_node_pools_once_and_only_with_a_neighbour(random_graph):
    for level in coarsen(adjacency(random_graph(60))):
        fake = level.nodes - 1
        assert sorted(level.pairs[level.pairs != fake]) == list(range(fake))
        joined = level.operator.toarray() != 0
        singles = level.pairs[:, 1] == fake
        assert joined[*level.pairs[~singles].T].all()
        assert not joined[np.ix_(level.pairs[singles, 0], level.pairs[singles, 0])].any()


def test_the_operators_are_the_scaled_graph_and_its_summed_pairs(random_graph):
    network = random_graph(60)
    fine, coarse = coarsen(adjacency(network))
    members = np.eye(61)[fine.pairs[:-1]].sum(axis=1)[:, :60]
    np.testing.assert_allclose(fine.operator.toarray(), scaled(network.toarray()), rtol=1e-6)
    np.testing.assert_allclose(coarse.operator.toarray(), scaled(members @ network @ members.T), rtol=1e-6)


def test_the_coarsening_depends_on_the_graph_alone(random_graph):
    network = random_graph(60)
    restated = sparse.coo_matrix(network.toarray() + np.eye(60))
    for ours, theirs in zip(coarsen(adjacency(network)), coarsen(adjacency(restated)), strict=True):
        np.testing.assert_array_equal(ours.pairs, theirs.pairs)


@pytest.mark.parametrize(
    ("network", "cause"),
    [
        ([[0, 1], [0, 0]], "not symmetric"),
        ([[0, -1], [-1, 0]], "negative"),
        ([[0, np.nan], [np.nan, 0]], "missing"),
    ],
)
def test_a_network_that_has_no_laplacian_is_refused(network, cause):
    with pytest.raises(InputError, match=cause):
        adjacency(np.array(network))
