"""From what was typed after the flags to dataset options and a suite."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from featstab.datasets.spec import DatasetSpec
from featstab.support.errors import InputError
from featstab.support.options import FLAGS

if TYPE_CHECKING:
    from featstab.benchmark.suite import Suite

#: These flags are for one dataset each. Another that has a single value is for all.
NEVER_SHARED = ("labels", "name")


class Uses(list[Any]):
    """The values of a dataset's flag, one for each time that it was typed."""


def split(text: str) -> list[str]:
    """Split a flag's value at its commas."""
    return [part.strip() for part in text.split(",") if part.strip()]


def conditions(texts: list[str]) -> dict[str, list[str]]:
    """Read the uses of `--where`, as the wanted values by column."""
    found: dict[str, list[str]] = {}
    for text in texts:
        column, _, values = text.partition("=")
        if not split(values):
            raise InputError(
                f'--where takes a column and its values, as in --where er=positive, not "{text}"'
            )
        found.setdefault(column.strip(), []).extend(split(values))
    return found


def datasets_of(options: dict[str, Any]) -> list[DatasetSpec]:
    """Make one dataset for each `--data`, or for each member of a collection."""
    from featstab.datasets.catalogue.collection import expand

    if not options.get("data"):
        raise InputError("no data: give --data with a file, a folder or a name such as golub_train")
    shared = dict(options)
    own = [{"data": reference} for reference in shared.pop("data")]
    for name, uses in options.items():
        if name == "data" or not isinstance(uses, Uses):
            continue
        if name not in NEVER_SHARED and all(value == uses[0] for value in uses):
            shared[name] = uses[0]
            continue
        del shared[name]
        in_order = name in NEVER_SHARED and len(uses) == len(own)
        owners = range(len(own)) if in_order else _owners(FLAGS.get()[name], len(uses), len(own))
        for index, value in zip(owners, uses, strict=True):
            own[index][name] = value
    return [
        DatasetSpec.build(shared | each | {"data": name}) for each in own for name in expand(each["data"])
    ]


def _owners(flag: str, given: int, datasets: int) -> list[int]:
    """Assign each use of a flag to a dataset, by the `--data` before it."""
    if datasets == 1:
        raise InputError(
            f"{flag} is given {given} times for one dataset; give it once, with commas in a list"
        )
    owners, current = [], -1
    for word in (argument.partition("=")[0] for argument in sys.argv):
        if word == "--data":
            current += 1
        elif word == flag:
            owners.append(current)
    if len(set(owners) - {-1}) != given:
        raise InputError(
            f"there are {datasets} --data and {given} {flag}; put each {flag} after the --data that it is for"
        )
    return owners


def one_dataset(options: dict[str, Any]) -> dict[str, Any]:
    """Give the options of the dataset, for a command that takes only one."""
    first, *others = datasets_of(options)
    if others:
        raise InputError("this command takes one dataset; give --data once")
    return first.model_dump(exclude_defaults=True)


def suite_of(file: Path | None, dataset: dict[str, Any], keys: dict[str, Any]) -> "Suite":
    """Build the suite from a file or from the data flags, with the suite's own flags on top."""
    from featstab.benchmark.suite import Suite, read_suite

    if file is None:
        return Suite.build({"datasets": datasets_of(dataset)} | keys)
    flags = FLAGS.get()
    if dataset:
        flag = flags[next(iter(dataset))]
        raise InputError(f"{flag} cannot be combined with a suite; put it in the [[datasets]] of {file}")
    # From here on, a dataset's options are keys of the file.
    FLAGS.set({name: flag for name, flag in flags.items() if name not in DatasetSpec.model_fields})
    return read_suite(file).changed(**keys)
