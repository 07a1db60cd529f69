"""What the commands print. Users' text is wrapped in `Text`, which rich never reads as markup."""

import sys
from collections.abc import Iterable

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from featstab.reports.text import printable
from featstab.support.options import with_flags

console = Console(highlight=False)


def _shown(text: object) -> str:
    return printable(with_flags(str(text)))


def say(*lines: str) -> None:
    """Print to the standard output."""
    for line in lines:
        console.print(Text(_shown(line)), soft_wrap=True)


def warn(*lines: str) -> None:
    """Print one message to the standard error."""
    print("featstab:", "\n".join(map(_shown, lines)), file=sys.stderr)


def print_table(headings: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    """Print a table, without a header if all headings are empty."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, show_header=any(headings))
    for heading in headings:
        table.add_column(Text(_shown(heading)), overflow="fold")
    for row in rows:
        table.add_row(*(Text(_shown(cell)) for cell in row))
    console.print(table)
