"""A digest of all that decides a selector's scores, so that a stored fit is never reused after a change."""

import dis
import os
import random
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypeVar

import cloudpickle
import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state

from featstab.errors import InputError
from featstab.selectors.base import Selector
from featstab.selectors.plugins import origins

#: A fit serves every size, and the runner keys the seed and the network itself.
SET_BY_THE_RUNNER = {"k", "random_state", "network", "workspace", "stochastic"}


def fingerprint(selector: Selector) -> str:
    """A digest of the selector's parameters, its code and the versions of the libraries that it uses.

    A selector that depends on more than that returns it from `fingerprint_parts() -> dict`; an entry
    named like a parameter stands in for that parameter.
    """
    walk = Walk()
    parts = {name: part for name, part in _parts(selector).items() if name not in SET_BY_THE_RUNNER}
    content = walk.digest((type(selector), parts))
    if walk.opaque:
        raise InputError(
            f"the selector holds a {walk.opaque[0]}, which can be neither compared between runs nor sent "
            "to a worker process; create it inside the function that uses it"
        )
    if walk.generators:
        raise InputError(
            "the selector uses a random generator made outside it. Every fit would get a copy in the same "
            "state, draw the same numbers and look more stable than it is; take an argument `rng` or `seed` "
            "(in a class, use `self.rng_`), and create any other generator inside the function that uses it"
        )
    return walk.digest((content, sorted(origins.describe(walk.modules).items())))


def _parts(selector: Selector) -> dict[str, Any]:
    parts = {name: value for name, value in vars(selector).items() if "_" not in (name[0], name[-1])}
    parts |= selector.get_params(deep=False)
    values = [*parts.values(), *(v for part in parts.values() if type(part) is dict for v in part.values())]
    parts["files named"] = files_named(values)
    parts |= getattr(selector, "fingerprint_parts", dict)()
    return dict(sorted(parts.items()))


def files_named(values: Iterable[Any], folder: str = "") -> list[Path]:
    """The files, here or in `folder`, that the texts among `values` name."""
    names = [value for value in values if type(value) is str and os.path.splitext(value)[1]]
    places = (os.path.join(start, name) for name in names for start in dict.fromkeys(["", folder]))
    return [Path(place) for place in places if os.path.isfile(place)]


def global_generator(library: str) -> Any:
    """The generator behind the functions of `numpy.random` or `random`, which a run seeds for each fit."""
    return check_random_state(None) if library == "numpy" else random.random.__self__  # type: ignore[attr-defined]


def _is_own_generator(value: Any) -> bool:
    if value is global_generator("numpy") or value is global_generator("python"):
        return False
    from_torch = (type(value).__module__, type(value).__name__) == ("torch._C", "Generator")
    return from_torch or isinstance(value, np.random.Generator | np.random.RandomState | random.Random)


class Walk:
    """Digests values by content, following the user's own code into all that it refers to."""

    def __init__(self) -> None:
        #: Modules that a worker imports for itself.
        self.modules: set[str] = set()
        #: The user's modules whose objects were met.
        self.local: set[str] = set()
        #: The types of objects whose content cannot be read.
        self.opaque: list[str] = []
        #: How many random generators were met that no run seeds.
        self.generators = 0
        self._open: list[int] = []
        self._code: dict[int, tuple[int, object]] = {}

    def digest(self, value: Any) -> str:
        """A digest that is equal for equal content, in any process."""
        if value is None or value is ... or type(value) in (bool, int, float, complex, str):
            return ascii(value)
        if isinstance(value, type | FunctionType | ModuleType):
            if id(value) in self._code:
                return f"code {self._code[id(value)][0]}"
            self._code[id(value)] = len(self._code), value
        elif id(value) in self._open:
            return f"cycle {self._open.index(id(value))}"
        if type(value) in (bytes, bytearray):
            return sha256(value).hexdigest()
        generators = self.generators = self.generators + _is_own_generator(value)
        self._open.append(id(value))
        text = ",".join([type(value).__name__, *map(self.digest, self._content(value))])
        self._open.pop()
        if isinstance(value, BaseEstimator) and not isinstance(value, Selector):
            self.generators = generators  # An estimator's `random_state` is replaced by the fit's seed.
        return sha256(text.encode()).hexdigest()

    def _content(self, value: Any) -> list[Any]:
        if type(value) in (list, tuple):
            return list(value)
        if type(value) is dict:
            return list(value.items())
        if type(value) in (set, frozenset):
            # A walk of its own for each item keeps the order free of addresses and of string hashing.
            return sorted(value, key=lambda item: Walk().digest(item))
        if type(value) in (np.ndarray, np.memmap):
            return [
                str(value.dtype),
                value.shape,
                value.tolist() if value.dtype.hasobject else value.tobytes(),
            ]
        if isinstance(value, Path):
            return [origins.file_digest(value) if value.is_file() else str(value)]
        if isinstance(value, Selector):
            return [type(value), _parts(value), getattr(value, "fit_", None)]
        if isinstance(value, ModuleType):
            return self._module(value)
        if isinstance(value, CodeType):
            signature = value.co_argcount, value.co_kwonlyargcount, value.co_varnames, value.co_freevars
            return [value.co_code, value.co_consts, value.co_names, value.co_exceptiontable, signature]
        if self._is_importable(value):
            return [value.__module__, value.__qualname__]
        if isinstance(value, FunctionType):
            return self._function(value)
        if isinstance(value, type):
            return self._class(value)
        return self._state(value)

    def _is_importable(self, value: Any) -> bool:
        """Whether this is a function or class that a library, or featstab, offers under its own name."""
        module, name = getattr(value, "__module__", None), getattr(value, "__qualname__", None)
        if not (isinstance(module, str) and isinstance(name, str) and module in sys.modules):
            return False
        found: Any = sys.modules[module]
        for part in name.split("."):
            found = getattr(found, part, None)
        if found is not value or origins.is_local(module):
            return False
        self._imported(module)
        return True

    def _imported(self, module: str) -> None:
        self.modules.add(module)
        if module in ("featstab", "featstab.api", "featstab.selectors", "featstab.selectors.registry"):
            # Code that holds the registry can build any selector.
            self.modules.update(origins.every_selector_module())

    def _is_users(self, module: str) -> bool:
        if origins.is_local(module):
            self.local.add(module)
            return True
        self._imported(module)
        return False

    def _module(self, module: ModuleType) -> list[Any]:
        file = Path(getattr(module, "__file__", None) or "module.py")
        if file.suffix != ".py" and origins.is_local(module.__name__):
            return [file]
        if not self._is_users(module.__name__):
            return [module.__name__]
        return sorted((name, item) for name, item in vars(module).items() if not name.startswith("__"))

    def _function(self, function: FunctionType) -> list[Any]:
        cells = []
        for cell in function.__closure__ or ():
            with suppress(ValueError):  # A variable that has no value yet.
                cells.append(cell.cell_contents)
        bound = [function.__defaults__, function.__kwdefaults__, cells, vars(function)]
        module = function.__globals__.get("__name__") or "__main__"
        if not self._is_users(module):
            return [module, function.__code__.co_qualname, *bound]
        used = {}
        for operation, name in _names(function.__code__, function.__globals__.get("__package__") or ""):
            if operation == "import":
                self._imported(name)
            elif name in function.__globals__ and name != "__file__":
                used[name] = function.__globals__[name]
        defaults = [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
        texts = [*_constants(function.__code__), *defaults, *cells, *used.values()]
        files = files_named(texts, os.path.dirname(function.__globals__.get("__file__") or ""))
        # By content alone, so that it does not matter whether the run starts in the plug-in's folder.
        return [module, function.__code__, used, *bound, set(map(origins.file_digest, files))]

    def _class(self, cls: type) -> list[Any]:
        if not self._is_users(cls.__module__):
            return [cls.__module__, cls.__qualname__]
        # Python's own entries hold no behaviour, and some appear only once the class has been copied.
        body = {
            name: item
            for name, item in sorted(vars(cls).items())
            if name != "_abc_impl" and (not name.startswith("__") or isinstance(item, FunctionType))
        }
        return [cls.__module__, cls.__qualname__, cls.__bases__, body, files_named(body.values())]

    def _state(self, value: Any) -> list[Any]:
        """What pickling would send to a worker."""
        if isinstance(value, TypeVar):
            return [value.__name__]
        if type(value).__module__.startswith("numba.") and hasattr(value, "py_func"):
            return [type(value), value.py_func, value.targetoptions]  # Its pickle holds a random ID.
        reducer = cloudpickle.Pickler.dispatch_table.get(type(value))
        try:
            state = reducer(value) if reducer else value.__reduce_ex__(4)
        except Exception:
            self.opaque.append(f"{type(value).__module__}.{type(value).__qualname__}")
            return []
        if isinstance(state, str):
            self.modules.add(getattr(value, "__module__", None) or type(value).__module__)
            return [type(value), state, getattr(value, "__wrapped__", None)]
        return [list(part) if isinstance(part, Iterator) else part for part in state]


def _constants(code: CodeType) -> Iterator[Any]:
    for constant in code.co_consts:
        yield from _constants(constant) if isinstance(constant, CodeType) else [constant]


def _names(code: CodeType, package: str) -> Iterator[tuple[str, str]]:
    """The ("global", name) and ("import", module) pairs of this code and of the code nested in it."""
    constants: list[Any] = []
    for instruction in dis.get_instructions(code):
        if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            yield "global", instruction.argval
        elif instruction.opname in ("LOAD_CONST", "LOAD_SMALL_INT"):
            constants.append(instruction.argval)
        elif instruction.opname == "IMPORT_NAME":
            level, members = constants[-2:]
            parent = package.rsplit(".", level - 1)[0] if level else ""
            module = ".".join(filter(None, (parent, instruction.argval)))
            names = [module, *(f"{module}.{member}" for member in members or ())] if module else []
            yield from (("import", name) for name in names)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant, package)
