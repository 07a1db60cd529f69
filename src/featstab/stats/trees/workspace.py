"""The arrays that the tree kernels share.

A node's split is searched for `LANES` candidate features at once, in a table with a row per sample and a
column per candidate. Each cell packs the sample's rank in that feature and its tag into one integer. For
classes the tag is the class and the bootstrap count; otherwise it is the sample's number. A node's member
is packed like a cell, with the sample's number in place of the rank.
"""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from featstab.stats.outcome import Outcome
from featstab.support.errors import InputError
from featstab.support.simd import REGISTER, aligned, lanes, spread

CLASSES, QUANTITY, SURVIVAL = range(3)
#: The columns of the table. One row is one vector.
LANES = REGISTER
ROW = lanes(LANES)
#: So many rows of the table are sorted in registers together.
BLOCK = 8
#: A cell holds the rank from this bit on. The tag lies below it, and ends in the bits of the count.
RANK_SHIFT, COUNT_BITS = 16, 6
TAG_MASK, COUNT_MASK = 2**RANK_SHIFT - 1, 2**COUNT_BITS - 1
MAX_CLASSES = 2 ** (RANK_SHIFT - COUNT_BITS)
#: Ranks are held in 16 bits.
MAX_SAMPLES = 2**15 - 1

#: These kernels allocate nothing, and counting the references to their arrays would take much of their time.
OPTIONS = {"error_model": "numpy", "_nrt": False}
#: Marks a function that is compiled only as a part of the kernel that calls it.
inner_kernel = register_jitable(forceinline=True, **OPTIONS)

#: The outcome, and the arrays in which a node is split. As one record of a fixed size it is a single pointer
#: to the kernels, which compile much sooner than with many arrays. Small trees touch little of it.
WORKSPACE = np.dtype(
    [
        # The table, with room for a block of rows that pad it. These five begin on a line of the cache.
        ("table", np.int32, (MAX_SAMPLES + BLOCK) * LANES),
        # Each column's best gain, and the last cell on the left of that cut.
        ("gains", np.float32, LANES),
        ("cuts", np.int32, LANES),
        # Scratch space for scanning and sorting.
        ("left", np.int32, (MAX_CLASSES, LANES)),
        ("columns", np.int16, (MAX_SAMPLES, LANES)),
        ("bits", np.uint64, MAX_SAMPLES // 64 + 1),
        ("before", np.uint64, MAX_SAMPLES // 64 + 1),
        # The outcome. `labels` are the classes, or for survival the number of distinct times from a sample's
        # own on. `values` are the quantity or the events. `order` lists the samples, for survival by time.
        ("kind", np.int64),
        ("n_classes", np.int64),
        ("labels", np.int32, MAX_SAMPLES),
        ("values", float, MAX_SAMPLES),
        ("order", np.uint16, MAX_SAMPLES),
        # The tree. Each node has a slice of `members`, and an impurity. Split s parts node `parents[s]` into
        # the nodes 2s + 1 and 2s + 2, by `features[s]`.
        ("random_state", np.uint64),
        ("members", np.uint32, 2 * MAX_SAMPLES),
        ("starts", np.uint16, 2 * MAX_SAMPLES),
        ("stops", np.uint16, 2 * MAX_SAMPLES),
        ("impurities", float, 2 * MAX_SAMPLES),
        ("parents", np.uint16, MAX_SAMPLES),
        ("features", np.uint32, MAX_SAMPLES),
        # The node: the count of each class, the commonest, and whether there are more than two. Other
        # outcomes give each sample a residual and a weight, in `terms`.
        ("totals", np.int32, MAX_CLASSES),
        ("major", np.int64),
        ("many_classes", np.bool_),
        ("terms", np.float32, (MAX_SAMPLES, 2)),
    ],
    align=True,
)
#: A record of that type.
Workspace = Any


@inner_kernel
def row_of(number: int) -> Any:
    """Make a row that holds this integer in every column."""
    return spread(np.int32(number), ROW)


@inner_kernel
def floats_of(number: float) -> Any:
    """Make a row that holds this number as a float in every column."""
    return spread(np.float32(number), ROW)


def make_workspace(outcome: Outcome) -> Workspace:
    """Allocate a workspace, with the outcome in the form that the trees take. A quantity is standardised."""
    work = aligned(WORKSPACE.itemsize // 4, allocate=np.empty).view(WORKSPACE)[0]
    y, n = outcome.values, len(outcome)
    work["order"][:n], work["major"], work["many_classes"] = np.arange(n), 0, False
    work["table"][: n * LANES] = 0  # Columns without a candidate are scanned too, and need valid tags.
    if outcome.kind == "survival":
        work["kind"], work["values"][:n] = SURVIVAL, y["event"]
        work["labels"][:n] = np.unique(-y["time"], return_inverse=True)[1] + 1
        work["order"][:n] = np.argsort(y["time"], kind="stable")
    elif outcome.kind == "continuous":
        work["kind"], work["values"][:n] = QUANTITY, (y - y.mean()) / (y.std() or 1)
    elif y.max() < MAX_CLASSES:
        work["kind"], work["labels"][:n], work["n_classes"] = CLASSES, y, max(y.max() + 1, 2)
    else:
        raise InputError(f"the forests take up to {MAX_CLASSES:,} classes, not {y.max() + 1:,}")
    return work
