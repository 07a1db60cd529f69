"""Keep work on a training set that does not depend on its outcome, since the next fit may need it again."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np

from featstab.selectors.base import Selector

T = TypeVar("T")


class RememberedCall(NamedTuple):
    """A call of `function(X)`, its result, and the CPU seconds that it took."""

    function: Callable
    X: np.ndarray
    result: Any
    seconds: float


def remembered(selector: Selector, function: Callable[[np.ndarray], T], X: np.ndarray) -> T:
    """Call `function(X)`, unless that was the last call in the selector's memo. Change neither X nor it.

    A run fits each training set under several shufflings or seeds, one after the other.
    """
    if selector.memo is None:
        return function(X)
    last = selector.memo.pop("last", None)
    if last and last.function is function and np.array_equal(last.X, X):
        selector.reused_seconds_ += last.seconds
    else:
        del last  # Free the old result before the new one is made.
        start = time.process_time()
        last = RememberedCall(function, X, function(X), time.process_time() - start)
    selector.memo["last"] = last
    return last.result
