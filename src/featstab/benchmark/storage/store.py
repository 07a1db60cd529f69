"""Finished work, one checksummed file of plain arrays for each content key."""

import hashlib
import io
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from featstab.benchmark.storage.folder import Folder
from featstab.errors import InputError, StorageError
from featstab.selectors.fit import Fit

CHECKSUM_BYTES = 64
#: Larger entries are mostly a model's weights, which hardly shrink.
COMPRESSED_BELOW = 2**20
LATEST = "latest.txt"


@dataclass(frozen=True, eq=False)
class Entry:
    """Named arrays and a few facts that fit in JSON."""

    arrays: dict[str, np.ndarray]
    facts: dict[str, Any] = field(default_factory=dict)

    def to_bytes(self) -> bytes:
        buffer = io.BytesIO()
        facts = json.dumps(self.facts, default=lambda value: np.asarray(value).tolist())
        arrays: dict[str, Any] = self.arrays | {"__facts__": np.frombuffer(facts.encode(), dtype=np.uint8)}
        small = sum(array.nbytes for array in arrays.values()) < COMPRESSED_BELOW
        (np.savez_compressed if small else np.savez)(buffer, allow_pickle=False, **arrays)
        # The archive's comment holds a checksum of all that precedes it, its directory included.
        body = buffer.getvalue()[:-2] + CHECKSUM_BYTES.to_bytes(2, "little")
        return body + hashlib.sha256(body).hexdigest().encode()

    @classmethod
    def from_bytes(cls, content: bytes) -> "Entry":
        with np.load(io.BytesIO(content), allow_pickle=False) as file:
            arrays = dict(file)
        return cls(arrays, json.loads(arrays.pop("__facts__").tobytes()))

    def fit(self, tie_seed: int) -> Fit:
        """The fit that `pack` put in this entry."""
        rows = iter(self.arrays["scores"].astype(float, copy=False))

        def unpack(rule: Any, members: list[Any], sizes: list[int], seed: int = 0) -> Fit:
            scores = next(rows)
            return Fit(scores, rule, tuple(unpack(*member) for member in members), seed, tuple(sizes))

        rule, members, sizes = self.facts["shape"]
        return unpack(rule, members, sizes, tie_seed)


def pack(fit: Fit, depth: int | None = None) -> Entry:
    """A fit as one row of scores for itself and each member, with the tree of their rules.

    A plain ranking keeps just the order of its first `depth` features, and of those that tie with the next.
    """
    if fit.rule == "top" and not fit.members and depth is not None and depth < len(fit.scores):
        top = (fit.ranks <= np.partition(fit.ranks, depth)[depth]) & ~np.isnan(fit.scores)
        kept = np.where(top, -fit.ranks, np.nan).astype(np.float32)
        return Entry({"scores": kept[None]}, {"shape": [fit.rule, [], []], "depth": depth})
    rows = []

    def walk(node: Fit) -> list[Any]:
        rows.append(node.scores)
        return [node.rule, [walk(member) for member in node.members], node.sizes]

    shape = walk(fit)
    return Entry({"scores": np.stack(rows)}, {"shape": shape})


class Store:
    """The entries of a results folder. A damaged one counts as absent."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        #: The keys of the entries that were stored, or found whole.
        self.used: set[str] = set()

    def _path(self, key: str) -> Path:
        return self._folder.store / key[:2] / f"{key}.npz"

    def put(self, key: str, content: bytes) -> None:
        """Store the bytes of an `Entry`."""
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
        sizes = {
            file: file.stat().st_size for file in self._folder.store.glob("??/*.npz") if file.stem not in used
        }
        for file in sizes:
            file.unlink()
        return len(sizes), sum(sizes.values())

    def _read(self, key: str) -> bytes | None:
        try:
            content = self._path(key).read_bytes()
        except OSError:
            return None
        checksum = hashlib.sha256(memoryview(content)[:-CHECKSUM_BYTES]).hexdigest()
        if content[-CHECKSUM_BYTES:] != checksum.encode():
            return None
        self.used.add(key)
        return content

    def __contains__(self, key: str) -> bool:
        return self._read(key) is not None

    def __getitem__(self, key: str) -> Entry:
        if (content := self._read(key)) is None:
            raise StorageError(f"{self._path(key)} was damaged during the run; run the same command again")
        return Entry.from_bytes(content)
