"""voom (Law et al. 2014): LIMMA on log counts per million, each weighted by its expected precision."""

import numpy as np
from scipy import sparse

from featstab.selectors.filters.counts.lowess import lowess
from featstab.selectors.filters.counts.reads import CountSelector
from featstab.stats.linear_model import LinearModel, Squares
from featstab.stats.moderation import moderated_statistic
from featstab.stats.tmm import tmm_factors

SPAN = 0.5
#: The weighted fits are solved in batches of about this many numbers.
BATCH_VALUES = 2**18


def voom(counts: np.ndarray, design: LinearModel) -> tuple[np.ndarray, np.ndarray]:
    """Log2 counts per million after TMM, and their weights, both samples x genes."""
    offsets = np.log2((counts.sum(axis=1) * tmm_factors(counts) + 1) / 1e6)[:, None]
    log_counts = np.log2(counts + 0.5)
    log_cpm = log_counts - offsets
    residuals = design.residuals(log_cpm)
    root_sd = (np.einsum("ij,ij->j", residuals, residuals) / design.df) ** 0.25
    trend = np.interp(log_counts - residuals, *lowess(log_counts.mean(axis=0), root_sd, SPAN))
    # Genes without any variance could draw the trend to 0.
    return log_cpm, 1 / np.square(np.square(np.maximum(trend, 1e-3)))


def weighted_squares(Y: np.ndarray, W: np.ndarray, design: LinearModel) -> Squares:
    """The weighted fit of each column of Y, with the subjects' levels solved for first."""
    D, contrasts = design.full.axes, design.contrasts
    (n, q), tested = D.shape, design.tested.shape[1]
    members = sparse.csr_array((np.ones(n), (design.full.subjects, np.arange(n))))
    by_subject = sparse.vstack([members * column for column in D.T], format="csr")
    products = (D[:, :, None] * D[:, None]).reshape(n, -1)
    # limma joins the t statistics of several classes by their correlation without weights.
    scales = np.linalg.norm(contrasts, axis=1, keepdims=True)
    contrasts = (contrasts / np.maximum(scales, 1e-300))[scales[:, 0] > 1e-9]
    whiten = np.linalg.pinv(contrasts)
    explained, residual = np.empty((2, Y.shape[1]))
    width = max(64, BATCH_VALUES // (n + q * (q + members.shape[0])))
    for start in range(0, Y.shape[1], width):
        genes = slice(start, start + width)
        w, y = np.ascontiguousarray(W[:, genes]), Y[:, genes]
        totals = members @ w
        y = y - (members @ (w * y) / totals)[design.full.subjects]
        shared = ((by_subject @ w).reshape(q, *totals.shape) / np.sqrt(totals)).transpose(2, 0, 1).copy()
        inverse = np.linalg.inv((w.T @ products).reshape(-1, q, q) - shared @ shared.transpose(0, 2, 1))
        along = (w * y).T @ D
        beta = np.einsum("gab,gb->ga", inverse, along)
        residual[genes] = np.einsum("ig,ig,ig->g", w, y, y) - np.einsum("ga,ga->g", beta, along)
        variances = np.einsum("ca,gab,cb->gc", contrasts, inverse[:, -tested:, -tested:], contrasts)
        t = beta[:, -tested:] @ contrasts.T / np.sqrt(variances)
        explained[genes] = ((t @ whiten.T) ** 2).sum(axis=1)
    return Squares(explained, np.maximum(residual, 0), tested, design.df)


class Voom(CountSelector):
    """Scores are the absolute moderated t for two classes or a quantity, and the moderated F for more."""

    cost = 0.1

    def test(self, counts: np.ndarray, design: LinearModel) -> np.ndarray:
        return moderated_statistic(weighted_squares(*voom(counts, design), design))
