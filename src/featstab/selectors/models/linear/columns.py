"""The standardised columns of a regression, each of which is made only once a fit comes near to using it.

Most genes never enter a sparse model, yet each fit has to show that none of them should. A copy of the data
in one byte a value, which all folds or halves share, shows that for nearly all of them at a fraction of the
cost. Its rounding error has a known bound, so the fits are the same.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from featstab.stats.blocks import by_blocks

#: The steps from the middle of a column's range to either end.
HALF_RANGE = 127
#: A rounded value is off by half a step at most. The rest is for the error of sums in single precision.
ROUNDING_ERROR = 0.6
#: The moments of so many parts are one matrix product.
PARTS_AT_ONCE = 50
#: A sum of squares below this share of what it was computed from is rounding error.
NO_VARIANCE = 1e-12

OPTIONS = {"fastmath": {"reassoc", "contract", "nsz"}, "error_model": "numpy"}
#: Marks a function that is compiled only as a part of the kernel that calls it.
inner_kernel = register_jitable(_nrt=False, **OPTIONS)
#: The same for one that makes arrays, and so has to count the references to all of its arrays.
allocating_kernel = register_jitable(**OPTIONS)


class Part(NamedTuple):
    """Some `rows` of X, with each column's `mean` over them and its sum of `squares` about that.

    `rounded` is all of X, as whole numbers of each column's `step` from the middle of its range.
    """

    rows: np.ndarray
    mean: np.ndarray
    squares: np.ndarray
    rounded: np.ndarray
    step: np.ndarray


class Columns(NamedTuple):
    """The `kept` columns of X on some of its `rows`, less their `mean` and divided by their `scale`.

    `Z` is columns x rows, and holds those that are `made`. It is stored in single precision, since reading it
    is what takes the time. `step` is that of the `rounded` X, in the units of Z.
    """

    X: np.ndarray
    rows: np.ndarray
    kept: np.ndarray
    mean: np.ndarray
    scale: np.ndarray
    Z: np.ndarray
    made: np.ndarray
    rounded: np.ndarray
    step: np.ndarray


def parts_of(X: np.ndarray, masks: Sequence[np.ndarray]) -> Iterator[Part]:
    """Prepare the samples of each mask for a regression on X (samples x columns)."""
    rounded, step = by_blocks(_in_steps, X), np.ptp(X, axis=0) / (2 * HALF_RANGE)
    for start in range(0, len(masks), PARTS_AT_ONCE):
        members = np.array(masks[start : start + PARTS_AT_ONCE], dtype=float)
        for member, mean, squares in zip(members, *by_blocks(partial(_moments, members), X), strict=True):
            yield Part(np.flatnonzero(member), mean, squares, rounded, step)


def _in_steps(X: np.ndarray) -> np.ndarray:
    low, high = X.min(axis=0), X.max(axis=0)
    centred = X - (low + high) / 2
    centred *= 2 * HALF_RANGE / np.where(high > low, high - low, np.inf)
    return np.rint(centred, out=centred).astype(np.int8, order="C")


def _moments(members: np.ndarray, X: np.ndarray) -> np.ndarray:
    """Give the columns' means and their sums of squares about those, each with a row for each part."""
    centre = X.mean(axis=0)
    centred = X - centre
    sums, squares = members @ centred, members @ np.square(centred, out=centred)
    means = sums / members.sum(axis=1, keepdims=True)
    within = squares - sums * means
    return np.array([centre + means, np.where(within > NO_VARIANCE * squares, within, 0)])


@inner_kernel
def make_column(columns: Columns, j: int) -> None:
    """Fill row j of Z."""
    X, rows, row = columns.X, columns.rows, columns.Z[j]
    column, centre, factor = np.uint64(columns.kept[j]), columns.mean[j], 1 / columns.scale[j]
    for i in range(len(rows)):
        row[i] = (X[np.uint64(rows[i]), column] - centre) * factor
    columns.made[j] = True


@inner_kernel
def rough_products(rounded: np.ndarray, rows: np.ndarray, vector: np.ndarray, products: np.ndarray) -> float:
    """Multiply the centred vector with these rows of every rounded column. Return the bound on the error."""
    n, mean, size = len(rows), 0.0, 0.0
    for i in range(n):
        mean += vector[i] / n
    for i in range(n):
        size += abs(vector[i] - mean)
    for j in range(len(products)):
        products[j] = 0
    for i in range(n % 4):
        row, weight = rounded[rows[i]], np.float32(vector[i] - mean)
        for j in range(len(products)):
            products[j] += weight * row[j]
    for i in range(n % 4, n, 4):  # Four rows at a time spare most of the writing.
        a, b, c, d = rounded[rows[i]], rounded[rows[i + 1]], rounded[rows[i + 2]], rounded[rows[i + 3]]
        u, v = np.float32(vector[i] - mean), np.float32(vector[i + 1] - mean)
        w, x = np.float32(vector[i + 2] - mean), np.float32(vector[i + 3] - mean)
        for j in range(len(products)):
            products[j] += u * a[j] + v * b[j] + w * c[j] + x * d[j]
    return ROUNDING_ERROR * size
