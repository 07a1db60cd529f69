"""Content keys for the store, and seeds that depend on names rather than on order."""

import hashlib
import platform
from functools import cache
from importlib import metadata
from pathlib import Path

import numpy as np

PACKAGE = Path(__file__).parents[1]
LIBRARIES = (
    "featstab",
    "numpy",
    "scipy",
    "pandas",
    "scikit-learn",
    "numba",
    "torch",
    "shap",
    "pydeseq2",
    "scikit-survival",
    "rpy2",
)


def digest(*parts: object) -> str:
    """Make a key of these arrays, strings and numbers."""
    hasher = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            hasher.update(f"{part.dtype.str}{part.shape}".encode())
            hasher.update(np.ascontiguousarray(part).reshape(-1).view(np.uint8).data)
        else:
            hasher.update(f"{len(str(part))}:{part}".encode())
    return hasher.hexdigest()[:32]


def derive_seed(*parts: object) -> int:
    """Derive a seed below 2**31, which every library including R accepts."""
    return int(digest(*parts), 16) % 2**31


@cache
def version(name: str) -> str | None:
    """Look up the version of an installed distribution. That takes milliseconds, so it is cached."""
    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:
        return None


def versions() -> dict[str, str]:
    """Give Python's version and those of the installed libraries that can change a number."""
    installed = {name: found for name in LIBRARIES if (found := version(name))}
    return {"python": platform.python_version(), **installed}


@cache
def code_digest(*patterns: str) -> str:
    """Make a key of our source files that match `patterns`, and of the numerical libraries' versions."""
    found = {pattern: list(PACKAGE.glob(pattern)) for pattern in patterns}
    if lost := [pattern for pattern, files in found.items() if not files]:
        raise FileNotFoundError(f"no source file of featstab matches {lost[0]}")
    files = sorted(file for files in found.values() for file in files)
    numerical = [version(name) for name in ("numpy", "scipy", "scikit-learn")]
    return digest(*numerical, *(file.read_text(encoding="utf-8") for file in files))
