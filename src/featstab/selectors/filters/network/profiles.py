"""What each outcome looks like in the genes, and how far a patient shows it: a diagonal discriminant."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from featstab.stats.linear_model import LinearModel
from featstab.stats.moments import class_moments
from featstab.stats.outcome import Kind, Outcome
from featstab.stats.risk_sets import cumulative_hazard


def padded(s: np.ndarray) -> np.ndarray:
    """Add to s its median over the genes that vary, so that a tiny deviation makes no gene look strong."""
    return s + (np.median(s[s > 0]) if s.any() else 1)


@dataclass(frozen=True, eq=False)
class Profiles:
    """Genes are measured from `centre` in units of `scale`, their padded deviation at a given outcome.

    `effects` has a row for each class, its mean, or else one row: the slope on the quantity, or on the events
    beyond those expected. `baseline` has no row for classes, the mean of a quantity in one row and column,
    or the training times beside their cumulative hazards.
    """

    centre: np.ndarray
    scale: np.ndarray
    effects: np.ndarray
    baseline: np.ndarray

    @classmethod
    def learn(cls, X: np.ndarray, outcome: Outcome) -> Self:
        """Learn the profiles of X (samples x genes)."""
        centre, y = X[0] + (X - X[0]).mean(axis=0), outcome.values
        if outcome.kind == "classes":
            moments = class_moments(X, y)
            scale = padded(np.sqrt(moments.variance.clip(0)))
            return cls(centre, scale, (moments.means - centre) / scale, np.empty((0, 0)))
        model = LinearModel.of(outcome)
        scale = padded(np.sqrt(model.squares(X).variance))
        if outcome.kind == "survival":
            times, first = np.unique(y["time"], return_index=True)
            baseline = np.column_stack([times, cumulative_hazard(y)[first]])
        else:
            baseline = np.array([[y.mean()]])
        return cls(centre, scale, model.coefficients(X) / scale, baseline)

    @property
    def kind(self) -> Kind:
        """Tell the kind of outcome from the columns of `baseline`, since a saved model holds only arrays."""
        if not self.baseline.size:
            return "classes"
        return "continuous" if self.baseline.shape[1] == 1 else "survival"

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Give the number of the nearest class, or else the nearest place along the one profile."""
        along = (X - self.centre) / self.scale @ self.effects.T
        squares = (self.effects**2).sum(axis=1)
        if self.kind == "classes":
            return np.argmax(along - squares / 2, axis=1)
        return along[:, 0] / (squares[0] or 1) + (self.baseline[0, 0] if self.kind == "continuous" else 0)

    def support(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Multiply each sample's deviations (samples x genes) by those that its outcome predicts."""
        if self.kind == "classes":
            expected = self.effects[y]
        elif self.kind == "continuous":
            expected = np.outer(y - self.baseline[0, 0], self.effects)
        else:
            times, hazards = self.baseline.T
            by_then = np.append(0, hazards)[np.searchsorted(times, y["time"], side="right")]
            expected = np.outer(y["event"] - by_then, self.effects)
        return expected * (X - self.centre) / self.scale
