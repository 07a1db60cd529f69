"""numba's compiler, with the machine code kept on disk between runs."""

from collections.abc import Callable
from typing import Any

from numba import njit


def kernel(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """A decorator that compiles a function on first use. `options` are those of `numba.njit`."""
    return njit(cache=True, **options)
