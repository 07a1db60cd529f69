"""All that a selector is made of: its parameters, and the user's code with the values that it refers to."""

import dis
import io
import pickle
import random
import sys
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle
import numpy as np
from sklearn.utils import check_random_state

from featstab.selectors.base import Selector
from featstab.selectors.plugins import origins
from featstab.support.errors import InputError

#: A fit serves every size, and the runner keys the seed, the network and the columns itself.
SET_BY_THE_RUNNER = {"k", "random_state", "network", "workspace", "stochastic", "feature_ids"}


def particulars(selector: Selector) -> dict[str, Any]:
    """What sets this selector apart from another of its class, by name."""
    found = {name: value for name, value in vars(selector).items() if "_" not in (name[0], name[-1])}
    found |= selector.get_params(deep=False) | selector.fingerprint_parts()
    return {name: found[name] for name in sorted(found) if name not in SET_BY_THE_RUNNER}


def global_generator(library: str) -> Any:
    """The generator behind the functions of `numpy.random` or `random`, which a run seeds for each fit."""
    return check_random_state(None) if library == "numpy" else random.random.__self__  # type: ignore[attr-defined]


class Contents(pickle.Pickler):
    """Pickles a value for its `digest` alone, which is equal for equal content in any process."""

    def __init__(self, value: Any) -> None:
        stream = io.BytesIO()
        super().__init__(stream, protocol=4)
        self.dispatch_table = cloudpickle.Pickler.dispatch_table
        #: The modules that a worker imports for itself, and the user's own ones, which it is sent.
        self.imported: set[str] = set()
        self.local: set[str] = set()
        #: The global variables, closure variables and default arguments of the user's code.
        self.variables: list[tuple[str, Any]] = []
        #: The names that its code reads, those of attributes included.
        self.names: set[str] = set()
        try:
            self.dump(value)
        except (TypeError, AttributeError, pickle.PicklingError) as error:
            raise InputError(
                f"the selector holds something that cannot be sent to a worker process ({error}); "
                "create it inside the function that uses it"
            ) from error
        self.digest = sha256(stream.getvalue()).hexdigest()

    def persistent_id(self, value: Any) -> Any:
        # Pickle tells equal texts apart by their addresses, and lists a set in the order of its hashes.
        if type(value) is str:
            return sys.intern(value)
        if type(value) in (set, frozenset):
            return sorted(value, key=lambda item: item if type(item) is str else Contents(item).digest)
        if value is global_generator("numpy") or value is global_generator("python"):
            return "the seeded generator"
        return None

    def reducer_override(self, value: Any) -> Any:
        described = NotImplemented if value is dict else self._describe(value)
        # As the state of an empty object, a description may refer back to what it describes.
        return described if described is NotImplemented else (dict, (), described)

    def _describe(self, value: Any) -> Any:
        if isinstance(value, Selector):
            return [type(value), particulars(value)]
        if isinstance(value, Path):
            return [origins.file_digest(value) if value.is_file() else str(value)]
        if type(value) in (np.ndarray, np.memmap) and not value.dtype.hasobject:
            return [str(value.dtype), value.shape, sha256(value.tobytes()).hexdigest()]
        if isinstance(value, CodeType):
            self.names.update(value.co_names)
            return [value.co_code, value.co_consts, value.co_names, value.co_varnames]
        if isinstance(value, ModuleType):
            if not self._is_users(value.__name__) or not (file := getattr(value, "__file__", None)):
                return [value.__name__]
            return self._named(vars(value)) if file.endswith(".py") else [Path(file)]
        if isinstance(value, type):
            if not self._is_users(value.__module__):
                return [value.__module__, value.__qualname__]
            return [value.__module__, value.__qualname__, value.__bases__, self._named(vars(value))]
        if isinstance(value, FunctionType):
            return self._function(value)
        if type(value).__module__.startswith("numba.") and hasattr(value, "py_func"):
            return [type(value), value.py_func, value.targetoptions]  # Its pickle holds a random ID.
        return NotImplemented

    def _is_users(self, module: str) -> bool:
        if module not in self.local and module not in self.imported:
            (self.local if origins.is_local(module) else self.imported).add(module)
        return module in self.local

    def _named(self, namespace: Any) -> list[tuple[str, Any]]:
        # Python's own entries hold no behaviour, and some appear only once a class has been copied.
        found = [
            (name, item)
            for name, item in sorted(namespace.items())
            if name != "_abc_impl" and (not name.startswith("__") or isinstance(item, FunctionType))
        ]
        self.variables += found
        return found

    def _function(self, function: FunctionType) -> list[Any]:
        code, module = function.__code__, function.__globals__.get("__name__") or "__main__"
        arguments, defaults = code.co_varnames[: code.co_argcount], function.__defaults__ or ()
        bound = dict(zip(arguments[::-1], defaults[::-1], strict=False))
        bound |= function.__kwdefaults__ or {}
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # A variable that has no value yet.
                bound[name] = cell.cell_contents
        if not self._is_users(module):
            # A library's own function is known by its name, and one that a library made by what it holds.
            offered = getattr(sys.modules.get(function.__module__), function.__qualname__, None) is function
            if offered:
                self._is_users(function.__module__)
            return [module, function.__qualname__, None if offered else (bound, vars(function))]
        used = {}
        for step in _steps(code):
            if step.opname == "IMPORT_NAME":
                self.imported.add(step.argval or function.__globals__.get("__package__") or module)
            elif step.opname in ("LOAD_GLOBAL", "LOAD_NAME") and step.argval in function.__globals__:
                used[step.argval] = function.__globals__[step.argval]
        return [module, code, self._named(used), self._named(bound), self._named(vars(function))]


def _steps(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _steps(constant)
