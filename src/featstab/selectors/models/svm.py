"""The weights of a linear SVM on standardised data, and SVM-RFE (Guyon et al. 2002)."""

import numpy as np
from scipy.linalg.blas import dsyrk

from featstab.selectors.base import Selector, parameters
from featstab.selectors.checks import require_number
from featstab.selectors.memo import remembered
from featstab.selectors.models.elimination import eliminate, require_step
from featstab.stats.moments import pooled_moments
from featstab.stats.ranking import TIE_TOLERANCE
from featstab.stats.svm.dual import row_products, solve_dual
from featstab.stats.svm.tall import FRINGE, is_tall, solve_in_parts
from featstab.support.kernels import kernel

#: Weights below this, or below this share of a small C, are the solver's rounding error.
NO_WEIGHT = 1e-8
#: The Gram matrix is summed afresh once the features have become this many times fewer.
REFRESH = 16


def features_and_gram(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give Z and Z'Z as `ShrinkingSVM` takes them. A feature gets variance 1 (divisor n), or is all 0."""
    moments = pooled_moments(X)
    Z = np.subtract(X.T, moments.means.T, order="C")
    Z /= np.sqrt(np.where(moments.within > 0, moments.within / len(X), 1))[:, None]
    return Z, np.empty((0, 0)) if is_tall(*Z.shape) else Z.T @ Z


@kernel()
def _mirror(gram: np.ndarray) -> None:
    """Copy the lower triangle to the upper."""
    for i in range(len(gram)):
        row, column = gram[i, i:], gram[i:, i]
        for j in range(len(row)):
            row[j] = column[j]


class ShrinkingSVM:
    """A linear SVM on Z (features x samples) with Gram matrix Z'Z, refitted cheaply as features leave.

    Where the samples far outnumber the features, the Gram matrix is not used, and may be empty.
    """

    def __init__(self, Z: np.ndarray, gram: np.ndarray, positive: np.ndarray, C: float) -> None:
        self.Z, self.gram, self.C = Z, gram.copy(), np.full(len(positive), float(C))
        self.sign = np.where(positive, 1.0, -1.0)
        self.dual = np.zeros(len(positive))
        self.n_summed = len(Z)

    def weigh(self, remaining: np.ndarray, dropped: np.ndarray) -> np.ndarray:
        """Refit once `dropped` have left, and give the absolute weights of the `remaining` features."""
        if is_tall(len(remaining), len(self.dual)):
            solve_in_parts(np.ascontiguousarray(self.Z[remaining].T), self.sign, self.C, self.dual)
        else:
            self._shrink(remaining, dropped)
            solve_dual(self.gram, self.sign, self.sign, self.C, self.dual)
        weights = np.abs(row_products(self.Z, remaining, self.dual))
        # The solver's last digits must not rank weights of 0. That is all of them where no feature helps.
        top = weights.max()
        return weights * (weights > TIE_TOLERANCE * top) * (top > NO_WEIGHT * min(self.C[0], 1))

    def _shrink(self, remaining: np.ndarray, dropped: np.ndarray) -> None:
        """Take the dropped features out of the Gram matrix."""
        if REFRESH * len(remaining) < self.n_summed:
            # Sum afresh, before the rounding errors of the large matrix swamp the small one.
            part, self.n_summed = self.Z[remaining], len(remaining)
            self.gram = part.T @ part
        elif len(dropped):
            dsyrk(-1.0, self.Z[dropped].T, beta=1.0, c=self.gram.T, overwrite_c=True)
            _mirror(self.gram)


@parameters
class SVM(Selector):
    """Scores are the absolute weights of a hinge-loss linear SVM on standardised data.

    It is scikit-learn's `SVC(kernel="linear")`, solved to a tolerance of 1e-10, since the usual 1e-3 can swap
    features of nearly equal weight. Several classes are taken one against the rest, not in pairs.

    Args:
        C: A smaller value regularises more. With far more features than samples, a larger one changes
            nothing.
    """

    C: float = 1.0

    binary_only = True
    cost = 0.04

    def check_parameters(self) -> None:
        require_number("C", self.C, above=0)

    def memory(self, n_samples: int, n_features: int) -> int:
        held = min(n_samples, 2 * (n_features + 2 * FRINGE))
        return super().memory(n_samples, n_features) + 5 * 8 * held**2

    def score_features(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        return self._score_classes(X, [y == 1])[0]

    def _score_classes(self, X: np.ndarray, members: list[np.ndarray]) -> list[np.ndarray]:
        Z, gram = remembered(self, features_and_gram, X)
        return [
            self._scores_of(ShrinkingSVM(Z, gram, member, self.C), np.arange(len(Z))) for member in members
        ]

    def _scores_of(self, model: ShrinkingSVM, features: np.ndarray) -> np.ndarray:
        return model.weigh(features, features[:0])


@parameters
class SVMRFE(SVM):
    """Scores are the places in the order of elimination: each SVM drops its genes of least weight.

    With `step=1` that is the order of scikit-learn's `RFE`. Unlike there, genes that are dropped together are
    ordered by their weights, and genes that tie at the cut are dropped together and stay tied.

    Args:
        step: The genes dropped at each step: a count, or a share of those that remain.
    """

    step: float = 0.1

    cost = 0.25

    def check_parameters(self) -> None:
        super().check_parameters()
        require_step(self.step)

    def _scores_of(self, model: ShrinkingSVM, features: np.ndarray) -> np.ndarray:
        return eliminate(model.weigh, features, self.step)
