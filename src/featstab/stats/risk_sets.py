"""Who is at risk at each event of a survival study, and the estimates that need no more than that."""

from itertools import pairwise

import numpy as np
from scipy import sparse

from featstab.support.errors import InputError


class RiskSets:
    """Who is at risk at each step, within strata. Each event is a step; tied events take theirs in turn.

    Args:
        y: A structured array with the fields `event` and `time`.
        strata: A code for each sample, if only samples of one stratum are compared.
        efron: Whether tied events leave the risk set by degrees, after Efron, or all stay, after Breslow.
    """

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
        self._joining_by_sample, self._gone_by_sample = self._joining.T, self._gone.T
        edges = np.flatnonzero(np.diff(times // len(y), prepend=-1, append=-1))
        self._strata = [slice(*ends) for ends in pairwise(edges)]
        #: The sample whose event each step stands for.
        self.failing = np.flatnonzero(event)[np.argsort(joins[event], kind="stable")]

    def sums(self, values: np.ndarray) -> np.ndarray:
        """Give a row for each step: the sum of `values`, which has one for each sample, over its risk set."""
        totals = self._joining @ values
        for stratum in self._strata:
            np.cumsum(totals[stratum], axis=0, out=totals[stratum])
        if len(totals) < len(self._time):
            totals = totals[self._time]
        return totals - self._gone @ values if self._gone.nnz else totals

    def exposure(self, hazards: np.ndarray) -> np.ndarray:
        """Give a row for each sample: the sum of the steps' `hazards` while it is at risk."""
        totals = np.add.reduceat(hazards, self._firsts)
        for stratum in self._strata:
            totals[stratum] = totals[stratum][::-1].cumsum(axis=0)[::-1]
        totals = self._joining_by_sample @ totals
        return totals - self._gone_by_sample @ hazards if self._gone.nnz else totals


def cumulative_hazard(y: np.ndarray) -> np.ndarray:
    """Give Nelson and Aalen's cumulative hazard at each sample's own time: the events expected of it."""
    if not y["event"].any():
        return np.zeros(len(y))
    risk = RiskSets(y, efron=False)
    return risk.exposure(1 / risk.sums(np.ones(len(y))))
