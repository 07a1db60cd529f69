"""The two graph convolutions, forward and backward, on so few samples at a time that they stay in cache.

A node holds `WIDTH` values: the filters of one sample, or of a group of samples if the model is narrow.
Sparse products and pooling take a node as one vector; dense products take a sample's filters as one.
Arrays over nodes are padded with zero rows to a multiple of `ROWS`.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import njit

from featstab.selectors.neural.graph import Level
from featstab.selectors.neural.simd import load, store, where_greater, zeros

WIDTH = 32
ROWS = 4
CHUNK = 64
HALF = np.float32(0.5)


class Graph(NamedTuple):
    """A level as plain arrays: its operator in CSR form, and its pooling pairs."""

    starts: np.ndarray
    neighbours: np.ndarray
    weights: np.ndarray
    pairs: np.ndarray


class Scratch(NamedTuple):
    """One group's values and gradients, as terms x nodes x group x channels. Most have a single term."""

    basis: np.ndarray
    fine: np.ndarray
    fine_gradient: np.ndarray
    pooled: np.ndarray
    pooled_gradient: np.ndarray
    terms: np.ndarray
    out: np.ndarray


def as_graph(level: Level) -> Graph:
    operator = level.operator
    starts, neighbours = operator.indptr.astype(np.uint32), operator.indices.astype(np.uint32)
    return Graph(starts, neighbours, operator.data, level.pairs.astype(np.uint32))


@njit(cache=True)
def chebyshev(zero: Any, graph: Graph, terms: np.ndarray) -> None:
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


@njit(cache=True)
def _mix(start: Any, terms: np.ndarray, theta: np.ndarray, out: np.ndarray) -> None:
    """out = start + sum_k terms[k] @ theta[k]."""
    for block in range(len(out) // ROWS):
        n = np.uint64(block * ROWS)
        n1, n2, n3 = n + np.uint64(1), n + np.uint64(2), n + np.uint64(3)
        a = b = c = d = start
        for k in range(theta.shape[0]):
            for f in range(theta.shape[1]):
                row = load(start, theta, (k, f, 0))
                a += terms[k, n, f] * row
                b += terms[k, n1, f] * row
                c += terms[k, n2, f] * row
                d += terms[k, n3, f] * row
        store(a, out, (n, 0))
        store(b, out, (n1, 0))
        store(c, out, (n2, 0))
        store(d, out, (n3, 0))


@njit(cache=True)
def _correlate(zero: Any, inputs: np.ndarray, terms: np.ndarray, out: np.ndarray) -> None:
    """out[k] += inputs.T @ terms[k]."""
    for first in range(0, len(inputs), CHUNK):
        for k in range(len(terms)):
            for block in range(inputs.shape[1] // ROWS):
                f = np.uint64(block * ROWS)
                f1, f2, f3 = f + np.uint64(1), f + np.uint64(2), f + np.uint64(3)
                a = b = c = d = zero
                for n in range(np.uint64(first), np.uint64(min(first + CHUNK, len(inputs)))):
                    row = load(zero, terms, (k, n, 0))
                    a += inputs[n, f] * row
                    b += inputs[n, f1] * row
                    c += inputs[n, f2] * row
                    d += inputs[n, f3] * row
                for channel, total in ((f, a), (f1, b), (f2, c), (f3, d)):
                    store(load(zero, out, (k, channel, 0)) + total, out, (k, channel, 0))


@njit(cache=True)
def _pool(zero: Any, z: np.ndarray, pairs: np.ndarray, by_max: bool, out: np.ndarray) -> None:
    """out = pool(relu(z))."""
    for j in range(len(pairs)):
        a, b = load(zero, z, (pairs[j, 0], 0)), load(zero, z, (pairs[j, 1], 0))
        a, b = where_greater(a, zero, a, zero), where_greater(b, zero, b, zero)
        store(where_greater(b, a, b, a) if by_max else HALF * (a + b), out, (j, 0))


@njit(cache=True)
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
        share = where_greater(b, a, whole, zero) if by_max else HALF * whole
        to_a, to_b = where_greater(a, zero, whole - share, zero), where_greater(b, zero, share, zero)
        store(load(zero, out, (first, 0)) + to_a, out, (first, 0))
        store(load(zero, out, (second, 0)) + to_b, out, (second, 0))
        total += to_a + to_b
    store(load(zero, sums, (0,)) + total, sums, (0,))


@njit(cache=True)
def _interleave(zero: Any, samples: np.ndarray, rows: np.ndarray, group: np.ndarray) -> None:
    """group[0, n, i] = samples[rows[i], n], and zero where there are too few rows."""
    for i in range(group.shape[2]):
        for n in range(group.shape[1]):
            store(load(zero, samples, (rows[i], n, 0)) if i < len(rows) else zero, group, (0, n, i, 0))


@njit(cache=True)
def _by_node(group: np.ndarray) -> np.ndarray:
    return group.reshape(len(group), -1, WIDTH)


@njit(cache=True)
def _by_sample(group: np.ndarray) -> np.ndarray:
    return group.reshape(len(group), -1, group.shape[3])


@njit(cache=True)
def _first_layer(
    widths: tuple,
    pairs: np.ndarray,
    by_max: bool,
    parameters: tuple,
    basis: np.ndarray,
    rows: np.ndarray,
    scratch: Scratch,
    pooled: np.ndarray,
) -> None:
    _interleave(zeros(widths[2]), basis, rows, scratch.basis)
    bias = load(zeros(widths[1]), parameters[1], (0,))
    _mix(bias, _by_sample(scratch.basis), parameters[0], _by_sample(scratch.fine)[0])
    _pool(zeros(widths[0]), _by_node(scratch.fine)[0], pairs, by_max, _by_node(pooled)[0])


@njit(cache=True)
def forward(
    widths: tuple,
    graphs: tuple[Graph, Graph],
    by_max: bool,
    parameters: tuple,
    basis: np.ndarray,
    rows: np.ndarray,
    scratch: Scratch,
    coarse: np.ndarray,
    out: np.ndarray,
) -> None:
    """Convolve and pool the samples `rows` of `basis` (samples x nodes x terms) into `out`.

    `widths` are those of a node, of the filters and of the terms. `coarse` keeps each group's
    pre-activations in the second convolution for `backward`.
    """
    node, filters = zeros(widths[0]), zeros(widths[1])
    _, _, theta2, bias2 = parameters
    size = scratch.out.shape[2]
    for group, first in enumerate(range(0, len(rows), size)):
        members = rows[first : first + size]
        _first_layer(widths, graphs[0].pairs, by_max, parameters, basis, members, scratch, scratch.terms)
        chebyshev(node, graphs[1], _by_node(scratch.terms))
        _mix(load(filters, bias2, (0,)), _by_sample(scratch.terms), theta2, _by_sample(coarse)[group])
        _pool(node, _by_node(coarse)[group], graphs[1].pairs, by_max, _by_node(scratch.out)[0])
        for i in range(len(members)):
            for n in range(out.shape[1]):
                store(load(filters, scratch.out, (0, n, i, 0)), out, (first + i, n, 0))


@njit(cache=True)
def backward(
    widths: tuple,
    graphs: tuple[Graph, Graph],
    by_max: bool,
    parameters: tuple,
    basis: np.ndarray,
    rows: np.ndarray,
    scratch: Scratch,
    coarse: np.ndarray,
    out_gradient: np.ndarray,
    gradients: tuple,
) -> None:
    """Add to `gradients` those of `parameters`, whose second theta comes as terms x filters x channels.

    S is symmetric, so with U_k = T_k dZ, dTheta_k = H^T U_k and dH = sum_k U_k Theta_k^T.
    A bias gets one gradient for each place in the group.
    """
    node, filters = zeros(widths[0]), zeros(widths[1])
    d_theta1, d_bias1, d_theta2, d_bias2 = gradients
    _, fine, d_fine, pooled, d_pooled, terms, d_out = scratch
    fine_pairs, coarse_pairs = graphs[0].pairs, graphs[1].pairs
    size = d_out.shape[2]
    for group, first in enumerate(range(0, len(rows), size)):
        members = rows[first : first + size]
        _interleave(filters, out_gradient, first + np.arange(len(members)), d_out)
        z = _by_node(coarse)[group]
        _unpool(node, z, coarse_pairs, by_max, _by_node(d_out)[0], _by_node(terms)[0], d_bias2)
        chebyshev(node, graphs[1], _by_node(terms))
        _mix(filters, _by_sample(terms), parameters[2], _by_sample(d_pooled)[0])
        # Computing the first layer again is quicker than fetching it from memory.
        _first_layer(widths, fine_pairs, by_max, parameters, basis, members, scratch, pooled)
        _correlate(filters, _by_sample(pooled)[0], _by_sample(terms), d_theta2)
        z = _by_node(fine)[0]
        _unpool(node, z, fine_pairs, by_max, _by_node(d_pooled)[0], _by_node(d_fine)[0], d_bias1)
        _correlate(filters, _by_sample(scratch.basis)[0], _by_sample(d_fine), d_theta1)


@njit(cache=True)
def fill_basis(width: tuple, graph: Graph, X: np.ndarray, terms: np.ndarray, basis: np.ndarray) -> None:
    """basis[i, n, k] = (T_k X[i])[n], for `WIDTH` samples at a time."""
    for first in range(0, len(X), WIDTH):
        samples = min(WIDTH, len(X) - first)
        for n in range(X.shape[1]):
            for i in range(samples):
                terms[0, n, i] = X[first + i, n]
        chebyshev(zeros(width), graph, terms)
        for block in range(0, X.shape[1], CHUNK):
            for i in range(samples):
                for n in range(block, min(block + CHUNK, X.shape[1])):
                    for k in range(len(terms)):
                        basis[first + i, n, k] = terms[k, n, i]
