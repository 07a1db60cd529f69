"""Scores to ranks. Higher scores are better, NaN is last, and equal scores stay tied."""

import numpy as np

# The same sum in another order differs in its last bits; that must not decide a rank.
TIE_TOLERANCE = 1e-12


def midranks(scores: np.ndarray) -> np.ndarray:
    """The rank of each score, 1 for the best, with tied scores sharing the mean of their ranks."""
    order = np.argsort(-scores)
    better, worse = scores[order[:-1]], scores[order[1:]]
    with np.errstate(invalid="ignore", over="ignore"):
        close = better - worse < TIE_TOLERANCE * np.abs(better)
    return _share_ranks(order, close | (better == worse) | np.isnan(better))


def lexical_midranks(keys: np.ndarray) -> np.ndarray:
    """Mid-ranks of the columns of `keys`: by the first row ascending, then by the second, and so on."""
    order = np.lexsort(keys[::-1])
    return _share_ranks(order, (keys[:, order[1:]] == keys[:, order[:-1]]).all(axis=0))


def _share_ranks(order: np.ndarray, tied_with_next: np.ndarray) -> np.ndarray:
    edges = np.flatnonzero(np.concatenate(([True], ~tied_with_next, [True])))
    ranks = np.empty(len(order))
    ranks[order] = np.repeat((edges[:-1] + 1 + edges[1:]) / 2, np.diff(edges))
    return ranks


def break_ties(ranks: np.ndarray, seed: int) -> np.ndarray:
    """Feature indices from best to worst, with tied features in a seeded random order."""
    shuffle = np.random.default_rng(seed).permutation(len(ranks))
    return np.argsort((2 * ranks).astype(np.int64) * len(ranks) + shuffle)


def membership(ranks: np.ndarray, k: int) -> np.ndarray:
    """The chance that each feature is in the top k: 1, 0, or a share for a tie that straddles k."""
    if k <= 0 or k >= len(ranks):
        return np.full(len(ranks), float(k > 0))
    cut = np.partition(ranks, k - 1)[k - 1]
    inside, border = ranks < cut, ranks == cut
    return inside + border * ((k - inside.sum()) / border.sum())
