"""From parsed flags to dataset options and a suite."""

import sys
from pathlib import Path
from typing import Any, get_args

from featstab.datasets.spec import DatasetSpec, validated
from featstab.support.errors import InputError

#: With several datasets, each has its own value of these flags.
PER_DATASET = ("labels", "name")
#: Dataset options that are lists, given with commas between their items.
LISTS = tuple(
    name for name, field in DatasetSpec.model_fields.items() if list[str] in get_args(field.annotation)
)


def split(text: str) -> list[str]:
    return [part.strip() for part in text.split(",") if part.strip()]


def datasets_of(flags: dict[str, Any]) -> list[DatasetSpec]:
    """Make one dataset for each `--data`, or for each member of a collection."""
    from featstab.datasets.catalogue.collection import expand

    shared = flags | {name: split(flags[name]) for name in LISTS if name in flags}
    data = shared.pop("data", [])
    if not data:
        raise InputError("no data: give --data with a file, a folder or a name such as golub_train")
    if "where" in shared:
        shared["where"] = _conditions(shared["where"])
    own = [{"data": reference} for reference in data]
    for flag in PER_DATASET:
        values = shared.pop(flag, [])
        for index, value in zip(_owners(flag, len(values), len(data)), values, strict=True):
            own[index][flag] = value
    return [
        validated(DatasetSpec, shared | each | {"data": name})
        for each in own
        for name in expand(each["data"])
    ]


def _owners(flag: str, given: int, datasets: int) -> list[int]:
    """Assign each use of a flag to a dataset: in order if all have one, or else to the `--data` before it."""
    if given in (0, datasets):
        return list(range(given))
    owners, current = [], -1
    for word in (argument.partition("=")[0] for argument in sys.argv):
        if word == "--data":
            current += 1
        elif word == f"--{flag}":
            owners.append(current)
    if len(set(owners) - {-1}) != given:
        raise InputError(
            f"there are {datasets} --data and {given} --{flag}; put each --{flag} after the --data that it "
            "is for"
        )
    return owners


def _conditions(texts: list[str]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for text in texts:
        column, _, values = text.partition("=")
        if not split(values):
            raise InputError(
                f'--where takes a column and its values, as in --where er=positive, not "{text}"'
            )
        found.setdefault(column.strip(), []).extend(split(values))
    return found


def one_dataset(flags: dict[str, Any]) -> dict[str, Any]:
    """Give the options of the dataset, for a command that takes only one."""
    first, *others = datasets_of(flags)
    if others:
        raise InputError("this command takes one dataset; give --data once")
    return first.model_dump(exclude_defaults=True)


def resampling_of(text: str) -> dict[str, str]:
    scheme, *parameters = split(text) or [""]
    return {"scheme": scheme} | dict(part.partition("=")[::2] for part in parameters)


def suite_of(file: Path | None, dataset: dict[str, Any], settings: dict[str, Any]) -> Any:
    """Build the suite from a file or from the data flags, with the benchmark flags on top."""
    from featstab.benchmark.suite import Suite, read_suite

    keys = {
        "headline_k" if name == "k" else name: value for name, value in settings.items() if value is not False
    }
    keys |= {
        name: split(keys[name]) for name in ("selectors", "sizes", "measures", "classifier") if name in keys
    }
    if "resampling" in keys:
        keys["resampling"] = resampling_of(keys["resampling"])
    if file is None:
        return Suite.build({"datasets": datasets_of(dataset)} | keys)
    if dataset:
        flag = next(iter(dataset)).replace("_", "-")
        raise InputError(f"--{flag} cannot be combined with a suite; put it in the [[datasets]] of {file}")
    return read_suite(file).changed(**keys)
