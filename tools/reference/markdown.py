"""Tables and docstrings as Markdown."""

import inspect
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple


class Docstring(NamedTuple):
    """A docstring's parts: its prose, the meaning of each argument, and its example."""

    text: str
    arguments: dict[str, str]
    example: str


def parse(docstring: str | None) -> Docstring:
    """Divide a docstring at its headings `Args:` and `Example:`."""
    text, _, example = inspect.cleandoc(docstring or "").partition("Example:\n")
    text, _, arguments = text.partition("Args:\n")
    meanings = re.findall(r"^    \**(\w+): (.*)", re.sub(r"\n {8}", " ", arguments), re.MULTILINE)
    return Docstring(text.strip(), dict(meanings), inspect.cleandoc("\n" + example))


def plain(text: str) -> str:
    """Escape the stars and angle brackets that stand outside code, where they would be markup."""
    return re.sub(r"`[^`]*`|[*<]", lambda found: {"*": r"\*", "<": "&lt;"}.get(found[0], found[0]), text)


def code(names: Iterable[str]) -> str:
    """List names as code, with commas."""
    return ", ".join(f"`{name}`" for name in names)


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Make a table, or no text if there are no rows."""
    cells = [[plain(" ".join(cell.split())).replace("|", r"\|") for cell in row] for row in rows]
    lines = [headings, ["---"] * len(headings), *cells] if cells else []
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
