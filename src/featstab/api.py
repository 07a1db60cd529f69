"""Running a benchmark from Python. The command line calls the same functions."""

import tempfile
import warnings
from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np

from featstab.benchmark.execution.resources import Resources
from featstab.benchmark.run import Benchmark
from featstab.benchmark.storage.folder import Folder
from featstab.benchmark.suite import CLASSICAL, SelectorSpec, Suite, read_suite
from featstab.benchmark.tables.files import MANIFEST, load_tables, read_manifest
from featstab.benchmark.tables.schema import SCHEMAS
from featstab.reports.exports.lists import write_lists
from featstab.reports.exports.matrices import write_matrices
from featstab.reports.html.report import REPORT_FILES, write_report
from featstab.reports.results import Results


@dataclass(frozen=True)
class Outputs:
    """What a run writes besides its tables. `out=None` keeps nothing on disk."""

    out: str | Path | None = None
    report: bool = True
    tracking: bool = True
    tracking_uri: str | None = None


def run(datasets: Any, selectors: Any = CLASSICAL, **options: Any) -> Results:
    """Benchmark selectors on datasets.

    `datasets` and `selectors` are one item or a list, each as a suite would give it or as a Python
    object; `selectors` may also map labels to selectors.

    `options` are a suite's other keys (`sizes`, `resampling`, `permutations`, `repeats`, `seed`,
    ...) and `out`, `report`, `tracking`, `tracking_uri`, `jobs`, `timeout`, `scheduler` and `progress`.
    """
    outputs, resources = _take(Outputs, options), _take(Resources, options)
    suite = Suite.build({"datasets": _listed(datasets), "selectors": _selectors(selectors)} | _keys(options))
    return _from_python(Benchmark(suite), outputs, resources)


def run_suite(path: str | Path, **options: Any) -> Results:
    """Run a TOML suite. `options` are those of `run`, and override the file."""
    outputs, resources = _take(Outputs, options), _take(Resources, options)
    return _from_python(Benchmark(read_suite(path).changed(**_keys(options))), outputs, resources)


def compare(
    selector: Any, datasets: Any, against: Any = CLASSICAL, k: int | None = None, **options: Any
) -> Results:
    """Compare one selector with the standard ones at the headline size `k`.

    The result's `comparison` table and `manifest.verdict` hold the outcome. `options` are those of `run`.
    """
    outputs, resources = _take(Outputs, options), _take(Resources, options)
    keys = {"datasets": _listed(datasets), "selectors": _selectors(against), "headline_k": k}
    suite = challenged(Suite.build(keys | _keys(options)), selector)
    return _from_python(Benchmark(suite, judged=True), outputs, resources)


def load_results(out: str | Path) -> Results:
    """Open a results folder."""
    return Results.of(load_tables(out))


def challenged(suite: Suite, selector: Any) -> Suite:
    """The suite with `selector` in first place. A built-in one is not compared with itself."""
    new = suite.changed(selectors=[selector]).selectors[0]
    others = [spec for spec in suite.selectors if spec != new]
    if new.label is None and _label(new) in map(_label, others):
        new = new.model_copy(update={"label": f"{_label(new)} (new)"})
    return suite.changed(selectors=[new, *others])


def _label(spec: SelectorSpec) -> str:
    from featstab.selectors.registry import default_label

    return spec.label or default_label(spec.name)


def execute(
    benchmark: Benchmark,
    outputs: Outputs,
    resources: Resources,
    show: Callable[[Results], None],
    tracked: Callable[[str, bool], None],
) -> Results:
    """Run a benchmark and write its outputs.

    `show` gets the results as soon as the tables are safe. `tracked` gets a sentence about MLflow, and
    whether logging succeeded: if it did not, the results are still written.
    """
    if outputs.out is None:
        with tempfile.TemporaryDirectory() as scratch:
            only_remote = Outputs(
                scratch, False, outputs.tracking and bool(outputs.tracking_uri), outputs.tracking_uri
            )
            return execute(benchmark, only_remote, resources, show, tracked)
    folder = Folder(outputs.out)
    read_manifest(folder)
    folder.require_free(
        [MANIFEST, *(f"{name}.csv" for name in SCHEMAS), *(REPORT_FILES if outputs.report else ())]
    )
    benchmark.check(folder)
    with folder.locked():
        tables = benchmark.run(folder, resources)
        results = Results.of(tables)
        write_matrices(results, folder)
        write_lists(results, folder)
        show(results)
        if outputs.report:
            write_report(results, folder)
        if outputs.tracking:
            from featstab.reports.tracking import TrackingError, log_results

            try:
                tracked(log_results(results, folder, outputs.tracking_uri), True)
            except TrackingError as error:
                tracked(str(error), False)
    return results


def _from_python(benchmark: Benchmark, outputs: Outputs, resources: Resources) -> Results:
    messages: list[str] = []
    results = execute(
        benchmark, outputs, resources, lambda _: None, lambda text, ok: None if ok else messages.append(text)
    )
    if results.failed:
        failed = results.fits[results.fits["status"] == "failed"]
        first = failed.iloc[0]
        messages.append(
            f"{len(failed)} fits failed (see results.fits); {first['selector']}: {first['reason']}"
        )
    for message in messages:
        warnings.warn(message, stacklevel=3)
    return results


def _take(kind: Any, options: dict[str, Any]) -> Any:
    return kind(**{field.name: options.pop(field.name) for field in fields(kind) if field.name in options})


def _keys(options: dict[str, Any]) -> dict[str, Any]:
    """Suite keys from Python, where numbers may be numpy's and one size may stand for a list."""
    plain = {key: value.item() if isinstance(value, np.generic) else value for key, value in options.items()}
    plain = {"headline_k" if key == "k" else key: value for key, value in plain.items()}
    return plain | {key: _listed(plain[key]) for key in ("sizes", "measures") if key in plain}


def _selectors(value: Any) -> list[Any]:
    """One selector, a list of them, or a dict from labels to selectors."""
    if isinstance(value, dict) and "name" not in value:
        tables = {label: item if isinstance(item, dict) else {"name": item} for label, item in value.items()}
        return [table | {"label": label} for label, table in tables.items()]
    return _listed(value)


def _listed(value: Any) -> list[Any]:
    many = isinstance(value, list | tuple | range) or (isinstance(value, np.ndarray) and value.ndim == 1)
    return list(value) if many else [value]
