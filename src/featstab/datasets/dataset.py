"""Expression values with their labels, ready for a benchmark."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import pandas as pd
from scipy import sparse

from featstab.covariates import as_levels
from featstab.outcome import Outcome


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """A samples x features matrix and what is known about its rows and columns.

    `X` is float64 with unique text IDs on both axes and NaN for missing cells, already transformed.
    `y` is the outcome by sample: a Series of text for classes, one of floats for a quantity, or a table with
    `event` and `time`. `groups` is text; samples of one group stay on one side of a split.
    `samples` is the whole sample table, with floats in its columns of numbers and NaN for missing cells;
    `batch` and `covariates` name those of its columns that the benchmark adjusts for.
    `counts` has the shape of `X` and holds the raw counts, if the data are counts.
    `network` is a symmetric adjacency matrix in column order, or "coexpression" for a graph built
    inside each training split. `variance_filter` is the number of most variable features that each
    training split keeps. `truth` holds the informative features of simulated data. `source` and
    `layout` say where the values came from and how they lay there.
    """

    name: str
    X: pd.DataFrame
    y: pd.Series | pd.DataFrame
    groups: pd.Series | None = None
    network: sparse.csr_array | Literal["coexpression"] | None = None
    symbols: pd.Series | None = None
    variance_filter: int | None = None
    truth: frozenset[str] | None = None
    transform: str = "none"
    notices: tuple[str, ...] = ()
    source: str = ""
    layout: str = ""
    samples: pd.DataFrame | None = None
    counts: pd.DataFrame | None = None
    batch: str | None = None
    covariates: tuple[str, ...] = ()

    @cached_property
    def outcome(self) -> Outcome:
        """`y` in the form that the benchmark and the selectors work with."""
        if isinstance(self.y, pd.Series) and pd.api.types.is_float_dtype(self.y):
            return Outcome.of(self.y, ["continuous"])
        return Outcome.of(self.y)

    @cached_property
    def adjusted_for(self) -> pd.DataFrame | None:
        """The batch, as text, and the covariates; None if there is neither."""
        if self.samples is None or not (self.batch or self.covariates):
            return None
        table = self.samples[[name for name in self.covariates if name != self.batch]]
        return table.assign(**{self.batch: as_levels(self.samples[self.batch])}) if self.batch else table

    def __repr__(self) -> str:
        shape = f"{len(self.X)} samples x {self.X.shape[1]} features"
        return f"Dataset({self.name!r}: {shape}; {self.outcome.description})"
