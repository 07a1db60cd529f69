"""Finished work, one file for each content key."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from featstab.benchmark.storage.entry import Entry
from featstab.benchmark.storage.folder import Folder
from featstab.support.errors import InputError, StorageError
from featstab.support.files import checksum, writing

#: The keys that the last finished run used, below a checksum of them.
LATEST = "latest.txt"
#: The keys that runs have used since then. It grows as they work, so an interrupted run's are in it.
UNFINISHED = "unfinished.txt"
#: A scratch store, which ends with its run, keeps this much in memory before it uses the disk.
SCRATCH_BYTES = 64 * 2**20


class Store:
    """The entries of a results folder. A damaged one counts as absent."""

    def __init__(self, folder: Folder, memory_bytes: int = 0) -> None:
        self.folder = folder
        self._in_memory: dict[str, bytes] = {}
        self._free_bytes = memory_bytes
        #: The keys of the entries that were stored or found whole, and those that UNFINISHED still lacks.
        self._used: set[str] = set()
        self._unlisted: list[str] = []

    def _path(self, key: str) -> Path:
        return self.folder.store.joinpath(key[:2], f"{key}.bin")

    def _use(self, key: str) -> None:
        if key not in self._used:
            self._used.add(key)
            self._unlisted.append(key)

    def put(self, key: str, content: bytes) -> None:
        """Store the bytes of an `Entry`."""
        self._use(key)
        self._free_bytes += len(self._in_memory.pop(key, b""))
        if len(content) < self._free_bytes:
            self._in_memory[key] = content
            self._free_bytes -= len(content)
            return
        with writing(unfinished := self.folder.store / UNFINISHED), unfinished.open("a") as stream:
            stream.writelines(f"\n{used}" for used in self._unlisted)
        self._unlisted.clear()
        self.folder.replace(self._path(key), content)

    def record_use(self) -> None:
        """Note which entries a run used, once its tables are saved."""
        keys = "\n".join(sorted(self._used)).encode()
        self.folder.replace(self.folder.store / LATEST, checksum(keys).encode() + b"\n" + keys)
        (self.folder.store / UNFINISHED).unlink(missing_ok=True)

    def prune(self) -> tuple[int, int]:
        """Remove the entries that neither the last finished run nor an interrupted one since has used.

        Returns their number and their bytes.
        """
        recorded, _, keys = self._read(LATEST).partition(b"\n")
        if recorded.strip() != checksum(keys).encode():
            raise InputError(
                f"{self.folder.path} has no sound list of the fits that its results use, so none was "
                "removed; run the suite again first"
            )
        used = {*keys.split(), *self._read(UNFINISHED).split()}
        files = self.folder.store.glob(f"??/{'[0-9a-f]' * 32}.*")
        sizes = {file: file.stat().st_size for file in files if file.stem.encode() not in used}
        for file in sizes:
            file.unlink()
        return len(sizes), sum(sizes.values())

    def _read(self, name: str) -> bytes:
        file = self.folder.store / name
        return file.read_bytes() if file.is_file() else b""

    def get(self, key: str) -> Entry | None:
        """Give the entry, if it is there and whole."""
        try:
            entry = Entry.from_bytes(self._in_memory.get(key) or self._path(key).read_bytes())
        except (OSError, ValueError):
            return None
        self._use(key)
        return entry

    def __contains__(self, key: str) -> bool:
        return self.get(key) is not None

    def __getitem__(self, key: str) -> Entry:
        if (entry := self.get(key)) is None:
            raise StorageError(f"{self._path(key)} was damaged during the run; run the same command again")
        return entry


@contextmanager
def scratch_store() -> Iterator[Store]:
    """Give a store for a run that keeps nothing, in a temporary folder."""
    with tempfile.TemporaryDirectory() as path, Folder(path).locked() as folder:
        yield Store(folder, SCRATCH_BYTES)
