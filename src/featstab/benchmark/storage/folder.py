"""The results folder: one writer at a time, atomic writes, and no harm to other people's files."""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from featstab.support.errors import InputError, StorageError
from featstab.support.wording import examples

STORE = "featstab-store"
EARLIER = "earlier"


def file_name(name: str) -> str:
    """A portable file name for any text. Different names give different files, whatever the case."""
    if re.fullmatch(r"[a-z0-9]+([_-][a-z0-9]+)*", name) and len(name) <= 60:
        return name
    plain = re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_")[:40] or "name"
    return f"{plain}~{hashlib.sha256(name.encode()).hexdigest()[:8]}"


def checksum(content: bytes) -> str:
    """A digest of a file's content, whichever line ends git or a file transfer gave it."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()[:32]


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
    """An output folder. It lists the files that it wrote, and replaces or removes no others.

    One of its files that was changed since is kept in a subfolder before it is replaced or removed.
    `notices` holds what the user must hear about the folder, such as that.
    """

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser().absolute()
        self.store = self.path / STORE
        self._ledger = self.path / "featstab-outputs.json"
        self.notices: list[str] = []
        self._kept: Folder | None = None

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
            self._kept = None
            yield self
        finally:
            lock.release()

    def _listed(self) -> dict[str, list[str]]:
        """For each output, the checksums of the contents that we gave it. Format 1 recorded none."""
        try:
            listed = json.loads(self._ledger.read_bytes()) if self._ledger.exists() else {}
            return listed if isinstance(listed, dict) else {name: [] for name in listed}
        except (ValueError, TypeError):
            raise InputError(
                f"{self._ledger} is damaged, so our files cannot be told from yours; "
                f"move {STORE} into a new folder, and run there"
            ) from None

    def _list(self, listed: dict[str, list[str]]) -> None:
        self.replace(self._ledger, json.dumps(listed, sort_keys=True).encode())

    def owned(self) -> set[str]:
        """Relative paths of the outputs written so far."""
        return set(self._listed())

    def require_free(self, names: Iterable[str]) -> None:
        """Refuse to go on if one of these relative paths is somebody else's file."""
        for name in sorted(set(names) - self.owned()):
            if os.path.lexists(self.path / name):
                raise InputError(
                    f"{self.path / name} was not written by featstab and would be overwritten; "
                    "move it, or choose another folder"
                )

    def claim(self, names: Iterable[str]) -> None:
        """List relative paths as ours, for a library that writes them itself."""
        wanted, listed = set(names), self._listed()
        self.require_free(wanted)
        if not wanted <= listed.keys():
            self._list({name: [] for name in wanted} | listed)

    def write(self, files: dict[str, bytes]) -> None:
        """Write outputs, given by relative path with forward slashes."""
        self.require_free(files)
        new = {name: checksum(content) for name, content in files.items()}
        old = {name: found for name, found in self._checksums(files).items() if found != new[name]}
        changed = self._keep_changed(old)
        # The list goes first and allows both contents: a crash neither disowns a file nor marks it changed.
        ours = {name: [found] for name, found in old.items() if name not in changed}
        self._list(self._listed() | {name: [new[name], *ours.get(name, [])] for name in files})
        for name, content in files.items():
            self.replace(self.path / name, content)

    def prune(self, prefix: str | tuple[str, ...], keep: Iterable[str] = ()) -> None:
        """Remove our own outputs whose path starts with `prefix`, except those in `keep`."""
        stale = [name for name in self.owned() - set(keep) if name.startswith(prefix)]
        self._keep_changed(self._checksums(stale))
        self._remove(stale)

    def set_aside(self, names: list[str], what: str) -> "Folder":
        """Move outputs, in this order, into a subfolder that lists them as its own, and say so."""
        listed, there = self._listed(), self._subfolder(names)
        with _writing(there.path):
            there.store.mkdir(parents=True, exist_ok=True)
            there._list(there._listed() | {name: listed[name] for name in names})
            # All are copied before any is removed, so after a crash one of the two folders is whole.
            for name in filter(self._holds, names):
                (there.path / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(self.path / name, there.path / name)
        with suppress(OSError):
            there.store.rmdir()
        self._remove(names)
        self.notices.append(f"{what} have been moved to {there.path}")
        return there

    def _subfolder(self, names: list[str]) -> "Folder":
        """The numbered subfolder for what this command sets aside."""
        if self._kept is None or self._kept.owned() & set(names):
            places = (self.path / EARLIER / str(number) for number in count(1))
            self._kept = Folder(next(place for place in places if not os.path.lexists(place)))
        return self._kept

    def _holds(self, name: str) -> bool:
        path = self.path / name
        return path.is_file() and path.parent.resolve().is_relative_to(self.path.resolve())

    def _checksums(self, names: Iterable[str]) -> dict[str, str]:
        with _writing(self.path):
            return {name: checksum((self.path / name).read_bytes()) for name in filter(self._holds, names)}

    def _keep_changed(self, found: dict[str, str]) -> list[str]:
        """Set aside the files whose checksum is not one that we gave them, and return their names."""
        listed = self._listed()
        if changed := [name for name in sorted(found) if found[name] not in listed[name]]:
            verb = "were" if all(listed[name] for name in changed) else "may have been"
            self.set_aside(changed, f"Files that {verb} changed by hand ({examples(changed)})")
        return changed

    def _remove(self, names: list[str]) -> None:
        with _writing(self.path):
            for name in filter(self._holds, names):
                (self.path / name).unlink()
                with suppress(OSError):
                    for parent in Path(name).parents[:-1]:
                        (self.path / parent).rmdir()
        if gone := set(names):
            self._list({name: sums for name, sums in self._listed().items() if name not in gone})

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
