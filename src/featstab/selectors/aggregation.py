"""Merge rankings. Each function takes lists x features mid-ranks and gives scores, higher is better."""

import numpy as np
from scipy.special import betainc, gammaln, xlog1py

#: Smaller probabilities have lost digits in double precision.
UNDERFLOW = 1e-300


def mean_rank(ranks: np.ndarray) -> np.ndarray:
    """Score each feature by minus its mean rank."""
    return -ranks.mean(axis=0)


def rank_product(ranks: np.ndarray) -> np.ndarray:
    """Score each feature by minus the geometric mean of its ranks."""
    return -np.exp(np.log(ranks).mean(axis=0))


def robust_rank_aggregation(ranks: np.ndarray) -> np.ndarray:
    """Score by -ln rho of Kolde et al. (2012): the least chance, over j, of j random ranks this good."""
    m, n_features = ranks.shape
    share, j = np.sort(ranks, axis=0) / n_features, np.arange(1, m + 1)[:, None]
    tail = betainc(j, m - j + 1, share)
    # With many lists the binomial tail underflows; there its first term is nearly all of it.
    ways = gammaln(m + 1) - gammaln(j + 1) - gammaln(m - j + 1)
    log_tail = ways + j * np.log(share) + xlog1py(m - j, -share)
    np.log(tail, out=log_tail, where=tail > UNDERFLOW)
    return -log_tail.min(axis=0)
