"""Cox's partial likelihood (Cox 1972), with Efron's or Breslow's rule for tied events."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import sparse

from featstab.support.errors import InputError

#: Information below this share of what it was computed from is rounding error.
NO_INFORMATION = 1e-11
#: The events may vary this many times more than the model expects before their own variance counts.
EXCESS = 3
NEWTON_STEPS = 60


class RiskSets:
    """Who is at risk at each step, within strata. Each event is a step; tied events take theirs in turn."""

    def __init__(self, y: np.ndarray, strata: np.ndarray | None = None, efron: bool = True) -> None:
        self.event = event = y["event"]
        if not event.any():
            raise InputError("every survival time is censored; at least one event is needed")
        stratum = np.zeros(len(y), dtype=np.intp) if strata is None else strata
        # With the latest time of each stratum first, a risk set is a cumulative sum.
        place = stratum * len(y) + np.unique(-y["time"], return_inverse=True)[1]
        times, ties = np.unique(place[event], return_counts=True)
        joins = np.searchsorted(times, place)
        at_risk = np.append(times // len(y), -1)[joins] == stratum

        def by_time(chosen: np.ndarray) -> sparse.csr_array:
            cells = joins[chosen], np.flatnonzero(chosen)
            return sparse.csr_array((np.ones(chosen.sum()), cells), shape=(len(times), len(y)))

        self._joining = by_time(at_risk)
        self._firsts = np.cumsum(ties) - ties
        self._time = np.repeat(np.arange(len(times)), ties)
        gone = (np.arange(ties.sum()) - self._firsts[self._time]) / ties[self._time] * efron
        self._gone = sparse.csr_array(by_time(event)[self._time] * gone[:, None])
        self._gone.eliminate_zeros()
        edges = np.flatnonzero(np.diff(times // len(y), prepend=-1, append=-1))
        self._strata = [slice(*ends) for ends in pairwise(edges)]
        #: The sample whose event each step stands for.
        self.failing = np.flatnonzero(event)[np.argsort(joins[event], kind="stable")]

    def sums(self, values: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        """Steps x columns: the sums of `values` (samples x columns) over each step's risk set."""
        joining, gone = (m if weights is None else (m * weights).tocsr() for m in (self._joining, self._gone))
        totals = joining @ values
        for stratum in self._strata:
            np.cumsum(totals[stratum], axis=0, out=totals[stratum])
        return totals[self._time] - gone @ values if len(totals) < len(self._time) else totals

    def exposure(self, hazards: np.ndarray) -> np.ndarray:
        """Samples x columns: the sums of `hazards` (steps x columns) over the steps that each is at risk."""
        totals = np.add.reduceat(hazards, self._firsts)
        for stratum in self._strata:
            totals[stratum] = totals[stratum][::-1].cumsum(axis=0)[::-1]
        return self._joining.T @ totals - self._gone.T @ hazards


def _likelihood(risk: RiskSets, Z: np.ndarray, beta: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each model's log partial likelihood, its gradient and its information."""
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
    """The coefficients (models x columns) of several Cox models, for Z as samples x models x columns.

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


def score(X: np.ndarray, risk: RiskSets, Z: np.ndarray | None = None) -> Score:
    """The score of adding each column of X to the Cox model of the covariates Z (samples x columns)."""
    Z = np.empty((len(X), 0)) if Z is None else Z
    eta = Z @ fit_cox(risk, Z[:, None])[0][0] if Z.size else np.zeros(len(X))
    weights = np.exp(eta - eta.max())
    totals = risk.sums(weights[:, None])
    expected = weights * risk.exposure(1 / totals)[:, 0]
    X = X - X[expected.argmax()]
    means, squares = risk.sums(X, weights) / totals, np.einsum("i,ij,ij->j", expected, X, X)
    information = squares - np.einsum("sj,sj->j", means, means)
    residuals = X[risk.failing] - means
    if Z.size:
        Z = Z / np.where((spread := Z.std(axis=0)) > 0, spread, 1)
        own_means = risk.sums(Z, weights) / totals
        sizes, axes = np.linalg.eigh((expected * Z.T) @ Z - own_means.T @ own_means)
        free = sizes > NO_INFORMATION * risk.event.sum()
        Z, own_means = (values @ (axes[:, free] / np.sqrt(sizes[free])) for values in (Z, own_means))
        shared = (expected * Z.T) @ X - own_means.T @ means
        information -= np.einsum("qj,qj->j", shared, shared)
        residuals -= (Z[risk.failing] - own_means) @ shared
    informed = information > NO_INFORMATION * squares
    observed = np.einsum("sj,sj->j", residuals, residuals)
    return Score(*np.where(informed, [residuals.sum(axis=0), information, observed], 0))
