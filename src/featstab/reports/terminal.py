"""The summary that a run prints. Users' text is wrapped in `Text`, which rich never reads as markup."""

from collections.abc import Iterable

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from featstab.benchmark.tables.results import Tables
from featstab.reports import summary
from featstab.reports.text import printable
from featstab.wording import listing


def print_summary(tables: Tables, console: Console) -> None:
    """Print the notices, each dataset's table at its headline size, what the terms mean, and the verdict."""
    _section(console, "Notices", (("-", notice) for notice in summary.notices(tables)))
    rows = summary.headline_table(tables)
    overviews = summary.overviews(tables, rows)
    for overview in overviews:
        console.print()
        console.print(Text(overview.title, "bold"))
        console.print(Text(overview.facts))
        console.print(_table(overview))
        for warning, labels in overview.warnings.items():
            console.print(Text(f"! {warning}: {listing(labels)}", "yellow"))
        for finding in overview.findings:
            console.print(Text(finding))
    if tally := summary.across_datasets(rows):
        console.print()
        console.print(Text(tally))
    _section(console, "How to read this", summary.GLOSSARY.items())
    raised = {warning for overview in overviews for warning in overview.warnings}
    warnings = [("-", f"{name}: {meaning}") for name, meaning in summary.WARNINGS.items() if name in raised]
    _section(console, "Warnings", warnings)
    _section(console, "Failed or skipped", (("-", problem) for problem in summary.problems(tables)))
    if verdict := tables.manifest.verdict:
        title = printable(f"Verdict on {verdict.selector} at k = {verdict.k}")
        _section(console, title, (("-", printable(sentence)) for sentence in verdict.sentences))


def _table(overview: summary.Overview) -> Table:
    """The figures in 80 columns: a row's warnings shrink to a mark, and are spelled out below the table."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, padding=0)
    name, stability, _, *figures, _ = summary.HEADINGS
    table.add_column(name, overflow="fold")
    table.add_column(f"{stability} (95%)", no_wrap=True)
    for heading in figures:
        table.add_column(heading, justify="right", no_wrap=True)
    table.add_column(style="bold yellow", min_width=1)
    for label, value, interval, *rest, warnings in overview.cells:
        interval = f" ({interval.replace(' to ', ', ')})" if interval else ""
        table.add_row(*(Text(cell) for cell in (label, value + interval, *rest, "!" if warnings else "")))
    return table


def _section(console: Console, title: str, entries: Iterable[tuple[str, str]]) -> None:
    grid = Table.grid(padding=(0, 1))
    grid.add_column(no_wrap=True)
    grid.add_column(overflow="fold")
    for lead, text in entries:
        grid.add_row(Text(lead), Text(text))
    if grid.row_count:
        console.print()
        console.print(Text(title, "bold"))
        console.print(grid)
