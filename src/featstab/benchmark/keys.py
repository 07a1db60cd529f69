"""Content keys for the store, and seeds that depend on names rather than on order."""

import hashlib
from functools import cache
from importlib.metadata import version
from pathlib import Path

import numpy as np

PACKAGE = Path(__file__).parent.parent


def digest(*parts: object) -> str:
    """A key for these arrays, strings and numbers."""
    hasher = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            hasher.update(f"{part.dtype.str}{part.shape}".encode())
            hasher.update(np.ascontiguousarray(part).data)
        else:
            hasher.update(f"{len(str(part))}:{part}".encode())
    return hasher.hexdigest()[:32]


def derive_seed(*parts: object) -> int:
    """A seed below 2**31, which every library including R accepts."""
    return int(digest(*parts), 16) % 2**31


@cache
def code_digest(*patterns: str) -> str:
    """A key for our source files that match `patterns`, and the numerical libraries under them."""
    files = sorted(file for pattern in patterns for file in PACKAGE.glob(pattern))
    versions = [version(name) for name in ("numpy", "scipy", "scikit-learn")]
    return digest(*versions, *(file.read_text(encoding="utf-8") for file in files))
