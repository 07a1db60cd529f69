"""Options that are declared once, as fields of a model, and serve Python, the command line and suites."""

import inspect
import re
import reprlib
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from functools import wraps
from types import NoneType
from typing import Any, ParamSpec, Self, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic.fields import FieldInfo

from featstab.support.errors import InputError, unknown

P = ParamSpec("P")
T = TypeVar("T")

#: The flag of each option of the command that is running. In Python there are none.
FLAGS: ContextVar[Mapping[str, str]] = ContextVar("FLAGS")


class Options(BaseModel):
    """A table of options. Each field has the option's type, its default and its help."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_names(cls, table: Any) -> Any:
        for name in table if isinstance(table, Mapping) else ():
            if name not in cls.model_fields:
                raise unknown("option", name, cls.model_fields)
        return table

    @classmethod
    def build(cls, table: Mapping[str, Any]) -> Self:
        """Check the options, and raise an `InputError` that names the first bad one."""
        try:
            return cls.model_validate(table)
        except ValidationError as error:
            raise InputError(_explain(error.errors()[0])) from None

    @classmethod
    def pick(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        """Take this table's options from a call's arguments, except those that are None."""
        return {
            name: value for name, value in given.items() if name in cls.model_fields and value is not None
        }


def _explain(problem: Any) -> str:
    if problem["type"] == "value_error":
        fault = str(problem["ctx"]["error"])
    elif problem["type"] == "missing":
        fault = "it is missing"
    else:
        fault = f"{problem['msg'].replace('Input', 'it', 1)}, not {reprlib.repr(problem['input'])}"
    if not problem["loc"]:
        return fault
    name, *inside = (str(part + 1 if isinstance(part, int) else part) for part in problem["loc"])
    return f"the option {name} ({', '.join(inside)}): {fault}" if inside else f"the option {name}: {fault}"


def with_flags(message: str) -> str:
    """Spell the options in a message as the user types them.

    Every message says "the option id_column", which is the keyword in Python and the key in a suite. On the
    command line that becomes "the option --id-column". Several are joined by "or" or "and".
    """
    flags = FLAGS.get({})

    def spell(names: re.Match[str]) -> str:
        return names[1] + " ".join(flags.get(word, word) for word in names[2].split(" "))

    return re.sub(r"([Tt]he options? )(\w+( (or|and) \w+)*)", spell, message)


def help_of(field: FieldInfo) -> str:
    """Give an option's help, followed by its default if that is a number, a word or a list of those."""
    values = field.default if isinstance(field.default, list) else [field.default]
    if all(type(value) in (int, float, str) for value in values):
        return f"{field.description} Default: {', '.join(map(str, values))}."
    return str(field.description)


def takes_options(*tables: type[BaseModel]) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """Complete the signature and the docstring of a public function from the tables of its options.

    The keys of `**options: Unpack[SomeTypedDict]` become keywords of the signature, and a parameter that the
    docstring's Args leave out gets its field's help. A misspelt keyword becomes an `InputError` that suggests
    the right one.
    """
    fields = {name: field for table in tables for name, field in table.model_fields.items()}

    def decorate(function: Callable[P, T]) -> Callable[P, T]:
        signature = inspect.signature(function)
        parameters = dict(signature.parameters)
        if options := parameters.pop("options", None):
            for name, kind in get_args(options.annotation)[0].__annotations__.items():
                default = None if NoneType in get_args(kind) else fields[name].default
                parameters[name] = options.replace(
                    name=name, kind=options.KEYWORD_ONLY, default=default, annotation=kind
                )

        @wraps(function)
        def checked(*arguments: P.args, **keywords: P.kwargs) -> T:
            for name in keywords:
                if name not in parameters:
                    raise unknown("option", name, [each for each in parameters if each != "self"])
            return function(*arguments, **keywords)

        text, heading, example = (inspect.getdoc(function) or "").partition("\n\nExample:")
        for name in parameters:
            if name in fields and f"\n    {name}: " not in text:
                text += f"\n    {name}: {help_of(fields[name])}"
        checked.__doc__ = text + heading + example
        vars(checked)["__signature__"] = signature.replace(parameters=list(parameters.values()))
        return checked

    return decorate
