"""The results folder: one writer at a time, atomic writes, and no harm to other people's files."""

import hashlib
import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from featstab.errors import InputError, StorageError

STORE = "featstab-store"


def file_name(name: str) -> str:
    """A portable file name for any text. Different names give different files, whatever the case."""
    if re.fullmatch(r"[a-z0-9]+([_-][a-z0-9]+)*", name) and len(name) <= 60:
        return name
    plain = re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_")[:40] or "name"
    return f"{plain}~{hashlib.sha256(name.encode()).hexdigest()[:8]}"


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except StorageError:
        raise
    except OSError as error:
        raise StorageError(
            f"cannot write {path}: {error.strerror or error}. What is already stored stays valid; "
            "fix the cause and run the same command again"
        ) from error


class Folder:
    """An output folder. It lists the files that it wrote, and replaces or removes no others."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser().absolute()
        self.store = self.path / STORE
        self._ledger = self.path / "featstab-outputs.json"

    @contextmanager
    def locked(self) -> Iterator["Folder"]:
        """Hold the folder for writing. The system frees the lock however the process ends."""
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path} is a file; the results need a folder")
        lock = FileLock(self.store / "lock", blocking=False)
        with _writing(self.path):
            self.store.mkdir(parents=True, exist_ok=True)
            try:
                lock.acquire()
            except Timeout:
                raise InputError(
                    f"{self.path} is in use by another featstab process; wait, or choose another folder"
                ) from None
        try:
            (self.store / "partial").unlink(missing_ok=True)
            yield self
        finally:
            lock.release()

    def owned(self) -> set[str]:
        """Relative paths of the outputs written so far."""
        try:
            return set(json.loads(self._ledger.read_bytes())) if self._ledger.exists() else set()
        except (ValueError, TypeError):
            raise InputError(
                f"{self._ledger} is damaged, so our files cannot be told from yours; "
                f"move {STORE} into a new folder, and run there"
            ) from None

    def require_free(self, names: Iterable[str]) -> None:
        """Refuse to go on if one of these relative paths is somebody else's file."""
        for name in sorted(set(names) - self.owned()):
            if os.path.lexists(self.path / name):
                raise InputError(
                    f"{self.path / name} was not written by featstab and would be overwritten; "
                    "move it, or choose another folder"
                )

    def claim(self, names: Iterable[str]) -> None:
        """List relative paths as ours. This precedes writing them, so a crash cannot disown a file."""
        wanted = set(names)
        self.require_free(wanted)
        if not wanted <= (owned := self.owned()):
            self.replace(self._ledger, json.dumps(sorted(owned | wanted)).encode())

    def write(self, files: dict[str, bytes]) -> None:
        """Write outputs, given by relative path with forward slashes."""
        self.claim(files)
        for name, content in files.items():
            self.replace(self.path / name, content)

    def prune(self, prefix: str | tuple[str, ...], keep: Iterable[str] = ()) -> None:
        """Remove our own outputs whose path starts with `prefix`, except those in `keep`."""
        owned, kept = self.owned(), set(keep)
        stale = {name for name in owned if name.startswith(prefix) and name not in kept}
        for name in stale:
            if (path := self.path / name).parent.resolve().is_relative_to(self.path.resolve()):
                path.unlink(missing_ok=True)
                with suppress(OSError):
                    for parent in Path(name).parents[:-1]:
                        (self.path / parent).rmdir()
        if stale:
            self.replace(self._ledger, json.dumps(sorted(owned - stale)).encode())

    def replace(self, path: Path, content: bytes) -> None:
        """Put `content` at `path` whole or not at all."""
        partial = self.store / "partial"
        with _writing(path):
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                partial.write_bytes(content)
                partial.replace(path)
            finally:
                partial.unlink(missing_ok=True)
