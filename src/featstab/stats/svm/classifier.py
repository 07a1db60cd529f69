"""Tell classes apart by a linear SVM for each pair of them, as scikit-learn's `SVC` does."""

from collections.abc import Callable
from itertools import combinations

import numpy as np

from featstab.stats.svm.dual import solve_dual
from featstab.stats.svm.tall import is_tall, solve_in_parts


def _hyperplane(samples: np.ndarray, sign: np.ndarray, C: np.ndarray) -> np.ndarray:
    """Give the weights, and then the intercept, for labels `sign` of -1.0 and 1.0 and each sample's C."""
    c = np.zeros(len(sign))
    if is_tall(samples.shape[1], len(sign)):
        solve_in_parts(samples, sign, C, c)
    else:
        solve_dual(samples @ samples.T, sign, sign, C, c)
    weights = c @ samples
    residual = sign - samples @ weights
    # These two bounds on the intercept meet, unless no sample lies on the margin.
    least, most = residual[c < np.maximum(C * sign, 0)].max(), residual[c > np.minimum(C * sign, 0)].min()
    return np.append(weights, (least + most) / 2)


def balanced_svm(X: np.ndarray, y: np.ndarray, n_classes: int) -> Callable[[np.ndarray], np.ndarray]:
    """Fit with C = 1 and classes of equal weight. Give a function from samples to their score for each class.

    Of two classes, the second scores its margin. Of more, each scores the pairs that it wins, and its
    margins part the ties.

    Args:
        X: Samples x genes.
        y: Each sample's class, as a code from 0.
        n_classes: The number of classes.
    """
    C, pairs = len(y) / n_classes / np.bincount(y)[y], list(combinations(range(n_classes), 2))
    planes = np.empty((len(pairs), X.shape[1] + 1))
    for plane, (first, second) in zip(planes, pairs, strict=True):
        rows = (y == first) | (y == second)
        plane[:] = _hyperplane(X[rows], np.where(y[rows] == second, 1.0, -1.0), C[rows])
    firsts, seconds = np.eye(n_classes)[np.transpose(pairs)]

    def scores(other: np.ndarray) -> np.ndarray:
        margins = other @ planes[:, :-1].T + planes[:, -1]
        if n_classes == 2:
            return margins * seconds
        wins, total = (margins > 0) @ seconds + (margins <= 0) @ firsts, margins @ (seconds - firsts)
        return wins + total / (3 * (np.abs(total) + 1))

    return scores
