"""Sort a node's samples in each candidate feature, without a branch that depends on the data."""

from functools import cache

import numpy as np

from featstab.selectors.models.forests.ranks import Ranks
from featstab.selectors.models.forests.workspace import (
    LANES,
    RANK_SHIFT,
    TAG_MASK,
    SplitWorkspace,
    inner_kernel,
    integer_zeros,
)
from featstab.selectors.simd import (
    count_bits,
    load,
    prefetch,
    store,
    where,
)
from featstab.support.kernels import kernel

#: Nodes of up to this many samples are sorted by a network, and larger ones by counting.
NETWORK_HEIGHT = 400
#: More ranks than this outgrow the cache, so those of the candidate `AHEAD` places on are prefetched.
CACHED_RANKS, AHEAD = 2**20, 6


@cache
@kernel()
def sorting_networks() -> tuple[np.ndarray, np.ndarray]:
    """List the swaps of Batcher's merge exchange (Knuth, 5.2.2 M) for each height, and where each ends."""
    pairs, ends = np.empty(10 * NETWORK_HEIGHT**2, np.uint32), np.zeros(NETWORK_HEIGHT + 1, np.int64)
    top, count = 1, 0
    for height in range(2, NETWORK_HEIGHT + 1):
        top = p = 2 * top if 2 * top < height else top
        while p:
            q, r, d = top, 0, p
            while d:
                for i in range(height - d):
                    pairs[count] = i * LANES << 16 | (i + d) * LANES
                    count += i & p == r
                q, r, d = q // 2, p, q - p
            p //= 2
        ends[height] = count
    return pairs[:count].copy(), ends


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
