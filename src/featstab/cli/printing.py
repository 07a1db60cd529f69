"""What the commands print. Users' text is wrapped in `Text`, which rich never reads as markup."""

import json
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

from pydantic_core import to_json
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from featstab import __version__
from featstab.reports.text import printable
from featstab.support.options import with_flags
from featstab.support.streams import output_as_errors

console = Console(highlight=False)
#: The warnings of the command that is running.
_warned: list[str] = []


@dataclass
class Output:
    """How a command prints. With `json` it is `quiet` too, and its `record` is printed at the end."""

    quiet: bool
    json: bool
    record: dict[str, Any]


@contextmanager
def printing(quiet: bool, as_json: bool) -> Iterator[Output]:
    """Hold a command to --quiet and --json. What a plug-in or a worker prints then joins the errors."""
    output = Output(quiet or as_json, as_json, {"version": __version__, "notices": [], "warnings": _warned})
    console.quiet = output.quiet
    _warned.clear()
    try:
        with output_as_errors() if output.quiet and sys.stdout else nullcontext(), warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: warn(str(message))
            yield output
    finally:
        console.quiet = False
    if as_json:
        output.record["notices"] = [with_flags(notice) for notice in output.record["notices"]]
        # pydantic writes records, paths and NaN. The second pass keeps to ASCII, which every locale prints.
        print(json.dumps(json.loads(to_json(output.record, inf_nan_mode="null")), indent=1))


def _shown(text: object) -> str:
    return printable(with_flags(str(text)))


def say(*lines: str) -> None:
    """Print to the standard output."""
    for line in lines:
        console.print(Text(_shown(line)), soft_wrap=True)


def warn(*lines: str) -> None:
    """Print one message to the standard error."""
    _warned.append("\n".join(map(_shown, lines)))
    print("featstab:", _warned[-1], file=sys.stderr)


def print_table(headings: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    """Print a table, without a header if all headings are empty."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, show_header=any(headings))
    for heading in headings:
        table.add_column(Text(_shown(heading)), overflow="fold")
    for row in rows:
        table.add_row(*(Text(_shown(cell)) for cell in row))
    console.print(table)
