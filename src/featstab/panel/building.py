"""Building a panel: a run chooses its genes, and says what to expect of them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from featstab.benchmark.measures.genes import genes_back
from featstab.benchmark.options import Resources
from featstab.benchmark.planning.dataset_plan import DatasetPlan
from featstab.benchmark.planning.plan import Plan, make_plan
from featstab.benchmark.run import run_plan
from featstab.benchmark.storage.store import scratch_store
from featstab.benchmark.suite import Suite
from featstab.benchmark.tables import scope
from featstab.benchmark.tables.results import Tables
from featstab.benchmark.verdict.evidence import gather
from featstab.benchmark.verdict.wording.measured import disagreement
from featstab.datasets.dataset import Dataset
from featstab.datasets.load import load_spec
from featstab.datasets.preprocessing.split import filled
from featstab.panel.calibration import calibration_factors
from featstab.panel.fingerprints import fingerprints
from featstab.panel.model import LINEAR, LockedModel
from featstab.panel.options import DEFAULT_SIZE, PanelOptions
from featstab.panel.performance import Measured
from featstab.panel.platform import describe_platform, gene_of, values_in
from featstab.panel.stored import Expected, Labels, Panel, panel_at
from featstab.stats.outcome import Outcome
from featstab.stats.prediction.batches import WithinBatches
from featstab.stats.prediction.metrics import Observed
from featstab.support.errors import InputError
from featstab.support.options import takes_options


@takes_options(Suite, Resources, PanelOptions)
def build_panel(
    data: Dataset | str | Path | Mapping[str, Any] | Sequence[Any],
    selector: Any = None,
    k: int = DEFAULT_SIZE,
    *,
    classifier: str | None = None,
    resampling: str | Mapping[str, Any] | None = None,
    halves: int | None = None,
    seed: int | None = None,
    out: str | Path | None = None,
    jobs: int | None = None,
    timeout: float | None = None,
    progress: bool = True,
) -> Panel:
    """Choose genes on all samples, fit a linear model to them, and lock both for use on new samples.

    Args:
        data: One dataset, as for `run`. With `resampling="pooled"`, several; the panel is then on the
            platform of the first.
        out: A JSON file to write the panel to. A panel that is there already is kept beside it.

    Example:
        >>> import featstab
        >>> panel = featstab.build_panel("golub_train", "limma", k=20, progress=False)
        >>> len(panel.genes), panel.expected.performance["auc"].value > 0.9
        (20, True)
    """
    if out is not None:
        panel_at(Path(out).expanduser())
    resources = Resources.build({"jobs": jobs, "timeout": timeout, "progress": progress})
    keys = Suite.pick({"classifier": classifier, "resampling": resampling, "halves": halves, "seed": seed})
    plan = _plan(data, selector, keys | {"headline_k": PanelOptions.build({"k": k}).k})
    with scratch_store() as store:
        panel = _lock(plan, run_plan(plan, store, resources))
    if out is not None:
        panel.save(out)
    return panel


def _plan(data: Any, selector: Any, keys: dict[str, Any]) -> Plan:
    if keys.get("classifier", LINEAR[0]) not in LINEAR:
        raise InputError(f"a panel stores a linear model; choose the classifier from {', '.join(LINEAR)}")
    # One fit chooses the panel's genes, as one does in each split. One shuffling shows a blind selector.
    fixed = {"sizes": [keys["headline_k"]], "repeats": 1, "permutations": 1}
    suite = Suite.build({"datasets": data} | keys | fixed)
    scheme = suite.resampling.scheme
    if scheme == "cross_cohort" or (len(suite.datasets) > 1 and scheme != "pooled"):
        raise InputError(
            'a panel is built on one cohort, or on several with the option resampling set to "pooled"; '
            "test it on another with `featstab apply`"
        )
    datasets = [each if isinstance(each, Dataset) else load_spec(each) for each in suite.datasets]
    _require_repeatable(datasets[0])
    if selector is None:
        selector = "cox" if datasets[0].outcome.kind == "survival" else "limma"
    plan = make_plan(suite.changed(datasets=datasets, selectors=[selector]))
    [dataset] = plan.datasets
    if len(plan.runs) != 1:
        raise InputError("a panel takes one selector; choose among several with `featstab run`")
    if reason := plan.runs[0].skipped:
        raise InputError(f"{plan.methods[0].label} cannot choose genes on {dataset.name}: {reason}")
    # A cohort that is left out is adapted, as `apply` would have to.
    [classifier] = plan.classifiers[dataset.name]
    return replace(plan, classifiers={dataset.name: [replace(classifier, locked=scheme != "pooled")]})


def _require_repeatable(dataset: Dataset) -> None:
    """Refuse a Dataset that was loaded again, and so went through steps that its `scale` does not hold."""
    scale, options = dataset.scale, dataset.options
    probes = {probe for name in dataset.X.columns for probe in (dataset.probes or {}).get(name, [name])}
    same = (dataset.transform, options.floor, options.ceiling) == (scale.method, scale.floor, scale.ceiling)
    if not same or (scale.features and not probes <= set(scale.features)):
        raise InputError(
            f"{dataset.name}: was changed after loading in ways that a panel cannot repeat on new samples; "
            "load it with all its options in one call of load_dataset"
        )


def _lock(plan: Plan, tables: Tables) -> Panel:
    [planned], [record] = plan.datasets, tables.manifest.selectors
    dataset, outcome, options = planned.members[0], planned.outcome, planned.dataset.options
    failed = tables.fits.query("status == 'failed' and step in ('resample', 'whole', 'performance')")
    if len(failed) or tables.signatures.empty:
        cause = f"failed: {failed['reason'].iloc[0]}" if len(failed) else "chose no genes"
        raise InputError(f"there is no panel, since {record.label} {cause}")
    name, ids = plan.classifiers[planned.name][0].name, tables.signatures["feature"]
    columns = dataset.X.columns.get_indexer(ids)
    X, on_platform = _on_first_platform(planned, planned.X[:, columns])
    held_out = planned.dataset.X.index.get_indexer(tables.predictions["sample"])
    factors = calibration_factors(tables.predictions, Observed.of(outcome, planned.batches).take(held_out))
    model = LockedModel.train(name, X, on_platform, planned.batches, factors)
    defined = scope.main_performance(tables).dropna(subset="value").itertuples()
    Z = model.standardised(X)
    genes = tuple(gene_of(dataset, id) for id in ids)
    merge: Literal["mean", "median"] = "median" if options.collapse == "median" else "mean"
    platform = describe_platform(dataset, Z[: len(dataset.X)])
    seen: set[str] = set()
    for cohort in (member.with_all_features for member in planned.members):
        seen.update(*fingerprints(cohort.X.index, values_in(cohort, genes, platform.landmarks, merge)))
    notices = [*disagreement(gather(tables)[0]), *chain(*tables.manifest.notices.values())]
    return Panel(
        dataset=planned.name,
        cohorts=tuple(planned.left_out),
        samples=len(X),
        outcome=outcome.kind,
        classes=tuple(map(str, outcome.classes)),
        selector=record.label,
        parameters=record.model_dump(mode="json")["parameters"],
        fixed=record.fixed,
        seed=planned.seed,
        expected=Expected(
            design=planned.design.description,
            performance={
                row.metric: Measured.of(row.value, row.ci_low, row.ci_high, row.random) for row in defined
            },
            confirmed=_confirmed(tables),
            **_replication(scope.headline_replication(tables), len(columns), planned.n_features),
        ),
        notices=tuple(notices),
        genes=genes,
        effects=tuple(effect if np.isfinite(effect) else None for effect in tables.signatures["effect"]),
        highest=tuple(tables.signatures["highest"]),
        model=model,
        cutoff=float(np.median(model.scores(Z))) if outcome.kind == "survival" else None,
        labels=Labels(
            columns=dataset.outcome_columns,
            event_value=options.event_value,
            positive=options.positive,
            chosen_classes=options.classes is not None,
            groups=options.groups if dataset.subjects is None else str(dataset.subjects.name),
            batch=dataset.batch,
            covariates=dataset.covariates,
        ),
        versions=tables.manifest.versions,
        merge=merge,
        missing=options.missing,
        platform=platform,
        trained_on=tuple(sorted(seen)),
        scale=dataset.scale.model_copy(
            update={"features": dataset.scale.features or (*dataset.with_all_features.X.columns,)}
        ),
    )


def _on_first_platform(planned: DatasetPlan, X: np.ndarray) -> tuple[np.ndarray, Outcome]:
    """Move pooled cohorts so that each class lies where it does in the first, whatever their mixes.

    The genes have the first cohort's means, so a continuous outcome must have its mean too.
    """
    outcome, cohorts = planned.outcome, planned.cohorts
    if cohorts is None:
        return X, outcome
    within = WithinBatches.learn(filled(X), outcome, cohorts)
    shifts = within.offsets - within.from_mix
    if outcome.kind == "continuous":
        values = outcome.values
        outcome = replace(outcome, values=values + values[cohorts == 0].mean() - values.mean())
    return X - (shifts - shifts[0])[cohorts], outcome


def _confirmed(tables: Tables) -> Measured | None:
    row = next(scope.headline_confirmation(tables).dropna(subset="value").itertuples(), None)
    return None if row is None else Measured.of(row.value, row.low, row.high)


def _replication(table: pd.DataFrame, k: int, n_features: int) -> dict[str, Measured]:
    if (rows := table.dropna(subset="value")).empty:
        return {}
    shares = rows.iloc[0][["value", "low", "high"]].astype(float).dropna().to_dict()
    genes = {end: genes_back(share, k, n_features) for end, share in shares.items()}
    return {"replication": Measured(**shares), "genes_back": Measured(**genes)}
