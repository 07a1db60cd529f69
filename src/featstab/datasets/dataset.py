"""Expression values with their labels, ready for a benchmark."""

from dataclasses import dataclass
from typing import Literal

import pandas as pd
from scipy import sparse


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """A samples x features matrix and what is known about its rows and columns.

    `X` is float64 with unique text IDs on both axes and NaN for missing cells, already transformed.
    `y` and `groups` are text and share X's index; samples of one group stay on one side of a split.
    `network` is a symmetric adjacency matrix in column order, or "coexpression" for a graph built
    inside each training split. `variance_filter` is the number of most variable features that each
    training split keeps. `truth` holds the informative features of simulated data. `source` and
    `layout` say where the values came from and how they lay there.
    """

    name: str
    X: pd.DataFrame
    y: pd.Series
    groups: pd.Series | None = None
    network: sparse.csr_array | Literal["coexpression"] | None = None
    symbols: pd.Series | None = None
    variance_filter: int | None = None
    truth: frozenset[str] | None = None
    transform: str = "none"
    notices: tuple[str, ...] = ()
    source: str = ""
    layout: str = ""

    def __repr__(self) -> str:
        classes = ", ".join(f"{label} {count}" for label, count in self.y.value_counts().items())
        return f"Dataset({self.name!r}: {len(self.X)} samples x {self.X.shape[1]} features; {classes})"
