"""Writing the tables into a results folder, and reading them back only as they were written."""

import io
import json
import zipfile
import zlib
from pathlib import Path
from typing import Any

import pandas as pd

from featstab.benchmark.storage.folder import Folder
from featstab.benchmark.tables import migration
from featstab.benchmark.tables.manifest import FORMAT_VERSION, Manifest
from featstab.benchmark.tables.results import Tables
from featstab.benchmark.tables.schema import ALWAYS_WRITTEN, SCHEMAS, table
from featstab.benchmark.tables.text import csv_bytes
from featstab.support.errors import InputError
from featstab.support.files import checksum, quoted

MANIFEST = "manifest.json"
# The outputs that are made from the tables begin with these.
DERIVED = ("matrices/", "lists/", "subnetworks/", "figures/", "tables/", "summary.", "report.html")
# The store's copy of the tables and the manifest, from which a damaged one is restored.
SPARE = "tables.zip"
_FILES = tuple(f"{name}.csv" for name in SCHEMAS)
# These hold no finding. They show the working behind the others, for whichever size or genes stand first.
_WORKING = {"fits", "selections", "predictions", "gene_samples", "gene_values", "sample_numbers"}
_WORKING |= {"measured_genes", "other_predictions"}


def save_tables(tables: Tables, folder: Folder) -> None:
    """Write the tables, after setting aside earlier results that they would destroy.

    The manifest goes first and returns last, so a mixed set never opens.

    Args:
        tables: The results of a run.
        folder: Their folder, locked.
    """
    names = [name for name in SCHEMAS if name in ALWAYS_WRITTEN or len(getattr(tables, name))]
    files = {f"{name}.csv": csv_bytes(getattr(tables, name)) for name in names}
    manifest = tables.manifest.model_dump(mode="json") | {"format_version": FORMAT_VERSION, "tables": names}
    manifest["checksums"] = {name: checksum(content) for name, content in files.items()}
    manifest["checksum"] = _own_checksum(manifest)
    last = {MANIFEST: json.dumps(manifest, indent=1, ensure_ascii=False).encode()}

    if MANIFEST in folder.owned() and not (folder.path / MANIFEST).exists():
        # A command was killed while it moved results. What is set aside next must be whole.
        folder.write(_spare(folder))
    if (read_manifest(folder) or {}).get("results_id") != tables.manifest.results_id:
        if MANIFEST in folder.owned() and _would_be_lost(folder, tables):
            _set_aside(folder)
        # Nothing made from other numbers may outlive them.
        folder.prune(DERIVED)
    folder.prune((MANIFEST, *_FILES), keep=files)
    folder.write(files)
    spare = io.BytesIO()
    with zipfile.ZipFile(spare, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in (files | last).items():
            archive.writestr(name, content)
    # The copy is as private as the most private of the tables in it.
    most_private = min((folder.path / name for name in files), key=lambda file: file.stat().st_mode & 0o044)
    folder.replace(folder.store / SPARE, spare.getvalue(), like=most_private)
    folder.write(last)


def _would_be_lost(folder: Folder, tables: Tables) -> bool:
    """Tell whether the folder holds a finding that `tables` lack. More selectors or sizes lose none."""
    try:
        earlier = load_tables(folder.path)
    except InputError:
        return True
    for name in SCHEMAS.keys() - _WORKING:
        columns = [c for c, kind in SCHEMAS[name].items() if kind in (str, int) or c == "value"]
        old, new = (getattr(results, name)[columns].round(9) for results in (earlier, tables))
        if (old.dropna().merge(new, how="left", indicator=True)["_merge"] == "left_only").any():
            return True
    return False


def _set_aside(folder: Folder) -> None:
    names = sorted(name for name in folder.owned() if name in _FILES or name.startswith(DERIVED))
    folder.set_aside([MANIFEST, *names], "The results that were in this folder", from_store=[SPARE])


def require_results(path: str | Path) -> None:
    """Refuse a folder in which no run has finished, without writing to it."""
    folder = Folder(path)
    if read_manifest(folder) is None and MANIFEST not in folder.owned():
        raise InputError(
            f"{path} holds no finished featstab results (no {MANIFEST}); "
            "if a run was interrupted, run the same command again"
        )


def load_tables(path: str | Path) -> Tables:
    """Read the tables of a results folder of any format. One that was cut short or edited is refused."""
    require_results(path)
    folder = Folder(path)
    manifest = read_manifest(folder) or {}
    old = manifest.get("format_version") == 1
    if not old and manifest.get("checksum") != _own_checksum(manifest):
        raise _damaged(folder, MANIFEST)
    frames = {}
    for name in (name for name in SCHEMAS if name in manifest.get("tables", SCHEMAS)):
        file = f"{name}.csv"
        try:
            content = (folder.path / file).read_bytes()
            if not (content.endswith(b"\n") if old else checksum(content) == manifest["checksums"][file]):
                raise ValueError(file)
            frames[name] = _read_table(name, content)
        except (OSError, ValueError, KeyError) as error:
            raise _damaged(folder, file) from error
    if old:
        try:
            suspect = migration.changed_file(folder.path, manifest, frames)
            manifest, frames = migration.from_format_1(manifest, frames)
        except KeyError as error:
            raise _damaged(folder, MANIFEST) from error
        if suspect:
            raise _damaged(folder, suspect, surely=False)
    frames = {name: table(name, migration.widened(name, frame)) for name, frame in frames.items()}
    return Tables.with_frames(Manifest.model_validate(manifest), **frames)


def restore_tables(folder: Folder) -> Tables:
    """Load the folder's tables, after putting back any that was damaged. The caller holds its lock."""
    try:
        return load_tables(folder.path)
    except InputError:
        if not (files := _spare(folder)):
            raise
    folder.write(files)
    return load_tables(folder.path)


def read_manifest(folder: Folder) -> dict[str, Any] | None:
    """Read the folder's manifest, if it has a readable one. A format from a later release is refused."""
    file = folder.path / MANIFEST
    if not file.is_file():
        return None
    try:
        manifest = json.loads(file.read_bytes())
        version = int(manifest["format_version"])
    except (ValueError, KeyError, TypeError) as error:
        if MANIFEST in folder.owned():
            return None
        raise InputError(f"{file} is not a featstab manifest; move it, or choose another folder") from error
    if version > FORMAT_VERSION:
        raise InputError(f"{folder.path} has format {version}, from a newer featstab; upgrade to open it")
    return manifest


def _own_checksum(manifest: dict[str, Any]) -> str:
    content = {key: value for key, value in manifest.items() if key != "checksum"}
    return checksum(json.dumps(content, sort_keys=True).encode())


def _spare(folder: Folder) -> dict[str, bytes]:
    """Read the store's copy of the tables and the manifest; nothing if it is absent or damaged."""
    try:
        with zipfile.ZipFile(folder.store / SPARE) as archive:
            return {name: archive.read(name) for name in (*_FILES, MANIFEST) if name in archive.namelist()}
    except (OSError, zipfile.BadZipFile, zlib.error):
        return {}


def _damaged(folder: Folder, name: str, surely: bool = True) -> InputError:
    file = folder.path / name
    fault = "was edited or cut short after the run" if file.exists() else "is missing"
    what = f"{file} {fault}" if surely else f"a table {fault}, probably {file}, which was saved last"
    command = (
        f"run: featstab report {quoted(folder.path)}"
        if _spare(folder)
        else "repeat the command that made the folder (featstab run or featstab compare)"
    )
    return InputError(f"{what}, so these results cannot be trusted. To restore it, {command}")


def _read_table(name: str, content: bytes) -> pd.DataFrame:
    header = content.partition(b"\n")[0].decode().strip().split(",")
    types = {column: SCHEMAS[name][column] for column in header}
    fractions = [column for column, kind in types.items() if kind is float]
    frame = pd.read_csv(
        io.BytesIO(content),
        # Fractions are read as text first, since the parser of pandas 2 can miss their last bit.
        dtype=types | dict.fromkeys(fractions, object),
        keep_default_na=False,
        na_values={column: [""] for column in fractions},
    ).astype(dict.fromkeys(fractions, float))
    for column in (column for column, kind in types.items() if kind is str):
        frame[column] = frame[column].str.removeprefix("'")
    return frame
