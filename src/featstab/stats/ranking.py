"""Turn scores into ranks. Higher scores are better, NaN is last, and equal scores stay tied."""

import numpy as np

# The same sum in another order differs in its last bits; that must not decide a rank.
TIE_TOLERANCE = 1e-12


def midranks(scores: np.ndarray) -> np.ndarray:
    """Rank scores, with 1 for the best. Tied scores share the mean of their ranks.

    Args:
        scores: One for each feature. NaN ranks last.
    """
    missing = np.isnan(scores)
    if missing.any():
        ranks = np.full(len(scores), len(scores) - (np.count_nonzero(missing) - 1) / 2)
        ranks[~missing] = midranks(scores[~missing])
        return ranks
    order = np.argsort(-scores)
    better, worse = scores[order[:-1]], scores[order[1:]]
    with np.errstate(invalid="ignore", over="ignore"):
        close = better - worse < TIE_TOLERANCE * np.abs(better)
    return _share_ranks(order, close | (better == worse))


def top_midranks(scores: np.ndarray, count: int) -> np.ndarray:
    """Give the `midranks` of the best `count` features and their ties. The others may share the last rank.

    Only a few scores need sorting then.
    """
    count = min(count, len(scores))
    cut = -np.partition(-scores, count - 1)[count - 1]
    if not np.isfinite(cut):
        return midranks(scores)
    # A tie reaches furthest if every feature is just within the tolerance of the one before it.
    reach = 2 * len(scores) * TIE_TOLERANCE * abs(cut)
    return midranks(np.where(scores < cut - reach, np.nan, scores))


def lexical_midranks(keys: np.ndarray) -> np.ndarray:
    """Rank the columns of `keys` by the first row ascending, then by the second, and so on."""
    order = np.lexsort(keys[::-1])
    return _share_ranks(order, (keys[:, order[1:]] == keys[:, order[:-1]]).all(axis=0))


def _share_ranks(order: np.ndarray, tied_with_next: np.ndarray) -> np.ndarray:
    """Number the features in `order` from 1, and give each run of ties its mean number."""
    ranks = np.empty(len(order))
    if tied_with_next.any():
        edges = np.flatnonzero(np.concatenate(([True], ~tied_with_next, [True])))
        ranks[order] = np.repeat((edges[:-1] + 1 + edges[1:]) / 2, edges[1:] - edges[:-1])
    else:
        ranks[order] = np.arange(1, len(order) + 1)
    return ranks


def break_ties(ranks: np.ndarray, seed: int, count: int) -> np.ndarray:
    """List the best features and those tied with them, best first, with ties in a random order.

    Args:
        ranks: Each feature's mid-rank.
        seed: Decides the order within ties.
        count: How many of the best are wanted.
    """
    features = np.flatnonzero(ranks <= np.partition(ranks, count - 1)[count - 1])
    # Twice a mid-rank is a whole number. Its key leaves room for a random number that parts the ties.
    keys = (2 * ranks[features]).astype(np.int64) * len(ranks)
    if (np.diff(np.sort(keys)) == 0).any():
        keys += np.random.default_rng(seed).permutation(len(ranks))[features]
    return features[np.argsort(keys)]


def membership(ranks: np.ndarray, k: int) -> np.ndarray:
    """Give the chance that each feature is in the top k: 1, 0, or a share for a tie that straddles k.

    Args:
        ranks: Each feature's mid-rank.
        k: The size of the list.
    """
    if k <= 0 or k >= len(ranks):
        return np.full(len(ranks), float(k > 0))
    cut = np.partition(ranks, k - 1)[k - 1]
    inside, border = ranks < cut, ranks == cut
    return inside + border * ((k - inside.sum()) / border.sum())


def single_precision(scores: np.ndarray) -> np.ndarray:
    """Round scores to about seven digits, so that the rounding error of a long calculation breaks no tie."""
    return scores.astype(np.float32).astype(np.float64)


def order_by_content(rows: np.ndarray) -> np.ndarray:
    """Order features (the rows) by their bytes, so that a fit cannot depend on the order they came in."""
    return np.ascontiguousarray(rows).view(f"S{rows[0].nbytes}").ravel().argsort()
