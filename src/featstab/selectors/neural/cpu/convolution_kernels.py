"""The two graph convolutions, forward and backward, on so few samples at a time that they stay in cache.

A node's values are one vector of `WIDTH`, laid out as filters x group: 32 filters of one sample, or 8 of
four. Weights and their gradients have that last axis too, with one copy for each sample of a group.
Arrays over nodes are padded with zero rows to a multiple of `ROWS`.
"""

from typing import Any, NamedTuple

import numpy as np

from featstab.selectors.neural.graph import GraphLevel
from featstab.support.kernels import kernel
from featstab.support.simd import load, spread, store, strip_of, where, width_of

WIDTH = 32
ROWS = 4
#: Nodes, and single values, that are worked on while they are in the L1 cache.
CHUNK, SPAN = 64, 512
ZERO = np.float32(0)


class LevelArrays(NamedTuple):
    """A level as plain arrays: its operator in CSR form, and its pooling pairs."""

    starts: np.ndarray
    neighbours: np.ndarray
    weights: np.ndarray
    pairs: np.ndarray


class ConvolutionBuffers(NamedTuple):
    """One group's values and gradients, as terms x nodes x channels x group. Most have a single term."""

    basis: np.ndarray
    fine: np.ndarray
    fine_gradient: np.ndarray
    pooled: np.ndarray
    pooled_gradient: np.ndarray
    terms: np.ndarray
    out: np.ndarray


class ConvolutionData(NamedTuple):
    """What `forward` and `backward` both work on.

    `widths` are those of a group and of a node. `basis` holds the Chebyshev terms of all samples, with one
    flat row for each. In `coarse`, `forward` leaves each group's pre-activations in the second convolution.
    """

    widths: tuple
    graphs: tuple
    by_max: bool
    basis: np.ndarray
    scratch: ConvolutionBuffers
    coarse: np.ndarray


def as_arrays(level: GraphLevel) -> LevelArrays:
    """Put a level in the form that the kernels take."""
    operator = level.operator
    starts, neighbours = operator.indptr.astype(np.uint32), operator.indices.astype(np.uint32)
    return LevelArrays(starts, neighbours, operator.data, level.pairs.astype(np.uint32))


@kernel()
def chebyshev(zero: Any, graph: LevelArrays, terms: np.ndarray) -> None:
    """Fill terms[k] = T_k terms[0], by T_k = 2 S T_(k-1) - T_(k-2)."""
    starts, neighbours, weights, _ = graph
    for k in range(1, len(terms)):
        for n in range(len(starts) - 1):
            total = zero
            for edge in range(starts[n], starts[n + 1]):
                total += weights[np.uint64(edge)] * load(zero, terms, (k - 1, neighbours[np.uint64(edge)], 0))
            if k > 1:
                total = total + total - load(zero, terms, (k - 2, n, 0))
            store(total, terms, (k, n, 0))


@kernel()
def mix(group: Any, start: Any, terms: np.ndarray, theta: np.ndarray, out: np.ndarray) -> None:
    """Compute out = start + sum_k terms[k] @ theta[k], for `ROWS` nodes at a time."""
    strip = strip_of(start)
    for n in range(0, len(out), ROWS):
        store(start, out, (n,))
        for g in range(0, theta.shape[2], width_of(strip) // width_of(group)):
            a = b = c = d = load(strip, out, (n, g))
            for k in range(theta.shape[0]):
                for f in range(theta.shape[1]):
                    row = load(strip, theta, (k, f, g))
                    a += load(group, terms, (k, n, f)) * row
                    b += load(group, terms, (k, n + 1, f)) * row
                    c += load(group, terms, (k, n + 2, f)) * row
                    d += load(group, terms, (k, n + 3, f)) * row
            store(a, out, (n, g))
            store(b, out, (n + 1, g))
            store(c, out, (n + 2, g))
            store(d, out, (n + 3, g))


@kernel()
def _correlate(group: Any, zero: Any, inputs: np.ndarray, terms: np.ndarray, out: np.ndarray) -> None:
    """Add inputs.T @ terms[k] to each out[k]."""
    strip = strip_of(zero)
    for first in range(0, len(inputs), CHUNK):
        for k in range(len(terms)):
            for f in range(0, inputs.shape[1], ROWS):
                for g in range(0, terms.shape[2], width_of(strip) // width_of(group)):
                    a = b = c = d = strip
                    for n in range(first, min(first + CHUNK, len(inputs))):
                        row = load(strip, terms, (k, n, g))
                        a += load(group, inputs, (n, f)) * row
                        b += load(group, inputs, (n, f + 1)) * row
                        c += load(group, inputs, (n, f + 2)) * row
                        d += load(group, inputs, (n, f + 3)) * row
                    store(load(strip, out, (k, f, g)) + a, out, (k, f, g))
                    store(load(strip, out, (k, f + 1, g)) + b, out, (k, f + 1, g))
                    store(load(strip, out, (k, f + 2, g)) + c, out, (k, f + 2, g))
                    store(load(strip, out, (k, f + 3, g)) + d, out, (k, f + 3, g))


@kernel()
def _pool(zero: Any, z: np.ndarray, pairs: np.ndarray, by_max: bool, out: np.ndarray) -> None:
    """Compute out = pool(relu(z))."""
    for j in range(len(pairs)):
        a, b = load(zero, z, (pairs[j, 0], 0)), load(zero, z, (pairs[j, 1], 0))
        a, b = where(a > zero, a, zero), where(b > zero, b, zero)
        store(where(b > a, b, a) if by_max else 0.5 * (a + b), out, (j, 0))


@kernel()
def _unpool(
    zero: Any,
    z: np.ndarray,
    pairs: np.ndarray,
    by_max: bool,
    gradient: np.ndarray,
    out: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Write the gradient at z, given the one at pool(relu(z)), and add its sum over the nodes to `sums`."""
    for n in range(len(out)):
        store(zero, out, (n, 0))
    total = zero
    for j in range(len(pairs)):
        first, second = pairs[j, 0], pairs[j, 1]
        a, b, whole = load(zero, z, (first, 0)), load(zero, z, (second, 0)), load(zero, gradient, (j, 0))
        share = where(b > a, whole, zero) if by_max else 0.5 * whole
        to_a, to_b = where(a > zero, whole - share, zero), where(b > zero, share, zero)
        store(load(zero, out, (first, 0)) + to_a, out, (first, 0))
        store(load(zero, out, (second, 0)) + to_b, out, (second, 0))
        total += to_a + to_b
    store(load(zero, sums, (0,)) + total, sums, (0,))


@kernel()
def _interleave(group: tuple, samples: np.ndarray, rows: np.ndarray, out: np.ndarray) -> None:
    """Make samples[rows] the last axis of `out`, with zeros where there are too few rows."""
    flat = out.reshape(-1)
    if len(rows) < len(group):
        flat[:] = 0
    for first in range(0, samples.shape[1], SPAN):
        part = flat[first * len(group) :]
        for i in range(len(rows)):
            values = samples[rows[i], first : first + SPAN]
            for j in range(len(values)):
                part[np.uint64(j * len(group) + i)] = values[j]


@kernel()
def forward(data: ConvolutionData, parameters: tuple, rows: np.ndarray, out: np.ndarray) -> None:
    """Convolve and pool the samples `rows` into `out`, which has one flat row for each."""
    widths, graphs, by_max, basis, scratch, coarse = data
    group, zero, size = spread(ZERO, widths[0]), spread(ZERO, widths[1]), len(widths[0])
    theta1, bias1, theta2, bias2 = parameters
    flat = scratch.out.reshape(-1)
    for first in range(0, len(rows), size):
        members, z = rows[first : first + size], coarse[first // size]
        _interleave(widths[0], basis, members, scratch.basis)
        mix(group, load(zero, bias1, (0,)), scratch.basis, theta1, scratch.fine[0])
        _pool(zero, scratch.fine[0], graphs[0].pairs, by_max, scratch.terms[0])
        chebyshev(zero, graphs[1], scratch.terms)
        mix(group, load(zero, bias2, (0,)), scratch.terms, theta2, z)
        _pool(zero, z, graphs[1].pairs, by_max, scratch.out[0])
        for i in range(len(members)):
            features = out[first + i]
            for j in range(len(features)):
                features[j] = flat[np.uint64(j * size + i)]


@kernel()
def backward(
    data: ConvolutionData, parameters: tuple, rows: np.ndarray, out_gradient: np.ndarray, gradients: tuple
) -> None:
    """Add to `gradients` those of `parameters`, whose second theta comes as terms x filters x channels.

    S is symmetric, so with U_k = T_k dZ, dTheta_k = H^T U_k and dH = sum_k U_k Theta_k^T.
    """
    widths, graphs, by_max, basis, scratch, coarse = data
    group, zero, size = spread(ZERO, widths[0]), spread(ZERO, widths[1]), len(widths[0])
    theta1, bias1, theta2_transposed, _ = parameters
    d_theta1, d_bias1, d_theta2, d_bias2 = gradients
    inputs, fine, d_fine, pooled, d_pooled, terms, d_out = scratch
    for first in range(0, len(rows), size):
        members, z = rows[first : first + size], coarse[first // size]
        _interleave(widths[0], out_gradient, first + np.arange(len(members)), d_out)
        _unpool(zero, z, graphs[1].pairs, by_max, d_out[0], terms[0], d_bias2)
        chebyshev(zero, graphs[1], terms)
        mix(group, zero, terms, theta2_transposed, d_pooled[0])
        # Computing the first layer again is quicker than fetching it from memory.
        _interleave(widths[0], basis, members, inputs)
        mix(group, load(zero, bias1, (0,)), inputs, theta1, fine[0])
        _pool(zero, fine[0], graphs[0].pairs, by_max, pooled[0])
        _correlate(group, zero, pooled[0], terms, d_theta2)
        _unpool(zero, fine[0], graphs[0].pairs, by_max, d_pooled[0], d_fine[0], d_bias1)
        _correlate(group, zero, inputs[0], d_fine, d_theta1)


@kernel()
def fill_basis(width: tuple, graph: LevelArrays, X: np.ndarray, terms: np.ndarray, basis: np.ndarray) -> None:
    """Write basis[i, n, k] = (T_k X[i])[n], for `WIDTH` samples at a time."""
    for first in range(0, len(X), WIDTH):
        samples = min(WIDTH, len(X) - first)
        for n in range(X.shape[1]):
            for i in range(samples):
                terms[0, n, i] = X[first + i, n]
        chebyshev(spread(ZERO, width), graph, terms)
        for block in range(0, X.shape[1], CHUNK):
            for i in range(samples):
                for n in range(block, min(block + CHUNK, X.shape[1])):
                    for k in range(len(terms)):
                        basis[first + i, n, k] = terms[k, n, i]
