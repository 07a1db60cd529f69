"""Running a benchmark from Python."""

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypedDict, Unpack

import numpy as np

from featstab.benchmark.options import Outputs, Resources
from featstab.benchmark.planning.plan import Plan, make_plan
from featstab.benchmark.suite import Suite, read_suite
from featstab.benchmark.tables.files import load_tables
from featstab.benchmark.upgrade import upgraded
from featstab.datasets.dataset import Dataset
from featstab.publish import Listener
from featstab.reports.results import Results
from featstab.support.options import takes_options
from featstab.workflow import run_and_publish

Data = Dataset | str | Path | Mapping[str, Any]


class RunKeywords(TypedDict, total=False):
    """The types of a run's keywords, for editors. `benchmark.options` has their defaults and their help."""

    sizes: int | str | Sequence[int | str] | np.ndarray | None
    headline_k: int | None
    resampling: str | Mapping[str, Any] | None
    halves: int | None
    curve: bool | None
    permutations: int | None
    repeats: int | None
    consensus_equation: Literal[1, 2, 3] | None
    measures: str | Sequence[str] | None
    classifier: Any
    random_sets: int | None
    gene_sets: str | Path | None
    patients: Mapping[str, Any] | None
    seed: int | None
    name: str | None
    experiment: str | None
    cluster: str | Mapping[str, Any] | None
    out: str | Path | None
    report: bool
    tracking: bool
    tracking_uri: str | None
    jobs: int | None
    timeout: float | None
    scheduler: Any
    progress: bool


@takes_options(Suite, Outputs, Resources)
def run(
    datasets: Data | Sequence[Data],
    selectors: Any = None,
    *,
    k: int | None = None,
    **options: Unpack[RunKeywords],
) -> Results:
    """Benchmark selectors: how many of their genes a new study would confirm and list again.

    Without `out`, nothing is kept on disk. `resampling` is a scheme with any parameters, as in
    "kfold,folds=3", or a dict of them. A `classifier` may be a scikit-learn estimator.

    Args:
        datasets: One or several of: a `Dataset`, a name, a path, or a dict of dataset options.
        selectors: One selector, a list, or a dict from labels to selectors. A selector is a name, a
            function, a scikit-learn estimator, or a dict with `name` and parameters. By default they
            follow the outcome.
        k: Short for `headline_k`.

    Example:
        >>> import featstab
        >>> results = featstab.run("golub_train", ["limma", "sam"], sizes=[20], progress=False)
        >>> results.summary()[["selector", "replication", "earned", "recommended"]].shape
        (2, 4)
    """
    suite = Suite.build(_suite_keys(datasets, selectors, k, options))
    return _run(make_plan(suite), options)


@takes_options(Suite, Outputs, Resources)
def run_suite(
    path: str | Path,
    *,
    datasets: Data | Sequence[Data] | None = None,
    selectors: Any = None,
    k: int | None = None,
    **options: Unpack[RunKeywords],
) -> Results:
    """Run a TOML suite. The options are those of `run`, and any that is given overrides the file.

    Args:
        path: The suite's file.
        datasets: As for `run`.
        selectors: As for `run`.
        k: Short for `headline_k`.

    Example:
        >>> import featstab, pathlib
        >>> _ = pathlib.Path("suite.toml").write_text('datasets = ["golub_train"]')
        >>> featstab.run_suite("suite.toml", selectors="limma", sizes=20, progress=False).manifest.name
        'suite'
    """
    suite = read_suite(path).changed(**_suite_keys(datasets, selectors, k, options))
    return _run(make_plan(suite), options)


@takes_options(Suite, Outputs, Resources)
def compare(
    selector: Any,
    datasets: Data | Sequence[Data],
    against: Any = None,
    k: int | None = None,
    **options: Unpack[RunKeywords],
) -> Results:
    """Compare one selector with others. The result's `comparison` and `manifest.verdict` say how it did.

    The options are those of `run`.

    Args:
        selector: The one to judge: a name, a function, a scikit-learn estimator, or a dict with parameters.
        datasets: As for `run`. "standard" is the standard collection of fifteen cohorts.
        against: Its rivals, as `selectors` of `run`. By default, the standard ones for the outcome.
        k: The size that the verdict is given at.

    Example:
        >>> import featstab
        >>> def gap(X, y):
        ...     return abs(X[y == 0].mean(axis=0) - X[y == 1].mean(axis=0))
        >>> results = featstab.compare(gap, "golub_train", against="limma", sizes=20, progress=False)
        >>> results.manifest.verdict.selector
        'gap'
    """
    suite = Suite.build(_suite_keys(datasets, against, k, options))
    return _run(make_plan(suite, suite.spec_of(selector)), options)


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


def _suite_keys(datasets: Any, selectors: Any, k: int | None, options: RunKeywords) -> dict[str, Any]:
    """Gather the suite's keys from a call's arguments."""
    if isinstance(selectors, dict) and "name" not in selectors:
        selectors = [
            (item if isinstance(item, dict) else {"name": item}) | {"label": label}
            for label, item in selectors.items()
        ]
    return Suite.pick(options) | Suite.pick({"datasets": datasets, "selectors": selectors, "headline_k": k})


def _run(plan: Plan, options: RunKeywords) -> Results:
    """Run the plan. What went wrong without stopping it becomes a warning."""
    messages: list[str] = []
    outputs, resources = Outputs.build(Outputs.pick(options)), Resources.build(Resources.pick(options))
    results = run_and_publish(plan, outputs, resources, Listener(warn=messages.append))
    if results.failed:
        failed = results.fits[results.fits["status"] == "failed"]
        first = failed.iloc[0]
        messages.append(
            f"{len(failed)} fits failed (see results.fits); {first['selector']}: {first['reason']}"
        )
    for message in messages:
        warnings.warn(message, stacklevel=4)
    return results
