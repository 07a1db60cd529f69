"""Running a benchmark from Python."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any, Literal

import numpy as np

from featstab.benchmark.execution.resources import Resources
from featstab.benchmark.planning.plan import Plan, make_plan
from featstab.benchmark.suite import Suite, listed, read_suite
from featstab.benchmark.tables.files import load_tables
from featstab.benchmark.upgrade import upgraded
from featstab.datasets.dataset import Dataset
from featstab.publish import Outputs, publish
from featstab.reports.results import Results
from featstab.support.errors import checks_keywords

Data = Dataset | str | Path | Mapping[str, Any]
Sizes = int | str | Sequence[int | str] | np.ndarray


@checks_keywords
def run(
    datasets: Data | Sequence[Data],
    selectors: Any = None,
    *,
    sizes: Sizes | None = None,
    k: int | None = None,
    resampling: str | Mapping[str, Any] | None = None,
    halves: int | None = None,
    curve: bool | None = None,
    permutations: int | None = None,
    repeats: int | None = None,
    measures: str | Sequence[str] | None = None,
    classifier: Any = None,
    random_sets: int | None = None,
    gene_sets: str | Path | None = None,
    consensus_equation: Literal[1, 2, 3] | None = None,
    patients: Mapping[str, Any] | None = None,
    headline_k: int | None = None,
    seed: int | None = None,
    name: str | None = None,
    experiment: str | None = None,
    out: str | Path | None = None,
    report: bool = True,
    tracking: bool = True,
    tracking_uri: str | None = None,
    jobs: int | None = None,
    timeout: float | None = None,
    scheduler: Any = None,
    progress: bool = True,
) -> Results:
    """Benchmark selectors: how many of their genes would come back with new patients, and what they predict.

    Args:
        datasets: One or several of: a `Dataset`, a name, a path, or a dict of dataset options.
        selectors: One selector, a list, or a dict from labels to selectors. A selector is a name, a
            function, a scikit-learn estimator, or a dict with `name` and parameters. By default they
            follow the outcome.
        sizes: The list sizes; "all" is every feature. Default: 20, 50, 140 and 500.
        k: The size that the summary opens at. Default: the one nearest 50.
        resampling: A design's name, or a dict with `scheme` and its keys. Default: stratified 10-fold.
        halves: Pairs of disjoint halves behind the estimate for new patients; 0 turns it off. Default: 10.
        curve: Also measure smaller studies, and forecast larger ones.
        permutations: Shufflings of the outcome, as a control for stability. Default: 3.
        repeats: Whole-data fits of a stochastic selector. Default: 10.
        measures: Stability measures besides Nogueira's.
        classifier: The held-out model: a name, a scikit-learn estimator, or a list of those.
        random_sets: Random gene sets of each size, tested beside the lists. Default: 10.
        gene_sets: A GMT file, or "wikipathways", to test and compare the lists at the level of pathways.
        consensus_equation: How the repeats are merged. Default: 3.
        patients: Settings of the patient-level analyses, such as `{"size": 140}`.
        headline_k: The same as `k`, under its name in a suite file.
        seed: The seed that all others derive from. Default: 0.
        name: The run's name in the report and in MLflow.
        experiment: The MLflow experiment.
        out: The results folder. Without one, nothing is kept on disk.
        report: Whether to write `report.html` and the figures into `out`.
        tracking: Whether to log to MLflow.
        tracking_uri: An MLflow server to log to, besides the folder's own store.
        jobs: Worker processes. Default: one per core, as far as memory allows.
        timeout: Seconds after which a fit is stopped and counted as failed.
        scheduler: A Dask client or the address of its scheduler.
        progress: Whether to show progress.

    Example:
        >>> import featstab
        >>> results = featstab.run("golub_train", ["limma", "sam"], sizes=[20], progress=False)
        >>> results.summary()[["selector", "replication", "earned", "recommended"]].shape
        (2, 4)
    """
    given = dict(locals())
    return _published(make_plan(Suite.build(_keys(given))), given)


@checks_keywords
def run_suite(
    path: str | Path,
    *,
    datasets: Data | Sequence[Data] | None = None,
    selectors: Any = None,
    sizes: Sizes | None = None,
    k: int | None = None,
    resampling: str | Mapping[str, Any] | None = None,
    halves: int | None = None,
    curve: bool | None = None,
    permutations: int | None = None,
    repeats: int | None = None,
    measures: str | Sequence[str] | None = None,
    classifier: Any = None,
    random_sets: int | None = None,
    gene_sets: str | Path | None = None,
    consensus_equation: Literal[1, 2, 3] | None = None,
    patients: Mapping[str, Any] | None = None,
    headline_k: int | None = None,
    seed: int | None = None,
    name: str | None = None,
    experiment: str | None = None,
    out: str | Path | None = None,
    report: bool = True,
    tracking: bool = True,
    tracking_uri: str | None = None,
    jobs: int | None = None,
    timeout: float | None = None,
    scheduler: Any = None,
    progress: bool = True,
) -> Results:
    """Run a TOML suite.

    Args:
        path: The suite's file. The other parameters are those of `run`; any that is given overrides the file.

    Example:
        >>> import featstab, pathlib
        >>> _ = pathlib.Path("suite.toml").write_text('datasets = ["golub_train"]')
        >>> featstab.run_suite("suite.toml", selectors="limma", sizes=20, progress=False).manifest.name
        'suite'
    """
    given = dict(locals())
    return _published(make_plan(read_suite(path).changed(**_keys(given))), given)


@checks_keywords
def compare(
    selector: Any,
    datasets: Data | Sequence[Data],
    against: Any = None,
    k: int | None = None,
    *,
    sizes: Sizes | None = None,
    resampling: str | Mapping[str, Any] | None = None,
    halves: int | None = None,
    curve: bool | None = None,
    permutations: int | None = None,
    repeats: int | None = None,
    measures: str | Sequence[str] | None = None,
    classifier: Any = None,
    random_sets: int | None = None,
    gene_sets: str | Path | None = None,
    consensus_equation: Literal[1, 2, 3] | None = None,
    patients: Mapping[str, Any] | None = None,
    headline_k: int | None = None,
    seed: int | None = None,
    name: str | None = None,
    experiment: str | None = None,
    out: str | Path | None = None,
    report: bool = True,
    tracking: bool = True,
    tracking_uri: str | None = None,
    jobs: int | None = None,
    timeout: float | None = None,
    scheduler: Any = None,
    progress: bool = True,
) -> Results:
    """Compare one selector with others. The result's `comparison` and `manifest.verdict` say how it did.

    Args:
        selector: The one to judge: a name, a function, a scikit-learn estimator, or a dict with parameters.
        datasets: As for `run`. "standard" is the standard collection of fifteen cohorts.
        against: Its rivals, as `selectors` of `run`. By default, the standard ones for the outcome.
        k: The size that the verdict is given at. The other parameters are those of `run`.

    Example:
        >>> import featstab
        >>> def gap(X, y):
        ...     return abs(X[y == 0].mean(axis=0) - X[y == 1].mean(axis=0))
        >>> results = featstab.compare(gap, "golub_train", against="limma", sizes=20, progress=False)
        >>> results.manifest.verdict.selector
        'gap'
    """
    given = dict(locals()) | {"selectors": against}
    suite = Suite.build(_keys(given))
    return _published(make_plan(suite, suite.spec_of(selector)), given)


def load_results(out: str | Path) -> Results:
    """Open a results folder, of this or any earlier release.

    Args:
        out: The folder.

    Example:
        >>> import featstab
        >>> _ = featstab.run("golub_train", "limma", out="kept", report=False, tracking=False, progress=False)
        >>> featstab.load_results("kept").manifest.headline_k
        50
    """
    return Results.of(upgraded(load_tables(out)))


def _published(plan: Plan, given: dict[str, Any]) -> Results:
    """Run the plan. What went wrong without stopping it becomes a warning."""
    outputs = Outputs(**{field.name: given[field.name] for field in fields(Outputs)})
    resources = Resources(**{field.name: given[field.name] for field in fields(Resources)})
    messages: list[str] = []
    results = publish(
        plan, outputs, resources, lambda _: None, lambda text, ok: None if ok else messages.append(text)
    )
    if results.failed:
        failed = results.fits[results.fits["status"] == "failed"]
        first = failed.iloc[0]
        messages.append(
            f"{len(failed)} fits failed (see results.fits); {first['selector']}: {first['reason']}"
        )
    for message in messages:
        warnings.warn(message, stacklevel=4)
    return results


def _keys(given: dict[str, Any]) -> dict[str, Any]:
    """Pick the suite's keys from a call's arguments. Numbers may be numpy's; one item stands for a list."""
    given = given | ({} if given["k"] is None else {"headline_k": given["k"]})
    keys = {key: value for key, value in given.items() if key in Suite.model_fields and value is not None}
    keys = {key: value.item() if isinstance(value, np.generic) else value for key, value in keys.items()}
    if isinstance(labelled := keys.get("selectors"), dict) and "name" not in labelled:
        tables = {
            label: item if isinstance(item, dict) else {"name": item} for label, item in labelled.items()
        }
        keys["selectors"] = [table | {"label": label} for label, table in tables.items()]
    return keys | {
        key: listed(keys[key]) for key in ("datasets", "selectors", "sizes", "measures") if key in keys
    }
