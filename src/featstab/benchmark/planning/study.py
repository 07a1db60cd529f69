"""A dataset with its design, its shuffled labels and its sizes: what all selectors share."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import sparse

from featstab.benchmark.execution.task import Payload
from featstab.benchmark.planning.resampling import Design, Split, make_design, shuffle_labels
from featstab.benchmark.suite import Suite
from featstab.datasets.cohorts import shared_genes
from featstab.datasets.dataset import Dataset
from featstab.datasets.load import load_spec
from featstab.datasets.preprocessing.split import prepare_split
from featstab.errors import InputError
from featstab.keys import digest


@dataclass(eq=False)
class Study:
    """`y` and `groups` are integer codes. `cohorts` is 0 or 1 per sample in a cross-cohort study."""

    dataset: Dataset
    y: np.ndarray
    groups: np.ndarray
    cohorts: np.ndarray | None
    design: Design
    sizes: list[int]
    seed: int
    notices: list[str]
    _shuffled: dict[int, tuple[np.ndarray, Design]] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.dataset.name

    @property
    def width(self) -> int:
        return self.dataset.X.shape[1]

    @cached_property
    def X(self) -> np.ndarray:
        return self.dataset.X.to_numpy(dtype=np.float64)

    @cached_property
    def whole(self) -> Split:
        """All samples. Two cohorts are never pooled, so there it is the first of them."""
        rows = np.arange(len(self.y)) if self.cohorts is None else np.flatnonzero(self.cohorts == 0)
        return Split(name="whole", train=rows, test=rows[:0], unit=0)

    def labels(self, shuffling: int) -> tuple[np.ndarray, Design]:
        """The labels and splits of a shuffling; number 0 is the truth."""
        if shuffling and shuffling not in self._shuffled:
            self._shuffled[shuffling] = shuffle_labels(
                self.y, self.groups, self.design, shuffling, self.seed, self.cohorts
            )
            self.notices += self._shuffled[shuffling][1].notices
        return self._shuffled[shuffling] if shuffling else (self.y, self.design)

    def imputed(self) -> np.ndarray:
        """All values with their gaps filled. This describes the data, and must never reach a fit."""
        return prepare_split(self.X, self.X[:0], None)[0]

    @cached_property
    def mean_expression(self) -> np.ndarray:
        return self.imputed().mean(axis=0)

    def kept(self, split: Split) -> np.ndarray:
        """The mask of the features that pass the split's filter."""
        if self.dataset.variance_filter is None:
            return np.ones(self.width, dtype=bool)
        return prepare_split(self.X[split.train], self.X[:0], self.dataset.variance_filter)[2]

    @cached_property
    def _row_digests(self) -> np.ndarray:
        return np.array([digest(row) for row in self.X], dtype="S32")

    def rows_digest(self, rows: np.ndarray, y: np.ndarray) -> str:
        """A key for these samples' values and labels, which an edit to another sample leaves alone."""
        return digest(self._row_digests[rows], y[rows].astype(np.int64))

    @cached_property
    def network_digest(self) -> str:
        network = self.dataset.network
        if network is None or isinstance(network, str):
            return str(network)
        edges = sparse.coo_array(network.sorted_indices())
        return digest(np.array([edges.row, edges.col, edges.data], dtype=np.float64))

    @cached_property
    def data_digest(self) -> str:
        """A key for the whole dataset."""
        names = (*self.dataset.X.index, *self.dataset.X.columns, *self.dataset.y)
        return digest(self._row_digests, self.groups, self.network_digest, "\n".join(map(str, names)))

    @cached_property
    def payload(self) -> Payload:
        dataset = self.dataset
        key = digest(self.data_digest, dataset.variance_filter, self.cohorts)
        return Payload(key, self.X, dataset.network, dataset.variance_filter, self.cohorts is not None)


def make_studies(suite: Suite) -> list[Study]:
    """Load the suite's datasets and lay out their splits."""
    datasets = [item if isinstance(item, Dataset) else load_spec(item) for item in suite.datasets]
    names = [dataset.name for dataset in datasets]
    for name in names:
        if names.count(name) > 1:
            raise InputError(
                f'two datasets are called "{name}"; '
                "give each its own with the option name, or dataclasses.replace(dataset, name=...)"
            )
    if suite.resampling.scheme != "cross_cohort":
        return [_study(dataset, None, suite) for dataset in datasets]
    if len(datasets) < 2:
        raise InputError("the cross_cohort design needs two datasets or more")
    return [_study(*_stack(*shared_genes(a, b)), suite) for a, b in combinations(datasets, 2)]


def _stack(a: Dataset, b: Dataset) -> tuple[Dataset, np.ndarray]:
    """Two cohorts with the same columns as one dataset, and the cohort of each sample."""
    if a.variance_filter != b.variance_filter:
        raise InputError(f"{a.name} and {b.name} need the same variance_filter to be compared as cohorts")
    X = np.vstack([a.X.to_numpy(), b.X.to_numpy()])
    samples = pd.Index([f"{part.name}:{sample}" for part in (a, b) for sample in part.X.index])
    groups = [f"{p.name}:{group}" for p in (a, b) for group in (p.X.index if p.groups is None else p.groups)]
    notices = [f"{part.name}: {notice}" for part in (a, b) for notice in part.notices]
    notices.append(
        "For held-out performance each cohort is standardised on its own, without labels. "
        f"The whole-data lists come from {a.name} alone."
    )
    stacked = replace(
        a,
        name=f"{a.name} vs {b.name}",
        X=pd.DataFrame(X, index=samples, columns=a.X.columns),
        y=pd.Series([*a.y, *b.y], index=samples),
        groups=pd.Series(groups, index=samples),
        transform=a.transform if a.transform == b.transform else f"{a.transform}, {b.transform}",
        notices=tuple(notices),
    )
    return stacked, np.repeat([0, 1], [len(a.X), len(b.X)])


def _study(dataset: Dataset, cohorts: np.ndarray | None, suite: Suite) -> Study:
    classes, y = np.unique(dataset.y.to_numpy(), return_inverse=True)
    groups = np.arange(len(y)) if dataset.groups is None else pd.factorize(dataset.groups)[0]
    try:
        design = make_design(y, groups, suite.resampling, suite.seed, cohorts, classes.tolist())
    except InputError as error:
        raise InputError(f"{dataset.name}: {error}") from None
    width = dataset.X.shape[1]
    asked = [*suite.sizes, suite.headline_k] if suite.headline_k else suite.sizes
    wanted = sorted({width if size == "all" else size for size in asked})
    notices = [*dataset.notices, *design.notices]
    if too_large := [str(size) for size in wanted if size > width]:
        notices.append(f"Sizes above the dataset's {width:,} features are left out: {', '.join(too_large)}.")
    if len(too_large) == len(wanted):
        raise InputError(
            f"{dataset.name} has {width:,} features, fewer than every size; ask for a smaller size"
        )
    if dataset.variance_filter:
        notices.append(
            "The variance filter makes lists agree by itself, so no formula gives the chance level; "
            "the selector `random` measures it."
        )
    return Study(dataset, y, groups, cohorts, design, [k for k in wanted if k <= width], suite.seed, notices)
