"""What each command does with its parsed arguments, and what it prints."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from featstab import api
from featstab.benchmark.execution.resources import Resources
from featstab.benchmark.measures import MEASURES
from featstab.benchmark.run import Benchmark
from featstab.benchmark.storage.folder import Folder
from featstab.benchmark.suite import Suite, read_suite
from featstab.benchmark.tables.files import load_tables
from featstab.benchmark.tables.results import Tables
from featstab.datasets.load import load_spec
from featstab.datasets.spec import DatasetSpec, validated
from featstab.errors import InputError
from featstab.reports.html.report import write_report
from featstab.reports.terminal import print_summary
from featstab.reports.text import printable

console = Console(highlight=False)


def _say(text: str) -> None:
    console.print(Text(printable(text)), soft_wrap=True)


def _warn(text: str) -> None:
    print(f"featstab: {printable(text)}", file=sys.stderr)


def _print_table(headings: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for heading in headings:
        table.add_column(Text(printable(heading)), overflow="fold")
    table.show_header = any(headings)
    for row in rows:
        table.add_row(*(Text(printable(str(cell))) for cell in row))
    console.print(table)


def _split(text: str) -> list[str]:
    return [part.strip() for part in text.split(",") if part.strip()]


def _datasets(flags: dict[str, Any]) -> list[DatasetSpec]:
    shared = flags | {name: _split(flags[name]) for name in ("classes", "ignore") if name in flags}
    data, labels = shared.pop("data", []), shared.pop("labels", [])
    if not data:
        raise InputError("no data: give --data with a file, a folder or a name such as golub_train")
    if labels and len(labels) != len(data):
        raise InputError(
            f"there are {len(data)} --data and {len(labels)} --labels; give one for each, or none"
        )
    pairs = zip(data, labels or [None] * len(data), strict=True)
    return [validated(DatasetSpec, shared | {"data": matrix, "labels": classes}) for matrix, classes in pairs]


def _suite(file: Path | None, dataset: dict[str, Any], settings: dict[str, Any]) -> Suite:
    keys = {"headline_k" if name == "k" else name: value for name, value in settings.items()}
    keys |= {name: _split(keys[name]) for name in ("selectors", "sizes", "measures") if name in keys}
    if "resampling" in keys:
        scheme, *parameters = _split(keys["resampling"]) or [""]
        keys["resampling"] = {"scheme": scheme} | dict(part.partition("=")[::2] for part in parameters)
    if file is None:
        return Suite.build({"datasets": _datasets(dataset)} | keys)
    if dataset:
        flag = next(iter(dataset)).replace("_", "-")
        raise InputError(f"--{flag} cannot be combined with a suite; put it in the [[datasets]] of {file}")
    return read_suite(file).changed(**keys)


def _find_modules_here() -> None:
    """Let `module:name` find a module in the working directory, behind the installed ones."""
    sys.path.append(os.getcwd())


def run(
    file: Path | None,
    out: Path,
    dataset: dict[str, Any],
    settings: dict[str, Any],
    execution: dict[str, Any],
    challenger: str | None = None,
) -> int:
    _find_modules_here()
    resources = Resources(execution.get("jobs"), execution.get("timeout"), execution.get("scheduler"))
    suite = _suite(file, dataset, settings)
    benchmark = Benchmark(api.challenged(suite, challenger), judged=True) if challenger else Benchmark(suite)
    if execution["dry_run"]:
        outlook = benchmark.outlook(Folder(out))
        _print_table(("Dataset", "Selector", "Stored", "To do", "Skipped"), outlook.to_numpy())
        _say(f"{outlook['to_do'].sum():,} fits to do, {outlook['stored'].sum():,} already stored.")
        return 0
    outputs = api.Outputs(
        out, not execution["no_report"], not execution["no_tracking"], execution.get("tracking_uri")
    )

    def show(tables: Tables) -> None:
        print_summary(tables, console)
        _say("")
        _say(f"Tables: {out}")

    results = api.execute(benchmark, outputs, resources, show, lambda text, ok: (_say if ok else _warn)(text))
    if outputs.report:
        _say(f"Report: {out / 'report.html'}")
    return int(results.failed)


def check(reference: str) -> int:
    from featstab.selectors.plugins import conformance

    _find_modules_here()
    findings = conformance.check(reference)
    _print_table(("", "", ""), (("ok" if f.passed else "FAILED", f.name, f.message) for f in findings))
    return int(not all(finding.passed for finding in findings))


def inspect(dataset: dict[str, Any]) -> None:
    from featstab.datasets.describe import describe

    for spec in _datasets(dataset):
        _print_table(("", ""), describe(load_spec(spec)))


def similarity(paths: list[Path], universe: int, measure: str, out: Path) -> None:
    from featstab.benchmark.measures.similarity import list_similarity
    from featstab.datasets.readers.gene_lists import read_gene_lists
    from featstab.reports.exports.similarity import write_list_similarity

    found = list_similarity(read_gene_lists(paths), universe, measure)
    with Folder(out).locked() as folder:
        files = write_list_similarity(found.matrix, found.chance, measure, folder)
    for notice in (*found.notices, *folder.notices):
        _say(notice)
    pairs = [(a, b) for i, a in enumerate(found.matrix.index) for b in found.matrix.index[i + 1 :]]
    closest = sorted(pairs, key=lambda pair: -found.matrix.loc[pair])[:20]
    rows = ((*pair, f"{found.matrix.loc[pair]:.3f}", f"{found.chance.loc[pair]:.2g}") for pair in closest)
    _print_table(("List", "List", measure.capitalize(), "By chance"), rows)
    if len(closest) < len(pairs):
        _say(f"These are the {len(closest)} most similar of {len(pairs):,} pairs.")
    _say(f"Written to {out}: {', '.join(files)}")


def list_names() -> None:
    from featstab.selectors.registry import BUILT_IN, installed_plugins

    methods = {name: listing.description for name, listing in BUILT_IN.items()} | installed_plugins()
    _print_table(("Selector", "Method"), methods.items())
    _say("")
    rows = (
        (m.name, f"{m.low:g} to {m.high:g}", "yes" if m.corrects_for_chance else "no", m.description)
        for m in MEASURES.values()
    )
    _print_table(("Measure", "Range", "Corrects for chance", "Meaning"), rows)


def report(path: Path) -> None:
    tables = load_tables(path)
    with Folder(path).locked() as folder:
        write_report(tables, folder)
    _say(f"Report: {path / 'report.html'}")


def log(path: Path, uri: str | None) -> int:
    from featstab.reports.tracking import TrackingError, log_results

    tables = load_tables(path)
    with Folder(path).locked() as folder:
        try:
            _say(log_results(tables, folder, uri))
        except TrackingError as error:
            _warn(str(error))
            return 1
    return 0


def ui(path: Path, port: int) -> None:
    from featstab.reports.tracking import serve

    serve(path, port)
