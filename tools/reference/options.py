"""The page of the options, from the fields that declare them."""

from collections.abc import Iterator
from typing import Any, NamedTuple, get_args

import typer.main
from pydantic.fields import FieldInfo

from featstab.benchmark.options import PARAMETERS, Cluster, Outputs, Resampling, Resources, SuiteOptions
from featstab.cli.app import app
from featstab.datasets.spec import DatasetSpec
from featstab.stats.prediction.kinds import PREDICTIONS
from featstab.support.options import help_of
from tools.reference.markdown import code, table

COMMANDS = typer.main.get_command(app).commands


class Section(NamedTuple):
    """A group of options, and where its keys stand in a suite."""

    title: str
    place: str
    fields: dict[str, FieldInfo]

    @property
    def link(self) -> str:
        return f"[{self.title}](options.md#{self.title.lower().replace(' ', '-')})"


SECTIONS = (
    Section("The dataset", "In a suite, these stand in a `[[datasets]]` table.", DatasetSpec.model_fields),
    Section("The benchmark", "In a suite, these stand above the first table.", SuiteOptions.model_fields),
    Section(
        "Running",
        "These change none of a run's numbers.",
        Outputs.model_fields | Resources.model_fields,
    ),
)


def spelling(parameter: Any) -> str:
    """Write a command's parameter as it is typed."""
    if parameter.param_type_name == "argument":
        return (parameter.metavar or parameter.name).upper()
    flags = " / ".join([*parameter.opts, *parameter.secondary_opts])
    return flags if parameter.is_flag else f"{flags} {parameter.metavar or parameter.name.upper()}"


def is_flag_of(parameter: Any, fields: dict[str, FieldInfo]) -> bool:
    """Tell whether a command's parameter is the flag of one of these options, with no default of its own."""
    field = fields.get(parameter.name)
    return bool(field) and parameter.default is None and (parameter.help or "").startswith(help_of(field))


def rows(fields: dict[str, FieldInfo]) -> Iterator[tuple[str, str, str]]:
    """Give each option's key, flag and help."""
    flags = {flag.name: flag for flag in COMMANDS["run"].params if is_flag_of(flag, fields)}
    for name, flag in flags.items():
        yield f"`{name}`", f"`{spelling(flag)}`", flag.help
    for name, field in fields.items():
        if name not in flags and field.description:
            yield f"`{name}`", "", help_of(field)


def cluster_rows() -> Iterator[tuple[str, str]]:
    """Give each key of a cluster, with its default or its choices."""
    for name, field in Cluster.model_fields.items():
        choices = get_args(field.annotation)
        meaning = f"One of {code(choices)}" if choices else f"{field.description}. Default: {field.default}"
        yield f"`{name}`", meaning


def blocks() -> Iterator[str]:
    yield "# Options"
    yield (
        "An option is a flag on the command line, a keyword in Python, and a key in a "
        "[suite](../how-to/suites.md). Flags and keywords override a suite's file."
    )
    for section in SECTIONS:
        yield f"## {section.title}"
        yield section.place
        yield table(["Key", "Flag", "Meaning"], rows(section.fields))

    yield "## Resampling"
    yield "[Stability](../understand/stability.md#designs) describes these designs."
    yield table(
        ["`scheme`", "Parameters, with their defaults"],
        [
            (f"`{scheme}`", code(key if value is None else f"{key} = {value}" for key, value in own.items()))
            for scheme, own in PARAMETERS.items()
        ],
    )
    described = [(name, field) for name, field in Resampling.model_fields.items() if field.description]
    yield table(["Parameter", "Meaning"], [(f"`{name}`", field.description) for name, field in described])

    yield "## Cluster"
    yield "These stand in a suite's `[cluster]` table. Any other key goes to dask-jobqueue."
    yield table(["Key", "Meaning"], cluster_rows())

    yield "## Held-out models"
    yield "The first model of an outcome is its default, and the first metric is the one in the summary."
    yield table(
        ["Outcome", "`classifier`", "Model"],
        [
            (kind, f"`{name}`", description[0].upper() + description[1:])
            for kind, prediction in PREDICTIONS.items()
            for name, (_, description) in prediction.models.items()
        ],
    )
    yield table(
        ["Outcome", "Metrics"],
        [(kind, code(dict.fromkeys([each.headline, *each.metrics]))) for kind, each in PREDICTIONS.items()],
    )
