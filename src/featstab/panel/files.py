"""Writing single files among a user's own, none of which is ever replaced."""

import json
import os
import uuid
from collections.abc import Callable
from pathlib import Path

from featstab.benchmark.storage.folder import checksum
from featstab.support.errors import InputError, StorageError

MOST_BYTES = 256 * 2**20
RECORD = "featstab calls"


def require_free(path: Path, is_ours: Callable[[bytes], bool]) -> None:
    """Refuse a path that holds anything but an empty file or an unchanged one of ours."""
    if os.path.lexists(path) and not _holds(path, is_ours):
        raise InputError(
            f"{path} was not written by featstab, or was changed since, and would be overwritten; "
            "move it, or choose another name"
        )


def _holds(path: Path, is_ours: Callable[[bytes], bool]) -> bool:
    try:
        if not path.is_file() or path.stat().st_size > MOST_BYTES:
            return False
        return not (content := path.read_bytes()) or is_ours(content)
    except OSError:
        return False


def write(path: Path, content: bytes) -> None:
    """Put `content` at `path` whole or not at all."""
    partial = path.parent / f".featstab-{uuid.uuid4().hex}"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            partial.write_bytes(content)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise StorageError(f"cannot write {path}: {error.strerror or error}") from error


def write_with_record(record: Path, files: dict[str, bytes], facts: dict[str, object]) -> None:
    """Write files beside a record of their checksums, and remove those that it listed before."""
    require_free(record, lambda content: _listed(content) is not None)
    listed = (_listed(record.read_bytes()) if record.exists() else None) or {}

    def is_ours(name: str) -> Callable[[bytes], bool]:
        return lambda content: checksum(content) in listed.get(name, ())

    for name in files:
        require_free(record.parent / name, is_ours(name))
    # The record goes first and allows both contents, so that a crash disowns no file.
    sums = {name: [checksum(content), *listed.get(name, [])[:1]] for name, content in files.items()}
    write(record, json.dumps({"format": RECORD, **facts, "files": sums}, indent=1).encode())
    for name, content in files.items():
        write(record.parent / name, content)
    for path in record.parent.iterdir():
        if path.name in listed and path.name not in files and _holds(path, is_ours(path.name)):
            path.unlink()


def _listed(content: bytes) -> dict[str, list[str]] | None:
    try:
        record = json.loads(content)
        return (
            {name: [*sums] for name, sums in record["files"].items()} if record["format"] == RECORD else None
        )
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        return None
