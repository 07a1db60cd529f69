"""The record of a run: its datasets, splits and fits, and the manifest."""

import json
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from featstab.benchmark.planning.methods import Method
from featstab.benchmark.planning.plan import Cell
from featstab.benchmark.planning.study import Study
from featstab.benchmark.storage.store import Store
from featstab.benchmark.suite import Suite
from featstab.benchmark.tables.manifest import Manifest
from featstab.benchmark.tables.rows import Rows
from featstab.keys import digest, versions

DEFAULT_HEADLINE_K = 50
NOTICES_PER_SELECTOR = 5


def add_study_rows(study: Study, rows: Rows) -> None:
    """Add the tables `datasets` and `splits`."""
    design, counts = study.design, study.dataset.y.value_counts()
    rows.add(
        "datasets",
        dataset=study.name,
        samples=len(study.y),
        features=study.width,
        classes=len(counts),
        class_counts=", ".join(f"{label} {count}" for label, count in counts.items()),
        transform=study.dataset.transform,
        design=design.description,
        splits=len(design.splits),
        shared_samples=design.shared_samples,
    )
    samples = [set(split.train.tolist()) for split in design.splits]
    for index, split in enumerate(design.splits):
        partners = [a + b - index for a, b in design.pairs if index in (a, b)]
        shared = np.mean([len(samples[index] & samples[other]) for other in partners]) / len(samples[index])
        sizes = {"train": len(split.train), "test": len(split.test)}
        rows.add(
            "splits", dataset=study.name, run=split.name, unit=split.unit, **sizes, shared_samples=shared
        )


def add_fit_rows(cell: Cell, store: Store, rows: Rows) -> None:
    """Add the table `fits`, and pass on what the selector had to say as notices."""
    study, label = cell.study, cell.method.label
    place = {"dataset": study.name, "selector": label}
    if cell.skipped:
        rows.add("fits", **place, status="skipped", reason=cell.skipped, cached=False, shuffling=0)
        return
    said: Counter[str] = Counter()
    for job in cell.jobs:
        row: dict[str, Any] = {"run": cell.run_name(job), "step": job.step, "shuffling": job.shuffling}
        if job.failure:
            rows.add("fits", **place, **row, status="failed", reason=job.failure, cached=False)
            continue
        entry = store[job.key]
        said.update(entry.facts["notices"])
        row |= {
            "seconds": entry.facts["seconds"],
            "train_accuracy": entry.facts.get("train_accuracy", np.nan),
        }
        if "predicted" in entry.arrays:
            row["test_accuracy"] = np.mean(entry.arrays["predicted"] == job.y[job.split.test])
        details = json.dumps(entry.facts["details"]) if entry.facts["details"] else ""
        rows.add("fits", **place, **row, status="ok", cached=job.cached, details=details)
    for notice, count in said.most_common(NOTICES_PER_SELECTOR):
        study.notices.append(f"{label}, in {count} of {len(cell.jobs)} fits: {notice}")
    if cell.method.uses_held_out:
        study.notices.append(
            f"{label} explains the held-out samples with their true labels, "
            "so its lists get no held-out performance."
        )
    if not cell.whole:
        study.notices.append(
            f"{label} has repeats = 0, so it has no whole-data list to compare with the others."
        )


def headline_k(suite: Suite, studies: list[Study]) -> int:
    """The suite's choice, or the size nearest to 50 among those that most datasets have."""
    # Keeping every feature is no selection, so that size counts for nothing.
    uses: Counter[int] = Counter()
    for study in studies:
        uses.update({k: int(k < study.width) for k in study.sizes})
    return suite.headline_k or min(uses, key=lambda k: (-uses[k], abs(np.log(k / DEFAULT_HEADLINE_K))))


def make_manifest(
    suite: Suite,
    studies: list[Study],
    methods: list[Method],
    cells: list[Cell],
    frames: dict[str, pd.DataFrame],
) -> Manifest:
    records = [method.record(any(c.stochastic for c in cells if c.method is method)) for method in methods]
    resolved = suite.model_dump(mode="json", exclude={"datasets", "selectors"})
    resolved["selectors"] = [
        {"name": record.name, "label": record.label, **record.parameters, "datasets": method.spec.datasets}
        for record, method in zip(records, methods, strict=True)
    ]
    resolved["datasets"] = suite.dataset_tables
    notices = {study.name: list(dict.fromkeys(study.notices)) for study in studies}
    contents = [
        pd.util.hash_pandas_object(frame.drop(columns=["seconds", "cached"], errors="ignore")).to_numpy()
        for frame in frames.values()
    ]
    return Manifest(
        name=suite.name,
        results_id=digest(*contents, json.dumps([resolved, notices], sort_keys=True)),
        suite=resolved,
        selectors=records,
        headline_k=headline_k(suite, studies),
        versions=versions(),
        data_hashes={study.name: study.data_digest for study in studies},
        notices=notices,
    )
