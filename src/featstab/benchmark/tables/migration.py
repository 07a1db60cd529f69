"""Results of an earlier format, brought up to date in memory. Their files are never rewritten."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

from featstab.benchmark.tables.schema import SCHEMAS
from featstab.support.keys import digest

Frames = dict[str, pd.DataFrame]

# The tables that format 1 put into its `results_id`, in its order.
_DIGESTED = (
    *("stability", "similarity", "performance", "signatures", "fits", "datasets", "splits", "replicates"),
    *("models", "bias", "subnetworks", "edges", "components", "importance"),
)
_METRICS = ("performance", "models", "importance")


def widened(name: str, frame: pd.DataFrame) -> pd.DataFrame:
    """Put 0 in the counts that the table was written without. `table` leaves other columns blank."""
    return frame.assign(**{c: 0 for c, kind in SCHEMAS[name].items() if kind is int and c not in frame})


def from_format_1(manifest: dict[str, Any], frames: Frames) -> tuple[dict[str, Any], Frames]:
    """Add what format 1 took for granted: outcomes were classes, and a run had one classifier."""
    known = {
        "datasets": {"outcome": "classes"},
        "performance": {"classifier": manifest["suite"]["classifier"]},
    }
    suite, rows = manifest["suite"], frames["datasets"]
    names, transforms = rows["dataset"].tolist(), rows["transform"].tolist()
    if suite["resampling"]["scheme"] == "cross_cohort":
        # The rows are pairs, beginning with the first cohort against each of the others.
        names = [names[0].partition(" vs ")[0], *(name.rpartition(" vs ")[2] for name in names)]
        transforms = [transforms[0].partition(", ")[0], *(each.rpartition(", ")[2] for each in transforms)]
    done = zip(suite["datasets"], names, transforms, strict=False)
    datasets = [options | {"name": name, "transform": transform} for options, name, transform in done]
    selectors = [record | {"control": _was_control(record)} for record in manifest["selectors"]]
    manifest = manifest | {"suite": suite | {"datasets": datasets}, "selectors": selectors}
    return manifest, {name: frame.assign(**known.get(name, {})) for name, frame in frames.items()}


def _was_control(record: dict[str, Any]) -> bool:
    is_altered = "shared_seed" in record["parameters"] or "rewired" in record["parameters"]
    return is_altered or record["name"] in ("variance", "random", "hub")


def split_by_dataset(sentences: list[str], datasets: list[str]) -> tuple[list[str], dict[str, list[str]]]:
    """Divide the sentences of a comparison into the general ones and those about each dataset.

    Formats 1 and 2 record that only by the name with which a sentence begins.
    """
    general: list[str] = []
    by_dataset: dict[str, list[str]] = {}
    for sentence in sentences:
        names = [name for name in datasets if sentence.startswith(f"{name}: ")]
        if names:
            name = max(names, key=len)
            by_dataset.setdefault(name, []).append(sentence.removeprefix(f"{name}: "))
        else:
            general.append(sentence)
    return general, by_dataset


def changed_file(path: Path, manifest: dict[str, Any], frames: Frames) -> str | None:
    """Name the file that was saved last, if a format 1 folder's tables do not match its `results_id`."""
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
