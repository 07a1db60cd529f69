"""The results folder: one writer at a time, atomic writes, and no harm to other people's files."""

import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from featstab.support.errors import InputError
from featstab.support.files import checksum, copy_permissions, file_name, write_file, writing
from featstab.support.wording import examples

STORE = "featstab-store"
EARLIER = "earlier"


class Folder:
    """An output folder. Its ledger lists the files that it wrote, and it replaces or removes no others.

    One of its files that the user has changed is moved to a subfolder of `earlier` before it is replaced or
    removed. A file keeps its permissions, even if it is removed and written again by a later command.
    `notices` holds what the user must be told about the folder.
    """

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser().absolute()
        self.store = self.path / STORE
        self.notices: list[str] = []
        self._ledger = self.path / "featstab-outputs.json"
        self._earlier: Folder | None = None
        self._emptied: set[Path] = set()

    @contextmanager
    def locked(self) -> Iterator["Folder"]:
        """Hold the folder for writing. The system frees the lock however the process ends."""
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path} is a file; the results need a folder")
        lock = FileLock(self.store / "lock", blocking=False)
        with writing(self.path):
            self.store.mkdir(parents=True, exist_ok=True)
            try:
                lock.acquire()
            except Timeout:
                raise InputError(
                    f"{self.path} is in use by another featstab process; wait, or choose another folder"
                ) from None
        try:
            # A command that was killed may have left these.
            (self.store / "partial").unlink(missing_ok=True)
            shutil.rmtree(self.store / EARLIER, ignore_errors=True)
            self._earlier = None
            yield self
        finally:
            self._remove_empty_folders()
            lock.release()

    def owned(self) -> set[str]:
        """Give the relative paths of the outputs written so far."""
        return set(self._read_ledger())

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
        wanted, ledger = set(names), self._read_ledger()
        self.require_free(wanted)
        if not wanted <= ledger.keys():
            self._write_ledger({name: [] for name in wanted} | ledger)

    def write(self, files: dict[str, bytes]) -> None:
        """Write outputs, given by relative path with forward slashes."""
        self.require_free(files)
        new = {name: checksum(content) for name, content in files.items()}
        old = {name: found for name, found in self._checksums(files).items() if found != new[name]}
        edited = self._set_edited_aside(old)
        # The ledger goes first and allows both contents: a crash neither disowns a file nor marks it edited.
        ours = {name: [found] for name, found in old.items() if name not in edited}
        self._write_ledger(self._read_ledger() | {name: [new[name], *ours.get(name, [])] for name in files})
        for name, content in files.items():
            placeholder = self._placeholder(name)
            self.replace(self.path / name, content, like=None if self._holds(name) else placeholder)
            placeholder.unlink(missing_ok=True)

    def replace(self, path: Path, content: bytes, like: Path | None = None) -> None:
        """Write a file that the ledger does not list, such as one in the store; see `write_file`."""
        write_file(path, content, like=like, draft=self.store / "partial")

    def prune(self, prefix: str | tuple[str, ...], keep: Iterable[str] = ()) -> None:
        """Remove our own outputs whose path starts with `prefix`, except those in `keep`."""
        stale = [name for name in self.owned() - set(keep) if name.startswith(prefix)]
        self._set_edited_aside(self._checksums(stale))
        self._remove(stale)

    def set_aside(self, names: list[str], what: str, from_store: Iterable[str] = ()) -> None:
        """Move outputs into a numbered subfolder of `earlier`, which appears only once it is complete.

        Args:
            names: The outputs, which are removed in this order.
            what: The subject of the notice that says where they are.
            from_store: Files of the store of which the subfolder's own store gets a copy.
        """
        ledger = self._read_ledger()
        if self._earlier is not None and self._earlier.owned() & set(names):
            self._earlier = None  # This command has already put another version there.
        there = self._earlier or Folder(self.store / EARLIER)
        with writing(self.path / EARLIER):
            there.store.mkdir(parents=True, exist_ok=True)
            there._write_ledger(there._read_ledger() | {name: ledger[name] for name in names})
            for name in filter(self._holds, [*names, *(f"{STORE}/{name}" for name in from_store)]):
                self._copy(name, there)
            with suppress(OSError):
                there.store.rmdir()
            if self._earlier is None:
                places = (self.path / EARLIER / str(number) for number in count(1))
                place = next(place for place in places if not os.path.lexists(place))
                place.parent.mkdir(exist_ok=True)
                self._earlier = Folder(there.path.rename(place))
        self._remove(names)
        self.notices.append(f"{what} have been moved to {self._earlier.path}")

    def _copy(self, name: str, there: "Folder") -> None:
        """Copy an output into another folder, with its own permissions and those of its subfolders."""
        for parent in reversed(Path(name).parents[:-1]):
            (there.path / parent).mkdir(exist_ok=True)
            copy_permissions(self.path / parent, there.path / parent)
        self.replace(there.path / name, (self.path / name).read_bytes(), like=self.path / name)

    def _read_ledger(self) -> dict[str, list[str]]:
        """Give, for each output, the checksums of the contents that we wrote. Format 1 recorded none."""
        try:
            ledger = json.loads(self._ledger.read_bytes()) if self._ledger.exists() else {}
            return ledger if isinstance(ledger, dict) else {name: [] for name in ledger}
        except (ValueError, TypeError):
            raise InputError(
                f"{self._ledger} is damaged, so our files cannot be told from yours; "
                f"move {STORE} into a new folder, and run there"
            ) from None

    def _write_ledger(self, ledger: dict[str, list[str]]) -> None:
        self.replace(self._ledger, json.dumps(ledger, sort_keys=True).encode())

    def _holds(self, name: str) -> bool:
        path = self.path / name
        return path.is_file() and path.parent.resolve().is_relative_to(self.path.resolve())

    def _checksums(self, names: Iterable[str]) -> dict[str, str]:
        with writing(self.path):
            return {name: checksum((self.path / name).read_bytes()) for name in filter(self._holds, names)}

    def _set_edited_aside(self, checksums: dict[str, str]) -> list[str]:
        """Set aside the files whose checksum is not in the ledger, and return their names."""
        ledger = self._read_ledger()
        if edited := [name for name in sorted(checksums) if checksums[name] not in ledger[name]]:
            verb = "were" if all(ledger[name] for name in edited) else "may have been"
            self.set_aside(edited, f"Files that {verb} changed by hand ({examples(edited)})")
        return edited

    def _placeholder(self, name: str) -> Path:
        """Name the empty file that holds the permissions of a removed output until it is written again."""
        return self.store / "permissions" / file_name(name)

    def _remove(self, names: list[str]) -> None:
        with writing(self.path):
            for name in filter(self._holds, names):
                self.replace(self._placeholder(name), b"", like=self.path / name)
                (self.path / name).unlink()
                self._emptied.update(Path(name).parents[:-1])
        if gone := set(names):
            self._write_ledger({name: sums for name, sums in self._read_ledger().items() if name not in gone})

    def _remove_empty_folders(self) -> None:
        """Remove the subfolders that were left empty, except those to which the user gave another mode."""
        for name in sorted(self._emptied, reverse=True):
            with suppress(OSError):
                if (self.path / name).stat().st_mode == self.store.stat().st_mode:
                    (self.path / name).rmdir()
        self._emptied.clear()
