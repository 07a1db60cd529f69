"""A dataset with its splits, its shufflings and its sizes: what all selectors share."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd

from featstab.benchmark.measures import MEASURES
from featstab.benchmark.resampling.design import Design, Split
from featstab.benchmark.resampling.drawing import make_design
from featstab.benchmark.resampling.shuffling import Shuffling, make_shuffling
from featstab.benchmark.suite import Suite, repeated
from featstab.datasets.candidates import with_candidates_of
from featstab.datasets.cohorts import divide, pool, shared_genes, stack
from featstab.datasets.dataset import Dataset
from featstab.datasets.load import load_spec
from featstab.datasets.preprocessing.split import Preprocessing, find_gaps
from featstab.stats.blocks import lazy
from featstab.stats.covariates import as_levels, is_quantity
from featstab.stats.outcome import Outcome
from featstab.stats.prediction.batches import outcome_within_batches
from featstab.support.errors import InputError, unknown

#: A covariate divides the blocks further only while they keep this many independent samples on average.
BLOCK_SIZE = 8
#: Covers the default sizes, and those that the advice on list size tries.
LEAST_DEPTH = 500


@dataclass(frozen=True, eq=False)
class DatasetPlan:
    """A dataset with its splits and sizes, which all selectors share.

    Attributes:
        members: The dataset itself, or the cohorts that it joins, on their own scales.
        groups: A code for each sample's subject.
        cohorts: Each sample's place in `members`, if there are several.
        parts: The name of each sample's cohort or level, for the designs that follow those.
        depth: How far down a resample's ranking the evaluation reads.
    """

    dataset: Dataset
    members: tuple[Dataset, ...]
    groups: np.ndarray
    cohorts: np.ndarray | None
    parts: np.ndarray | None
    design: Design
    sizes: tuple[int, ...]
    seed: int
    notices: tuple[str, ...]
    depth: int
    _shufflings: dict[int, Shuffling] = field(default_factory=dict)
    _kept: dict[Split, np.ndarray] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.dataset.name

    @property
    def pooled(self) -> bool:
        return self.design.resampling.scheme == "pooled"

    @property
    def time_scales(self) -> np.ndarray | None:
        """Each sample's cohort, if survival times are pooled. Their units may differ."""
        return self.cohorts if self.pooled and self.dataset.outcome.kind == "survival" else None

    @cached_property
    def outcome(self) -> Outcome:
        """The outcome that is analysed. A pooled time becomes its cohort's hazard, which has no unit."""
        given = self.dataset.outcome
        return given if self.time_scales is None else outcome_within_batches(given, self.time_scales)

    @property
    def n_features(self) -> int:
        return self.dataset.X.shape[1]

    @cached_property
    def X(self) -> np.ndarray:
        return np.ascontiguousarray(self.dataset.X.to_numpy(dtype=np.float64))

    @cached_property
    def features(self) -> np.ndarray:
        return self.dataset.X.columns.to_numpy(dtype=object)

    @cached_property
    def feature_columns(self) -> dict[str, np.ndarray]:
        """The tables' `feature`, and any `symbol` and `description`, for every feature."""
        texts = {"symbol": self.dataset.symbols, "description": self.dataset.descriptions}
        known = {name: text.to_numpy() for name, text in texts.items() if text is not None}
        return {"feature": self.features, **known}

    @cached_property
    def counts(self) -> np.ndarray | None:
        """The counts of the features, and then of any that are no candidates."""
        counts = self.dataset.all_counts
        return None if counts is None else counts.to_numpy(dtype=np.float64)

    @cached_property
    def gaps(self) -> np.ndarray:
        return find_gaps(self.X)

    @property
    def batch(self) -> str | None:
        """The batch's column in `adjusted_for`. It is called "batch", unless a covariate is."""
        return (
            "batch" if self.dataset.batch and "batch" not in self.dataset.covariates else self.dataset.batch
        )

    @cached_property
    def adjusted_for(self) -> pd.DataFrame | None:
        """The table of the batch and the covariates."""
        table = self.dataset.adjusted_for
        return None if table is None else table.rename(columns={self.dataset.batch: self.batch})

    @cached_property
    def whole(self) -> Split:
        """All samples or, of two cohorts that are not pooled, the first."""
        apart = self.design.resampling.scheme == "cross_cohort"
        rows = self.design.splits[0].train if apart else np.arange(len(self.X))
        return Split(name="whole", train=rows, test=rows[:0], unit=0)

    @cached_property
    def left_out(self) -> dict[str, Split]:
        """The splits whose lists another cohort tests, by its name. They stand for the whole-data list."""
        if self.cohorts is None:
            return {}
        splits = self.design.splits[: None if self.pooled else 1]
        return {self.members[self.cohorts[split.test[0]]].name: split for split in splits}

    @cached_property
    def batches(self) -> np.ndarray:
        """A code for each batch of each cohort."""
        codes = np.zeros(len(self.X), dtype=np.int64) if self.cohorts is None else self.cohorts
        table, batch = self.dataset.adjusted_for, self.dataset.batch
        return codes if table is None or batch is None else _crossed(codes, table[batch].to_numpy())

    @cached_property
    def blocks(self) -> np.ndarray:
        """Codes within which outcomes may be exchanged: the batches, by the covariates' levels or thirds."""
        blocks, table = self.batches, self.dataset.adjusted_for
        if table is None:
            return blocks
        for name in self.dataset.covariates:
            column = table[name]
            if is_quantity(column) and column.nunique() > 3:
                column = pd.qcut(column, 3, duplicates="drop")
            finer = _crossed(blocks, as_levels(column))
            if (finer.max() + 1) * BLOCK_SIZE <= self.groups.max() + 1:
                blocks = finer
        return blocks

    def shuffling(self, number: int) -> Shuffling:
        """Draw the shuffling of that number, from 1. Its genes say nothing beyond the covariates."""
        if number not in self._shufflings:
            # Counts have no residuals that would be counts again.
            residuals = bool(self.dataset.covariates) and self.dataset.counts is None
            blocks = self.batches if residuals else self.blocks
            self._shufflings[number] = make_shuffling(
                self.outcome, self.groups, self.design, number, self.seed, blocks, self.parts, residuals
            )
        return self._shufflings[number]

    def kept(self, split: Split) -> np.ndarray:
        """Mask the features that pass the filters on this split's training set."""
        rows, variance_filter = split.train, self.dataset.variance_filter
        if variance_filter is None and self.counts is None and self.outcome.classes:
            return np.ones(self.n_features, dtype=bool)
        if split not in self._kept:
            X, counts = lazy(self.X, rows), None if self.counts is None else self.counts[rows]
            learned = Preprocessing.learn(X, self.gaps, variance_filter, self.outcome.take(rows), counts)
            self._kept[split] = learned.kept
        return self._kept[split]

    @cached_property
    def filtered(self) -> bool:
        """Whether some features never reach the selectors, which makes lists agree by itself."""
        return not self.kept(self.whole).all()


def _crossed(codes: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Number the combinations of a code and a level."""
    return np.unique(codes * len(codes) + pd.factorize(levels)[0], return_inverse=True)[1]


def plan_datasets(suite: Suite) -> list[DatasetPlan]:
    """Load the suite's datasets and lay out their splits."""
    loaded = [item if isinstance(item, Dataset) else load_spec(item) for item in suite.datasets]
    if twice := repeated(dataset.name for dataset in loaded):
        raise InputError(
            f'two datasets are called "{twice[0]}"; '
            "give each its own with the option name, or dataclasses.replace(dataset, name=...)"
        )
    scheme, column = suite.resampling.scheme, suite.resampling.column
    if scheme not in ("cross_cohort", "pooled"):
        return [_plan_dataset(dataset, [dataset], suite) for dataset in loaded]
    studies = [loaded] if column is None else [divide(dataset, column) for dataset in loaded]
    if len(studies[0]) < 2:
        raise InputError(f"the {scheme} design needs two or more datasets, or a column that divides one")
    if scheme == "pooled":
        join, sets = pool, [[cohort for study in studies for cohort in study]]
    else:
        join, sets = stack, [[*pair] for study in studies for pair in combinations(study, 2)]
    plans = []
    for cohorts in sets:
        # Scales and library sizes rest on all features, so any candidates are applied last.
        shared = shared_genes(*(cohort.with_all_features for cohort in cohorts))
        joined, *members = (with_candidates_of(cohorts, each) for each in (join(*shared), *shared))
        plans.append(_plan_dataset(joined, members, suite))
    return plans


def _plan_dataset(dataset: Dataset, members: list[Dataset], suite: Suite) -> DatasetPlan:
    groups = np.arange(len(dataset.X)) if dataset.groups is None else pd.factorize(dataset.groups)[0]
    cohorts = parts = None
    if len(members) > 1:
        cohorts = np.repeat(np.arange(len(members)), [len(each.X) for each in members])
        parts = np.array([each.name for each in members], dtype=object)[cohorts]
    try:
        if suite.resampling.scheme == "leave_out":
            parts = _levels(dataset, suite.resampling.column)
        design = make_design(dataset.outcome, groups, suite.resampling, suite.seed, parts)
    except InputError as error:
        raise InputError(f"{dataset.name}: {error}") from None
    n_features = dataset.X.shape[1]
    asked = [*suite.sizes, suite.headline_k] if suite.headline_k else suite.sizes
    wanted = sorted({n_features if size == "all" else size for size in asked})
    notices = [*dataset.notices, *design.notices]
    if too_large := [str(size) for size in wanted if size > n_features]:
        notices.append(
            f"Sizes above the dataset's {n_features:,} features are left out: {', '.join(too_large)}."
        )
    if len(too_large) == len(wanted):
        among = " among the candidates" if any(each.options.candidates for each in members) else ""
        raise InputError(
            f"{dataset.name} has {n_features:,} features{among}, fewer than every size; ask for a smaller one"
        )
    sizes = tuple(k for k in wanted if k <= n_features)
    ranked = any(MEASURES[name].needs == "scores" for name in suite.measures)
    depth = n_features if ranked else max(LEAST_DEPTH, *sizes)
    return DatasetPlan(
        dataset, tuple(members), groups, cohorts, parts, design, sizes, suite.seed, tuple(notices), depth
    )


def _levels(dataset: Dataset, column: str | None) -> np.ndarray:
    if dataset.samples is None or column not in dataset.samples:
        raise unknown("column", column, [] if dataset.samples is None else map(str, dataset.samples))
    return np.array([level.removesuffix(".0") for level in as_levels(dataset.samples[column])], dtype=object)
