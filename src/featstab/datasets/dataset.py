"""Expression values with their labels, ready for a benchmark."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from scipy import sparse

from featstab.datasets.preprocessing.scale import Scale
from featstab.datasets.spec import DatasetOptions
from featstab.datasets.vocabulary import spelling
from featstab.stats.covariates import as_levels
from featstab.stats.outcome import Outcome
from featstab.support.notices import Notice, Topic, about


class AppliedOptions(DatasetOptions):
    """The options that shaped a dataset, with the names of its network, its candidates and its collection."""

    network: str | None = None
    candidates: str | None = None
    collection: str | None = None


def outcome_of(y: pd.Series | pd.DataFrame) -> Outcome:
    """Make the outcome of a dataset's `y`, in which floats are always a quantity."""
    if isinstance(y, pd.Series) and pd.api.types.is_float_dtype(y):
        return Outcome.of(y, ["continuous"])
    return Outcome.of(y)


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """A samples x features matrix and what is known about its rows and columns.

    `X` is float64 with unique text IDs on both axes and NaN for missing cells, already transformed.
    `y` is the outcome by sample: a Series of text for classes, one of floats for a quantity, or a table with
    `event` and `time`. `groups` is text; samples of one group stay on one side of a split.
    `subjects` are the IDs of the samples' patients, repeated or not, with "" where none is known.
    `samples` is the whole sample table, with floats in its columns of numbers and NaN for missing cells;
    `y` was read from its `outcome_columns`, and the benchmark adjusts for its `batch` and `covariates`.
    `counts` has the shape of `X` and holds the raw counts, if the data are counts.
    `network` is a symmetric adjacency matrix in column order, or "coexpression" for a graph built
    inside each training split. `variance_filter` is the number of most variable features that each
    training split keeps. `truth` holds the informative features of simulated data. `source` and
    `layout` say where the values came from and how they lay there, and `options` how they were loaded.
    `transform` names what was done to them, and `scale` does the same to the raw values of other samples.
    After a collapse, `probes` gives the IDs that each feature was made from.
    `part_of` names the dataset that this cohort was divided from. `seen_ids` are all the sample and
    patient IDs that loading met, including those of samples that were left out, which notices may quote.
    `uncut` is the dataset as it was before `candidates`, or for counts a network, cut its features.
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
    notices: tuple[Notice, ...] = ()
    source: str = ""
    layout: str = ""
    samples: pd.DataFrame | None = None
    counts: pd.DataFrame | None = None
    batch: str | None = None
    covariates: tuple[str, ...] = ()
    subjects: pd.Series | None = None
    descriptions: pd.Series | None = None
    outcome_columns: tuple[str, ...] = ()
    part_of: str | None = None
    options: AppliedOptions = field(default_factory=AppliedOptions)
    scale: Scale = field(default_factory=Scale)
    probes: dict[str, tuple[str, ...]] | None = None
    seen_ids: frozenset[str] = frozenset()
    uncut: "Dataset | None" = None

    @cached_property
    def outcome(self) -> Outcome:
        """`y` in the form that the benchmark and the selectors work with."""
        return outcome_of(self.y)

    @property
    def positive_class(self) -> str | None:
        """The class that the option `positive` names, as `y` spells it."""
        named = spelling(self.options.positive or "")
        return next((name for name in self.outcome.classes if spelling(str(name)) == named), None)

    @property
    def sample_table(self) -> pd.DataFrame:
        """`samples`, or a table without columns if nothing is known about the samples."""
        return pd.DataFrame(index=self.X.index) if self.samples is None else self.samples

    @cached_property
    def adjusted_for(self) -> pd.DataFrame | None:
        """The batch, as text, and the covariates; None if there is neither."""
        if self.samples is None or not (self.batch or self.covariates):
            return None
        table = self.samples[[name for name in self.covariates if name != self.batch]]
        return table.assign(**{self.batch: as_levels(self.samples[self.batch])}) if self.batch else table

    @property
    def with_all_features(self) -> "Dataset":
        """The same samples with the features that are no candidates too. A sample's level rests on all."""
        if self.uncut is None or not self.X.index.isin(self.uncut.X.index).all():
            return self
        whole = self.uncut.take(self.uncut.X.index.get_indexer(self.X.index))
        parts = ("X", "counts", "symbols", "descriptions", "network", "truth", "uncut")
        return replace(self, **{name: getattr(whole, name) for name in parts})

    @cached_property
    def all_counts(self) -> pd.DataFrame | None:
        """`counts`, followed by those of the features that are no candidates. Library sizes rest on all."""
        if self.counts is None or (whole := self.with_all_features.counts) is None or whole is self.counts:
            return self.counts
        return pd.concat([self.counts, whole.drop(columns=self.counts.columns, errors="ignore")], axis=1)

    def take(self, rows: np.ndarray) -> Self:
        """Keep these samples, given by position."""
        parts: dict[str, Any] = {
            name: part.iloc[rows]
            for name in ("X", "y", "groups", "subjects", "samples", "counts")
            if (part := getattr(self, name)) is not None
        }
        if "groups" in parts and parts["groups"].is_unique:
            parts["groups"] = None
        return replace(self, **parts)

    def __repr__(self) -> str:
        shape = f"{len(self.X)} samples x {self.X.shape[1]} features"
        return f"Dataset({self.name!r}: {shape}; {self.outcome.description})"


def with_notices(dataset: Dataset, topic: Topic, sentences: Iterable[str]) -> Dataset:
    """Add notices of one topic to a dataset."""
    return replace(dataset, notices=(*dataset.notices, *about(topic, sentences)))
