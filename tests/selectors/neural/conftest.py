import numpy as np
import pytest
from scipy import sparse


@pytest.fixture(scope="session")
def random_graph():
    """A function that makes a weighted graph with a hub and two isolated nodes."""

    def make(nodes, seed=0):
        rng = np.random.default_rng(seed)
        upper = np.triu(rng.uniform(0.2, 1, (nodes, nodes)) * (rng.random((nodes, nodes)) < 3 / nodes), 1)
        upper[0, 1 : nodes // 3] = 1
        upper[:, -2:] = 0
        return sparse.csr_array(upper + upper.T)

    return make
