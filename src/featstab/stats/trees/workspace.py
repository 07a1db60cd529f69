"""The arrays that the tree kernels share.

A node's split is searched for `LANES` candidate features at once, in a table with a row per sample and a
column per candidate. Each cell packs the sample's rank in that feature and its tag into one integer. For
classes the tag is the class and the bootstrap count; otherwise it is the sample's number.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from featstab.support.simd import lanes, spread

CLASSES, QUANTITY, SURVIVAL = range(3)
#: The columns of the table. One row is one vector.
LANES = 8
ROW = lanes(LANES)
#: A cell holds the rank from this bit on. The tag lies below it, and ends in the bits of the count.
RANK_SHIFT, COUNT_BITS = 16, 6
TAG_MASK, COUNT_MASK = 2**RANK_SHIFT - 1, 2**COUNT_BITS - 1
MAX_CLASSES = 2 ** (RANK_SHIFT - COUNT_BITS)

#: These kernels allocate nothing, and counting the references to their arrays would take much of their time.
OPTIONS = {"error_model": "numpy", "_nrt": False}
#: Marks a function that is compiled only as a part of the kernel that calls it.
inner_kernel = register_jitable(forceinline=True, **OPTIONS)


@inner_kernel
def integer_zeros() -> Any:
    """Make a row of zeros."""
    return spread(np.int32(0), ROW)


class TreeOutcome(NamedTuple):
    """An outcome as the kernels take it. `kind` is `CLASSES`, `QUANTITY` or `SURVIVAL`.

    `labels` are the classes, or for survival the number of distinct times from a sample's own on.
    `values` are the quantity or the events. `order` lists the samples, for survival by time.
    """

    kind: int
    labels: np.ndarray
    values: np.ndarray
    order: np.ndarray


class SplitWorkspace(NamedTuple):
    """The arrays in which a node is split.

    `totals` counts the node's classes. Other outcomes give each sample a residual and a weight, in `terms`.
    `gains` and `cuts` get each column's best gain, or 0, and the last cell on the left of that cut.
    The other arrays are scratch space for sorting and screening.
    """

    table: np.ndarray
    tags: np.ndarray
    totals: np.ndarray
    left: np.ndarray
    terms: np.ndarray
    gains: np.ndarray
    cuts: np.ndarray
    bits: np.ndarray
    before: np.ndarray
    packed: np.ndarray
    contenders: np.ndarray
    bounds: np.ndarray
    network: np.ndarray
    network_ends: np.ndarray
