"""A panel's arithmetic: from its genes' log values to scores. Validation and real use both go through it."""

from typing import Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict
from scipy.special import log_softmax

from featstab.datasets.preprocessing.split import Preprocessing
from featstab.stats.covariates import Adjustment
from featstab.stats.outcome import Outcome
from featstab.stats.prediction.kinds import PREDICTIONS
from featstab.stats.prediction.models import Linear, standardise

#: The held-out models that are no more than weights.
LINEAR = ("logistic", "tuned_logistic", "centroid", "ridge", "ridge_cox")


class Part(BaseModel):
    """A part of the stored format."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Model(Part):
    """For each gene: what fills a gap, its mean and SD, and its weight in each column of scores."""

    name: str
    medians: tuple[float, ...]
    means: tuple[float, ...]
    sds: tuple[float, ...]
    weights: tuple[tuple[float, ...], ...]
    intercepts: tuple[float, ...]

    @classmethod
    def train(cls, name: str, X: np.ndarray, outcome: Outcome, batches: pd.DataFrame | None) -> Self:
        """From samples x genes. It learns from differences within `batches`, and never needs them again."""
        learned = Preprocessing.learn(X)
        X = learned.fill(X)
        if batches is not None:
            X = Adjustment.learn(X, batches).apply(X, batches)
        linear = PREDICTIONS[outcome.kind].models[name][0](standardise(X, X), outcome)
        assert isinstance(linear, Linear)
        return cls(
            name=name,
            medians=learned.medians.tolist(),
            means=X.mean(axis=0).tolist(),
            sds=np.where((X[0] != X).any(axis=0), X.std(axis=0), 0).tolist(),
            weights=linear.weights.tolist(),
            intercepts=linear.intercepts.tolist(),
        )

    def standardised(self, X: np.ndarray) -> np.ndarray:
        """Samples x genes in the units of the training samples, without gaps."""
        centred, sds = np.where(np.isnan(X), self.medians, X) - self.means, np.array(self.sds)
        return np.divide(centred, sds, out=np.zeros(X.shape), where=sds > 0)

    def scores(self, Z: np.ndarray) -> np.ndarray:
        """Samples x columns: the log-probability of each class, the predicted value, or the risk."""
        # A matrix product would round a sample's sum differently in different company.
        scores = np.tile(self.intercepts, (len(Z), 1))
        for values, weights in zip(Z.T, self.weights, strict=True):
            scores += np.outer(values, weights)
        return log_softmax(scores, axis=1) if scores.shape[1] > 1 else scores
