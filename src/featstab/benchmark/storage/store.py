"""Finished work, one file for each content key."""

from pathlib import Path

from featstab.benchmark.storage.entry import Entry
from featstab.benchmark.storage.folder import Folder
from featstab.support.errors import InputError, StorageError

LATEST = "latest.txt"
#: So much of a store that ends with its run never reaches the disk.
SCRATCH_BYTES = 64 * 2**20


class Store:
    """The entries of a results folder. A damaged one counts as absent."""

    def __init__(self, folder: Folder, scratch: bool = False) -> None:
        self._folder = folder
        self._held: dict[str, bytes] = {}
        self._room = SCRATCH_BYTES if scratch else 0
        #: The keys of the entries that were stored, or found whole.
        self.used: set[str] = set()

    def _path(self, key: str) -> Path:
        return self._folder.store.joinpath(key[:2], f"{key}.bin")

    def put(self, key: str, content: bytes) -> None:
        """Store the bytes of an `Entry`."""
        self._room += len(self._held.pop(key, b""))
        if len(content) < self._room:
            self._held[key] = content
            self._room -= len(content)
        else:
            self._folder.replace(self._path(key), content)
        self.used.add(key)

    def record_use(self) -> None:
        """Note which entries a finished run used."""
        self._folder.replace(self._folder.store / LATEST, "\n".join(sorted(self.used)).encode())

    def prune(self) -> tuple[int, int]:
        """Remove the entries that the last finished run did not use. Gives their number and their bytes."""
        if not (latest := self._folder.store / LATEST).is_file():
            raise InputError(
                f"{self._folder.path} does not say which fits its results use; run the suite again first"
            )
        used = set(latest.read_text().split())
        files = self._folder.store.glob(f"??/{'[0-9a-f]' * 32}.*")
        sizes = {file: file.stat().st_size for file in files if file.stem not in used}
        for file in sizes:
            file.unlink()
        return len(sizes), sum(sizes.values())

    def get(self, key: str) -> Entry | None:
        """The entry, if it is there and whole."""
        try:
            entry = Entry.from_bytes(self._held.get(key) or self._path(key).read_bytes())
        except (OSError, ValueError):
            return None
        self.used.add(key)
        return entry

    def __contains__(self, key: str) -> bool:
        return self.get(key) is not None

    def __getitem__(self, key: str) -> Entry:
        if (entry := self.get(key)) is None:
            raise StorageError(f"{self._path(key)} was damaged during the run; run the same command again")
        return entry
