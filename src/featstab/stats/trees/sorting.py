"""Sort a node's samples in each candidate feature, without a branch that depends on the data."""

from functools import cache

import numpy as np

from featstab.stats.trees.ranks import Ranks
from featstab.stats.trees.workspace import (
    LANES,
    RANK_SHIFT,
    TAG_MASK,
    SplitWorkspace,
    inner_kernel,
    integer_zeros,
)
from featstab.support.simd import count_bits, load, prefetch, store, where

#: Nodes of up to this many samples are sorted by a network, and larger ones by counting.
NETWORK_HEIGHT = 400
#: More ranks than this outgrow the cache, so those of the candidate `AHEAD` places on are prefetched.
CACHED_RANKS, AHEAD = 2**18, 6


def _merge_exchange(size: int) -> np.ndarray:
    """List the swaps of Batcher's network (Knuth, 5.2.2 M) for a power of two, as rows of two places."""
    swaps, p = [], size // 2
    while p:
        q, r, d = size // 2, 0, p
        while d:
            places = np.flatnonzero(np.arange(size - d) & p == r)
            swaps.append(np.column_stack([places, places + d]))
            q, r, d = q // 2, p, q - p
        p //= 2
    return np.vstack(swaps)


@cache
def sorting_networks() -> tuple[np.ndarray, np.ndarray]:
    """List the swaps for each height in turn, each as two packed offsets, and where each height's end.

    A height has the network of the next power of two, less the swaps that reach beyond it.
    """
    networks = [np.empty(0, np.uint32)] * 2
    while len(networks) <= NETWORK_HEIGHT:
        size = 2 * (len(networks) - 1)
        upper, lower = _merge_exchange(size).T.astype(np.uint32)
        packed = upper * LANES << 16 | lower * LANES
        networks += [packed[lower < height] for height in range(len(networks), min(size, NETWORK_HEIGHT) + 1)]
    return np.concatenate(networks), np.cumsum([len(network) for network in networks])


@inner_kernel
def prefetch_ranks(ranks: np.ndarray, feature: int, samples: np.ndarray) -> None:
    """Bring these samples' ranks in one feature into the cache, ahead of their use."""
    n, per_cache_line = ranks.shape[1], 32
    if len(samples) * per_cache_line > n:
        for i in range(0, n, per_cache_line):
            prefetch(ranks, (feature, i))
    else:
        for i in range(len(samples)):
            prefetch(ranks, (feature, samples[i]))


@inner_kernel
def _place_cells(
    work: SplitWorkspace, dense: np.ndarray, places: np.ndarray, samples: np.ndarray, lane: int
) -> None:
    """Sort one column by counting: each sample sets the bit of its place, and its row is the bits before."""
    column, tags, bits, before = work.table[lane:], work.tags, work.bits, work.before
    one, word_shift, in_word, count = np.uint64(1), np.uint64(6), np.uint64(63), np.uint64(0)
    for word in range(len(bits)):
        bits[word] = 0
    for i in range(len(samples)):
        place = np.uint64(np.uint16(places[samples[i]]))
        bits[place >> word_shift] |= one << (place & in_word)
    for word in range(len(bits)):
        before[word] = count
        count += count_bits(bits[word])
    for i in range(len(samples)):
        sample = samples[i]
        place = np.uint64(np.uint16(places[sample]))
        at = place >> word_shift
        row = before[at] + count_bits(bits[at] << (~place & in_word)) - one
        column[row * np.uint64(LANES)] = dense[sample] << RANK_SHIFT | tags[sample]


@inner_kernel
def sort_table(work: SplitWorkspace, ranks: Ranks, candidates: np.ndarray, samples: np.ndarray) -> None:
    """Fill the table with the samples, sorted in each of the first LANES `candidates`."""
    table, tags, height, lanes = work.table, work.tags, len(samples), min(len(candidates), LANES)
    # The network takes as long for one column as for all.
    by_network = height <= min(16 + 6 * lanes * lanes, NETWORK_HEIGHT)
    for lane in range(lanes):
        if ranks.dense.size > CACHED_RANKS and lane + AHEAD < len(candidates):
            prefetch_ranks(ranks.dense, candidates[lane + AHEAD], samples)
            if not by_network and ranks.places.ctypes.data != ranks.dense.ctypes.data:
                prefetch_ranks(ranks.places, candidates[lane + AHEAD], samples)
        dense, column = ranks.dense[candidates[lane]], table[lane:]
        if by_network:
            for i in range(height):
                column[i * LANES] = dense[samples[i]] << RANK_SHIFT | tags[samples[i]]
        else:
            _place_cells(work, dense, ranks.places[candidates[lane]], samples, lane)
    if by_network:
        network, zero = work.network, integer_zeros()
        for pair in range(np.uint64(work.network_ends[height - 1]), np.uint64(work.network_ends[height])):
            upper, lower = network[pair] >> 16, network[pair] & TAG_MASK
            a, b = load(zero, table, (upper,)), load(zero, table, (lower,))
            store(where(a > b, b, a), table, (upper,))
            store(where(a > b, a, b), table, (lower,))
