"""The values that a selector gets in one fit, which a worker makes from the dataset."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

from featstab.benchmark.execution.task import Payload
from featstab.benchmark.planning.split_spec import SplitSpec
from featstab.datasets.networks.graph import misplace, rewire
from featstab.datasets.preprocessing.split import Preprocessing, lazily_filled
from featstab.selectors.base import Capabilities
from featstab.stats.background import Background
from featstab.stats.blocks import LazyMatrix, by_blocks, lazy
from featstab.stats.covariates import as_numbers
from featstab.stats.outcome import Outcome
from featstab.stats.study import Study
from featstab.support.keys import digest

#: A worker keeps about so much of what it prepared for its latest fits, since every selector needs the same.
KEPT_BYTES = 100 * 2**20

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Samples:
    """Some samples' values, which are read only when they are needed, and what is known of the samples."""

    values: LazyMatrix
    outcome: Outcome
    groups: np.ndarray
    covariates: Any

    @cached_property
    def X(self) -> np.ndarray:
        """A private copy of the values."""
        return np.asarray(self.values)


@dataclass(frozen=True, eq=False)
class SplitData:
    """The two sides of a split. `columns` gives the dataset's column for each of theirs."""

    train: Samples
    test: Samples
    columns: np.ndarray
    network: Any


def prepare_split(
    spec: SplitSpec,
    payload: Payload,
    can: Capabilities,
    rewiring_seed: int | None = None,
    column_seed: int | None = None,
) -> SplitData:
    """Preprocess the two sides of a split, by what is learned on its training side.

    Args:
        spec: The rows and the outcome.
        payload: The dataset.
        can: Says whether the selector takes counts and a network.
        rewiring_seed: Rewires the network.
        column_seed: Puts the columns in a random order.
    """
    X, table = payload.X, payload.adjusted_for
    if (order := spec.residual_order) is not None:
        X = _prepared(payload, ("residuals", order), lambda: _with_residuals_from(order, payload))
    logs, outcome = lazy(X, spec.train), spec.outcome.take(spec.train)

    def learn() -> Preprocessing:
        counts = None if payload.counts is None else payload.counts[spec.train]
        filters = () if can.fixed else (payload.variance_filter, outcome, counts)
        return Preprocessing.learn(logs, payload.gaps if order is None else payload.gaps[:0], *filters)

    # Of the outcome, the filters see only how large its groups are.
    sizes = np.bincount(outcome.strata)
    learned = _prepared(payload, ("preprocessing", spec.train, order, sizes, can.fixed), learn)
    columns = np.flatnonzero(learned.kept)
    logs = learned.apply(logs)
    train, test = logs, learned.apply(lazy(X, spec.test))
    if can.counts and payload.counts is not None:
        if not (can.network or can.explanations):
            # It normalises the counts itself, and so needs those of the genes that are no candidates too.
            columns = np.r_[columns, X.shape[1] : payload.counts.shape[1]]
        train, test = (
            lazy(payload.counts, rows).take(columns).changed(lambda block, _: np.nan_to_num(block))
            for rows in (spec.train, spec.test)
        )
    covariates = [None if table is None else table.iloc[rows] for rows in (spec.train, spec.test)]
    groups = spec.groups[spec.train]
    if spec.decoy is not None:
        train, outcome = spec.decoy.plant(train, Study(outcome, groups, covariates[0]), can.counts)
    network = _network(payload, logs, columns, rewiring_seed) if can.network else None
    if column_seed is not None:
        mixed = np.random.default_rng(column_seed).permutation(len(columns))
        train, test, columns = train.take(mixed), test.take(mixed), columns[mixed]
        network = None if network is None else network[mixed][:, mixed].sorted_indices()
    held_out = Samples(test, spec.outcome.take(spec.test), spec.groups[spec.test], covariates[1])
    return SplitData(Samples(train, outcome, groups, covariates[0]), held_out, columns, network)


def _prepared(payload: Payload, inputs: tuple[Any, ...], make: Callable[[], T]) -> T:
    """Call `make`, unless its result for this dataset and these inputs is still kept. Do not change that."""
    kept, key = payload.memo.setdefault("prepared", {}), digest(payload.key, *inputs)
    if key not in kept:
        made = make()
        arrays = [made] if isinstance(made, np.ndarray) else vars(made).values()
        if (size := sum(getattr(array, "nbytes", 0) for array in arrays)) > KEPT_BYTES:
            return made
        while size + sum(taken for _, taken in kept.values()) > KEPT_BYTES:
            del kept[next(iter(kept))]
        kept[key] = made, size
    return kept[key][0]


def _with_residuals_from(order: np.ndarray, payload: Payload) -> np.ndarray:
    """Give each sample what the covariates leave unexplained of the sample at its place in `order`."""
    background = Background.of(as_numbers(payload.adjusted_for, len(payload.X)))

    def exchanged(block: np.ndarray) -> np.ndarray:
        residuals = background.residuals(block)
        return block + (residuals[order] - residuals)

    return by_blocks(exchanged, lazily_filled(lazy(payload.X), payload.gaps))


def _network(payload: Payload, logs: LazyMatrix, columns: np.ndarray, rewiring_seed: int | None) -> Any:
    """Make a private copy of the network over the kept features, if there is one."""
    if payload.network is None:
        return None
    if isinstance(payload.network, str):
        from featstab.datasets.networks.coexpression import coexpression  # It loads numba.

        values = np.asarray(logs)
        built = _prepared(payload, ("coexpression", values), lambda: coexpression(values))
        return built.copy() if rewiring_seed is None else misplace(built, rewiring_seed, columns)
    network = payload.network
    if rewiring_seed is not None:
        network = _prepared(
            payload, ("rewired", rewiring_seed), lambda: rewire(payload.network, rewiring_seed)
        )
    return sparse.csr_array(network)[columns][:, columns]
