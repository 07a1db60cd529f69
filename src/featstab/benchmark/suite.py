"""A suite: which selectors run on which datasets, at which sizes and under which design."""

import tomllib
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import field_validator

from featstab.benchmark.measures import get_measure
from featstab.benchmark.options import PatientOptions, Resampling, SelectorSpec, SuiteOptions
from featstab.datasets.catalogue.collection import expand
from featstab.datasets.dataset import Dataset
from featstab.datasets.spec import DatasetSpec
from featstab.stats.prediction.kinds import PREDICTIONS
from featstab.support.errors import InputError, unknown

CLASSIFIERS = [name for prediction in PREDICTIONS.values() for name in prediction.models]
#: The tables of a suite file, with their keys.
TABLES = {
    "datasets": DatasetSpec.model_fields,
    "resampling": Resampling.model_fields,
    "patients": PatientOptions.model_fields,
}


class Suite(SuiteOptions):
    """Everything that decides the numbers of a run, checked and in one form."""

    @field_validator("*", mode="before")
    @classmethod
    def _plain_value(cls, value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        return str(value) if isinstance(value, Path) else value

    @field_validator("datasets", "selectors", "sizes", "measures", "classifier", mode="before")
    @classmethod
    def _one_or_several(cls, value: Any) -> list[Any] | None:
        return None if value is None else listed(value)

    @field_validator("datasets")
    @classmethod
    def _datasets(cls, datasets: list[Any]) -> list[Dataset | DatasetSpec]:
        return [member for item in datasets for member in _members(item)]

    @field_validator("sizes")
    @classmethod
    def _sizes(cls, sizes: list[Any]) -> list[int | str]:
        for size in sizes:
            if size != "all" and not (str(size).isdecimal() and int(size) >= 1):
                raise ValueError(f'a size is a whole number of at least 1, or "all", not {size!r}')
        return [size if size == "all" else int(size) for size in sizes]

    @field_validator("measures")
    @classmethod
    def _measures(cls, measures: list[str]) -> list[str]:
        return [get_measure(name).name for name in dict.fromkeys(["nogueira", *measures])]

    @field_validator("classifier")
    @classmethod
    def _classifier(cls, classifiers: list[Any] | None) -> list[Any] | None:
        for item in classifiers or ():
            if isinstance(item, str) and item not in CLASSIFIERS:
                raise unknown("classifier", item, CLASSIFIERS)
            if not isinstance(item, str) and (isinstance(item, type) or not hasattr(item, "get_params")):
                raise ValueError(f"a classifier is a name or a scikit-learn estimator, not {item!r}")
        return classifiers

    def spec_of(self, selector: Any) -> SelectorSpec:
        """Check a selector that is given in any of the forms that `selectors` takes."""
        return (self.changed(selectors=[selector]).selectors or [])[0]

    def changed(self, **keys: Any) -> Self:
        """Make a suite like this one, with other values for some keys."""
        return self.build({key: getattr(self, key) for key in self.model_fields_set} | keys)


def repeated(names: Iterable[str]) -> list[str]:
    """Find the names that occur more than once."""
    return [name for name, times in Counter(names).items() if times > 1]


def listed(value: Any) -> list[Any]:
    """Make a list of one item or several."""
    many = isinstance(value, list | tuple | range) or (isinstance(value, np.ndarray) and value.ndim == 1)
    return list(value) if many else [value]


def _members(item: Any) -> list[Dataset | DatasetSpec]:
    """Check one item of `datasets`. The name of a collection stands for all its datasets."""
    if isinstance(item, Dataset):
        return [item]
    if isinstance(item, DatasetSpec):
        item = item.model_dump(exclude_defaults=True)
    table = dict(item) if isinstance(item, Mapping) else {"data": item}
    if hasattr(table.get("data"), "shape"):
        raise ValueError("wrap data in memory first, with featstab.load_dataset(X, labels=y)")
    spec = DatasetSpec.build(table)
    return [spec.model_copy(update={"data": name}) for name in expand(spec.data)] if spec.data else [spec]


def read_suite(path: str | Path) -> Suite:
    """Read a TOML suite.

    Args:
        path: The file. The paths inside it are relative to its folder.
    """
    file = Path(path).expanduser()
    try:
        table = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"{file}: cannot read the suite: {error.strerror}") from None
    except ValueError as error:
        raise InputError(f"{file}: not a TOML file in UTF-8: {error}") from None
    if "selectors" in table:
        table["selectors"] = _beside(table["selectors"], file.parent)
    try:
        _refuse_misplaced_keys(table)
        suite = Suite.build({"name": file.stem} | table)
    except InputError as error:
        # The fault is in the file, so the command line must not call the option by its flag.
        raise InputError(f"{file}: {str(error).removeprefix('the option ')}") from None
    if suite.gene_sets is not None and suite.gene_sets.lower() != "wikipathways":
        suite = suite.changed(gene_sets=file.parent / Path(suite.gene_sets).expanduser())
    return suite.changed(datasets=[spec.relative_to(file.parent) for spec in suite.datasets])


def _refuse_misplaced_keys(suite: dict[str, Any]) -> None:
    """Refuse a key of the whole suite that stands below a table's heading, and so belongs to that table."""
    for name, own_keys in TABLES.items():
        for table in listed(suite.get(name)):
            for key in table if isinstance(table, dict) else ():
                if key in Suite.model_fields and key not in own_keys:
                    raise InputError(
                        f'{name} has no key "{key}"; suite-wide keys must stand above the first [table]'
                    )


def _beside(reference: Any, folder: Path) -> Any:
    """Point the files of plug-ins and gene lists, also those inside an ensemble, at the suite's folder."""
    if isinstance(reference, list):
        return [_beside(item, folder) for item in reference]
    if isinstance(reference, dict):
        inner = ("name", "selector", "selectors")
        if reference.get("name") == "gene_list" and isinstance(reference.get("genes"), str):
            return reference | {"genes": str(folder / Path(reference["genes"]).expanduser())}
        return {key: _beside(value, folder) if key in inner else value for key, value in reference.items()}
    if isinstance(reference, str) and reference.startswith("gene_list:"):
        return f"gene_list:{folder / Path(reference.partition(':')[2]).expanduser()}"
    if isinstance(reference, str) and reference.rpartition(":")[0].lower().endswith((".py", ".r")):
        return str(folder / Path(reference).expanduser())
    return reference
