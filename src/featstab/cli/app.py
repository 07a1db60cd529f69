"""The command line. Nothing numerical is imported until a command runs."""

import gc
import signal
import sys
from contextvars import copy_context
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from featstab import __version__
from featstab.cli import folders, looking, running
from featstab.cli.printing import warn
from featstab.support.errors import InputError, StorageError
from featstab.support.streams import print_safely

#: In the order of the help.
COMMANDS = (
    *(running.demo, running.run, running.compare, running.panel, running.apply, looking.check),
    *(looking.inspect, looking.similarity, looking.list_),
    *(folders.report, folders.log, folders.prune, folders.ui),
)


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
for command in COMMANDS:
    app.command(command.__name__.rstrip("_"), cls=_Command)(command)


def _version(asked: bool) -> None:
    if asked:
        print(f"featstab {__version__}")
        raise typer.Exit


@app.callback()
def featstab(
    version: Annotated[bool, typer.Option("--version", callback=_version, help="Show the version.")] = False,
) -> None:
    """Would you get the same genes from other patients, another seed or another method?"""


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
