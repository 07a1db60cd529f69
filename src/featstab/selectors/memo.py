"""Work on a training set that does not depend on its outcome, which the next fit may ask for again."""

import time
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from featstab.selectors.base import Selector

T = TypeVar("T")


def remembered(selector: Selector, function: Callable[[np.ndarray], T], X: np.ndarray) -> T:
    """`function(X)`, from the selector's memo if that was the last thing asked. Change neither X nor it.

    A run fits each training set under several shufflings or seeds, one after the other.
    """
    if selector.memo is None:
        return function(X)
    last = selector.memo.pop("last", None)
    if last and last[0] is function and np.array_equal(last[1], X):
        selector.reused_seconds_ += last[3]
    else:
        last, start = None, time.process_time()  # The old result goes before the new one is made.
        last = function, X, function(X), time.process_time() - start
    selector.memo["last"] = last
    return last[2]
