"""Flags, made from the fields that declare the options."""

import inspect
from collections.abc import Callable, Iterable
from typing import Annotated, Any, get_args, get_origin

import typer
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from featstab.cli.printing import printing
from featstab.cli.values import NEVER_SHARED, Uses, conditions, split
from featstab.datasets.spec import DatasetSpec
from featstab.support.options import FLAGS, help_of

Command = Callable[..., int | None]
#: How a flag's text is read, and how the help explains that.
Syntax = tuple[Callable[[Any], Any] | None, str]

#: The flags whose name is not their option's.
SHORT_NAMES = {"headline_k": "k"}
#: The first section of the help has what most runs need. The other flags follow under their table's heading.
COMMON = ("data", "labels", "label_column", "selectors", "selector", "sizes", "headline_k", "k", "jobs")
STUDY = (
    *("label_pattern", "outcome", "time_column", "event_column", "event_value", "classes", "positive"),
    *("where", "groups", "batch", "covariates", "features", "network", "candidates", "pseudobulk"),
)
#: Flags with a syntax of their own.
SYNTAX: dict[str, Syntax] = {
    "where": (conditions, "Write er=positive or grade=1,2, and repeat it for more columns."),
    "resampling": (None, "Add any parameters, as in kfold,folds=5 or leave_out,column=centre."),
}
WITH_COMMAS: Syntax = (split, "Separate them with commas.")
AS_TYPED: Syntax = (None, "")
#: The switches of a command that takes an `output`.
SWITCHES = {
    "quiet": typer.Option("--quiet", "-q", help="Print only what went wrong."),
    "json": typer.Option("--json", help="Print the result as one JSON object, for a script."),
}


class Flag:
    """The flag of one option, whose type, help and default come from the option's field."""

    def __init__(self, name: str, field: FieldInfo, heading: str, repeats: bool = False) -> None:
        self.name, self.spelling = name, "--" + SHORT_NAMES.get(name, name).replace("_", "-")
        parts = _parts(field.annotation)
        self._read, syntax = SYNTAX.get(name, WITH_COMMAS if list in parts else AS_TYPED)
        kind: Any = next((kind for kind in (bool, int, float) if kind in parts and not self._read), str)
        if choices := [repr(part) for part in parts if isinstance(part, str | int)]:
            kind, syntax = type(field.default or ""), f"One of {', '.join(choices)}."
        metavar = {str: "TEXT", int: "N", float: "NUMBER"}.get(kind)
        if name in ("data", *NEVER_SHARED):
            syntax = "Repeat it for several datasets."
        self.repeats = repeats and kind is not bool
        if self.repeats:
            kind = list[kind]
        option = typer.Option(
            f"{self.spelling}/--no-{name}" if field.default is True else self.spelling,
            help=f"{help_of(field)} {syntax}",
            metavar=metavar,
            show_default=False,
            rich_help_panel=None if name in COMMON else "The study" if name in STUDY else heading,
        )
        self.parameter = _parameter(name, kind, option)

    def value(self, given: Any) -> Any:
        """Turn what was typed into the option's value or, for a flag that repeats, into one for each use."""
        if self.repeats and self.name != "where":
            return Uses(map(self._read, given) if self._read else given)
        return self._read(given) if self._read else given


def _parameter(name: str, kind: Any, option: Any) -> inspect.Parameter:
    annotation = Annotated[kind | None, option]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def _parts(annotation: Any) -> list[Any]:
    """Flatten a type into the types and literal values that it is made of."""
    inner = [part for argument in get_args(annotation) for part in _parts(argument)]
    return [get_origin(annotation) or annotation, *inner]


def flags_of(table: type[BaseModel], heading: str, without: Iterable[str] = ()) -> list[Flag]:
    """Make a flag for each option of a table, to be shown under `heading`."""
    fields = {name: field for name, field in table.model_fields.items() if name not in without}
    return [Flag(name, field, heading, repeats=table is DatasetSpec) for name, field in fields.items()]


def _place(flag: Flag) -> int:
    first = (*COMMON, *STUDY)
    return first.index(flag.name) if flag.name in first else len(first)


def with_flag_groups(**groups: list[Flag]) -> Callable[[Command], Callable[..., None]]:
    """Give a command groups of flags, and make what it returns its exit status.

    The command receives each group as a dict of the options that were set. If it has a parameter
    `output`, it also gets the `SWITCHES`, and receives them as an `Output`.
    """
    flags = sorted((flag for group in groups.values() for flag in group), key=_place)

    def decorate(command: Command) -> Callable[..., None]:
        declared = inspect.signature(command).parameters
        own = [each for name, each in declared.items() if name not in (*groups, "output")]
        switches = [
            _parameter(name, bool, option) for name, option in SWITCHES.items() if "output" in declared
        ]

        def parsed(**typed: Any) -> None:
            options = [each.name for each in own if each.kind == each.KEYWORD_ONLY]
            spellings = {name: "--" + name.replace("_", "-") for name in options}
            FLAGS.set(spellings | {flag.name: flag.spelling for flag in flags})
            arguments = {each.name: typed[each.name] for each in own}
            for name, group in groups.items():
                given = [flag for flag in group if typed[flag.name] is not None]
                arguments[name] = {flag.name: flag.value(typed[flag.name]) for flag in given}
            with printing(typed.get("quiet", False), typed.get("json", False)) as output:
                status = command(**arguments, output=output) if switches else command(**arguments)
            raise typer.Exit(status or 0)

        positional = [each for each in own if each.kind != each.KEYWORD_ONLY]
        common = [flag.parameter for flag in flags if flag.name in COMMON]
        others = [flag.parameter for flag in flags if flag.name not in COMMON]
        parameters = [*positional, *common, *own[len(positional) :], *switches, *others]
        vars(parsed)["__signature__"] = inspect.Signature(parameters)
        parsed.__annotations__ = {each.name: each.annotation for each in parameters}
        parsed.__name__, parsed.__doc__ = command.__name__, command.__doc__
        return parsed

    return decorate
