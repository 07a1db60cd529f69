"""Run the examples of one page of the manual in the current folder: `python tools/examples.py PAGE`.

A block with a title is saved as a file of that name, and the Python blocks run as one program. In a console
block, each `$ featstab` line is run, and must print the text below it, where "..." stands for anything.
"""

import io
import re
import shlex
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any, NamedTuple

from featstab.cli.app import main


class Block(NamedTuple):
    """A fenced block of a page."""

    language: str
    title: str
    text: str


def blocks(page: Path) -> list[Block]:
    """Find a page's fenced blocks, and join the lines that a backslash continues."""
    text = page.read_text(encoding="utf-8").replace("\\\n", "")
    found = re.findall(r'^```(\w+)(?: title="([^"]+)")?\n(.*?)^```', text, re.MULTILINE | re.DOTALL)
    return [Block(*parts) for parts in found]


def words(text: str) -> str:
    """Take the layout out of printed text, since it depends on the terminal's width."""
    return " ".join(text.replace("─", " ").split())


def run_command(line: str, shown: str) -> None:
    """Run a command line, and check its status and that it prints what the page shows."""
    sys.argv = shlex.split(line, comments=True)
    with redirect_stdout(io.StringIO()) as printed:
        try:
            main()
        except SystemExit as end:
            if end.code:
                sys.exit(f"{line}\nended with status {end.code}")
    pattern = ".*".join(re.escape(words(part)) for part in shown.split("..."))
    if not re.search(pattern, words(printed.getvalue())):
        sys.exit(f"{line}\ndoes not print what the page shows, but:\n{printed.getvalue()}")
    print(f"$ {line}\n{printed.getvalue()}")


def run_page(page: Path) -> None:
    """Run a page's blocks in their order."""
    variables: dict[str, Any] = {"__name__": "__main__"}
    for language, title, text in blocks(page):
        if title:
            Path(title).write_text(text, encoding="utf-8")
        elif language == "python":
            exec(compile(text, page, "exec"), variables)
        elif language == "console":
            for command in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]:
                line, _, shown = command.partition("\n")
                run_command(line, shown)


if __name__ == "__main__":
    run_page(Path(sys.argv[1]))
