"""Importing large libraries quickly, and finding what code may import or read."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from types import CodeType


@contextmanager
def collection_paused() -> Iterator[None]:
    """Pause the garbage collector, which finds nothing during imports and takes a fifth of their time."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()


def names_in(code: CodeType) -> Iterator[str]:
    """Yield the names of the globals, attributes and imports in a function and in those that it defines."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from names_in(constant)
