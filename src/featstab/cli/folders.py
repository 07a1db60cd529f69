"""The commands that work on a finished results folder: report, log, prune and ui."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from featstab.benchmark.options import Outputs
from featstab.cli.flags import with_flag_groups
from featstab.cli.printing import say, warn
from featstab.cli.running import EXECUTION, SUITE, Given
from featstab.support.wording import count

if TYPE_CHECKING:
    from featstab.benchmark.storage.folder import Folder

Results = Annotated[Path, typer.Argument(metavar="DIR", help="A results folder.")]


@contextmanager
def _locked(path: Path) -> Iterator["Folder"]:
    """Hold a results folder for writing, and afterwards tell what was moved in it."""
    from featstab.benchmark.storage.folder import Folder
    from featstab.benchmark.tables.files import require_results

    require_results(path)
    with Folder(path).locked() as folder:
        yield folder
    for notice in folder.notices:
        warn(notice)


def report(
    path: Results,
    all_figures: Annotated[
        bool, typer.Option("--all-figures", help="Also save the figures that are otherwise only in the page.")
    ] = False,
) -> None:
    """Restore the tables if they were changed, and rebuild all that is made from them, without fitting."""
    from featstab.benchmark.tables.files import restore_tables
    from featstab.benchmark.upgrade import upgraded
    from featstab.reports.exports.lists import write_lists
    from featstab.reports.exports.matrices import write_matrices
    from featstab.reports.html.report import write_report

    with _locked(path) as folder:
        tables = upgraded(restore_tables(folder))
        write_matrices(tables, folder)
        write_lists(tables, folder)
        write_report(tables, folder, rebuild=True, every_figure=all_figures)
    say(f"Report: {path / 'report.html'}")


@with_flag_groups(options=[flag for flag in SUITE + EXECUTION if flag.name in ("experiment", "tracking_uri")])
def log(path: Results, options: Given) -> int:
    """Send finished results to MLflow, without duplicating runs."""
    from featstab.api import load_results
    from featstab.publish import Listener, track

    results, outputs = load_results(path), Outputs(out=path, **Outputs.pick(options))
    with _locked(path) as folder:
        logged = track(results, folder, outputs, Listener(warn, say), options.get("experiment"))
    return int(not logged)


def prune(path: Results) -> None:
    """Free the space of the stored fits that the latest run did not use."""
    from featstab.benchmark.storage.store import Store

    with _locked(path) as folder:
        entries, size = Store(folder).prune()
    say(f"Removed {count(entries, 'stored result')} that the latest run did not use, {size / 1e6:,.1f} MB.")


def ui(
    path: Results, port: Annotated[int, typer.Option(min=1, max=65535, help="The port to listen on.")] = 5000
) -> None:
    """Open a folder's MLflow runs on this machine's loopback address."""
    from featstab.reports.tracking import serve

    serve(path, port)
