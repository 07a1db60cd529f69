"""Results of an earlier format, brought up to date in memory. Their files are never rewritten."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from featstab.benchmark.tables.manifest import SelectorRecord
from featstab.benchmark.tables.results import Tables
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
    """The table with 0 in the counts that it was written without. `table` leaves other columns blank."""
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
    manifest = manifest | {"suite": suite | {"datasets": datasets}}
    return manifest, {name: frame.assign(**known.get(name, {})) for name, frame in frames.items()}


def with_findings(tables: Tables) -> Tables:
    """Format 1 tables with their selectors described, and with the warnings that their numbers raise."""
    from featstab.benchmark.planning.methods import described
    from featstab.benchmark.verdict import findings

    records = [
        described(record).model_copy(update={"control": _was_control(record)})
        for record in tables.manifest.selectors
    ]
    tables = replace(tables, manifest=tables.manifest.model_copy(update={"selectors": records}))
    return replace(tables, manifest=tables.manifest.model_copy(update={"findings": findings(tables)}))


def _was_control(record: SelectorRecord) -> bool:
    return record.name in ("variance", "random", "hub") or bool(
        {"shared_seed", "rewired"} & {*record.parameters}
    )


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
