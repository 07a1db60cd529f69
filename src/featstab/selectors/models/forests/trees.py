"""Fully grown classification trees on bootstrap samples (Breiman 2001), and their votes.

A node's split is searched for all candidate features at once, in a table with a row per sample and a column
per candidate. Each cell packs the sample's rank in that feature, its class and its bootstrap count into one
integer. Sorting and scanning do the same to all columns, with no branch that depends on the data, so the
processor handles many candidates per instruction. The casts to 32 bits keep numba from widening to 64, which
would halve that number. The kernels share a file since numba's cache misses a change in another one.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from featstab.selectors.kernels import kernel

COUNT_BITS, CLASS_BITS = 6, 10
RANK_SHIFT = COUNT_BITS + CLASS_BITS
COUNT_MASK, CLASS_MASK = 2**COUNT_BITS - 1, 2**CLASS_BITS - 1
MAX_SAMPLES, MAX_CLASSES = 2 ** (31 - RANK_SHIFT) - 1, 2**CLASS_BITS
#: A split sends values up to `threshold` to node `target`, and the others to the node after that.
#: In a leaf `feature` is -1 and `target` is the class. The first nodes are the trees' roots.
NODE = np.dtype([("feature", np.int32), ("target", np.int32), ("threshold", np.float64)])
# The table of candidates is padded to whole vector registers.
LANES = 16


@intrinsic
def _prefetch(typing: Any, array: Any, offset: Any) -> Any:
    """Ask the processor to bring the element at a flat offset into its cache, without waiting for it."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        element = builder.gep(context.make_array(array)(context, builder, arguments[0]).data, [arguments[1]])
        address, flag = builder.bitcast(element, ir.IntType(8).as_pointer()), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, flag, flag, flag])
        prefetch = builder.module.declare_intrinsic("llvm.prefetch", fnty=kind)
        builder.call(prefetch, [address, flag(0), flag(2), flag(1)])  # To read, into level 2, as data.

    return types.void(array, types.intp), emit


@intrinsic
def _exchange(typing: Any, table: Any, upper: Any, lower: Any) -> Any:
    """Of the LANES cells at each of two flat offsets, put the smaller at `upper` and the larger at `lower`.

    Written as a loop, this spends most of its time checking whether the two rows overlap.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        cells = context.make_array(table)(context, builder, arguments[0]).data
        vector = ir.VectorType(ir.IntType(32), LANES)
        rows = [builder.bitcast(builder.gep(cells, [at]), vector.as_pointer()) for at in arguments[1:]]
        a, b = (builder.load(row, align=4) for row in rows)
        smaller = builder.icmp_signed("<", a, b)
        builder.store(builder.select(smaller, a, b), rows[0], align=4)
        builder.store(builder.select(smaller, b, a), rows[1], align=4)

    return types.void(table, types.intp, types.intp), emit


@kernel()
def _fill_table(
    table: np.ndarray, ranks: np.ndarray, candidates: np.ndarray, samples: np.ndarray, tags: np.ndarray
) -> None:
    # On a large cohort the ranks outgrow the cache, so those of a later candidate are called up meanwhile.
    n, ahead, per_cache_line, large = ranks.shape[1], 6, 32, ranks.size > 2**20
    for j in range(len(candidates)):
        later = candidates[min(j + ahead, len(candidates) - 1)] * n
        if large and len(samples) * per_cache_line > n:
            for i in range(0, n, per_cache_line):
                _prefetch(ranks, later + i)
        elif large:
            for i in range(len(samples)):
                _prefetch(ranks, later + samples[i])
        feature = np.uint64(candidates[j])
        for i in range(len(samples)):
            table[i, j] = ranks[feature, samples[i]] << RANK_SHIFT | tags[samples[i]]


@kernel()
def sort_columns(table: np.ndarray, height: int) -> None:
    """Sort the first `height` rows of each column, by Batcher's merge exchange (Knuth, 5.2.2 M)."""
    top, width = 1, table.shape[1]
    while 2 * top < height:
        top *= 2
    for column in range(0, width, LANES):
        p = top
        while p:
            q, r, d = top, 0, p
            while d:
                # The n-th of the rows i for which i & p == r, while row i + d exists.
                rest = max(height - d - r, 0)
                for n in range((rest & -2 * p) // 2 + min(rest & 2 * p - 1, p)):
                    upper = (n + (n & -p) + r) * width + column
                    _exchange(table, upper, upper + d * width)
                q, r, d = q // 2, p, q - p
            p //= 2


@kernel(error_model="numpy")
def best_cuts(table: np.ndarray, height: int, totals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each sorted column, the purity of its best cut (0 if it has none), and the last cell on the left.

    `totals` are the node's class counts. Purity is the sum over both sides and all classes of
    count ** 2 / size of the side; the purest cut has the largest decrease in Gini impurity.
    """
    width = table.shape[1]
    size, squares = 0, 0
    for total in totals:
        size, squares = size + total, squares + total * total
    left = np.zeros((len(totals), width), dtype=np.int32)
    left_size, cells = np.zeros(width, dtype=np.int32), np.zeros(width, dtype=np.int32)
    left_squares, right_squares = np.zeros(width, dtype=np.int32), np.zeros(width, dtype=np.int32)
    best = np.zeros(width, dtype=np.float32)
    for i in range(height - 1):
        for label in range(len(totals)):
            total = totals[label]
            if total:
                for j in range(width):
                    cell = table[i, j]
                    own = np.int32(cell >> COUNT_BITS & CLASS_MASK) == np.int32(label)
                    left[label, j] = count = np.int32(left[label, j] + (cell & COUNT_MASK) * own)
                    left_squares[j] += count * count
                    right_squares[j] += (total - count) * (total - count)
        for j in range(width):
            cell = table[i, j]
            left_size[j] = taken = np.int32(left_size[j] + (cell & COUNT_MASK))
            a, b = np.float32(taken), np.float32(np.int32(size - taken))
            purity = (np.float32(left_squares[j]) * b + np.float32(right_squares[j]) * a) / (a * b)
            better = (purity > best[j]) & (np.int32(cell ^ table[i + 1, j]) >= np.int32(1 << RANK_SHIFT))
            best[j], cells[j] = (purity if better else best[j]), (cell if better else cells[j])
            left_squares[j] = right_squares[j] = 0
    return best, cells


@kernel()
def find_split(
    ranks: np.ndarray,
    samples: np.ndarray,
    tags: np.ndarray,
    totals: np.ndarray,
    pool: np.ndarray,
    table: np.ndarray,
    rng: np.random.Generator,
) -> tuple[int, int]:
    """The best of floor(sqrt(len(pool))) random features and the last rank on its left, or (-1, 0).

    `tags` holds each sample's class and count. Candidates come in random order and the first of equal
    splits wins, so ties are broken at random. If all are constant in the node, the next feature that
    varies is taken.
    """
    tries = int(np.sqrt(len(pool)))
    for start in range(0, len(pool), tries):
        drawn = min(tries, len(pool) - start)
        for j in range(start, start + drawn):
            other = j + int(rng.random() * (len(pool) - j))
            pool[j], pool[other] = pool[other], pool[j]
        _fill_table(table, ranks, pool[start : start + drawn], samples, tags)
        sort_columns(table, len(samples))
        purity, cells = best_cuts(table, len(samples), totals)
        winner = 0
        for j in range(drawn):
            if purity[j] > purity[winner] and (start == 0 or purity[winner] == 0):
                winner = j
        if purity[winner] > 0:
            return pool[start + winner], cells[winner] >> RANK_SHIFT
    return -1, 0


@kernel()
def _number_values(values: np.ndarray, order: np.ndarray, ranks: np.ndarray) -> None:
    for j in range(len(values)):
        rank = 0
        for i in range(1, values.shape[1]):
            rank += values[j, order[j, i]] > values[j, order[j, i - 1]]
            ranks[j, order[j, i]] = rank


def dense_ranks(X: np.ndarray) -> np.ndarray:
    """Features x samples: how many distinct values of the feature are smaller than the sample's."""
    ranks = np.zeros(X.shape[::-1], dtype=np.int16)
    for start in range(0, len(ranks), 256):
        values = X[:, start : start + 256].T.copy()
        _number_values(values, values.argsort(), ranks[start : start + 256])
    return ranks


@kernel()
def _partition(samples: np.ndarray, ranks: np.ndarray, cut: int) -> tuple[int, int, int]:
    """Move samples with ranks up to `cut` to the front. Gives their number, and the two beside the cut."""
    taken, below, above = 0, -1, -1
    for i in range(len(samples)):
        sample = samples[i]
        if ranks[sample] <= cut:
            samples[i], samples[taken] = samples[taken], sample
            taken += 1
            if ranks[sample] == cut:
                below = sample
        elif above < 0 or ranks[sample] < ranks[above]:
            above = sample
    return taken, below, above


@kernel()
def _class_counts(samples: np.ndarray, tags: np.ndarray, n_classes: int) -> np.ndarray:
    counts = np.zeros(n_classes, dtype=np.int64)
    for sample in samples:
        counts[tags[sample] >> COUNT_BITS] += tags[sample] & COUNT_MASK
    return counts


@kernel()
def _gini_decrease(totals: np.ndarray, left: np.ndarray) -> float:
    """Size x impurity of a node less that of its sides, in a form that is exactly 0 for a useless split."""
    size, taken, squares = totals.sum(), left.sum(), 0.0
    for label in range(len(totals)):
        squares += float(left[label] * size - totals[label] * taken) ** 2
    return squares / (size * taken * (size - taken))


@kernel()
def grow_trees(
    X: np.ndarray,
    ranks: np.ndarray,
    y: np.ndarray,
    pool: np.ndarray,
    n_trees: int,
    rng: np.random.Generator,
    importances: np.ndarray,
) -> np.ndarray:
    """Nodes of trees on the features in `pool`, which is shuffled. Each tree adds 1 to `importances`."""
    n, n_classes = len(y), y.max() + 1
    nodes, used = np.empty(2 * n * n_trees, dtype=NODE), n_trees
    width = -(-int(np.sqrt(len(pool))) // LANES) * LANES
    cells = np.zeros(n * width + LANES, dtype=np.int32)
    aligned = -np.int64(cells.ctypes.data // 4) % LANES
    table = cells[aligned : aligned + n * width].reshape(n, width)
    samples, tags = np.empty(n, dtype=np.uint16), np.empty(n, dtype=np.int32)
    pending = np.empty((n, 3), dtype=np.int64)
    features, decreases = np.empty(n, dtype=np.int64), np.empty(n)
    for tree in range(n_trees):
        for i in range(n):
            tags[i] = y[i] << COUNT_BITS
        for _ in range(n):
            tags[int(rng.random() * n)] += 1
        in_bag = 0
        for i in range(n):
            samples[in_bag] = i
            in_bag += tags[i] & COUNT_MASK > 0
        pending[0, 0], pending[0, 1], pending[0, 2] = tree, 0, in_bag
        waiting, splits, explained = 1, 0, 0.0
        while waiting:
            waiting -= 1
            node, start, stop = nodes[pending[waiting, 0]], pending[waiting, 1], pending[waiting, 2]
            members = samples[start:stop]
            totals = _class_counts(members, tags, n_classes)
            node["feature"], node["target"], node["threshold"] = -1, totals.argmax(), 0.0
            if totals[node["target"]] == totals.sum():
                continue
            feature, cut = find_split(ranks, members, tags, totals, pool, table, rng)
            if feature < 0:
                continue
            taken, below, above = _partition(members, ranks[feature], cut)
            middle = X[below, feature] / 2 + X[above, feature] / 2
            node["threshold"] = middle if middle < X[above, feature] else X[below, feature]
            node["feature"], node["target"] = feature, used
            features[splits] = feature
            decreases[splits] = _gini_decrease(totals, _class_counts(members[:taken], tags, n_classes))
            explained += decreases[splits]
            splits += 1
            for first, last in ((start, start + taken), (start + taken, stop)):
                pending[waiting, 0], pending[waiting, 1], pending[waiting, 2] = used, first, last
                waiting, used = waiting + 1, used + 1
        for split in range(splits if explained else 0):
            importances[features[split]] += decreases[split] / explained
    return nodes[:used].copy()


@kernel()
def add_votes(X: np.ndarray, nodes: np.ndarray, n_trees: int, votes: np.ndarray) -> None:
    """Add each tree's vote for each row of X to `votes` (samples x classes)."""
    for i in range(len(X)):
        for tree in range(n_trees):
            node = nodes[tree]
            while node["feature"] >= 0:
                node = nodes[node["target"] + (X[i, node["feature"]] > node["threshold"])]
            votes[i, node["target"]] += 1
