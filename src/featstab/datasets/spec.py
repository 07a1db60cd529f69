"""What a user says about one dataset: a `[[datasets]]` table, or the flags of the same names."""

import re
from collections.abc import Iterable
from numbers import Real
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, field_validator, model_validator

from featstab.support.options import Options

Transform = Literal["auto", "none", "log2", "asinh", "log_cpm", "tmm", "getmm"]
Collapse = Literal["highest_mean", "mean", "median"]
Axis = Literal["rows", "columns"]
Kind = Literal["classes", "continuous", "survival"]

PATH_FIELDS = ("data", "labels", "features", "network")
#: The kind of outcome that each of these options implies.
_KIND_OF: dict[str, Kind] = {
    "time_column": "survival",
    "event_column": "survival",
    "event_value": "survival",
    "classes": "classes",
    "positive": "classes",
}


def _as_list(value: object) -> list[object]:
    values = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    return [str(item) if isinstance(item, Real | Path) else item for item in values]


#: One value or several, as text.
Texts = Annotated[list[str], BeforeValidator(_as_list)]


class DatasetOptions(Options):
    """How to read and prepare a dataset, wherever it comes from."""

    model_config = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False)

    name: str | None = Field(default=None, min_length=1, description="The dataset's name in the results.")
    label_column: str | None = Field(
        default=None,
        description="The column (or matrix row, or GEO characteristic) of classes or of a measured outcome.",
    )
    label_pattern: str | None = Field(
        default=None, description="A regular expression that finds the class in each sample's title or ID."
    )
    outcome: Kind | None = Field(
        default=None, description="The kind of outcome, if the labels leave a doubt."
    )
    time_column: str | None = Field(
        default=None,
        description="The column of survival times; or, with commas, those of the event's time and the last "
        "follow-up, or of the first and last dates.",
    )
    event_column: str | None = Field(
        default=None, description="The column that says whether each time ended in an event or was censored."
    )
    event_value: Texts | None = Field(
        default=None, min_length=1, description="The values that mean an event; all others mean censored."
    )
    groups: str | None = Field(
        default=None,
        description='The column of subjects whose samples stay on one side of a split, or "none". '
        "By default, repeated subjects are found from the data.",
    )
    batch: str | None = Field(
        default=None,
        description='The column of batches to adjust for, or "none". '
        "By default, a column that is named like a batch and shows in the data.",
    )
    covariates: Texts | None = Field(
        default=None, description="Columns of the sample table to adjust for, such as age."
    )
    where: dict[str, Texts] | None = Field(
        default=None, description="Keep only the samples that have one of these values in each column."
    )
    pseudobulk: Texts | None = Field(
        default=None,
        min_length=1,
        description="Sum the raw counts of single cells by these columns, such as donor and condition.",
    )
    classes: Texts | None = Field(default=None, min_length=2, description="Keep only these classes.")
    positive: str | None = Field(default=None, description="Set this class against all the others.")
    network_threshold: float | None = Field(default=None, description="Keep edges with at least this score.")
    transform: Transform = Field(default="auto", description="How to bring the values to a log scale.")
    floor: float | None = Field(default=None, description="Raise lower values to this, before the transform.")
    ceiling: float | None = Field(
        default=None, description="Lower higher values to this, before the transform."
    )
    collapse: Collapse | None = Field(
        default=None, description="Merge the probes of each gene symbol this way."
    )
    variance_filter: int | None = Field(
        default=None, ge=1, description="Keep this many of the most variable features in each training split."
    )
    ignore: Texts | None = Field(
        default=None, description="Rows or columns of the matrix to leave out; * and ? are wildcards."
    )
    keep: Texts | None = Field(
        default=None,
        description="Rows or columns that stay features whatever they look like; * and ? are wildcards.",
    )
    missing: Texts | None = Field(
        default=None, description="More words or codes that mean a missing value, such as Filtered or -1."
    )
    samples_in: Axis | None = Field(
        default=None, description="Where the samples lie, if the labels do not tell."
    )
    id_column: str | None = Field(
        default=None, description="The matrix column of IDs, if it is not the first."
    )
    decimal: Literal[".", ","] | None = Field(
        default=None, description="The decimal mark, if it is ambiguous."
    )
    encoding: str | None = Field(
        default=None, description="The encoding of text files that are not Unicode, such as cp1251."
    )
    sheet: str | None = Field(
        default=None,
        description="The sheet of a workbook, the layer of an h5ad file, the object in an R or MATLAB file, "
        "or the column of per-sample files.",
    )
    label_sheet: str | None = Field(
        default=None, description="The sheet of the workbook that holds the labels."
    )

    @field_validator("time_column", mode="before")
    @classmethod
    def _with_commas(cls, names: object) -> object:
        return ",".join(map(str, names)) if isinstance(names, list | tuple) else names

    @field_validator("pseudobulk", mode="before")
    @classmethod
    def _split_at_commas(cls, names: object) -> object:
        return [name.strip() for name in names.split(",")] if isinstance(names, str) else names

    @field_validator("encoding")
    @classmethod
    def _is_encoding(cls, encoding: str | None) -> str | None:
        try:
            b"a".decode("utf-8" if encoding is None else encoding, "ignore")
        except (LookupError, ValueError):
            raise ValueError("no such encoding; write one such as utf-8, cp1251 or mac_roman") from None
        return encoding

    @field_validator("label_pattern")
    @classmethod
    def _compiles(cls, pattern: str | None) -> str | None:
        try:
            re.compile(pattern or "")
        except re.error as error:
            raise ValueError(f"not a regular expression ({error})") from error
        return pattern

    @model_validator(mode="after")
    def _floor_below_ceiling(self) -> Self:
        if self.floor is not None and self.ceiling is not None and self.floor >= self.ceiling:
            raise ValueError(f"floor ({self.floor:g}) must be below ceiling ({self.ceiling:g})")
        return self

    @model_validator(mode="after")
    def _one_kind_of_outcome(self) -> Self:
        given = [name for name in _KIND_OF if getattr(self, name) is not None]
        for name in given:
            if self.kind != _KIND_OF[name]:
                other = f'outcome set to "{self.outcome}"' if self.outcome else given[0]
                raise ValueError(f"the option {name} does not go with the option {other}; leave one out")
        if self.kind == "survival" and (self.label_column or self.label_pattern):
            raise ValueError(
                "survival takes the options time_column and event_column, "
                "not the option label_column or label_pattern"
            )
        return self

    @property
    def kind(self) -> Kind | None:
        """The kind of outcome that the options ask for, in so many words or by naming its parts."""
        implied = (kind for name, kind in _KIND_OF.items() if getattr(self, name) is not None)
        return self.outcome or next(implied, None)

    @property
    def outcome_columns(self) -> list[str]:
        """The columns that the options name as the outcome's."""
        times = [self.time_column, *self.time_column.split(",")] if self.time_column else []
        return [name for name in (self.label_column, *times, self.event_column) if name]

    @property
    def sample_columns(self) -> list[str]:
        """The columns of the sample table that the options name, other than the outcome's."""
        names = [name for name in (self.groups, self.batch) if name and name != "none"]
        return [*names, *(self.covariates or ()), *(self.where or ()), *(self.pseudobulk or ())]


class DatasetSpec(DatasetOptions):
    """Where a dataset comes from, with the options to read it."""

    data: str | None = Field(
        default=None, min_length=1, description="An expression file, a dataset folder or a dataset's name."
    )
    labels: str | None = Field(default=None, description="A table of sample IDs and outcomes, or a CLS file.")
    features: str | None = Field(
        default=None, description="A table of feature IDs with their symbols or lengths."
    )
    network: str | None = Field(default=None, description='A network file, "hprd", or "coexpression".')
    candidates: Texts | None = Field(
        default=None,
        min_length=1,
        description="Only these genes may be chosen: a file of genes, another dataset, or IDs and symbols.",
    )
    simulate: dict[str, Any] | None = Field(
        default=None, description="Arguments of `simulate`, in place of data."
    )

    @field_validator(*PATH_FIELDS, mode="before")
    @classmethod
    def _path_as_text(cls, value: object) -> object:
        return str(value) if isinstance(value, Path) else value

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.data is None) == (self.simulate is None):
            raise ValueError("a dataset needs either data or simulate, and not both")
        return self

    def relative_to(self, folder: str | Path) -> Self:
        """The same dataset with its paths resolved against `folder`. Names of datasets stay."""

        def resolved(value: str, may_be_folder: bool) -> str:
            path = Path(folder, Path(value).expanduser())
            is_path = not is_name(value) or path.is_file() or (may_be_folder and any(path.glob("*.*")))
            return str(path) if is_path and value != "coexpression" else value

        given = {field: value for field in PATH_FIELDS if (value := getattr(self, field))}
        paths: dict[str, Any] = {field: resolved(value, field == "data") for field, value in given.items()}
        if self.candidates and len(self.candidates) == 1:
            paths["candidates"] = [resolved(self.candidates[0], may_be_folder=True)]
        return self.model_copy(update=paths)


def is_name(reference: str) -> bool:
    """Whether this could name a dataset or network, as "golub", "geo:GSE1297" and "standard:alon" do."""
    return re.fullmatch(r"(geo:|standard:)?[\w-]+", reference, re.IGNORECASE) is not None
