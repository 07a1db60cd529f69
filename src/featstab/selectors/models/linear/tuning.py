"""The held-out deviance of penalised fits, by which their penalties are chosen."""

import numpy as np
from scipy.special import expit

from featstab.selectors.models.linear import losses
from featstab.selectors.models.linear.columns import Part, parts_of
from featstab.selectors.models.linear.regression import (
    TUNING_TOLERANCE,
    PenalisedRegression,
    Penalty,
    as_response,
)
from featstab.stats.outcome import Outcome

#: A search ends once lambda1 has fallen by this factor with no gain of this share of the first deviance.
PATIENCE, GAIN = 4.0, 1e-3
#: Below this share of the first lambda1, further gains are smaller than those just made.
LATE = 0.02
#: Below this share it is the network that holds a smoothed fit, whose tolerance need not shrink further.
LOOSE = 0.1
#: As in glmnet, no held-out probability counts as closer than this to 0 or 1.
CLIP = 1e-5


class InnerFold:
    """A regression on the training samples of one inner fold, and the samples that judge its fits."""

    def __init__(self, X: np.ndarray, outcome: Outcome, penalty: Penalty, training: Part) -> None:
        self.outcome, self.test = outcome, ~np.isin(np.arange(len(X)), training.rows)
        self.regression = PenalisedRegression(X, outcome, penalty, training)
        if outcome.kind == "survival":
            self._everyone, self._order = as_response(outcome)

    def deviance(self, path: np.ndarray) -> np.ndarray:
        """Compute the deviance per held-out sample, for each fit of a path."""
        if self.outcome.kind == "survival":
            return np.array(
                [self._cox_deviance(eta) for eta in self.regression.predictions(path, self._order)]
            )
        eta, y = self.regression.predictions(path, np.flatnonzero(self.test)), self.outcome.values[self.test]
        if self.outcome.kind == "continuous":
            return ((y - eta) ** 2).mean(axis=1)
        return -2 * np.log(np.clip(expit(np.where(y == 1, eta, -eta)), CLIP, 1 - CLIP)).mean(axis=1)

    def _cox_deviance(self, eta: np.ndarray) -> float:
        """Compute what the held-out samples add to Cox's deviance (Verweij and van Houwelingen 1993)."""
        training = eta[~self.test[self._order]]
        added = len(eta) * losses.loss(self._everyone, eta)
        added -= len(training) * losses.loss(self.regression.response, training)
        return 2 * added / (len(eta) - len(training))


def cross_validate(
    X: np.ndarray,
    outcome: Outcome,
    penalty: Penalty,
    fold: np.ndarray,
    lambda1: np.ndarray,
    lambda2: np.ndarray,
    limit: int | None = None,
    past_minimum: bool = True,
    tol: float = TUNING_TOLERANCE,
) -> np.ndarray:
    """Average the held-out deviance over the folds, as lambda2 x lambda1. It is infinite where a path ended.

    Without `past_minimum`, the paths for a lambda2 end once their deviance has stopped falling.
    """
    training_sets = parts_of(X, [fold != f for f in np.unique(fold[fold >= 0])])
    folds = [InnerFold(X, outcome, penalty, training) for training in training_sets]
    deviance = np.full((len(lambda2), len(lambda1)), np.inf)
    for row, network in zip(deviance, lambda2, strict=True):
        loosened = network > 0 and not past_minimum
        tols = tol * np.maximum(1, (LOOSE if loosened else 0) * lambda1[0] / lambda1)
        paths = [(f, f.regression.start(), f.regression.smoothing(network)) for f in folds]
        done, end = 0, len(lambda1)
        while done < end:
            stop = end if past_minimum else _next_stop(row[:end], lambda1, done, deviance.min())
            if stop == done:
                break
            each = []
            for f, state, smoothing in paths:
                path = f.regression.advance(state, lambda1[:stop], done, tols[:stop], limit, smoothing)
                each.append(f.deviance(path))
                if done + len(path) < stop:  # Where one fold's path ends, all do.
                    stop = end = done + len(path)
            row[done:stop] = np.mean([found[: stop - done] for found in each], axis=0)
            done = stop
    return deviance


def _next_stop(deviance: np.ndarray, lambda1: np.ndarray, done: int, best: float) -> int:
    """Count the penalties after which a search would end, if those beyond the first `done` gained nothing.

    The last fits of a path cost by far the most, so none is made that the search might not need.
    """
    if not done:
        return 1
    stops = range(done, len(deviance))
    return next((n for n in stops if has_levelled(deviance[:n], lambda1[:n], best)), len(deviance))


def has_levelled(deviance: np.ndarray, lambda1: np.ndarray, best: float) -> bool:
    """Tell whether a path's smallest penalties gained nothing, or too little to catch up with the `best`."""
    gain = deviance[lambda1 >= PATIENCE * lambda1[-1]].min(initial=np.inf) - deviance.min()
    behind = deviance.min() - best if lambda1[-1] < LATE * lambda1[0] else 0.0
    return bool(gain <= max(GAIN * deviance[0], behind))
