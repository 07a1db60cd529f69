"""The product with a graph convolution's clipped weights, which are made tile by tile and never stored."""

from typing import Any

import numpy as np

from featstab.selectors.neural.cpu.convolution_kernels import ZERO, LevelArrays, as_arrays, chebyshev
from featstab.selectors.neural.graph import GraphLevel
from featstab.selectors.neural.model import TERMS
from featstab.support.kernels import kernel
from featstab.support.simd import REGISTER, aligned, lanes, load, spread, store, where

#: Patients in one vector. The sums of two outputs then take 14 registers.
PATIENTS = 7 * REGISTER
#: A tile is the weights from this many inputs to one filter of this many nodes; it fits the L1 cache.
INPUTS, NODES = 48, 32


def clipped_product(
    level: GraphLevel, theta: np.ndarray, values: np.ndarray, wanted: np.ndarray
) -> np.ndarray:
    """Compute out[n, b, g] = sum over m, f of max(sum_k theta[k, f, g] T_k[n, m], 0) values[m, b, f].

    There are at most `PATIENTS` patients b. Only the outputs marked in `wanted` (nodes x filters) are
    computed, and only from the inputs that are not zero in every patient.
    """
    patients = values.shape[1]
    node, channel = np.nonzero(values.any(axis=1))
    packed = aligned(len(node), PATIENTS)
    packed[:, :patients] = values[node, :, channel]
    out = aligned(level.nodes + 1, theta.shape[2], PATIENTS)
    _accumulate(
        (lanes(NODES), lanes(PATIENTS)),
        as_arrays(level),
        np.array(theta.transpose(2, 1, 0), order="C"),
        np.column_stack([node, channel]).astype(np.uint32, order="C"),
        packed,
        np.array(wanted, order="C"),
        (aligned(TERMS, level.nodes, NODES), aligned(INPUTS, NODES)),
        out,
    )
    return out[:-1, :, :patients].swapaxes(1, 2)


@kernel()
def _accumulate(
    widths: tuple,
    graph: LevelArrays,
    theta: np.ndarray,
    inputs: np.ndarray,
    values: np.ndarray,
    wanted: np.ndarray,
    scratch: tuple,
    out: np.ndarray,
) -> None:
    """Add up `clipped_product` for `NODES` output nodes at a time. `inputs` lists (node, channel) pairs."""
    over_nodes, over_patients = spread(ZERO, widths[0]), spread(ZERO, widths[1])
    terms, tile = scratch
    filters = len(theta)
    # For each filter, the wanted outputs of a block: their lane in the tile and their row in `out`.
    outputs = np.zeros((filters, NODES + 1, 2), dtype=np.uint32)
    counts = np.zeros(filters, dtype=np.int64)
    for first in range(0, len(wanted), NODES):
        terms[0] = 0
        counts[:] = 0
        # An odd output out is paired with a spare row.
        outputs[:, :, 1] = len(wanted)
        for n in range(first, min(first + NODES, len(wanted))):
            terms[0, n, n - first] = 1
            for g in range(filters):
                if wanted[n, g]:
                    outputs[g, counts[g], 0], outputs[g, counts[g], 1] = n - first, n
                    counts[g] += 1
        chebyshev(over_nodes, graph, terms)
        for start in range(0, len(inputs), INPUTS):
            size = min(INPUTS, len(inputs) - start)
            for g in range(filters):
                if counts[g]:
                    _fill_tile(over_nodes, terms, theta, g, inputs, start, size, tile)
                    _apply_tile(over_patients, tile, values, start, size, outputs, g, counts[g], out)


@kernel(inline="always")
def _fill_tile(
    zero: Any,
    terms: np.ndarray,
    theta: np.ndarray,
    g: int,
    inputs: np.ndarray,
    start: int,
    size: int,
    tile: np.ndarray,
) -> None:
    """Make the clipped weights from `size` inputs to filter g of the present nodes."""
    for i in range(size):
        m, f = inputs[np.uint64(start + i), 0], inputs[np.uint64(start + i), 1]
        weight = zero
        for k in range(TERMS):
            weight += theta[g, f, k] * load(zero, terms, (k, m, 0))
        store(where(weight > zero, weight, zero), tile, (i, 0))


@kernel(inline="always")
def _apply_tile(
    zero: Any,
    tile: np.ndarray,
    values: np.ndarray,
    start: int,
    size: int,
    outputs: np.ndarray,
    g: int,
    count: int,
    out: np.ndarray,
) -> None:
    """Multiply the inputs' values by the tile, and add that to the wanted outputs, two at a time."""
    for j in range(0, count, 2):
        lane_a, row_a = outputs[g, j, 0], outputs[g, j, 1]
        lane_b, row_b = outputs[g, j + 1, 0], outputs[g, j + 1, 1]
        a = b = zero
        for i in range(size):
            row = load(zero, values, (start + i, 0))
            a += tile[i, lane_a] * row
            b += tile[i, lane_b] * row
        store(load(zero, out, (row_a, g, 0)) + a, out, (row_a, g, 0))
        store(load(zero, out, (row_b, g, 0)) + b, out, (row_b, g, 0))
