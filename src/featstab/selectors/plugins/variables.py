"""The values that a function takes from outside its own body."""

from contextlib import suppress
from types import CellType, FunctionType
from typing import Any

import cloudpickle

from featstab.support.imports import names_in


def variables_of(function: FunctionType, with_globals: bool = True) -> dict[str, Any]:
    """Give a function's attributes, default arguments, closure and the global variables that it reads."""
    code = function.__code__
    found = {name: function.__globals__[name] for name in _globals_read(function)} if with_globals else {}
    found |= {f"{name} (attribute)": value for name, value in vars(function).items()}
    found |= function.__kwdefaults__ or {}
    arguments, defaults = code.co_varnames[: code.co_argcount], function.__defaults__ or ()
    found |= dict(zip(reversed(arguments), reversed(defaults), strict=False))
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # The variable has no value yet.
            found[name] = cell.cell_contents
    return found


def _globals_read(function: FunctionType) -> set[str]:
    """Ask cloudpickle which global variables it sends with this code, by copying it with blanks for them."""
    code = function.__code__
    names = set(names_in(code)) & function.__globals__.keys()
    blanks = dict.fromkeys(names) | {"__name__": "__main__"}
    stand_in = FunctionType(code, blanks, closure=tuple(CellType() for _ in code.co_freevars))
    return names & cloudpickle.loads(cloudpickle.dumps(stand_in)).__globals__.keys()
