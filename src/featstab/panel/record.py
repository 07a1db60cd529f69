"""Writing the calls among a user's own files, none of which is ever replaced."""

import json
import os
from pathlib import Path
from typing import Any

from featstab.support.errors import InputError
from featstab.support.files import checksum, write_file, writing

RECORD = "featstab calls"


def write_with_record(record: Path, files: dict[str, bytes], facts: dict[str, Any]) -> None:
    """Write files beside a record of their checksums, and remove the others that it listed.

    A file is replaced or removed only if the record has its present content.
    """
    folder, listed = record.parent, _listed(record)
    with writing(record):
        present = {
            path.name: checksum(path.read_bytes()) for name in listed if (path := folder / name).is_file()
        }
        ours = {name: found for name, found in present.items() if found in listed[name]}
        for name in files.keys() - ours.keys():
            if os.path.lexists(folder / name):
                raise not_ours(folder / name)
        for name in ours.keys() - files.keys():
            (folder / name).unlink(missing_ok=True)
    # The record goes first and allows both contents, so that a crash disowns no file.
    sums = {name: [checksum(content), *filter(None, [ours.get(name)])] for name, content in files.items()}
    write_file(record, json.dumps({"format": RECORD, **facts, "files": sums}, indent=1).encode())
    for name, content in files.items():
        write_file(folder / name, content)


def not_ours(path: Path) -> InputError:
    """Make the error for a file that is in the way."""
    return InputError(
        f"{path} was not written by featstab, or was changed since, and would be overwritten; "
        "move it, or choose another name"
    )


def _listed(record: Path) -> dict[str, list[str]]:
    """Read the checksums of each file that a record lists beside itself."""
    if not os.path.lexists(record):
        return {}
    try:
        table = json.loads(record.read_bytes())
        if table["format"] == RECORD:
            return {name: [*sums] for name, sums in table["files"].items() if Path(name).name == name}
    except (OSError, ValueError, KeyError, TypeError, AttributeError, RecursionError):
        pass
    raise not_ours(record)
