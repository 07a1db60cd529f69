"""The key of a selector's stored fits: its code, its parameters and the versions of its libraries.

No key can hold what the code reads while it runs, so a resumed run also repeats one stored fit.
"""

import io
import os
import pickle
import sys
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle

from featstab.selectors.base import Selector
from featstab.selectors.plugins import origins
from featstab.selectors.plugins.seeding import global_generators
from featstab.selectors.plugins.variables import variables_of
from featstab.support.errors import InputError
from featstab.support.imports import names_in
from featstab.support.keys import digest

#: A fit serves every size, and the runner keys the seed, the network and the columns itself.
SET_BY_THE_RUNNER = {"k", "random_state", "network", "workspace", "stochastic", "feature_ids"}


def fingerprint(selector: Selector) -> str:
    """Digest all that decides a selector's scores, apart from its data and its seed."""
    inventory = Inventory(selector)
    # What the code imports only when it is called shows as a name that is no variable.
    other_names = inventory.names - dict(inventory.variables).keys()
    libraries = inventory.libraries | set(filter(origins.is_importable, other_names))
    return digest(inventory.digest, sorted(origins.describe(libraries).items()), *_named_files(selector))


def settings(selector: Selector) -> dict[str, Any]:
    """Give a selector's parameters and public attributes, with its `fingerprint_parts()` on top."""
    found = {name: value for name, value in vars(selector).items() if "_" not in (name[0], name[-1])}
    found |= selector.get_params(deep=False) | selector.fingerprint_parts()
    return {name: found[name] for name in sorted(found) if name not in SET_BY_THE_RUNNER}


def _named_files(value: Any) -> Iterator[str]:
    """Digest the content of each file that a parameter names."""
    if isinstance(value, Selector):
        value = settings(value)
    if isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _named_files(item)
    elif isinstance(value, str | Path) and os.path.splitext(value)[1] and os.path.isfile(value):
        yield origins.file_digest(Path(value))


class Inventory(pickle.Pickler):
    """Pickles a selector to find what it is made of, and for a `digest` that is the same in any process.

    Plain pickle stands for a function, class or module by its name. Here the user's own ones are written out.
    """

    def __init__(self, value: Any) -> None:
        stream = io.BytesIO()
        super().__init__(stream, protocol=4)
        self.dispatch_table = cloudpickle.Pickler.dispatch_table
        #: The modules that a worker imports for itself, and the user's own ones, which it is sent.
        self.libraries: set[str] = set()
        self.own_modules: set[str] = set()
        #: The variables of the user's code, and all the names in it, those of attributes and imports too.
        self.variables: list[tuple[str, Any]] = []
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
            return sorted(value, key=lambda item: item if type(item) is str else Inventory(item).digest)
        if any(value is generator for generator in global_generators()):
            return "a generator that each fit seeds"
        return None

    def reducer_override(self, value: Any) -> Any:
        if value is dict or (parts := self._parts(value)) is None:
            return NotImplemented
        # As the state of an empty object, the parts may refer back to the value, as in a recursion.
        return dict, (), parts

    def _parts(self, value: Any) -> list[Any] | None:
        if isinstance(value, Selector):
            return [type(value), settings(value)]
        if isinstance(value, CodeType):
            return [value.co_code, value.co_consts, value.co_names, value.co_varnames]
        if type(value).__module__.startswith("numba.") and hasattr(value, "py_func"):
            return [type(value), value.py_func, value.targetoptions]  # Its own pickle holds a random ID.
        if isinstance(value, ModuleType):
            if not self._is_users(value.__name__) or not (file := getattr(value, "__file__", None)):
                return [value.__name__]
            return self._noted(vars(value)) if file.endswith(".py") else [origins.file_digest(Path(file))]
        if isinstance(value, type):
            body = [value.__bases__, self._noted(vars(value))] if self._is_users(value.__module__) else []
            return [value.__module__, value.__qualname__, body]
        return self._function_parts(value) if isinstance(value, FunctionType) else None

    def _function_parts(self, function: FunctionType) -> list[Any]:
        module = function.__globals__.get("__name__") or "__main__"
        if self._is_users(module):
            self.names.update(names_in(function.__code__))
            return [module, function.__code__, self._noted(variables_of(function))]
        if getattr(sys.modules.get(function.__module__), function.__qualname__, None) is function:
            self._is_users(function.__module__)
            return [module, function.__qualname__]
        # A library made it, as a decorator does, so it may hold the user's code.
        return [module, function.__qualname__, variables_of(function, with_globals=False)]

    def _is_users(self, module: str) -> bool:
        if module not in self.own_modules and module not in self.libraries:
            (self.own_modules if origins.is_local(module) else self.libraries).add(module)
        return module in self.own_modules

    def _noted(self, namespace: Any) -> list[tuple[str, Any]]:
        # Python's own entries hold no behaviour, and some appear only once a class has been copied.
        found = [
            (name, item)
            for name, item in sorted(namespace.items())
            if name != "_abc_impl" and (not name.startswith("__") or isinstance(item, FunctionType))
        ]
        self.variables += found
        return found
