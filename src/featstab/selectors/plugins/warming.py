"""What a fit loaded or compiled, noted so that a process which saw no data can do the same beforehand.

Each fit of a plug-in starts from a copy of such a process, and would otherwise pay for all of it again.
"""

import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib import import_module
from typing import Any

import cloudpickle

from featstab.selectors.plugins.origins import is_local

_noted: list[bytes] | None = None


def remember(step: Callable[..., Any], *arguments: Any) -> None:
    """Note a call that makes later fits quicker, and that depends on no sample."""
    if _noted is not None:
        with suppress(TypeError, pickle.PicklingError):
            _noted.append(cloudpickle.dumps(partial(step, *arguments)))


def watch() -> Callable[[], list[bytes]]:
    """Start noting, for the rest of this process's life. The result gives the steps noted so far."""
    global _noted
    noted = _noted = []
    before = set(sys.modules)
    if "numba" in before:
        _watch_numba()

    def steps() -> list[bytes]:
        new = [name for name in list(sys.modules) if name not in before]
        installed = {top for top in {name.partition(".")[0] for name in new} if not is_local(top)}
        if names := [name for name in new if name.partition(".")[0] in installed]:
            remember(_import, names)
        return noted

    return steps


def repeat(steps: list[bytes]) -> None:
    """Take the steps. One that fails here is left to the fits."""
    for step in steps:
        with suppress(Exception, SystemExit):
            pickle.loads(step)()


def _import(names: list[str]) -> None:
    for name in names:
        with suppress(Exception, SystemExit):
            import_module(name)


def _watch_numba() -> None:
    from numba.core.dispatcher import Dispatcher

    compile_ = Dispatcher.compile

    def compile_and_note(kernel: Any, signature: Any) -> Any:
        is_new = signature not in kernel.overloads
        compiled = compile_(kernel, signature)
        module, name = kernel.py_func.__module__, kernel.py_func.__qualname__
        if is_new and getattr(sys.modules.get(module), name, None) is kernel:
            if not is_local(module):
                remember(_compile_by_name, module, name, signature)
        elif is_new and "<locals>" not in name:
            # numba unpickles all copies of a function that was sent by value as one object.
            remember(_compile, kernel, signature)
        return compiled

    Dispatcher.compile = compile_and_note


def _compile(kernel: Any, signature: Any) -> None:
    kernel.compile(signature)


def _compile_by_name(module: str, name: str, signature: Any) -> None:
    _compile(getattr(import_module(module), name), signature)
