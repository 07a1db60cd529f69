"""The costly steps of DeepLIFT through a graph convolution, on values as nodes x references x filters."""

import numpy as np

from featstab.selectors.neural.cpu.convolution_kernels import (
    ROWS,
    ZERO,
    LevelArrays,
    as_arrays,
    chebyshev,
    mix,
)
from featstab.selectors.neural.graph import GraphLevel
from featstab.support.kernels import kernel
from featstab.support.simd import aligned, aligned_copy, lanes, load, spread, store

#: References in one vector.
REFERENCES = 8


def convolve(level: GraphLevel, values: np.ndarray, theta: np.ndarray) -> None:
    """Overwrite `values` with sum_k T_k values Theta_k, for as many filters as channels."""
    terms = aligned(len(theta), level.nodes + -level.nodes % ROWS, theta.shape[2])
    widths = lanes(1), lanes(theta.shape[2])
    _convolve(widths, as_arrays(level), aligned_copy(theta), values, terms, aligned(*terms.shape[1:]))


@kernel()
def _convolve(
    widths: tuple,
    graph: LevelArrays,
    theta: np.ndarray,
    values: np.ndarray,
    terms: np.ndarray,
    out: np.ndarray,
) -> None:
    zero = spread(ZERO, widths[1])
    for r in range(values.shape[1]):
        for n in range(len(values)):
            store(load(zero, values, (n, r)), terms, (0, n))
        chebyshev(zero, graph, terms)
        mix(spread(ZERO, widths[0]), zero, terms, theta, out)
        for n in range(len(values)):
            store(load(zero, out, (n,)), values, (n, r))


def to_genes(level: GraphLevel, values: np.ndarray, theta: np.ndarray) -> np.ndarray:
    """Compute sum_k T_k values Theta_k for a single output channel, as nodes x references x 1."""
    nodes, references, filters = values.shape
    parts = aligned(len(theta) + 2, nodes, REFERENCES)
    mixed = theta[:, :, 0] @ values.reshape(-1, filters).T
    parts[:-2, :, :references] = mixed.reshape(-1, nodes, references)
    _clenshaw(lanes(REFERENCES), as_arrays(level), parts)
    return parts[0, :, :references, None]


@kernel()
def _clenshaw(width: tuple, graph: LevelArrays, parts: np.ndarray) -> None:
    """Leave sum_k T_k parts[k] in parts[0]. The last two parts are zero."""
    zero = spread(ZERO, width)
    starts, neighbours, weights, _ = graph
    for k in range(len(parts) - 3, -1, -1):
        for n in range(len(starts) - 1):
            total = zero
            for edge in range(starts[n], starts[n + 1]):
                total += weights[edge] * load(zero, parts, (k + 1, neighbours[edge]))
            total = (2 if k else 1) * total - load(zero, parts, (k + 2, n))
            store(load(zero, parts, (k, n)) + total, parts, (k, n))


@kernel(error_model="numpy")
def rescale(multipliers: np.ndarray, z: np.ndarray, z_reference: np.ndarray, tolerance: float) -> None:
    """Multiply by the slope of the ReLU between z (nodes x filters) and each reference."""
    for n in range(multipliers.shape[0]):
        for r in range(multipliers.shape[1]):
            for f in range(multipliers.shape[2]):
                own, other = z[n, f], z_reference[n, r, f]
                secant = (max(own, ZERO) - max(other, ZERO)) / (own - other)
                near = abs(own - other) < np.float32(tolerance)
                multipliers[n, r, f] *= np.float32(own > 0) if near else secant
