"""The record of a run: its datasets, splits and fits, and the manifest."""

import json
from functools import cache
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from featstab.benchmark.dataset_statistics import DatasetStatistics
from featstab.benchmark.evaluation.selector_records import record_of
from featstab.benchmark.execution.fits import StoredFits
from featstab.benchmark.planning.dataset_plan import DatasetPlan
from featstab.benchmark.planning.plan import Plan, SelectorRun
from featstab.benchmark.resampling.drawing import common_samples
from featstab.benchmark.tables.manifest import Manifest
from featstab.benchmark.tables.rows import Rows
from featstab.datasets.annotation.outcomes.times import is_date
from featstab.datasets.dataset import Dataset
from featstab.datasets.overlap import columns_by, share_samples
from featstab.selectors.plugins.r.bridge import r_versions
from featstab.stats.prediction.kinds import PREDICTIONS
from featstab.support.keys import digest, versions
from featstab.support.wording import shortened

#: What `fits.csv` calls a purpose, where that differs.
STEPS = {"shuffling": "control"}


def first_of_its_samples(datasets: list[DatasetPlan]) -> dict[DatasetPlan, str]:
    """Map each dataset that shares samples with earlier ones, directly or not, to the first of them."""
    leader, naming = list(range(len(datasets))), cache(columns_by)
    for a, b in combinations(range(len(datasets)), 2):
        first, second = datasets[a].dataset, datasets[b].dataset
        if leader[a] != leader[b] and datasets[a].cohorts is None and share_samples(first, second, naming):
            joined = leader[a], leader[b]
            leader = [min(joined) if each in joined else each for each in leader]
    return {
        data: datasets[at].name for data, at in zip(datasets, leader, strict=True) if datasets[at] is not data
    }


def add_dataset_rows(statistics: DatasetStatistics, same_as: str, rows: Rows) -> None:
    """Add the tables `datasets`, `splits` and `sample_numbers`."""
    data = statistics.data
    design, dataset = data.design, data.dataset
    for kind, names in _names_to_number(data).items():
        if len(names):
            rows.add("sample_numbers", kind=kind, name=names, number=np.arange(len(names)) + 1)
    rows.add(
        "datasets",
        samples=len(data.X),
        features=data.n_features,
        classes=len(data.outcome.classes),
        class_counts=data.outcome.description,
        transform=dataset.transform,
        design=design.description,
        splits=len(design.splits),
        shared_samples=design.shared_samples,
        outcome=data.outcome.kind,
        batch=dataset.batch or "",
        covariates=", ".join(dataset.covariates),
        same_as=same_as,
        subjects=data.groups.max() + 1,
        retests=design.retests,
        signal=statistics.signal.p_value,
        least_signal=statistics.signal.least_p_value,
        discoveries=statistics.gene_tests.discoveries,
    )
    common, ends = common_samples(design.splits), np.array(design.pairs)
    shared = np.bincount(ends.ravel(), np.repeat(common[*ends.T], 2)) / np.bincount(ends.ravel())
    for split, share in zip(design.splits, shared / common.diagonal(), strict=True):
        sizes = {"train": len(split.train), "test": len(split.test)}
        rows.add("splits", run=split.name, unit=split.unit, **sizes, shared_samples=share)


def _names_to_number(data: DatasetPlan) -> dict[str, np.ndarray]:
    """Give the names of the samples, of their subjects, and any other ID that a notice may quote."""
    dataset, notices = data.dataset, " ".join(data.notices)
    samples, subjects, others = dataset.X.index.tolist(), list[str](), set[str]()
    for each in (dataset, *data.members):
        subjects += [name for names in (each.subjects, each.groups) if names is not None for name in names]
        others |= {name for name in (*each.seen_ids, *each.X.index) if shortened(name) in notices}
    found = {
        "sample": samples,
        "subject": [name for name in dict.fromkeys(subjects) if name],
        "ID": sorted(others - {"", *samples, *subjects}),
    }
    return {kind: np.array(names, dtype=object) for kind, names in found.items()}


def add_fit_rows(run: SelectorRun, fits: StoredFits, rows: Rows) -> None:
    """Add the table `fits`."""
    if run.skipped:
        rows.add("fits", status="skipped", reason=run.skipped, cached=False, shuffling=0)
    for job in run.jobs:
        step = STEPS.get(job.purpose, job.purpose)
        row: dict[str, Any] = {"run": run.name_of(job), "step": step, "shuffling": job.shuffling}
        if failure := fits.failures.get(fits.key(job)):
            rows.add("fits", **row, status="failed", reason=failure, cached=False)
            continue
        entry = fits.entry(job)
        row |= {
            "seconds": entry.facts["seconds"],
            "train_accuracy": entry.facts.get("train_accuracy", np.nan),
        }
        if "predicted" in entry.arrays:
            row["test_accuracy"] = np.mean(
                entry.arrays["predicted"] == job.split_spec.outcome.values[job.split.test]
            )
        details = json.dumps(entry.facts["details"]) if entry.facts["details"] else ""
        rows.add("fits", **row, status="ok", cached=fits.key(job) not in fits.made, details=details)


def make_manifest(
    plan: Plan,
    fits: StoredFits,
    headline_k: int,
    notices: dict[str, list[str]],
    frames: dict[str, pd.DataFrame],
) -> Manifest:
    """Record the suite as it was run, the versions, and an ID for the contents of the tables."""
    suite, stochastic = plan.suite, {run.method for run in plan.runs if run.stochastic}
    records = [record_of(method, method in stochastic) for method in plan.methods]
    resolved = suite.model_dump(mode="json", exclude={"datasets", "selectors", "classifier"})
    resolved["selectors"] = [
        {"name": record.name, "label": record.label, **record.parameters, "datasets": method.spec.datasets}
        for record, method in zip(records, plan.methods, strict=True)
    ]
    members = {member.name: member for data in plan.datasets for member in data.members}
    resolved["datasets"] = [_dataset_table(member) for member in members.values()]
    classifiers = {each.name: each.description for used in plan.classifiers.values() for each in used}
    resolved["classifier"] = [*classifiers] if len(classifiers) > 1 else next(iter(classifiers))
    contents = [
        _comparable(frame[column])
        for frame in frames.values()
        for column in (frame.columns if len(frame) else ())
        if column not in ("seconds", "cached")
    ]
    # The same files give the same results wherever they lie, and under any experiment.
    placeless = {"experiment": None, "datasets": [table | {"data": None} for table in resolved["datasets"]]}
    return Manifest(
        name=suite.name,
        results_id=digest(*contents, json.dumps([resolved | placeless, notices], sort_keys=True)),
        suite=resolved,
        selectors=records,
        headline_k=headline_k,
        versions=_versions(plan),
        data_hashes={data.name: fits.keys_of(data).whole for data in plan.datasets},
        notices=notices,
        metrics={data.name: PREDICTIONS[data.outcome.kind].headline for data in plan.datasets},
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
        "outcome_columns": list(dataset.outcome_columns),
    }
    cells = dataset.sample_table.filter(dataset.outcome_columns)
    if dataset.outcome.kind == "survival" and not cells.empty:
        cells = cells[dataset.y["event"].to_numpy()].dropna(axis=1, how="all").astype(str)
        found["events"] = sorted(set(cells.iloc[:, -1].str.removesuffix(".0")))
        found["dated"] = is_date(cells.iloc[:, 0].dropna())
    return {key: value for key, value in table.items() if key not in found} | {
        k: v for k, v in found.items() if v
    }
