"""numba's compiler, with the machine code kept on disk between runs."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numba import njit
from numba.core.caching import FunctionCache

from featstab.support.imports import names_in
from featstab.support.keys import digest


def kernel(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Make a decorator that compiles a function on first use. `options` are those of `numba.njit`."""

    def decorate(function: Callable[..., Any]) -> Any:
        compiled = njit(**options)(function)
        # With no writable folder numba refuses to cache, and each process compiles for itself.
        with suppress(RuntimeError):
            compiled._cache = _Cache(function)
        return compiled

    return decorate


class _Cache(FunctionCache):
    """numba's cache, made to survive damage and to notice changes in other files that a kernel uses."""

    def _index_key(self, signature: Any, codegen: Any) -> tuple[Any, ...]:
        return *super()._index_key(signature, codegen), digest(*_ingredients(self._py_func, set()))

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # A file that was cut short or damaged fails to unpickle in many ways.
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):  # A full disk, or a damaged index that is read-only, must not fail the fit.
            super().save_overload(signature, compiled)


def _ingredients(function: Any, seen: set[Any]) -> Iterator[object]:
    """Yield the source files and constants that go into the machine code of a function and all it calls."""
    seen.add(function)
    yield _source(function.__code__.co_filename)
    package, names = function.__module__.partition(".")[0], sorted(set(names_in(function.__code__)))
    values = [function.__globals__.get(name) for name in names]
    modules = [value for value in values if inspect.ismodule(value) and value.__name__.startswith(package)]
    for value in values + [vars(module).get(name) for module in modules for name in names]:
        called = getattr(value, "__wrapped__", value)
        if isinstance(value, int | float | tuple | np.generic | np.ndarray):
            yield value
        elif inspect.isfunction(called) and called.__module__.startswith(package) and called not in seen:
            yield from _ingredients(called, seen)


@cache
def _source(file: str) -> str:
    return digest(Path(file).read_bytes())
