"""The summary that a run prints. Users' text is wrapped in `Text`, which rich never reads as markup."""

from collections.abc import Iterable

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from featstab.benchmark.tables.results import Tables
from featstab.benchmark.verdict.wording.terms import WARNING_MEANINGS
from featstab.reports import summary
from featstab.reports.overview import Panel, overviews
from featstab.reports.text import printable
from featstab.support.wording import listing


def print_summary(tables: Tables, console: Console) -> None:
    """Print the notices, and then for each dataset the verdict and the table at its headline size."""
    _section(console, "Notices", (("-", notice) for notice in summary.notices(tables)))
    _section(console, "Failed or skipped", (("-", problem) for problem in summary.problems(tables)))
    found = overviews(tables, summary.headline_table(tables))
    for overview in found:
        console.print()
        console.print(Text(f"{overview.title}. {overview.facts}", "dim"))
        for index, finding in enumerate(overview.findings):
            console.print(Text(finding, "" if index else "bold"))
        console.print()
        console.print(_table(overview.panels[0]))
        for warning, labels in overview.warnings.items():
            console.print(Text(f"! {listing(labels)}: {warning}; {WARNING_MEANINGS[warning]}", "yellow"))
    for note in dict.fromkeys(overview.panels[0].note for overview in found):
        console.print(Text(note, "dim"))
    _section(console, "Across datasets", (("-", printable(sentence)) for sentence in tables.manifest.across))
    if verdict := tables.manifest.verdict:
        title = printable(f"Verdict on {verdict.selector} at k = {verdict.k}")
        _section(console, title, (("-", printable(sentence)) for sentence in verdict.sentences))


def _table(panel: Panel) -> Table:
    """The figures in 80 columns: a row's warnings shrink to a mark, and are spelled out below the table."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 1, 0, 0))
    table.add_column(panel.headings[0], overflow="fold")
    for index, heading in enumerate(panel.headings[1:-1], 1):
        widest = max(len(text) for text in [*heading.split(), *(row[index] for row in panel.cells)])
        table.add_column(heading, justify="right", min_width=widest, max_width=max(widest, 11))
    table.add_column(style="bold yellow", min_width=1)
    for *cells, warnings in panel.cells:
        table.add_row(*(Text(cell) for cell in (*cells, "!" if warnings else "")))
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
