"""Tell those who wait that a kernel is being compiled. This module loads no compiler itself."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

#: What a worker sends its parent in the midst of a task.
COMPILING = "compiling"

_listeners: list[Callable[[], object]] = []


def announce_compilation() -> None:
    """Call the present listeners."""
    for listener in list(_listeners):
        listener()


@contextmanager
def on_compilation(listener: Callable[[], object]) -> Iterator[None]:
    """Call `listener` whenever this process, or a worker of its own, starts to compile a kernel."""
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)
