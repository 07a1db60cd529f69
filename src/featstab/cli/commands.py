"""What each command does with its parsed arguments, and what it prints."""

import os
import sys
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from featstab.cli.flags import datasets_of, one_dataset, resampling_of, suite_of
from featstab.reports.text import printable
from featstab.support.wording import count, listing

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


def _tell(text: str, good: bool) -> None:
    (_say if good else _warn)(text)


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
    from featstab.benchmark.execution.workers.launch import load_for_all

    _find_modules_here()
    load_for_all("featstab.publish", "featstab.stats.prediction.lbfgs")
    from featstab.benchmark.execution.resources import Resources
    from featstab.benchmark.planning.plan import make_plan
    from featstab.publish import Outputs, publish
    from featstab.reports.terminal import print_summary

    resources = Resources(execution.get("jobs"), execution.get("timeout"), execution.get("scheduler"))
    suite = suite_of(file, dataset, settings)
    plan = make_plan(suite, suite.spec_of(challenger) if challenger else None)
    if execution["dry_run"]:
        _print_outlook(plan, out, resources)
        return 0
    outputs = Outputs(
        out, not execution["no_report"], not execution["no_tracking"], execution.get("tracking_uri")
    )

    def show(tables: Any) -> None:
        print_summary(tables, console)
        _say("")
        _say(f"Tables: {out}")

    try:
        results = publish(plan, outputs, resources, show, _tell)
    except (KeyboardInterrupt, SystemExit):
        _warn(
            f"stopped before the end. The finished fits are kept in {out}, and the same command goes on "
            "from there"
        )
        raise
    if outputs.report:
        _say(f"Report: {out / 'report.html'}")
    return int(results.failed)


def _print_outlook(plan: Any, out: Path, resources: Any) -> None:
    from featstab.benchmark.execution.executor import workers_wanted
    from featstab.benchmark.run import outlook
    from featstab.benchmark.storage.folder import Folder
    from featstab.benchmark.storage.store import Store

    cells, work = outlook(plan, Store(Folder(out)))
    rows = ((cell.dataset, cell.selector, cell.stored, cell.to_do, cell.skipped) for cell in cells)
    _print_table(("Dataset", "Selector", "Stored", "To do", "Skipped"), rows)
    if seconds := work / (workers := workers_wanted(resources)):
        time = (
            f"{seconds / 3600:,.1f} hours" if seconds > 5400 else count(max(round(seconds / 60), 1), "minute")
        )
        has_plugin = any(method.is_plugin for method in plan.methods)
        guessed = ", if a plug-in takes a second for a million values" if has_plugin else ""
        _say(
            f"The fits take {'up to' if seconds < 60 else 'roughly'} {time} with "
            f"{count(workers, 'worker')}{guessed}."
        )
    _say(f"{sum(c.to_do for c in cells):,} fits to do, {sum(c.stored for c in cells):,} already stored.")


def panel(dataset: dict[str, Any], out: Path, settings: dict[str, Any]) -> None:
    _find_modules_here()
    from featstab.panel.building import build_panel

    if "resampling" in settings:
        settings = settings | {"resampling": resampling_of(settings["resampling"])}
    with warnings.catch_warnings(record=True, action="default", category=UserWarning) as caught:
        built = build_panel(one_dataset(dataset), out=out, **settings)
    for warning in caught:
        _warn(str(warning.message))
    for line in (*str(built).splitlines(), "", *built.notices, f"Panel: {out}"):
        _say(line)


def apply(file: Path, dataset: dict[str, Any], out: Path, adapt: bool) -> None:
    from featstab.panel.applying import apply_panel

    calls = apply_panel(file, adapt=adapt, **one_dataset(dataset))
    written = calls.save(out)
    for line in (*calls.summary, "", *calls.notices):
        _say(line)
    _say(f"Written to {written[0].parent}: {', '.join(path.name for path in written)}")


def check(reference: str) -> int:
    from featstab.selectors import conformance

    _find_modules_here()
    findings = conformance.check(reference)
    _print_table(("", "", ""), (("ok" if f.passed else "FAILED", f.name, f.message) for f in findings))
    return int(not all(finding.passed for finding in findings))


def inspect(dataset: dict[str, Any]) -> None:
    from featstab.datasets.describe import describe
    from featstab.datasets.load import load_spec

    for spec in datasets_of(dataset):
        _print_table(("", ""), describe(load_spec(spec)))


def similarity(paths: list[Path], universe: int, measure: str, out: Path, encoding: str | None) -> None:
    from featstab.benchmark.measures.similarity import list_similarity
    from featstab.benchmark.storage.folder import Folder
    from featstab.datasets.readers.gene_lists import read_gene_lists
    from featstab.reports.exports.similarity import write_list_similarity

    found = list_similarity(read_gene_lists(paths, encoding), universe, measure)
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
    from featstab.benchmark.measures import MEASURES
    from featstab.benchmark.planning.expansion import SETS
    from featstab.datasets.catalogue.collection import COLLECTION
    from featstab.selectors.registry import BUILT_IN, installed_plugins

    methods = {name: entry.description for name, entry in BUILT_IN.items()} | installed_plugins()
    _print_table(
        ("Selector", "Method"), (methods | {name: ", ".join(set_) for name, set_ in SETS.items()}).items()
    )
    _say("")
    rows = (
        (m.name, f"{m.low:g} to {m.high:g}", "yes" if m.corrects_for_chance else "no", m.description)
        for m in MEASURES.values()
    )
    _print_table(("Measure", "Range", "Corrects for chance", "Meaning"), rows)
    _say("")
    cohorts = ((f"standard:{name}", each.study, each.subject) for name, each in COLLECTION.items())
    _print_table(("Dataset", "Study", "Classes"), cohorts)
    _say(f"The files come from {listing(dict.fromkeys(each.source.credit for each in COLLECTION.values()))}.")


def report(path: Path, every_figure: bool) -> None:
    from featstab.benchmark.storage.folder import Folder
    from featstab.benchmark.tables.files import require_results, restore_tables
    from featstab.benchmark.upgrade import upgraded
    from featstab.reports.exports.lists import write_lists
    from featstab.reports.exports.matrices import write_matrices
    from featstab.reports.html.report import write_report

    require_results(path)
    with Folder(path).locked() as folder:
        tables = upgraded(restore_tables(folder))
        write_matrices(tables, folder)
        write_lists(tables, folder)
        write_report(tables, folder, rebuild=True, every_figure=every_figure)
    for notice in folder.notices:
        _warn(notice)
    _say(f"Report: {path / 'report.html'}")


def log(path: Path, uri: str | None, experiment: str | None) -> int:
    from featstab.benchmark.storage.folder import Folder
    from featstab.benchmark.tables.files import load_tables
    from featstab.benchmark.upgrade import upgraded
    from featstab.publish import track

    tables = upgraded(load_tables(path))
    with Folder(path).locked() as folder:
        logged = track(tables, folder, uri, experiment or tables.manifest.suite.get("experiment"), _tell)
    for notice in folder.notices:
        _warn(notice)
    return int(not logged)


def prune(path: Path) -> None:
    from featstab.benchmark.storage.folder import Folder
    from featstab.benchmark.storage.store import Store
    from featstab.benchmark.tables.files import require_results

    require_results(path)
    with Folder(path).locked() as folder:
        entries, size = Store(folder).prune()
    _say(f"Removed {count(entries, 'stored result')} that the latest run did not use, {size / 1e6:,.1f} MB.")


def ui(path: Path, port: int) -> None:
    from featstab.reports.tracking import serve

    serve(path, port)
