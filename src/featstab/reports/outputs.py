"""Files that are derived from the tables, written only when they would differ."""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path

from featstab.benchmark.storage.folder import Folder
from featstab.benchmark.tables.results import Tables


@cache
def _source() -> bytes:
    """Digest the code and templates that shape the outputs."""
    files = (file for file in Path(__file__).parent.rglob("*.*") if "__pycache__" not in file.parts)
    return hashlib.sha256(b"".join(file.read_bytes() for file in sorted(files))).digest()


def _state(tables: Tables, folder: Folder, prefixes: tuple[str, ...]) -> bytes:
    """Digest the results, and the size and time of each output that is on disk."""
    paths = [folder.path / name for name in sorted(folder.owned()) if name.startswith(prefixes)]
    files = [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in paths if path.exists()]
    state = _source() + f"{tables.manifest.model_dump_json()}{files}".encode()
    return hashlib.sha256(state).hexdigest().encode()


def refresh(
    tables: Tables,
    folder: Folder,
    prefixes: tuple[str, ...],
    make: Callable[[Tables], dict[str, bytes]],
    rebuild: bool = False,
) -> None:
    """Make `make(tables)` our only files under `prefixes`, unless they already are.

    If `make` adds a notice to the folder, something is missing, and the next call tries again.
    """
    stamp = folder.store / f"{prefixes[0].rstrip('/')}.stamp"
    if not rebuild and stamp.is_file() and stamp.read_bytes() == _state(tables, folder, prefixes):
        return
    notices = len(folder.notices)
    files = make(tables)
    complete = len(folder.notices) == notices
    if complete:
        folder.prune(prefixes, keep=files)
    folder.write(files)
    folder.replace(stamp, _state(tables, folder, prefixes) if complete else b"")
