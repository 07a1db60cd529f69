"""One row per selector, with what the verdict says of it."""

from collections import defaultdict
from collections.abc import Collection

import pandas as pd

from featstab.benchmark.tables import scope
from featstab.benchmark.tables.records import Finding
from featstab.benchmark.tables.results import Tables
from featstab.support.wording import count, examples

_KEYS = ["dataset", "k", "selector"]
_STABILITY = ["size", "own_size", "stability", "ci_low", "ci_high", "null", "excess", "tied", "chance"]
_PERFORMANCE = ["performance", "se", "random", "random_sd", "random_margin"]
_COVARIATES = ["covariates_alone", "with_covariates"]
_CONFIRMATION = {
    "value": "confirmed",
    "low": "confirmed_low",
    "high": "confirmed_high",
    "strength": "strength",
    "samples_needed": "samples_needed",
    "kind": "basis",
}
_REPLICATION = {
    "value": "replication",
    "low": "replication_low",
    "high": "replication_high",
    "null": "decoy",
    "earned": "earned",
}
#: Metrics that get a column of their own, the first one always.
_METRICS = ["balanced_accuracy", "auc", "c_index", "pearson", "r2"]


def summary_table(tables: Tables, sizes: dict[str, list[int]]) -> pd.DataFrame:
    """Make a row per dataset, size and selector, in the verdict's order. Those that failed have one too.

    Args:
        tables: The results of a run.
        sizes: The datasets to include, each with its list sizes.
    """
    manifest = tables.manifest
    findings = {(finding.dataset, finding.k): finding for finding in manifest.findings}
    standing_roles = {
        record.label: "reference" if record.fixed else "control"
        for record in manifest.selectors
        if record.control
    }
    said = []
    for finding in (findings[name, k] for name, ks in sizes.items() for k in ks):
        roles = standing_roles | dict.fromkeys(finding.tied, "tied")
        for label in finding.ranked:
            chosen = label == finding.recommended
            warnings = "; ".join(warning for warning, labels in finding.warnings.items() if label in labels)
            role = "recommended" if chosen else roles.get(label, "")
            said.append(
                (finding.dataset, finding.k, label, chosen, role, manifest.metric(finding.dataset), warnings)
            )
    rows = pd.DataFrame(said, columns=[*_KEYS, "recommended", "role", "metric", "warnings"])
    rows = rows.astype({"k": int, "recommended": bool})
    main, stability = scope.main_performance(tables), tables.stability.query("measure == 'nogueira'")
    held_out = scope.headline_performance(tables).rename(columns={"value": "performance"})
    covariates = _COVARIATES if held_out["with_covariates"].notna().any() else []
    parts = [
        (scope.headline_replication(tables).rename(columns=_REPLICATION), [*_REPLICATION.values()]),
        (stability.rename(columns={"value": "stability"}), _STABILITY),
        (held_out, _PERFORMANCE + covariates),
    ]
    for name in _METRICS:
        if len(found := main[main["metric"] == name]) or name == _METRICS[0]:
            parts.append((found.rename(columns={"value": name}), [name]))
    parts.append(
        (scope.headline_confirmation(tables).rename(columns=_CONFIRMATION), [*_CONFIRMATION.values()])
    )
    for frame, columns in parts:
        rows = rows.merge(scope.at_sizes(frame, tables, sizes)[_KEYS + columns], on=_KEYS, how="left")
    rows["size"] = rows["size"].fillna(rows["k"]).astype(int)
    rows["own_size"], rows["basis"] = rows["own_size"].eq(True), rows["basis"].fillna("")
    rows["warnings"] = rows.pop("warnings")
    for name in dict.fromkeys(name for record in manifest.selectors for name in record.variant):
        values = {record.label: record.variant.get(name) for record in manifest.selectors}
        rows[f"selector.{name}" if name in rows else name] = rows["selector"].map(values)
    return rows


def leading_list(tables: Tables, finding: Finding) -> pd.DataFrame:
    """Give the rows of `signatures` for the judged selector or else the best one; none without a signal."""
    verdict, genes = tables.manifest.verdict, tables.signatures
    selector = verdict.selector if verdict else finding.leader
    has_signal = finding.recommended or (finding.signal and finding.case != "not confirmed")
    rows = genes[(genes["selector"] == selector) & bool(has_signal)]
    return scope.at_sizes(rows, tables, {finding.dataset: [finding.k]})[genes.columns]


def problems(tables: Tables) -> list[str]:
    """Say which selectors failed or were skipped, and why. Datasets with the same reason share a sentence."""
    fits, datasets = tables.fits, defaultdict(list)
    totals = fits.groupby(["dataset", "selector"]).size()
    groups = fits[fits["status"] != "ok"].groupby(["dataset", "selector", "status"], sort=False)
    for (dataset, selector, status), rows in groups:
        what = "was skipped"
        if status == "failed":
            what = f"failed in {len(rows):,} of {count(totals[dataset, selector], 'fit')}"
        reason = " ".join(rows["reason"].iloc[0].split())
        datasets[selector, f"{what}: {reason}"].append(dataset)
    return [f"{selector} on {examples(names)} {what}" for (selector, what), names in datasets.items()]


def notices(tables: Tables, without: Collection[str] = ()) -> list[str]:
    """List what was done to the suite, and to each dataset but those named in `without`, after its name."""
    return [
        f"{dataset}: {sentence}" if dataset else sentence
        for dataset, sentences in tables.manifest.notices.items()
        for sentence in sentences
        if dataset not in without
    ]
