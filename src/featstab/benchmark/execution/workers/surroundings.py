"""The environment variables, folder and import path that a reused worker takes over from its parent."""

import os
import sys
from dataclasses import dataclass
from importlib import invalidate_caches
from typing import Self

# One thread each: the workers fill the cores, and sums come out the same however many there are.
ONE_THREAD = {
    f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMBA", "NUMEXPR")
} | {"VECLIB_MAXIMUM_THREADS": "1", "LOKY_MAX_CPU_COUNT": "1"}
#: Otherwise, merely asking torch whether there is a GPU makes it unusable in a forked process.
SETTINGS = ONE_THREAD | {"PYTORCH_NVML_BASED_CUDA_CHECK": "1"}
#: Variables with these prefixes are read once, by Python or by a library as it loads.
READ_AT_START = (
    *("PYTHON", "PATH", "LD_", "DYLD_", "LANG", "LC_", "HOME", "TMP", "XDG_", "FEATSTAB_"),
    *(
        "NPY_",
        "NUMBA_",
        "OPENBLAS_",
        "MKL_",
        "SCIPY_",
        "SKLEARN_",
        "CUDA_",
        "CUBLAS_",
        "PYTORCH_",
        "R_",
        "RPY2_",
    ),
)


@dataclass(frozen=True)
class Surroundings:
    """A process's environment variables, working directory and import path."""

    environment: dict[str, str]
    folder: str
    path: list[str]

    @classmethod
    def current(cls) -> Self:
        """Read those of this process, as its workers should have them."""
        return cls(os.environ | SETTINGS, os.getcwd(), list(sys.path))

    def changed_from(self, old: Self) -> set[str]:
        """Name the environment variables that differ."""
        return {name for name, _ in self.environment.items() ^ old.environment.items()}

    def can_follow(self, old: Self) -> bool:
        """Tell whether a process that started in the `old` surroundings can move to these."""
        return self.path == old.path and not any(
            name.startswith(READ_AT_START) for name in self.changed_from(old)
        )

    def enter(self, old: Self) -> None:
        """Move this process here. Variables that its own libraries have set stay."""
        for name in self.changed_from(old):
            os.environ.pop(name, None)
            if name in self.environment:
                os.environ[name] = self.environment[name]
        os.chdir(self.folder)
        invalidate_caches()


def code_changed_since(moment: float) -> bool:
    """Tell whether the file of any module that this process has loaded was written or removed since then."""
    files = (getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values()))
    try:
        found = [os.stat(file) for file in files if isinstance(file, str) and os.path.isabs(file)]
    except OSError:
        return True
    return any(max(status.st_mtime, status.st_ctime) >= moment for status in found)
