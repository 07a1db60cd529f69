"""The losses of the penalised models and their derivatives: logistic, Gaussian, and Cox's after Breslow."""

from typing import NamedTuple

import numpy as np

from featstab.selectors.models.linear.columns import OPTIONS, inner_kernel
from featstab.support.kernels import kernel

LOGISTIC, GAUSSIAN, COX = range(3)


class Response(NamedTuple):
    """`y` holds labels 0 and 1, a quantity, or the events of samples that are sorted by time.

    For Cox, `deaths` counts the events of each time at the first sample that has that time.
    """

    family: int
    y: np.ndarray
    deaths: np.ndarray


class Quadratic(NamedTuple):
    """The loss to second order in eta: `residual` is minus its gradient, and `weight` its diagonal Hessian.

    Cox's Hessian has a further term, for which `risks` has each sample's hazard ratio and 1 / their sum from
    that sample on.
    """

    residual: np.ndarray
    weight: np.ndarray
    risks: np.ndarray


@inner_kernel
def _largest(vector: np.ndarray) -> float:
    top = vector[0]
    for i in range(len(vector)):
        top = max(top, vector[i])
    return top


@kernel(**OPTIONS)
def loss(response: Response, eta: np.ndarray) -> float:
    """Compute minus the log likelihood per sample."""
    family, y, deaths = response
    total, at_risk, top = 0.0, 1e-300, _largest(eta)
    for i in range(len(y) - 1, -1, -1):
        if family == LOGISTIC:
            total += max(eta[i], 0.0) + np.log1p(np.exp(-abs(eta[i]))) - y[i] * eta[i]
        elif family == GAUSSIAN:
            total += (y[i] - eta[i]) ** 2 / 2
        else:
            at_risk += np.exp(eta[i] - top)
            total += (deaths[i] * np.log(at_risk) if deaths[i] else 0.0) - y[i] * (eta[i] - top)
    return total / len(y)


@inner_kernel
def expand(response: Response, eta: np.ndarray, model: Quadratic) -> None:
    """Fill the quadratic `model` of the loss at eta."""
    (family, y, deaths), (residual, weight, risks) = response, model
    n = len(y)
    if family == COX:
        at_risk, top = 1e-300, _largest(eta)
        for i in range(n - 1, -1, -1):
            risks[0, i] = np.exp(eta[i] - top)
            at_risk += risks[0, i]
            risks[1, i] = 1 / at_risk
    hazard = 0.0
    for i in range(n):
        if family == LOGISTIC:
            mu = 1 / (1 + np.exp(-eta[i]))
            variance = max(mu * (1 - mu), 1e-8)
        elif family == GAUSSIAN:
            mu, variance = eta[i], 1.0
        else:
            hazard += deaths[i] * risks[1, i]
            mu = variance = hazard * risks[0, i]
        weight[i], residual[i] = variance / n, (y[i] - mu) / n


@inner_kernel
def hessian_times(z: np.ndarray, response: Response, model: Quadratic, product: np.ndarray) -> float:
    """Multiply z by the whole Hessian, where the intercept follows. Return how far it falls per unit of z.

    Cox's model has no intercept. With only the diagonal of its Hessian it would need many more steps.
    """
    (_, weight, risks), deaths, n = model, response.deaths, len(z)
    if response.family != COX:
        mean = mass = weight.dtype.type(0)  # The sums have the weights' precision.
        for i in range(n):
            mean, mass = mean + weight[i] * z[i], mass + weight[i]
        mean /= mass
        for i in range(n):
            product[i] = weight[i] * (z[i] - mean)
        return mean
    total = 0.0
    for i in range(n - 1, -1, -1):
        total += risks[0, i] * z[i]
        product[i] = total * risks[1, i]
    total = 0.0
    for i in range(n):
        total += deaths[i] * risks[1, i] * product[i]
        product[i] = weight[i] * z[i] - risks[0, i] * total * (1 / n)
    return 0.0
