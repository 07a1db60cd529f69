"""Operations on a gene network's adjacency matrix that several selectors need."""

from typing import Any

import numpy as np
from scipy import sparse


def without_loops(network: Any) -> sparse.csr_array:
    """Drop the edges from a gene to itself and any stored zeros, and sort the others."""
    network = sparse.csr_array(network - sparse.diags_array(network.diagonal()))
    network.eliminate_zeros()
    network.sum_duplicates()
    return network


def links(network: Any) -> sparse.csr_array:
    """Mark each gene's neighbours with 1, whatever the edges' weights and directions."""
    linked = sparse.csr_array(network) != 0
    return without_loops((linked + linked.T).astype(np.float64))


def normalised(matrix: sparse.csr_array, degree: np.ndarray) -> sparse.csr_array:
    """Compute D^-1/2 matrix D^-1/2, where D holds the degrees. An isolated gene counts as of degree 1."""
    scale = sparse.diags_array(1 / np.sqrt(np.where(degree > 0, degree, 1)))
    return sparse.csr_array(scale @ matrix @ scale)
