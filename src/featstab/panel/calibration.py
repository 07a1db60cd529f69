"""Making a panel as sure of its calls as it was right on held-out samples."""

import numpy as np
import pandas as pd
from scipy.optimize import minimize_scalar
from scipy.special import softmax, xlog1py, xlogy

from featstab.stats.prediction.metrics import Observed

#: The calls of the other classes count as this many samples, which steadies a class that is seldom called.
BORROWED = 5
#: A factor lies between 1 / this and this.
WIDEST = 1000


def calibration_factors(predictions: pd.DataFrame, truth: Observed) -> list[float]:
    """Find, for each class, the factor on the log odds that best predicts whether a call of it is right.

    This is temperature scaling (Guo et al. 2017), which changes no call. Each class has a factor of its own,
    since calls of a rare class are right less often.

    Args:
        predictions: The rows of a run's table `predictions` for one list.
        truth: The outcome of each row's sample.
    """
    y, classes = truth.outcome.values, len(truth.outcome.classes)
    if predictions.empty or not classes:
        return [1.0] * classes
    shares = np.array([text.split() for text in predictions["scores"]], dtype=float)
    logs, called = np.log(np.maximum(shares, np.finfo(float).tiny)), shares.argmax(axis=1)
    # Samples count as they do in the metrics, so a call that follows from the batch earns no trust.
    weights = truth.weights[np.arange(len(y)), y] / (1 - np.bincount(y) / len(y))[y]
    weights *= predictions["sample"].nunique() / len(y)

    def factor(code: int) -> float:
        counted = weights * np.where(called == code, 1, BORROWED / (weights.sum() + BORROWED))
        # Platt's (1999) targets: a few calls without an error do not show that there will be none.
        doubt = 1 / (counted.sum() + 2)
        right = np.where(called == y, 1 - doubt, doubt)

        def loss(log_factor: float) -> float:
            sure = np.minimum(softmax(np.exp(log_factor) * logs, axis=1).max(axis=1), 1 - 1e-15)
            return -counted @ (xlogy(right, sure) + xlog1py(1 - right, -sure))

        return float(np.exp(minimize_scalar(loss, bounds=(-np.log(WIDEST), np.log(WIDEST))).x))

    return [factor(code) for code in range(classes)]
