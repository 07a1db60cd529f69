"""Cholesky factors for the solvers' Newton steps, from which variables leave as they reach their bounds."""

import numpy as np
from numba.extending import register_jitable

#: Marks a function that is compiled only as a part of the kernel that calls it.
inner_kernel = register_jitable(error_model="numpy", fastmath={"reassoc", "contract"}, _nrt=False)


@inner_kernel
def factorise(matrix: np.ndarray, ridge: float) -> None:
    """Overwrite the lower triangle of a matrix with its factor. The `ridge` lets the matrix be singular."""
    for a in range(len(matrix)):
        for b in range(a + 1):
            rest = matrix[a, b]
            for t in range(b):
                rest -= matrix[a, t] * matrix[b, t]
            matrix[a, b] = rest / matrix[b, b] if b < a else np.sqrt(max(rest, 0.0) + ridge)


@inner_kernel
def substitute(factor: np.ndarray, x: np.ndarray) -> None:
    """Overwrite x with the solution of factor @ factor.T @ solution = x."""
    for a in range(len(x)):
        rest = x[a]
        for b in range(a):
            rest -= factor[a, b] * x[b]
        x[a] = rest / factor[a, a]
    for a in range(len(x) - 1, -1, -1):
        value = x[a] / factor[a, a]
        x[a] = value
        for b in range(a):
            x[b] -= factor[a, b] * value


@inner_kernel
def remove_from_factor(factor: np.ndarray, size: int, gone: int) -> None:
    """Take one variable out of a factor of `size` variables, by Givens rotations."""
    for a in range(gone, size - 1):
        for b in range(a + 2):
            factor[a, b] = factor[a + 1, b]
    for b in range(gone, size - 1):
        length = np.sqrt(factor[b, b] * factor[b, b] + factor[b, b + 1] * factor[b, b + 1])
        cos, sin = factor[b, b] / length, factor[b, b + 1] / length
        for a in range(b, size - 1):
            u, v = factor[a, b], factor[a, b + 1]
            factor[a, b], factor[a, b + 1] = cos * u + sin * v, cos * v - sin * u
