"""A suite: which selectors run on which datasets, at which sizes and under which design."""

import reprlib
import tomllib
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from featstab.benchmark.measures import MEASURES
from featstab.benchmark.planning.resampling import Resampling
from featstab.datasets.catalogue.collection import expand
from featstab.datasets.dataset import Dataset
from featstab.datasets.spec import DatasetSpec
from featstab.stats.prediction.kinds import PREDICTIONS
from featstab.support.errors import InputError, unknown

MOST = 1000
Count = Annotated[int, Field(ge=0, le=MOST, strict=True)]
Size = Annotated[int, Field(ge=1, strict=True)]
Grid = Annotated[dict[str, Annotated[list[Any], Field(min_length=1)]], Field(min_length=1)]
CLASSIFIERS = [name for prediction in PREDICTIONS.values() for name in prediction.models]


class SelectorSpec(BaseModel):
    """One selector of a suite. Keys other than these are the selector's own parameters."""

    model_config = ConfigDict(frozen=True, extra="allow")

    name: Any
    label: Annotated[str, Field(min_length=1)] | None = None
    permutations: Count | None = None
    repeats: Count | None = None
    halves: Count | None = None
    grid: Grid | None = None
    tune: Grid | bool = False
    datasets: list[str] | None = None
    shared_seed: bool = False
    rewired: bool = False

    @model_validator(mode="before")
    @classmethod
    def _from_bare_reference(cls, value: Any) -> Any:
        return value if isinstance(value, Mapping | SelectorSpec) else {"name": value}


class Patients(BaseModel):
    """Patient-level analyses of the selectors that explain single samples."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    size: Size = 140
    importance_sizes: list[Size] = []
    selectors: list[str] | None = None


class Suite(BaseModel):
    """Everything that decides the numbers of a run. `selectors` and `classifier` follow the outcome."""

    model_config = ConfigDict(frozen=True, extra="forbid", arbitrary_types_allowed=True)

    name: str = "featstab"
    datasets: Annotated[list[Any], Field(min_length=1)]
    selectors: Annotated[list[SelectorSpec], Field(min_length=1)] | None = None
    sizes: Annotated[list[Any], Field(min_length=1)] = [20, 50, 140, 500]
    headline_k: Size | None = None
    measures: list[str] = ["nogueira", "kuncheva", "jaccard", "overlap"]
    resampling: Resampling = Resampling()
    halves: Count = 10
    curve: bool = False
    permutations: Count = 3
    repeats: Count = 10
    consensus_equation: Literal[1, 2, 3] = 3
    classifier: Any = None
    random_sets: Count = 10
    gene_sets: Annotated[str, Field(min_length=1)] | None = None
    seed: Annotated[int, Field(ge=0, strict=True)] = 0
    experiment: Annotated[str, Field(min_length=1)] | None = None
    patients: Patients | None = None

    @field_validator("datasets")
    @classmethod
    def _datasets(cls, datasets: list[Any]) -> list[Dataset | DatasetSpec]:
        tables = [{"data": str(item)} if isinstance(item, str | Path) else item for item in datasets]
        tables = [member for item in tables for member in _members(item)]
        if any(hasattr(item.get("data") if isinstance(item, dict) else item, "shape") for item in tables):
            raise ValueError("wrap data in memory first, with featstab.load_dataset(X, labels=y)")
        return [item if isinstance(item, Dataset) else DatasetSpec.model_validate(item) for item in tables]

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
        for name in measures:
            if name not in MEASURES:
                raise unknown("measure", name, MEASURES)
        return list(dict.fromkeys(["nogueira", *measures]))

    @field_validator("classifier")
    @classmethod
    def _classifier(cls, value: Any) -> Any:
        if value is not None and not listed(value):
            raise ValueError("name at least one classifier")
        for item in listed(value):
            if isinstance(item, str) and item not in CLASSIFIERS:
                raise unknown("classifier", item, CLASSIFIERS)
            if not isinstance(item, str) and (isinstance(item, type) or not hasattr(item, "get_params")):
                raise ValueError(f"a classifier is a name or a scikit-learn estimator, not {item!r}")
        return value

    @field_validator("selectors", mode="before")
    @classmethod
    def _one_selector(cls, value: Any) -> Any:
        return [value] if isinstance(value, str) else value

    @field_validator("gene_sets", mode="before")
    @classmethod
    def _path_as_text(cls, value: Any) -> Any:
        return str(value) if isinstance(value, Path) else value

    @field_validator("resampling", mode="before")
    @classmethod
    def _scheme_by_name(cls, value: Any) -> Any:
        return {"scheme": value} if isinstance(value, str) else value

    @classmethod
    def build(cls, table: Mapping[str, Any], source: str | None = None) -> Self:
        """A suite from its keys, or an `InputError` that names the first bad one."""
        try:
            return cls.model_validate(table)
        except ValidationError as error:
            problems = sorted(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
            raise InputError((f"{source}: " if source else "") + _explain(problems[0])) from None

    def spec_of(self, selector: Any) -> SelectorSpec:
        """A selector in any of the forms that `selectors` takes."""
        return (self.changed(selectors=[selector]).selectors or [])[0]

    def changed(self, **keys: Any) -> Self:
        """This suite with other values for some keys."""
        return self.build({key: getattr(self, key) for key in self.model_fields_set} | keys)


def repeated(names: Iterable[str]) -> list[str]:
    """The names that occur more than once."""
    return [name for name, times in Counter(names).items() if times > 1]


def listed(value: Any) -> list[Any]:
    """One item or several as a list; None is none."""
    many = isinstance(value, list | tuple | range) or (isinstance(value, np.ndarray) and value.ndim == 1)
    return list(value) if many else [] if value is None else [value]


def _members(item: Any) -> list[Any]:
    """A dataset's table, or one for each dataset of the collection that it names."""
    table = item.model_dump(exclude_defaults=True) if isinstance(item, DatasetSpec) else item
    if not isinstance(table, dict) or not isinstance(table.get("data"), str):
        return [item]
    return [table | {"data": name} for name in expand(table["data"])]


def _explain(problem: Any) -> str:
    path = [str(part + 1 if isinstance(part, int) else part) for part in problem["loc"]]
    if problem["type"] == "extra_forbidden":
        models: dict[str, type[BaseModel]] = {
            "datasets": DatasetSpec,
            "resampling": Resampling,
            "patients": Patients,
        }
        if len(path) == 1:
            return str(unknown("key", path[0], Suite.model_fields))
        hint = (
            "; suite-wide keys must stand above the first [table]" if path[-1] in Suite.model_fields else ""
        )
        return f"{path[0]}: {unknown('key', path[-1], models[path[0]].model_fields)}{hint}"
    if problem["type"] == "missing":
        return f'the key "{".".join(path)}" is missing'
    if problem["type"] == "value_error":
        return f"{'.'.join(path)}: {problem['ctx']['error']}"
    return f"{'.'.join(path)}: {problem['msg'].lower()}, not {reprlib.repr(problem['input'])}"


def read_suite(path: str | Path) -> Suite:
    """Read a TOML suite. Its paths are relative to the file."""
    file = Path(path).expanduser()
    try:
        table = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"{file}: cannot read the suite: {error.strerror}") from None
    except ValueError as error:
        raise InputError(f"{file}: not a TOML file in UTF-8: {error}") from None
    if "selectors" in table:
        table["selectors"] = _beside(table["selectors"], file.parent)
    suite = Suite.build({"name": file.stem} | table, str(file))
    if suite.gene_sets is not None and suite.gene_sets.lower() != "wikipathways":
        suite = suite.changed(gene_sets=file.parent / Path(suite.gene_sets).expanduser())
    return suite.changed(datasets=[spec.relative_to(file.parent) for spec in suite.datasets])


def _beside(reference: Any, folder: Path) -> Any:
    """Point plug-in files, also those inside an ensemble, at the suite's folder."""
    if isinstance(reference, list):
        return [_beside(item, folder) for item in reference]
    if isinstance(reference, dict):
        inner = ("name", "selector", "selectors")
        return {key: _beside(value, folder) if key in inner else value for key, value in reference.items()}
    if isinstance(reference, str) and reference.rpartition(":")[0].lower().endswith((".py", ".r")):
        return str(folder / Path(reference).expanduser())
    return reference
