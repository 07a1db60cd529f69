"""Results of an earlier format, brought up to date in memory. Their files are never rewritten."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

from featstab.benchmark.tables.schema import SCHEMAS
from featstab.keys import digest

Frames = dict[str, pd.DataFrame]

# The tables that format 1 put into its `results_id`, in its order.
_DIGESTED = (
    *("stability", "similarity", "performance", "signatures", "fits", "datasets", "splits", "replicates"),
    *("models", "bias", "subnetworks", "edges", "components", "importance"),
)
_METRICS = ("performance", "models", "importance")


def widened(name: str, frame: pd.DataFrame) -> pd.DataFrame:
    """The table with 0 in the counts that it was written without. `table` leaves other columns blank."""
    return frame.assign(**{c: 0 for c, kind in SCHEMAS[name].items() if kind is int and c not in frame})


def from_format_1(manifest: dict[str, Any], frames: Frames) -> tuple[dict[str, Any], Frames]:
    """Add what format 1 took for granted: outcomes were classes, and a run had one classifier."""
    known = {
        "datasets": {"outcome": "classes"},
        "performance": {"classifier": manifest["suite"]["classifier"]},
    }
    return manifest, {name: frame.assign(**known.get(name, {})) for name, frame in frames.items()}


def changed_file(path: Path, manifest: dict[str, Any], frames: Frames) -> str | None:
    """If the tables of a format 1 folder are not those of its `results_id`, the file that was saved last."""
    if manifest["results_id"] == _results_id(manifest, frames):
        return None
    # An undefined metric was 0 / 0, a NaN whose sign went into the digest but not into the file.
    metrics = [frames[name] for name in _METRICS if name in frames]
    metrics += [frames["replicates"].query("quantity != 'nogueira'")] if "replicates" in frames else []
    if any(frame["value"].isna().any() for frame in metrics):
        return None
    return max((path / f"{name}.csv" for name in frames), key=lambda file: file.stat().st_mtime_ns).name


def _results_id(manifest: dict[str, Any], frames: Frames) -> str:
    tables = [frames.get(name, pd.DataFrame()) for name in _DIGESTED]
    # The comparison was made after the digest, and entered it as an empty table.
    contents = [
        pd.util.hash_pandas_object(frame.drop(columns=["seconds", "cached"], errors="ignore")).to_numpy()
        for frame in (*tables, pd.DataFrame())
    ]
    key = digest(*contents, json.dumps([manifest["suite"], manifest["notices"]], sort_keys=True))
    return digest(key, *manifest["verdict"]["sentences"]) if manifest["verdict"] else key
