"""Seed the global generators, so that code which draws from them follows the fit's seed."""

import random
import sys
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType
from typing import Any

import numpy as np
from sklearn.utils import check_random_state


class _TorchSeeder:
    """An import hook that seeds torch as soon as it has loaded. Importing it beforehand takes seconds."""

    seed = 0

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name != "torch":
            return None
        place = sys.meta_path.index(self)
        del sys.meta_path[place]
        try:
            spec = find_spec(name)
        finally:
            sys.meta_path.insert(place, self)
        if spec is not None and spec.loader is not None:
            execute = spec.loader.exec_module

            def execute_and_seed(module: ModuleType) -> None:
                execute(module)
                module.manual_seed(self.seed)

            spec.loader.exec_module = execute_and_seed  # type: ignore[method-assign]
        return spec


_SEEDER = _TorchSeeder()


def global_generators() -> tuple[Any, Any]:
    """Give the generators behind the functions of `numpy.random` and `random`."""
    return check_random_state(None), random.random.__self__  # type: ignore[attr-defined]


def seed_globals(seed: int) -> None:
    """Seed the generators of NumPy, `random` and torch, the last even if it is yet to be imported."""
    np.random.seed(seed)
    random.seed(seed)
    _SEEDER.seed = seed
    if (torch := sys.modules.get("torch")) is not None:
        torch.manual_seed(seed)
    elif _SEEDER not in sys.meta_path:
        sys.meta_path.insert(0, _SEEDER)
