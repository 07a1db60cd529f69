"""The record of a run: its datasets, splits and fits, and the manifest."""

import json
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from featstab.benchmark.execution.fits import Fits
from featstab.benchmark.planning.bench import Bench
from featstab.benchmark.planning.designs import common_samples
from featstab.benchmark.planning.plan import Cell, Plan
from featstab.benchmark.tables.manifest import Manifest
from featstab.benchmark.tables.rows import Rows
from featstab.datasets.cohorts import share_samples
from featstab.datasets.dataset import Dataset
from featstab.selectors.plugins.r.bridge import r_versions
from featstab.stats.prediction.kinds import PREDICTIONS
from featstab.support.keys import digest, versions
from featstab.support.wording import shortened

#: What `fits.csv` calls a purpose, where that differs.
STEPS = {"shuffling": "control"}


def first_of_its_samples(benches: list[Bench]) -> dict[Bench, str]:
    """Map each dataset that shares samples with earlier ones, directly or not, to the first of them."""
    leader = list(range(len(benches)))
    for a, b in combinations(range(len(benches)), 2):
        pair = benches[a], benches[b]
        if leader[a] != leader[b] and pair[0].cohorts is None and share_samples(*(x.dataset for x in pair)):
            joined = leader[a], leader[b]
            leader = [min(joined) if each in joined else each for each in leader]
    return {
        bench: benches[at].name for bench, at in zip(benches, leader, strict=True) if benches[at] is not bench
    }


def add_dataset_rows(bench: Bench, cells: list[Cell], same_as: str, rows: Rows) -> None:
    """Add the tables `datasets`, `splits` and `sample_numbers`."""
    design, dataset = bench.design, bench.dataset
    for kind, names in _names_to_number(bench).items():
        if len(names):
            rows.add(
                "sample_numbers", dataset=bench.name, kind=kind, name=names, number=np.arange(len(names)) + 1
            )
    rows.add(
        "datasets",
        dataset=bench.name,
        samples=len(bench.X),
        features=bench.width,
        classes=len(bench.outcome.classes),
        class_counts=bench.outcome.description,
        transform=dataset.transform,
        design=design.description,
        splits=len(design.splits),
        shared_samples=design.shared_samples,
        outcome=bench.outcome.kind,
        batch=dataset.batch or "",
        covariates=", ".join(dataset.covariates),
        same_as=same_as,
        subjects=bench.groups.max() + 1,
        retests=design.retests,
        signal=bench.signal.p_value,
        least_signal=bench.signal.least_p_value,
        discoveries=bench.gene_tests.discoveries,
    )
    common, ends = common_samples(design.splits), np.array(design.pairs)
    shared = np.bincount(ends.ravel(), np.repeat(common[*ends.T], 2)) / np.bincount(ends.ravel())
    for split, share in zip(design.splits, shared / common.diagonal(), strict=True):
        sizes = {"train": len(split.train), "test": len(split.test)}
        rows.add("splits", dataset=bench.name, run=split.name, unit=split.unit, **sizes, shared_samples=share)


def _names_to_number(bench: Bench) -> dict[str, np.ndarray]:
    """Give the names of the samples, of their subjects, and any other ID that a notice may quote."""
    dataset, notices = bench.dataset, " ".join(bench.notices)
    samples, subjects, others = dataset.X.index.tolist(), list[str](), set[str]()
    for each in (dataset, *bench.members):
        subjects += [name for names in (each.subjects, each.groups) if names is not None for name in names]
        others |= {name for name in (*each.seen_ids, *each.X.index) if shortened(name) in notices}
    found = {
        "sample": samples,
        "subject": [name for name in dict.fromkeys(subjects) if name],
        "ID": sorted(others - {"", *samples, *subjects}),
    }
    return {kind: np.array(names, dtype=object) for kind, names in found.items()}


def add_fit_rows(cell: Cell, fits: Fits, rows: Rows) -> None:
    """Add the table `fits`."""
    place = {"dataset": cell.bench.name, "selector": cell.method.label}
    if cell.skipped:
        rows.add("fits", **place, status="skipped", reason=cell.skipped, cached=False, shuffling=0)
    for job in cell.jobs:
        step = STEPS.get(job.purpose, job.purpose)
        row: dict[str, Any] = {"run": cell.run_name(job), "step": step, "shuffling": job.shuffling}
        if failure := fits.failures.get(job.key):
            rows.add("fits", **place, **row, status="failed", reason=failure, cached=False)
            continue
        entry = fits.entry(job)
        row |= {
            "seconds": entry.facts["seconds"],
            "train_accuracy": entry.facts.get("train_accuracy", np.nan),
        }
        if "predicted" in entry.arrays:
            row["test_accuracy"] = np.mean(
                entry.arrays["predicted"] == job.sight.outcome.values[job.split.test]
            )
        details = json.dumps(entry.facts["details"]) if entry.facts["details"] else ""
        rows.add("fits", **place, **row, status="ok", cached=job.key not in fits.made, details=details)


def make_manifest(
    plan: Plan, headline_k: int, notices: dict[str, list[str]], frames: dict[str, pd.DataFrame]
) -> Manifest:
    suite = plan.suite
    records = [m.record(any(c.stochastic for c in plan.cells if c.method is m)) for m in plan.methods]
    resolved = suite.model_dump(mode="json", exclude={"datasets", "selectors", "classifier"})
    resolved["selectors"] = [
        {"name": record.name, "label": record.label, **record.parameters, "datasets": method.spec.datasets}
        for record, method in zip(records, plan.methods, strict=True)
    ]
    members = {member.name: member for bench in plan.benches for member in bench.members}
    resolved["datasets"] = [_dataset_table(member) for member in members.values()]
    classifiers = {each.name: each.description for used in plan.classifiers.values() for each in used}
    resolved["classifier"] = [*classifiers] if len(classifiers) > 1 else next(iter(classifiers))
    contents = [
        _comparable(frame[column])
        for frame in frames.values()
        for column in (frame.columns if len(frame) else ())
        if column not in ("seconds", "cached")
    ]
    return Manifest(
        name=suite.name,
        results_id=digest(*contents, json.dumps([resolved | {"experiment": None}, notices], sort_keys=True)),
        suite=resolved,
        selectors=records,
        headline_k=headline_k,
        versions=_versions(plan),
        data_hashes={bench.name: bench.data_digest for bench in plan.benches},
        notices=notices,
        metrics={bench.name: PREDICTIONS[bench.outcome.kind].headline for bench in plan.benches},
        classifiers=classifiers,
    )


def _versions(plan: Plan) -> dict[str, str]:
    found = versions()
    for method in plan.methods:
        found |= r_versions(method.selector)
    return found


def _comparable(column: pd.Series) -> str:
    """Digest a column's values, with all the bit patterns of NaN as one."""
    if column.dtype.kind == "O":
        return digest("\0".join(column.tolist()))
    return digest(np.nan_to_num(column.to_numpy(), nan=np.finfo(float).tiny))


def _dataset_table(dataset: Dataset) -> dict[str, Any]:
    """Record the options that shaped a dataset, and what came of them."""
    table = dataset.options.model_dump(mode="json", exclude_defaults=True)
    found = {
        "name": dataset.name,
        "data": dataset.source,
        "transform": dataset.transform,
        "formula": dataset.scale.formula if dataset.transform == dataset.scale.method != "none" else None,
        "variance_filter": dataset.variance_filter,
        "batch": dataset.batch or table.get("batch"),
        "covariates": list(dataset.covariates),
        "network": dataset.network if isinstance(dataset.network, str) else table.get("network"),
        "missing_values": int(dataset.X.isna().to_numpy().sum()),
        "counts": dataset.counts is not None,
        "subjects": None if dataset.groups is None else int(dataset.groups.nunique()),
    }
    return {key: value for key, value in table.items() if key not in found} | {
        k: v for k, v in found.items() if v
    }
