"""Spare each fit of a plug-in the imports and the compilation that the one before it paid for.

Each such fit runs in a copy of its worker. The copy reports what it loaded, none of which depends on a
sample, and the worker loads the same before it is copied again.
"""

import pickle
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from importlib import import_module
from typing import Any

import cloudpickle

from featstab.selectors.plugins.origins import is_local
from featstab.selectors.plugins.r import session


@contextmanager
def recording() -> Iterator[list[bytes]]:
    """Give a list that, once the block has ended, holds a pickled call for each thing that it loaded."""
    modules, r_packages, steps = set(sys.modules), session.loaded_packages(), list[bytes]()
    if "numba" in modules:
        from numba.core import event

        event.register("numba:compile", compiled := event.RecordingListener())
    yield steps
    calls: list[Any] = []
    if new_in_r := session.loaded_packages() - r_packages:
        calls.append(partial(session.load_packages, new_in_r))
    new = [name for name in list(sys.modules) if name not in modules]
    installed = {top for top in {name.partition(".")[0] for name in new} if not is_local(top)}
    calls += [partial(import_module, name) for name in new if name.partition(".")[0] in installed]
    if "numba" in modules:
        calls += [_compilation(**each.data) for _, each in compiled.buffer if each.is_end]
    for call in filter(None, calls):
        with suppress(TypeError, pickle.PicklingError):
            steps.append(cloudpickle.dumps(call))


def repeat(steps: list[bytes]) -> None:
    """Make the recorded calls. One that fails here is left to the fits."""
    for step in steps:
        with suppress(Exception, SystemExit):
            pickle.loads(step)()


def _compilation(dispatcher: Any, args: Any, return_type: Any) -> Any:
    """Give the call that compiles a numba function. One that a fit defined may hold samples, and has none."""
    module, name = dispatcher.py_func.__module__, dispatcher.py_func.__qualname__
    signature = args if return_type is None else return_type(*args)
    if getattr(sys.modules.get(module), name, None) is dispatcher:
        return None if is_local(module) else partial(_compile_by_name, module, name, signature)
    # numba unpickles all copies of a function that was sent by value as one object.
    return None if "<locals>" in name else partial(dispatcher.compile, signature)


def _compile_by_name(module: str, name: str, signature: Any) -> None:
    getattr(import_module(module), name).compile(signature)
