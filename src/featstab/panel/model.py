"""A panel's arithmetic: from its genes' log values to scores."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from pydantic import BaseModel, ConfigDict, PositiveFloat
from scipy.special import log_softmax

from featstab.datasets.preprocessing.split import Preprocessing
from featstab.stats.outcome import Outcome
from featstab.stats.prediction.batches import WithinBatches
from featstab.stats.prediction.kinds import PREDICTIONS
from featstab.stats.prediction.models import Linear, standardise

#: The held-out models that are no more than weights.
LINEAR = ("logistic", "tuned_logistic", "centroid", "ridge", "ridge_cox")


class Part(BaseModel):
    """A part of the stored format."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class LockedModel(Part):
    """For each gene: what fills a gap, its mean and SD, and its weight in each column of scores.

    `calibration` has a factor for each class, which multiplies the scores of a sample that is called it.
    """

    name: str
    medians: tuple[float, ...]
    means: tuple[float, ...]
    sds: tuple[float, ...]
    weights: tuple[tuple[float, ...], ...]
    intercepts: tuple[float, ...]
    calibration: tuple[PositiveFloat, ...]

    @classmethod
    def train(
        cls, name: str, X: np.ndarray, outcome: Outcome, batches: np.ndarray, calibration: Sequence[float]
    ) -> Self:
        """Fit the named model to samples x genes, within `batches` as a run does in each split."""
        learned = Preprocessing.learn(X)
        within = WithinBatches.learn(learned.fill(X), outcome, batches)
        X = within.in_any_batch()
        linear = PREDICTIONS[outcome.kind].models[name][0](standardise(X, X), within.outcome)
        assert isinstance(linear, Linear)
        return cls(
            name=name,
            medians=learned.medians.tolist(),
            means=X.mean(axis=0).tolist(),
            sds=np.where((X[0] != X).any(axis=0), X.std(axis=0), 0).tolist(),
            weights=linear.weights.tolist(),
            intercepts=linear.intercepts.tolist(),
            calibration=tuple(calibration),
        )

    def standardised(self, X: np.ndarray) -> np.ndarray:
        """Express samples x genes in the units of the training samples, without gaps."""
        centred, sds = np.where(np.isnan(X), self.medians, X) - self.means, np.array(self.sds)
        return np.divide(centred, sds, out=np.zeros(X.shape), where=sds > 0)

    def scores(self, Z: np.ndarray) -> np.ndarray:
        """Give samples x columns: the log-probability of each class, the predicted value, or the risk."""
        # A matrix product would round a sample's sum differently in different company.
        scores = np.tile(self.intercepts, (len(Z), 1))
        for values, weights in zip(Z.T, self.weights, strict=True):
            scores += np.outer(values, weights)
        if not self.calibration:
            return scores
        return log_softmax(scores * np.array(self.calibration)[scores.argmax(axis=1), None], axis=1)
