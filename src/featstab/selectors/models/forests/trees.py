"""Trees on bootstrap samples (Breiman 2001), for classes, a quantity or survival.

A node's split is searched for LANES candidate features at once, in a table with a row per sample and a column
per candidate. Each cell packs the sample's rank in that feature and its tag into one integer. For classes the
tag is the class and the bootstrap count; otherwise it is the sample's number. Sorting and scanning have no
branch that depends on the data. The kernels share a file since numba's cache misses a change in another one.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from featstab.selectors.models.forests.lanes import (
    LANES,
    as_floats,
    count_bits,
    gather,
    load,
    prefetch,
    spread,
    store,
    where,
)
from featstab.selectors.models.forests.ranks import Ranks
from featstab.support.kernels import kernel

CLASSES, QUANTITY, SURVIVAL = range(3)
COUNT_BITS, RANK_SHIFT = 6, 16
COUNT_MASK, TAG_MASK, MAX_CLASSES = 2**COUNT_BITS - 1, 2**RANK_SHIFT - 1, 2 ** (RANK_SHIFT - COUNT_BITS)
#: A regression tree does not split this many bootstrap draws or fewer, as in ranger.
LARGEST_LEAF = 5
#: A survival tree keeps this many different samples on each side of a split: about ranger's three draws.
SMALLEST_SIDE = 2
#: Nodes of up to this many samples are sorted by a network, and larger ones by counting.
NETWORK_HEIGHT = 400
#: Candidates are screened where the table would have this many cells, on bins of about so many samples.
SCREENED_CELLS, BIN = 600, 5
#: More ranks than this outgrow the cache, so those of a candidate some places ahead are called up.
CACHED, AHEAD = 2**20, 6
#: A split sends the samples up to `below` in its feature to node `target`, and those from `above` on to the
#: node after that. In a leaf `feature` is -1 and `value` is the prediction. The first nodes are the roots.
NODE = np.dtype(
    [("feature", np.int32), ("target", np.int32), ("below", np.int32), ("above", np.int32), ("value", float)]
)

# These allocate nothing, and counting the references to their arrays would take much of their time.
inner = kernel(error_model="numpy", _nrt=False, forceinline=True)


class Target(NamedTuple):
    """`labels` are the classes, or for survival the number of distinct times from a sample's own on.

    `values` are the quantity or the events. `order` lists the samples, for survival by time.
    """

    kind: int
    labels: np.ndarray
    values: np.ndarray
    order: np.ndarray


class Room(NamedTuple):
    """The arrays in which a node is split.

    `totals` counts the node's classes. Other outcomes give each sample a residual and a weight, in `terms`.
    `gains` and `cuts` get each column's best gain, or 0, and the last cell on the left of that cut.
    The other arrays are scratch space for sorting and screening.
    """

    table: np.ndarray
    tags: np.ndarray
    totals: np.ndarray
    left: np.ndarray
    terms: np.ndarray
    gains: np.ndarray
    cuts: np.ndarray
    bits: np.ndarray
    before: np.ndarray
    packed: np.ndarray
    contenders: np.ndarray
    bounds: np.ndarray
    network: np.ndarray
    network_ends: np.ndarray


@cache
@kernel()
def sorting_networks() -> tuple[np.ndarray, np.ndarray]:
    """Batcher's merge exchange (Knuth, 5.2.2 M) for each height, as packed offsets, and their ends."""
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


@inner
def _call_up(ranks: np.ndarray, feature: int, samples: np.ndarray) -> None:
    n, per_cache_line = ranks.shape[1], 32
    if len(samples) * per_cache_line > n:
        for i in range(0, n, per_cache_line):
            prefetch(ranks, feature * n + i)
    else:
        for i in range(len(samples)):
            prefetch(ranks, feature * n + samples[i])


@inner
def _place_cells(room: Room, dense: np.ndarray, places: np.ndarray, samples: np.ndarray, lane: int) -> None:
    """Each sample sets the bit of its place among all samples; its row is the number of bits before that."""
    column, tags, bits, before = room.table[lane:], room.tags, room.bits, room.before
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


@inner
def sort_table(room: Room, ranks: Ranks, candidates: np.ndarray, samples: np.ndarray) -> None:
    """Fill the table with the samples, sorted in each of the first LANES `candidates`."""
    table, tags, height, lanes = room.table, room.tags, len(samples), min(len(candidates), LANES)
    # The network takes as long for one column as for all.
    by_network = height <= min(16 + 6 * lanes * lanes, NETWORK_HEIGHT)
    for lane in range(lanes):
        if ranks.dense.size > CACHED and lane + AHEAD < len(candidates):
            _call_up(ranks.dense, candidates[lane + AHEAD], samples)
            if not by_network and ranks.places.ctypes.data != ranks.dense.ctypes.data:
                _call_up(ranks.places, candidates[lane + AHEAD], samples)
        dense, column = ranks.dense[candidates[lane]], table[lane:]
        if by_network:
            for i in range(height):
                column[i * LANES] = dense[samples[i]] << RANK_SHIFT | tags[samples[i]]
        else:
            _place_cells(room, dense, ranks.places[candidates[lane]], samples, lane)
    if by_network:
        network = room.network
        for pair in range(np.uint64(room.network_ends[height - 1]), np.uint64(room.network_ends[height])):
            upper, lower = network[pair] >> 16, network[pair] & TAG_MASK
            a, b = load(table, upper), load(table, lower)
            store(table, upper, where(a > b, b, a))
            store(table, lower, where(a > b, a, b))


@inner
def _scan_classes(room: Room, height: int) -> None:
    """The gain is the sum over both sides and all classes of count ** 2 / size of the side.

    The cut with the most has the largest decrease in Gini impurity.
    """
    table, totals, left = room.table, room.totals, room.left
    zero, size = spread(np.int32(0)), 0
    for label in range(len(totals)):
        size += totals[label]
        store(left, label * LANES, zero)
    best, cuts, taken, second = as_floats(zero), zero, zero, zero
    first_total, second_total, everyone = zero + totals[0], zero + totals[1], as_floats(zero + size)
    for i in range(height - 1):
        cell = load(table, i * LANES)
        count, own = cell & COUNT_MASK, cell & TAG_MASK - COUNT_MASK
        # The counts of the first two classes stay in registers.
        taken, second = taken + count, second + where(own == 1 << COUNT_BITS, count, zero)
        others, there = taken - second, second - second_total
        left_squares, right_squares = second * second, there * there
        for label in range(2, len(totals)):
            if totals[label]:
                here = load(left, label * LANES) + where(own == label << COUNT_BITS, count, zero)
                store(left, label * LANES, here)
                there, others = here - totals[label], others - here
                left_squares, right_squares = left_squares + here * here, right_squares + there * there
        there = others - first_total
        left_squares, right_squares = left_squares + others * others, right_squares + there * there
        a = as_floats(taken)
        b = everyone - a
        gain = (as_floats(left_squares) * b + as_floats(right_squares) * a) / (a * b)
        better = (gain > best) & (cell ^ load(table, (i + 1) * LANES) > TAG_MASK)
        best, cuts = where(better, gain, best), where(better, cell, cuts)
    store(room.gains, 0, best)
    store(room.cuts, 0, cuts)


@inner
def _scan_residuals(room: Room, height: int, weight: float, smallest: int) -> None:
    """The gain is (sum of the residuals on the left) ** 2 / the product of the two sides' weights.

    With counts as weights that follows the decrease in the sum of squares. With the expected events it
    follows the log-rank statistic in Peto's form, the sum of (observed - expected) ** 2 / expected.
    """
    table, terms, cuts = room.table, room.terms, spread(np.int32(0))
    best = total = taken = as_floats(cuts)
    for i in range(height - smallest):
        cell = load(table, i * LANES)
        at = (cell & TAG_MASK) * 2
        total, taken = total + gather(terms, at), taken + gather(terms, at + 1)
        if i + 1 >= smallest:
            product = taken * (spread(np.float32(weight)) - taken)
            gain = total * total / product
            better = (gain > best) & (product > 1e-5 * weight * weight)
            better = better & (cell ^ load(table, (i + 1) * LANES) > TAG_MASK)
            best, cuts = where(better, gain, best), where(better, cell, cuts)
    store(room.gains, 0, best)
    store(room.cuts, 0, cuts)


@inner
def _describe(room: Room, target: Target, samples: np.ndarray, counts: np.ndarray) -> tuple[float, float]:
    """A node's prediction, and its weight, which is 0 if it is a leaf. Fills `totals` or `terms`.

    For survival the prediction is Nelson and Aalen's cumulative hazard, summed over all distinct times.
    """
    kind, labels, values, _ = target
    totals, terms, size, prediction = room.totals, room.terms, 0, 0.0
    if kind == CLASSES:
        _count_classes(totals, samples, room.tags)
        most = 0
        for label in range(len(totals)):
            size, most = size + totals[label], label if totals[label] > totals[most] else most
        return float(most), float(size * (totals[most] < size))
    first = values[samples[0]]
    for sample in samples:
        size, prediction = size + counts[sample], prediction + counts[sample] * (values[sample] - first)
    if kind == QUANTITY:
        mean = first + prediction / size
        for sample in samples:
            terms[sample, 0], terms[sample, 1] = counts[sample] * (values[sample] - mean), counts[sample]
        return mean, float(size * (size > LARGEST_LEAF))
    start, hazard, prediction, events = 0, 0.0, 0.0, 0.0
    while start < len(samples):
        stop, at_risk, deaths = start, size, 0.0
        while stop < len(samples) and labels[samples[stop]] == labels[samples[start]]:
            deaths += counts[samples[stop]] * values[samples[stop]]
            size, stop = size - counts[samples[stop]], stop + 1
        hazard, events = hazard + deaths / at_risk, events + deaths
        prediction += deaths / at_risk * labels[samples[start]]
        for sample in samples[start:stop]:
            terms[sample, 0] = counts[sample] * (values[sample] - hazard)
            terms[sample, 1] = counts[sample] * hazard
        start = stop
    return prediction, events * (len(samples) >= 2 * SMALLEST_SIDE)


@inner
def _count_classes(totals: np.ndarray, samples: np.ndarray, tags: np.ndarray) -> None:
    if len(totals) == 2:  # In registers, no addition waits for the one before to reach memory.
        size = ones = 0
        for i in range(len(samples)):
            tag = tags[samples[i]]
            size, ones = size + (tag & COUNT_MASK), ones + (tag >> COUNT_BITS) * (tag & COUNT_MASK)
        totals[0], totals[1] = size - ones, ones
        return
    for label in range(len(totals)):
        totals[label] = 0
    for i in range(len(samples)):
        tag = tags[samples[i]]
        totals[np.uint64(tag >> COUNT_BITS)] += tag & COUNT_MASK


@inner
def _imbalance(packed: Any, size: int, ones: int) -> Any:
    """Size / 2 times a cut's decrease in impurity, from the count on its left and that of class 1."""
    taken = packed & TAG_MASK
    excess = as_floats((packed >> RANK_SHIFT) * size - taken * ones)
    return excess * excess / as_floats(taken * size - taken * taken)


@inner
def _row_start(rank: int, scale: int) -> np.uint64:
    """Where the table's row for the bin of this rank begins."""
    return (np.uint64(np.uint16(rank)) * np.uint64(scale) >> np.uint64(16)) * np.uint64(LANES)


@inner
def _screen(room: Room, ranks: Ranks, candidates: np.ndarray, samples: np.ndarray) -> int:
    """Put the candidates that may have the best cut between two classes in `contenders`, and count them.

    The classes are counted in narrow bins of each feature, whose edges are cuts. The decrease is convex, so
    no cut inside a bin beats both its edges and the two orders in which one class comes wholly first.
    """
    table, packed, contenders, bins = room.table, room.packed, room.contenders, len(samples) // BIN
    size, ones, zero = room.totals[0] + room.totals[1], room.totals[1], spread(np.int32(0))
    for i in range(len(samples)):
        count = room.tags[samples[i]] & COUNT_MASK
        packed[i] = count | count * (room.tags[samples[i]] >> COUNT_BITS) << RANK_SHIFT
    reached, kept = 0.0, 0
    for first in range(0, len(candidates), LANES):
        lanes = min(LANES, len(candidates) - first)
        for row in range(bins):
            store(table, row * LANES, zero)
        # Two features at a time wait for memory together. An odd one out is paired with itself.
        for lane in range(0, lanes, 2):
            one, two = candidates[first + lane], candidates[first + min(lane + 1, lanes - 1)]
            for ahead in range(first + lane + AHEAD, min(first + lane + AHEAD + 2, len(candidates))):
                if ranks.dense.size > CACHED:
                    _call_up(ranks.dense, candidates[ahead], samples)
            column, dense, beside = table[lane:], ranks.dense[one], ranks.dense[two]
            scale, scale_beside = (bins << 16) // ranks.levels[one], (bins << 16) // ranks.levels[two]
            for i in range(len(samples)):
                sample, counts = samples[i], packed[i]
                column[_row_start(dense[sample], scale)] += counts
                column[_row_start(beside[sample], scale_beside) + np.uint64(1)] += counts
        left = zero
        at_edges = within = as_floats(zero)
        for row in range(bins):
            both = load(table, row * LANES)
            second = (both >> RANK_SHIFT) * (1 << RANK_SHIFT | 1)
            one_way, other = (
                _imbalance(left + second, size, ones),
                _imbalance(left + both - second, size, ones),
            )
            left = left + both
            edge = _imbalance(left, size, ones)
            at_edges, within = (
                where(edge > at_edges, edge, at_edges),
                where(one_way > within, one_way, within),
            )
            within = where(other > within, other, within)
        store(room.gains, 0, at_edges)
        for lane in range(lanes):
            reached = max(reached, room.gains[lane])
        store(room.bounds, first, where(within > at_edges, within, at_edges))
    for c in range(len(candidates)):
        contenders[kept] = candidates[c]
        # The margin is several times the rounding error of the gains that decide.
        kept += room.bounds[c] >= reached - 2e-6 * size * size
    return kept


@inner
def _best_split(
    room: Room,
    ranks: Ranks,
    kind: int,
    candidates: np.ndarray,
    samples: np.ndarray,
    weight: float,
    any_: bool,
) -> tuple[int, int]:
    """The best candidate, or with `any_` the first that has a cut, and the last rank on its left."""
    best, feature, cut = np.float32(0), -1, 0
    large = len(candidates) > 2 and len(candidates) * len(samples) >= SCREENED_CELLS
    large = large and len(samples) > 10 * BIN
    if large and kind == CLASSES and len(room.totals) == 2 and not any_:
        candidates = room.contenders[: _screen(room, ranks, candidates, samples)]
    for first in range(0, len(candidates), LANES):
        sort_table(room, ranks, candidates[first:], samples)
        if kind == CLASSES:
            _scan_classes(room, len(samples))
        else:
            _scan_residuals(room, len(samples), weight, SMALLEST_SIDE if kind == SURVIVAL else 1)
        for lane in range(min(LANES, len(candidates) - first)):
            if room.gains[lane] > best:
                best, feature, cut = room.gains[lane], candidates[first + lane], room.cuts[lane] >> RANK_SHIFT
                if any_:
                    return feature, cut
    return feature, cut


@inner
def _partition(samples: np.ndarray, spare: np.ndarray, ranks: np.ndarray, cut: int) -> tuple[int, int, int]:
    """Move samples with ranks up to `cut` to the front, in order. Gives their number and two at the cut."""
    taken, below, above = 0, 0, 2**31
    for i in range(len(samples)):
        sample = samples[i]
        cell, left = ranks[sample] << RANK_SHIFT | sample, ranks[sample] <= cut
        samples[np.uint64(taken)] = spare[np.uint64(i - taken)] = sample
        taken, below, above = taken + left, max(below, cell * left), min(above, cell | left << 31)
    for i in range(len(samples) - taken):
        samples[np.uint64(taken + i)] = spare[i]
    return taken, below & TAG_MASK, above & TAG_MASK


@inner
def _decrease(room: Room, kind: int, side: np.ndarray, weight: float) -> float:
    """Size x impurity of a node less that of its sides; for classes exactly 0 if the split is useless."""
    taken, squares = 0.0, 0.0
    if kind != CLASSES:
        for sample in side:
            squares, taken = squares + room.terms[sample, 0], taken + room.terms[sample, 1]
        return squares * squares * weight / (taken * (weight - taken))
    counts = room.left[: len(room.totals)]
    _count_classes(counts, side, room.tags)
    for count in counts:
        taken += count
    for label in range(len(counts)):
        squares += (counts[label] * weight - room.totals[label] * taken) ** 2
    return squares / (weight * taken * (weight - taken))


def make_room(target: Target, n_features: int) -> Room:
    """Room for the nodes of this outcome. The table starts on a cache line."""
    n, classes = len(target.order), max(target.labels.max() + 1, 2) if target.kind == CLASSES else 2
    cells = np.zeros(n * LANES + 16, dtype=np.int32)
    table = cells[-(cells.ctypes.data // 4) % 16 :][: n * LANES]
    counts = np.zeros(classes, np.int32), np.zeros(classes * LANES, np.int32)
    results = np.zeros((n, 2), np.float32), np.zeros(LANES, np.float32), np.zeros(LANES, np.int32)
    bits, before = np.zeros((2, n // 64 + 1), np.uint64)
    tries = int(np.sqrt(n_features)) + LANES
    screen = np.zeros(n, np.int32), np.zeros(tries, np.int64), np.zeros(tries, np.float32)
    pairs, ends = sorting_networks()
    return Room(table, np.zeros(n, np.int32), *counts, *results, bits, before, *screen, pairs, ends)


@inner
def _grow_tree(
    room: Room,
    ranks: Ranks,
    target: Target,
    pool: np.ndarray,
    counts: np.ndarray,
    rng: np.random.Generator,
    nodes: np.ndarray,
    root: int,
    used: int,
    samples: np.ndarray,
    pending: np.ndarray,
    splits: np.ndarray,
) -> int:
    """Draw the bootstrap `counts`, and grow from node `root` into the nodes from `used` on.

    Counts the nodes that it splits, and lists them in `splits`. Their `value` is the decrease in impurity.
    """
    n, kind, tries, in_bag = len(counts), target.kind, int(np.sqrt(len(pool))), 0
    for _ in range(n):
        counts[int(rng.random() * n)] += 1
    for i in target.order:
        room.tags[i] = (target.labels[i] << COUNT_BITS) + counts[i] if kind == CLASSES else i
        samples[in_bag] = i
        in_bag += counts[i] > 0
    pending[0, 0], pending[0, 1], pending[0, 2] = root, 0, in_bag
    waiting, count = 1, 0
    while waiting:
        waiting -= 1
        node, start, stop = nodes[pending[waiting, 0]], pending[waiting, 1], pending[waiting, 2]
        members = samples[start:stop]
        node["value"], weight = _describe(room, target, members, counts)
        feature, cut, drawn = -1, 0, 0
        while weight and feature < 0 and drawn < (len(pool) if kind == CLASSES else tries):
            first, drawn = drawn, min(drawn + tries, len(pool))
            for j in range(first, drawn):
                other = j + int(rng.random() * (len(pool) - j))
                pool[j], pool[other] = pool[other], pool[j]
            feature, cut = _best_split(room, ranks, kind, pool[first:drawn], members, weight, first > 0)
        node["feature"], node["target"], node["below"], node["above"] = feature, used, 0, 0
        if feature < 0:
            continue
        taken, node["below"], node["above"] = _partition(members, samples[n:], ranks.dense[feature], cut)
        smaller = members[:taken] if 2 * taken < len(members) else members[taken:]
        splits[count], node["value"] = pending[waiting, 0], _decrease(room, kind, smaller, weight)
        count += 1
        for first, last in ((start, start + taken), (start + taken, stop)):
            pending[waiting, 0], pending[waiting, 1], pending[waiting, 2] = used, first, last
            waiting, used = waiting + 1, used + 1
    return count


@kernel()
def grow_trees(
    room: Room,
    ranks: Ranks,
    target: Target,
    pool: np.ndarray,
    bags: np.ndarray,
    rng: np.random.Generator,
    importances: np.ndarray,
) -> np.ndarray:
    """Nodes of a tree for each row of `bags`, which gets its bootstrap counts. `pool` is shuffled.

    A split is the best of floor(sqrt(len(pool))) random features. They come in random order and the first of
    equal splits wins, so ties are broken at random. If all are constant in a node with several classes, the
    next feature that varies is taken. The decreases in impurity are added to `importances`, for classes
    scaled to 1 in each tree.
    """
    n_trees, n = bags.shape
    nodes, used = np.empty(2 * n * n_trees, dtype=NODE), n_trees
    samples, pending, splits = np.empty(2 * n, np.uint16), np.empty((n, 3), np.int64), np.empty(n, np.int64)
    for tree in range(n_trees):
        count = _grow_tree(
            room, ranks, target, pool, bags[tree], rng, nodes, tree, used, samples, pending, splits
        )
        used, explained = used + 2 * count, 0.0
        for split in splits[:count]:
            explained += nodes[split].value
        for split in splits[: count if explained else 0]:
            importances[nodes[split].feature] += nodes[split].value / (
                explained if target.kind == CLASSES else 1.0
            )
    return nodes[:used].copy()


def set_thresholds(nodes: np.ndarray, X: np.ndarray) -> None:
    """Make each split's `value` the middle between its two sides in the training data X."""
    splits = np.flatnonzero(nodes["feature"] >= 0)
    low, high = (X[nodes[side][splits], nodes["feature"][splits]] for side in ("below", "above"))
    middle = low / 2 + high / 2
    nodes["value"][splits] = np.where(middle < high, middle, low)


@kernel()
def predict_trees(X: np.ndarray, nodes: np.ndarray, n_trees: int) -> np.ndarray:
    """Samples x trees: each tree's prediction for each row of X, once the thresholds are set."""
    predictions = np.empty((len(X), n_trees))
    for i in range(len(X)):
        for tree in range(n_trees):
            at = tree
            while nodes[at].feature >= 0:
                at = nodes[at].target + (X[i, nodes[at].feature] > nodes[at].value)
            predictions[i, tree] = nodes[at].value
    return predictions
