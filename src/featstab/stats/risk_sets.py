"""Who is at risk at each event of a survival study, and the estimates that need no more than that."""

from itertools import pairwise

import numpy as np
from scipy import sparse

from featstab.support.errors import InputError

#: Up to so many values, numpy's own cumulative sum is the quicker.
FEW_VALUES = 4096


def _accumulate(rows: np.ndarray) -> None:
    """Replace each row by the sum of the rows up to it, in pairs (Blelloch 1990).

    This adds whole rows at a time. `np.cumsum` walks down each column, which takes several times as long.
    """
    if rows.size <= FEW_VALUES or len(rows) == 1:
        np.cumsum(rows, axis=0, out=rows)
    else:
        rows[1::2] += rows[:-1:2]
        _accumulate(rows[1::2])
        rows[2::2] += rows[1:-1:2]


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
        steps = np.arange(ties.sum())
        gone = (steps - self._firsts[self._time]) / ties[self._time] * efron
        # Steps x times and times x samples. Their product would grow with the square of the ties.
        self._gone = sparse.csr_array((gone, (steps, self._time)))
        self._gone.eliminate_zeros()
        self._tied, self._joining_by_sample = by_time(event), self._joining.T
        edges = np.flatnonzero(np.diff(times // len(y), prepend=-1, append=-1))
        self._strata = [slice(*ends) for ends in pairwise(edges)]
        #: The sample whose event each step stands for.
        self.failing = np.flatnonzero(event)[np.argsort(joins[event], kind="stable")]

    def sums(self, values: np.ndarray) -> np.ndarray:
        """Give a row for each step: the sum of `values`, which has one for each sample, over its risk set."""
        totals = self._joining @ values
        for stratum in self._strata:
            _accumulate(totals[stratum])
        if len(totals) < len(self._time):
            totals = totals[self._time]
        return totals - self._gone @ (self._tied @ values) if self._gone.nnz else totals

    def exposure(self, hazards: np.ndarray) -> np.ndarray:
        """Give a row for each sample: the sum of the steps' `hazards` while it is at risk."""
        totals = np.add.reduceat(hazards, self._firsts)
        for stratum in self._strata:
            _accumulate(totals[stratum][::-1])
        totals = self._joining_by_sample @ totals
        return totals - self._tied.T @ (self._gone.T @ hazards) if self._gone.nnz else totals


def cumulative_hazard(y: np.ndarray) -> np.ndarray:
    """Give Nelson and Aalen's cumulative hazard at each sample's own time: the events expected of it."""
    if not y["event"].any():
        return np.zeros(len(y))
    risk = RiskSets(y, efron=False)
    return risk.exposure(1 / risk.sums(np.ones(len(y))))
