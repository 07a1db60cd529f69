"""numba's compiler, with the machine code kept on disk between runs."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from numba import njit
from numba.core.caching import FunctionCache
from numba.core.compiler_lock import global_compiler_lock

from featstab.support.compiling import announce_compilation
from featstab.support.imports import collection_paused, names_in
from featstab.support.keys import digest

#: After waiting so many seconds for another process's compilation, a process makes its own.
LONGEST_WAIT = 120


def kernel(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Make a decorator that compiles a function on first use. `options` are those of `numba.njit`."""

    def decorate(function: Callable[..., Any]) -> Any:
        compiled = njit(no_cfunc_wrapper=True, **options)(function)
        # With no writable folder numba refuses to cache, and each process compiles for itself.
        with suppress(RuntimeError):
            compiled._cache = _Cache(function)
            compiled.compile = partial(_in_turn, compiled.compile, compiled._cache.lock_file)
        return compiled

    return decorate


def _in_turn(load_or_compile: Callable[[Any], Any], lock_file: Path, signature: Any) -> Any:
    """Wait for any process that is compiling the same kernel, so that this one only has to load it."""
    # Numba's own lock comes first, as it does when one kernel calls another.
    with global_compiler_lock, collection_paused(), ExitStack() as locks:
        with suppress(OSError, NotImplementedError):  # The disk has no locks, or the wait was too long.
            locks.enter_context(FileLock(lock_file, timeout=LONGEST_WAIT))
        return load_or_compile(signature)


class _Cache(FunctionCache):
    """numba's cache, made to survive damage and to notice changes in other files that a kernel uses."""

    @property
    def lock_file(self) -> Path:
        return Path(self.cache_path, f"{self._impl.filename_base}.lock")

    def _index_key(self, signature: Any, codegen: Any) -> tuple[Any, ...]:
        return *super()._index_key(signature, codegen), digest(*_ingredients(self._py_func, set()))

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            if (found := super().load_overload(signature, context)) is not None:
                return found
        except Exception:  # A file that was cut short or damaged fails to unpickle in many ways.
            with suppress(OSError):
                self.flush()
        announce_compilation()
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
