"""The summary that a run prints. Users' text is wrapped in `Text`, which rich never reads as markup."""

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from featstab.benchmark.tables.results import Tables
from featstab.benchmark.verdict.wording.terms import WARNING_MEANINGS
from featstab.reports import summary
from featstab.reports.data import ReportData
from featstab.reports.overview import overviews
from featstab.reports.table import TextTable
from featstab.reports.text import printable
from featstab.support.options import with_flags
from featstab.support.wording import listing

#: The characters that are kept for a selector's name. A longer one may be folded.
NAME_WIDTH = 12
#: The spaces between two columns.
GAP = 2


def print_summary(tables: Tables, console: Console) -> None:
    """Print the notices, and then for each dataset the verdict and the table at its headline size.

    Args:
        tables: The results of a run.
        console: Where to print.
    """
    _section(console, "Notices", summary.notices(tables))
    _section(console, "Failed or skipped", summary.problems(tables))
    found = overviews(ReportData.of(tables))
    for overview in found:
        console.print()
        console.print(Text(overview.tables[0].title, "dim"))
        for index, sentence in enumerate(overview.finding.sentences):
            console.print(Text(printable(with_flags(sentence)), "" if index else "bold"))
        console.print()
        console.print(_table(overview.tables[0], console.width))
        for warning, labels in overview.finding.warnings.items():
            line = f"! {listing(labels)}: {warning}; {WARNING_MEANINGS[warning]}"
            console.print(Text(printable(line), "yellow"))
    for note in dict.fromkeys(overview.tables[0].note for overview in found):
        console.print(Text(note, "dim"))
    _section(console, "Across datasets", tables.manifest.across)
    if verdict := tables.manifest.verdict:
        _section(console, f"Verdict on {verdict.selector} at k = {verdict.k}", verdict.sentences)


def _table(text: TextTable, width: int) -> Table:
    """Lay out an overview's table. A row's warnings shrink to a mark, and are spelled out below it.

    If the figures leave too little of the `width` for the names, what stands in brackets goes below them.
    """
    headings, figures = text.headings[1:-1], [row[1:-1] for row in text.cells]
    if NAME_WIDTH + sum(each + GAP for each in [*_widths(headings, figures), len("! ")]) > width:
        figures = [[cell.replace(" (", "\n(") for cell in row] for row in figures]
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 1, 0, 0))
    table.add_column(text.headings[0], overflow="fold")
    for heading, needed in zip(headings, _widths(headings, figures), strict=True):
        table.add_column(heading, justify="right", width=needed)
    table.add_column(style="bold yellow", width=1)
    for row, cells in zip(text.cells, figures, strict=True):
        table.add_row(*map(Text, [row[0], *cells, "!" if row[-1] else ""]))
    return table


def _widths(headings: list[str], rows: list[list[str]]) -> list[int]:
    """Give each column the width of its longest line, or of its heading's longest word."""
    columns = zip(headings, *rows, strict=True)
    return [max(map(len, heading.split() + "\n".join(cells).splitlines())) for heading, *cells in columns]


def _section(console: Console, title: str, sentences: list[str]) -> None:
    grid = Table.grid(padding=(0, 1))
    grid.add_column(no_wrap=True)
    grid.add_column(overflow="fold")
    for sentence in sentences:
        grid.add_row("-", Text(printable(with_flags(sentence))))
    if sentences:
        console.print()
        console.print(Text(printable(title), "bold"))
        console.print(grid)
