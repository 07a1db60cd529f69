"""voom (Law et al. 2014): LIMMA on log counts per million, each weighted by its expected precision."""

import numpy as np
from scipy import sparse

from featstab.selectors.filters.counts.lowess import lowess
from featstab.selectors.filters.counts.reads import CountSelector
from featstab.stats.background import COLLINEAR, quotient
from featstab.stats.linear_model import LinearModel, Squares
from featstab.stats.moderation import moderated_statistic
from featstab.stats.tmm import tmm_factors

#: The share of the genes that each point of the mean-variance trend is fitted to, as in limma.
SPAN = 0.5
#: Genes without any variance could draw the trend to 0, and get infinite weights.
LOWEST_TREND = 1e-3
#: The weighted fits are solved in batches of about this many numbers.
BATCH_VALUES = 2**18


def voom(counts: np.ndarray, model: LinearModel) -> tuple[np.ndarray, np.ndarray]:
    """Compute log2 counts per million after TMM, and their weights, both samples x genes."""
    offsets = np.log2((counts.sum(axis=1) * tmm_factors(counts) + 1) / 1e6)[:, None]
    log_counts = np.log2(counts + 0.5)
    log_cpm = log_counts - offsets
    residuals = model.residuals(log_cpm)
    root_sd = (np.einsum("ij,ij->j", residuals, residuals) / model.df) ** 0.25
    # Gene by gene, each value lies near the one before it, which `interp` finds several times faster.
    trend = np.interp((log_counts - residuals).T, *lowess(log_counts.mean(axis=0), root_sd, SPAN)).T
    return log_cpm, 1 / np.square(np.square(np.maximum(trend, LOWEST_TREND)))


def weighted_squares(Y: np.ndarray, W: np.ndarray, model: LinearModel) -> Squares:
    """Fit each column of Y by least squares with the weights in the same column of W.

    The subjects' levels are solved for first, so a gene's normal equations are only as large as the other
    terms: `products` sums to X'WX, and `shared` is what the subjects take from that (a Schur complement).
    """
    axes, contrasts = model.full.axes, model.contrasts
    n, n_axes = axes.shape
    tested = model.tested.shape[1]
    members = sparse.csr_array((np.ones(n), (model.full.subjects, np.arange(n))))
    by_subject = sparse.vstack([members * column for column in axes.T], format="csr")
    products = (axes[:, :, None] * axes[:, None]).reshape(n, -1)
    # limma joins the t statistics of several classes by their correlation without weights.
    scales = np.linalg.norm(contrasts, axis=1, keepdims=True)
    contrasts = quotient(contrasts, scales)[scales[:, 0] > COLLINEAR]
    whiten = np.linalg.pinv(contrasts)
    explained, residual = np.empty((2, Y.shape[1]))
    batch_size = max(64, BATCH_VALUES // (n + n_axes * (n_axes + members.shape[0])))
    for start in range(0, Y.shape[1], batch_size):
        genes = slice(start, start + batch_size)
        w, y = np.ascontiguousarray(W[:, genes]), Y[:, genes]
        totals = members @ w
        y = y - (members @ (w * y) / totals)[model.full.subjects]
        shared = ((by_subject @ w).reshape(n_axes, *totals.shape) / np.sqrt(totals)).transpose(2, 0, 1).copy()
        inverse = np.linalg.inv(
            (w.T @ products).reshape(-1, n_axes, n_axes) - shared @ shared.transpose(0, 2, 1)
        )
        along = (w * y).T @ axes
        beta = np.einsum("gab,gb->ga", inverse, along)
        residual[genes] = np.einsum("ig,ig,ig->g", w, y, y) - np.einsum("ga,ga->g", beta, along)
        variances = np.einsum("ca,gab,cb->gc", contrasts, inverse[:, -tested:, -tested:], contrasts)
        t = beta[:, -tested:] @ contrasts.T / np.sqrt(variances)
        explained[genes] = ((t @ whiten.T) ** 2).sum(axis=1)
    return Squares(explained, np.maximum(residual, 0), tested, model.df)


class Voom(CountSelector):
    """Scores are the absolute moderated t for two classes or a quantity, and the moderated F for more.

    The steps are `filterByExpr`, TMM, `voom`, `lmFit` and `eBayes`, and equal those of limma 3.54 to 1e-9.
    Genes that fail the filter rank last. As in limma, F changes a little with the class that sorts first.
    """

    cost = 0.1

    def test(self, counts: np.ndarray, model: LinearModel) -> np.ndarray:
        return moderated_statistic(weighted_squares(*voom(counts, model), model))
