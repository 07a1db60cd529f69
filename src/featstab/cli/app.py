"""The command line. Nothing numerical is imported until a command runs."""

import gc
import signal
import sys
from collections.abc import Callable
from contextvars import copy_context
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from featstab import __version__
from featstab.cli import folders, looking, running
from featstab.cli.printing import warn
from featstab.support.errors import InputError, StorageError
from featstab.support.streams import print_safely

#: The commands under their headings, in the order of the help.
COMMANDS: dict[str, list[Callable[..., None]]] = {
    "Find genes that hold up": [running.demo, looking.inspect, running.run, running.panel, running.apply],
    "Compare selectors and lists": [looking.list_, looking.check, running.compare, looking.similarity],
    "Work on a results folder": [folders.report, folders.ui, folders.log, folders.prune],
}


class _Command(TyperCommand):
    """A command whose help shows no type after a switch, which takes no value."""

    def get_params(self, ctx: Any) -> list[Any]:
        parameters = super().get_params(ctx)
        for parameter in parameters:
            if getattr(parameter, "is_flag", False):
                parameter.metavar = ""
        return parameters


class _Program(TyperGroup, _Command):
    """The group of all commands, with the same help."""


app = typer.Typer(
    cls=_Program,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for heading, commands in COMMANDS.items():
    for command in commands:
        app.command(command.__name__.rstrip("_"), cls=_Command, rich_help_panel=heading)(command)


def _version(asked: bool) -> None:
    if asked:
        print(f"featstab {__version__}")
        raise typer.Exit


@app.callback()
def featstab(
    version: Annotated[bool, typer.Option("--version", callback=_version, help="Show the version.")] = False,
) -> None:
    """Would a new study confirm your genes, and give the same list? Start with: featstab demo"""


def _run_command() -> None:
    try:
        app()
    except (InputError, StorageError) as error:
        warn(*str(error).splitlines())
        sys.exit(2 if isinstance(error, InputError) else 1)


def main() -> None:
    """Exit with 0, with 1 if a fit or a write failed, or with 2 for bad input."""
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    print_safely()
    try:
        copy_context().run(_run_command)  # The command's flags end with it.
    finally:
        gc.freeze()  # On its way out, Python would search all libraries' objects for garbage.
