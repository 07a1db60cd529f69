"""Fit and test Cox's model (Cox 1972) by its partial likelihood."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from featstab.stats.blocks import Matrix, by_blocks
from featstab.stats.covariates import Coding, as_levels
from featstab.stats.risk_sets import RiskSets
from featstab.support.errors import InputError, unknown

#: Information below this share of what it was computed from is rounding error.
NO_INFORMATION = 1e-11
#: The events may vary this many times more than the model expects before their own variance counts.
EXCESS = 3
NEWTON_STEPS = 60
#: The covariate that is stratified by, unless others are named.
BATCH = "batch"


def cox_terms(
    covariates: pd.DataFrame | None, strata: Sequence[str] | None = None
) -> tuple[np.ndarray | None, np.ndarray | None]:
    """Give each sample's stratum, and the other covariates as numbers.

    Args:
        covariates: The batch and the covariates, a row for each sample.
        strata: The columns to stratify by. By default, the batch.
    """
    table = pd.DataFrame() if covariates is None else covariates.rename(columns=str)
    names = [name for name in table if name.lower() == BATCH] if strata is None else list(strata)
    for name in names:
        if table.empty:
            raise InputError(f'strata names "{name}", but there are no covariates; give it as a covariate')
        if name not in table:
            raise unknown("covariate in strata", name, table.columns)
    codes = pd.MultiIndex.from_arrays([as_levels(table[n]) for n in names]).factorize()[0] if names else None
    rest = table.drop(columns=names)
    return codes, None if rest.empty else Coding.learn(rest).matrix(rest)


def _likelihood(risk: RiskSets, Z: np.ndarray, beta: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Compute each model's log partial likelihood, its gradient and its information."""
    eta = np.einsum("imq,mq->im", Z, beta)
    eta -= eta.max(axis=0)
    weights = np.exp(eta)
    totals = risk.sums(weights)
    expected = weights * risk.exposure(1 / totals)
    sums = risk.sums((weights[:, :, None] * Z).reshape(len(Z), -1))
    means = sums.reshape(-1, *beta.shape) / totals[:, :, None]
    information = (expected[:, :, None] * Z).transpose(1, 2, 0) @ Z.transpose(1, 0, 2)
    information -= means.transpose(1, 2, 0) @ means.transpose(1, 0, 2)
    gradient = np.einsum("im,imq->mq", risk.event[:, None] - expected, Z)
    return eta[risk.event].sum(axis=0) - np.log(totals).sum(axis=0), gradient, information


def fit_cox(risk: RiskSets, Z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Fit several Cox models, with Z as samples x models x columns, and give their coefficients.

    Also tells which of them are finite. The likelihood of the others has no maximum, as for a batch without
    an event, and they are followed until it no longer rises.
    """
    scale = np.where((spread := Z.std(axis=0)) > 0, spread, 1)
    Z = (Z - Z.mean(axis=0)) / scale
    beta, step, length = np.zeros(Z.shape[1:]), np.zeros(Z.shape[1:]), np.ones(Z.shape[1])
    best, moving = np.full(Z.shape[1], -np.inf), np.arange(Z.shape[1])
    for _ in range(NEWTON_STEPS):
        trial = beta[moving] + length[moving, None] * step[moving]
        with np.errstate(all="ignore"):
            value, gradient, information = _likelihood(risk, Z[:, moving], trial)
        better = (value >= best[moving] - 1e-9) & np.isfinite(information).all(axis=(1, 2))
        taken, gradient = moving[better], gradient[better]
        beta[taken], best[taken] = trial[better], value[better]
        ridge = NO_INFORMATION * risk.event.sum() * np.eye(Z.shape[2])
        step[taken] = np.linalg.solve(information[better] + ridge, gradient[:, :, None])[:, :, 0]
        length[moving] = np.where(better, 1, length[moving] / 4)
        settled = taken[(gradient * step[taken]).sum(axis=1) < 1e-9]
        # Near a maximum the next step is tiny, and doubles the correct digits.
        beta[settled] += np.where(np.abs(step[settled]) < 1e-3, step[settled], 0)
        if not (moving := np.setdiff1d(moving, settled)).size:
            break
    return beta / scale, np.abs(step) < 1e-3


@dataclass(frozen=True)
class Score:
    """For each gene, the slope of the log likelihood where the gene has no effect, and two variances of it.

    `information` is the variance that the model expects. `observed` is that which the events show: the
    sum of their squared distances from the means of their risk sets (Schoenfeld's residuals).
    """

    u: np.ndarray
    information: np.ndarray
    observed: np.ndarray

    @property
    def variance(self) -> np.ndarray:
        """The information, with a floor for genes that a few outlying events carry.

        One that is non-zero in the first event alone would get a z of sqrt(n); this holds it to sqrt(EXCESS).
        """
        return np.maximum(self.information, self.observed / EXCESS)

    @property
    def z(self) -> np.ndarray:
        """The test statistic, positive for a higher hazard, and NaN where a gene has no information."""
        return self.u / np.sqrt(np.where(self.information > 0, self.variance, np.nan))


def score(X: Matrix, risk: RiskSets, Z: np.ndarray | None = None) -> Score:
    """Compute the score of adding each gene to the Cox model of the covariates.

    Args:
        X: Samples x genes.
        risk: The samples' risk sets.
        Z: The covariates, as samples x columns.
    """
    Z = np.empty((len(X), 0)) if Z is None else Z
    eta = Z @ fit_cox(risk, Z[:, None])[0][0] if Z.size else np.zeros(len(X))
    weights = np.exp(eta - eta.max())
    totals = risk.sums(weights)
    expected = weights * risk.exposure(1 / totals)

    def risk_set_means(values: np.ndarray) -> np.ndarray:
        sums = risk.sums(values * weights[:, None] if eta.any() else values)
        return np.divide(sums, totals[:, None], out=sums)

    # The covariates, along axes that have an information of 1.
    Z = Z / np.where((spread := Z.std(axis=0)) > 0, spread, 1)
    own_means = risk_set_means(Z)
    sizes, axes = np.linalg.eigh((expected * Z.T) @ Z - own_means.T @ own_means)
    free = sizes > NO_INFORMATION * risk.event.sum()
    Z, own_means = (values @ (axes[:, free] / np.sqrt(sizes[free])) for values in (Z, own_means))

    def parts(block: np.ndarray) -> np.ndarray:
        block = np.subtract(block, block[expected.argmax()], dtype=np.float64, order="C")
        means, residuals = risk_set_means(block), block[risk.failing]
        residuals -= means
        shared = (expected * Z.T) @ block - own_means.T @ means
        if Z.size:
            residuals -= (Z[risk.failing] - own_means) @ shared
        squares = expected @ np.square(block, out=block)
        information = squares - np.einsum("sj,sj->j", means, means) - np.einsum("qj,qj->j", shared, shared)
        found = residuals.sum(axis=0), information, np.einsum("sj,sj->j", residuals, residuals)
        return np.where(information > NO_INFORMATION * squares, found, 0)

    return Score(*by_blocks(parts, X))
