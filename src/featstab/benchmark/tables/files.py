"""Writing the tables into a results folder, and reading them back."""

import io
import json
from pathlib import Path
from typing import Any

import pandas as pd

from featstab.benchmark.storage.folder import Folder
from featstab.benchmark.tables.manifest import FORMAT_VERSION, Manifest
from featstab.benchmark.tables.results import Tables
from featstab.benchmark.tables.schema import ALWAYS_WRITTEN, SCHEMAS, table
from featstab.benchmark.tables.text import csv_bytes
from featstab.errors import InputError

MANIFEST = "manifest.json"
# The outputs that are made from the tables begin with these.
DERIVED = ("matrices/", "lists/", "subnetworks/", "figures/", "summary.", "report.html")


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


def save_fits(tables: Tables, folder: Folder) -> None:
    """Write the one table that a run changes when it finds everything stored."""
    folder.write({"fits.csv": csv_bytes(tables.fits)})


def save_tables(tables: Tables, folder: Folder) -> None:
    """Write the tables. The manifest goes first and returns last, so a mixed set never opens."""
    if (read_manifest(folder) or {}).get("results_id") != tables.manifest.results_id:
        # Nothing made from other numbers may outlive them.
        folder.prune(DERIVED)
    folder.prune(MANIFEST)
    for name in SCHEMAS:
        if name in ALWAYS_WRITTEN or len(getattr(tables, name)):
            folder.write({f"{name}.csv": csv_bytes(getattr(tables, name))})
        else:
            folder.prune(f"{name}.csv")
    written = [name for name in SCHEMAS if name in ALWAYS_WRITTEN or len(getattr(tables, name))]
    manifest = tables.manifest.model_dump(mode="json") | {"tables": written}
    folder.write({MANIFEST: json.dumps(manifest, indent=1, ensure_ascii=False).encode()})


def load_tables(path: str | Path) -> Tables:
    """Read the tables of a results folder."""
    folder = Folder(path)
    manifest = read_manifest(folder)
    if manifest is None:
        raise InputError(
            f"{path} holds no finished featstab results (no {MANIFEST}); "
            "if a run was interrupted, run the same command again"
        )
    frames = {}
    for name in (name for name in SCHEMAS if name in manifest["tables"]):
        file = folder.path / f"{name}.csv"
        try:
            frames[name] = _read_table(name, file.read_bytes())
        except (OSError, ValueError, KeyError) as error:
            raise InputError(f"{file} cannot be read ({error}); run the suite again to rewrite it") from error
    return Tables(
        Manifest.model_validate(manifest), **{name: table(name, frame) for name, frame in frames.items()}
    )


def read_manifest(folder: Folder) -> dict[str, Any] | None:
    """The folder's manifest if it has one, after checking that this release knows its format."""
    file = folder.path / MANIFEST
    if not file.is_file():
        return None
    try:
        manifest = json.loads(file.read_bytes())
        version = int(manifest["format_version"])
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{file} is not a featstab manifest; move it, or choose another folder") from error
    if version > FORMAT_VERSION:
        raise InputError(f"{folder.path} has format {version}, from a newer featstab; upgrade to open it")
    return manifest
