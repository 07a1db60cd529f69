"""Load a user's code, and make it travel to workers that cannot see its files."""

import ast
import copyreg
import random
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache, reduce
from hashlib import sha256
from importlib import import_module, invalidate_caches
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle
import numpy as np

from featstab.selectors.base import Selector
from featstab.selectors.plugins import origins
from featstab.selectors.plugins.fingerprint import Inventory
from featstab.selectors.plugins.seeding import global_generators
from featstab.support.errors import InputError


def load(source: str, name: str) -> Any:
    """Load the object called `name` in a Python file, or in an importable module."""
    is_file = source.endswith(".py")
    if is_file and not Path(source).is_file():
        raise InputError(f"{source}: no such file (looked for {Path(source).resolve()})")
    with _imports_from(Path(source).resolve().parent if is_file else Path.cwd()):
        try:
            module = _execute(Path(source).resolve()) if is_file else import_module(source)
        except (Exception, SystemExit) as error:
            raise InputError(_import_failure(source, error)) from error
    try:
        return reduce(getattr, name.split("."), module)
    except AttributeError:
        own = [n for n, item in vars(module).items() if getattr(item, "__module__", "") == module.__name__]
        raise InputError(f'{source}: no "{name}"; it defines {", ".join(own) or "no function"}') from None


def send_by_value(selector: Selector) -> None:
    """Have cloudpickle send the user's modules that `selector` uses as they are now, and not by name."""
    copyreg.pickle(type(lru_cache(len)), _reduce_cached)
    for kind in (np.random.RandomState, random.Random):
        cloudpickle.Pickler.dispatch_table[kind] = _reduce_generator
    # What cannot be sent is refused when a run is planned; a fit in this process does not mind it.
    with suppress(InputError):
        for name in Inventory(selector).own_modules & set(sys.modules) - {"__main__"}:
            cloudpickle.register_pickle_by_value(sys.modules[name])


def _reduce_generator(generator: Any) -> Any:
    """Pickle a global generator by reference, since a copy would escape the fit's seed.

    A user's code holds one through `from numpy.random import normal` or `scipy.stats.norm`.
    """
    for position, shared in enumerate(global_generators()):
        if generator is shared:
            return _global_generator, (position,)
    return generator.__reduce_ex__(4)


def _global_generator(position: int) -> Any:
    return global_generators()[position]


def _reduce_cached(function: Any) -> Any:
    """Pickle a user's cached function by value: a worker cannot look its name up in the user's module."""
    if not origins.is_local(function.__module__):
        return function.__qualname__
    return _cached, (function.__wrapped__, function.cache_parameters())


def _cached(function: Callable[..., Any], parameters: dict[str, Any]) -> Callable[..., Any]:
    return lru_cache(**parameters)(function)


@contextmanager
def _imports_from(folder: Path) -> Iterator[None]:
    """Let the modules in `folder` be imported, and forget the user's ones afterwards.

    The next load then sees an edit, and two plug-ins can each have a `helpers.py` of their own.
    """
    before, path, no_bytecode = set(sys.modules), list(sys.path), sys.dont_write_bytecode
    sys.path.insert(0, str(folder))
    # Bytecode is checked by size and whole seconds, so it can outlive a quick edit.
    sys.dont_write_bytecode = True
    invalidate_caches()
    try:
        yield
    finally:
        new = {name: getattr(sys.modules[name], "__dict__", {}) for name in set(sys.modules) - before}
        sources = [
            n for n, held in new.items() if str(held.get("__file__")).endswith(".py") or "__path__" in held
        ]
        for name in [name for name in sources if origins.is_local(new[name].get("__name__", name))]:
            del sys.modules[name]
        sys.path[:], sys.dont_write_bytecode = path, no_bytecode


def _execute(file: Path) -> ModuleType:
    source = file.read_bytes()
    tree = ast.parse(source, file)
    _refuse_late_local_imports(tree, file.parent)
    # Everything that the file defines carries this name, and with it the text that was really run.
    module = ModuleType(f"plugin_{sha256(source).hexdigest()[:32]}")
    module.__file__ = str(file)
    sys.modules[module.__name__] = module
    exec(compile(tree, file, "exec", dont_inherit=True), vars(module))
    return module


def _refuse_late_local_imports(tree: ast.AST, folder: Path) -> None:
    for function in (node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)):
        for name in (module.partition(".")[0] for module in origins.imported_names(function)):
            beside = (folder / f"{name}.py").is_file() or (folder / name / "__init__.py").is_file()
            if beside and origins.is_local(name):
                raise ImportError(
                    f'{function.name}() imports "{name}" when it is called, where a worker process cannot '
                    "find it; move that import to the top of the file"
                )


def _import_failure(source: str, error: BaseException) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if frame.filename == str(Path(source).resolve())]
    place = f"{source}, line {lines[-1]}" if lines else source
    return f"{place}: could not be imported ({type(error).__name__}: {error})"
