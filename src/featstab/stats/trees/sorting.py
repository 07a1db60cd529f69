"""Sort a node's samples in each candidate feature, without a branch that depends on the data."""

import numpy as np

from featstab.stats.trees.ranks import Ranks
from featstab.stats.trees.registers import merge_registers, sort_registers, transpose
from featstab.stats.trees.workspace import (
    BLOCK,
    LANES,
    MAX_SAMPLES,
    RANK_SHIFT,
    TAG_MASK,
    Workspace,
    inner_kernel,
    row_of,
)
from featstab.support.simd import count_bits, lanes, load, prefetch, short_loops, spread, store

BLOCK_CELLS = BLOCK * LANES
BLOCK_WIDTH = lanes(BLOCK_CELLS)
#: More ranks than this outgrow the cache, so those of the next candidates are prefetched.
CACHED_RANKS, RANKS_PER_CACHE_LINE = 2**18, 32
#: Transposing all samples pays where the node has this many cells for each of them.
TRANSPOSED_CELLS = 1.5
#: The network takes as long for one column as for all. It beats counting up to this many rows, times the
#: square of the columns.
NETWORK_ROWS = 40


@inner_kernel
def _sort_by_counting(work: Workspace, ranks: Ranks, feature: int, members: np.ndarray, lane: int) -> None:
    """Fill one column in order: each sample sets the bit of its place, and its row is the bits before."""
    short_loops()
    dense, places, column = ranks.dense[feature], ranks.places[feature], work.table[lane:]
    bits, before, n_words = work.bits, work.before, len(dense) // 64 + 1
    one, word_shift, in_word, count = np.uint64(1), np.uint64(6), np.uint64(63), np.uint64(0)
    for word in range(n_words):
        bits[word] = 0
    for i in range(len(members)):
        place = np.uint64(np.uint16(places[members[i] >> RANK_SHIFT]))
        bits[place >> word_shift] |= one << (place & in_word)
    for word in range(n_words):
        before[word] = count
        count += count_bits(bits[word])
    for i in range(len(members)):
        sample = members[i] >> RANK_SHIFT
        place = np.uint64(np.uint16(places[sample]))
        at = place >> word_shift
        row = before[at] + count_bits(bits[at] << (~place & in_word)) - one
        column[row * np.uint64(LANES)] = dense[sample] << RANK_SHIFT | members[i] & TAG_MASK


@inner_kernel
def _fill_table(work: Workspace, dense: np.ndarray, features: np.ndarray, members: np.ndarray) -> None:
    """Give each member a row with its cells in these features."""
    short_loops()
    n, columns = dense.shape[1], work.columns
    if n >= LANES and len(members) * len(features) > n * TRANSPOSED_CELLS:
        for first in range(0, n, LANES):
            first = min(first, n - LANES)
            transpose(dense, features, first, columns[first])
    else:
        for lane in range(len(features)):
            ranks = dense[features[lane]]
            for i in range(len(members)):
                columns[members[i] >> RANK_SHIFT, lane] = ranks[members[i] >> RANK_SHIFT]
    for i in range(len(members)):
        row = load(row_of(0), columns, (members[i] >> RANK_SHIFT,))
        store(row * (1 << RANK_SHIFT) + (members[i] & TAG_MASK), work.table, (i * LANES,))


@inner_kernel
def _sort_by_network(table: np.ndarray, height: int) -> None:
    """Sort all columns at once by Batcher's network (Knuth, 5.2.2 M), which merges sorted blocks of rows."""
    short_loops()
    n_blocks, last = (height + BLOCK - 1) // BLOCK, spread(np.int32(MAX_SAMPLES << RANK_SHIFT), BLOCK_WIDTH)
    store(last, table, (height * LANES,))  # Rows that sort last fill up the final block.
    for i in range(n_blocks):
        store(sort_registers(load(last, table, (i * BLOCK_CELLS,))), table, (i * BLOCK_CELLS,))
    size = 1
    while size < n_blocks:
        size *= 2
    p = size >> 1  # The letters are Knuth's.
    while p:
        q, r, d = size >> 1, 0, p
        while d:
            i = r
            while i + d < n_blocks:
                upper, lower = (i * BLOCK_CELLS,), ((i + d) * BLOCK_CELLS,)
                low, high = merge_registers(load(last, table, upper), load(last, table, lower))
                store(low, table, upper)
                store(high, table, lower)
                i += 1 + ((i + 1 ^ r) & p)  # The next i whose bit p is r.
            q, r, d = q >> 1, p, q - p
        p >>= 1


@inner_kernel
def sort_table(work: Workspace, ranks: Ranks, candidates: np.ndarray, members: np.ndarray) -> None:
    """Fill the table with the members' cells, sorted in each of the first LANES `candidates`."""
    short_loops()
    features, n = candidates[:LANES], ranks.dense.shape[1]
    if ranks.dense.size > CACHED_RANKS:
        for feature in candidates[LANES : 2 * LANES]:
            if len(members) * RANKS_PER_CACHE_LINE > n:
                for i in range(0, n + RANKS_PER_CACHE_LINE - 1, RANKS_PER_CACHE_LINE):
                    prefetch(ranks.dense, (feature, i))
            else:
                for i in range(len(members)):
                    prefetch(ranks.dense, (feature, members[i] >> RANK_SHIFT))
    if len(members) <= NETWORK_ROWS * len(features) * len(features):
        _fill_table(work, ranks.dense, features, members)
        _sort_by_network(work.table, len(members))
    else:
        for lane in range(len(features)):
            _sort_by_counting(work, ranks, features[lane], members, lane)
