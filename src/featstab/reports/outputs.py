"""Files that are derived from the tables, written only when they would differ."""

from collections.abc import Callable

from featstab.benchmark.storage.folder import Folder
from featstab.benchmark.tables.results import Tables
from featstab.support.keys import code_digest, digest


def _state(tables: Tables, folder: Folder, prefixes: tuple[str, ...]) -> bytes:
    """Digest the results, and the size and time of each output that is on disk."""
    paths = [folder.path / name for name in sorted(folder.owned()) if name.startswith(prefixes)]
    files = [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in paths if path.exists()]
    code = code_digest("reports/**/*.py", "reports/html/templates/*", "benchmark/verdict/wording/terms.py")
    return digest(code, tables.manifest.model_dump_json(), ascii(files)).encode()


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
