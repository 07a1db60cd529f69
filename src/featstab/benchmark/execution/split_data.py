"""The values that a selector gets in one fit, which a worker makes from the dataset."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from featstab.benchmark.execution.task import Payload
from featstab.benchmark.planning.split_spec import SplitSpec
from featstab.datasets.networks.graph import misplace, rewire
from featstab.datasets.preprocessing.split import Preprocessing, filled
from featstab.selectors.base import Capabilities
from featstab.stats.background import Background
from featstab.stats.blocks import LazyMatrix, by_blocks, lazy
from featstab.stats.covariates import as_numbers
from featstab.stats.outcome import Outcome
from featstab.stats.study import Study
from featstab.support.keys import digest

#: A worker keeps its latest co-expression networks up to this many links, which take about 60 MB.
KEPT_LINKS = 5_000_000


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
    if spec.residual_order is not None:
        X = _with_residuals_from(spec.residual_order, filled(X), table)
    logs, outcome = lazy(X, spec.train), spec.outcome.take(spec.train)
    counts = None if payload.counts is None else payload.counts[spec.train]
    filters = () if can.fixed else (payload.variance_filter, outcome, counts)
    learned = Preprocessing.learn(logs, payload.gaps, *filters)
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
        order = np.random.default_rng(column_seed).permutation(len(columns))
        train, test, columns = train.take(order), test.take(order), columns[order]
        network = None if network is None else network[order][:, order].sorted_indices()
    held_out = Samples(test, spec.outcome.take(spec.test), spec.groups[spec.test], covariates[1])
    return SplitData(Samples(train, outcome, groups, covariates[0]), held_out, columns, network)


def _with_residuals_from(order: np.ndarray, X: np.ndarray, covariates: Any) -> np.ndarray:
    """Give each sample what the covariates leave unexplained of the sample at its place in `order`."""
    background = Background.of(as_numbers(covariates, len(X)))

    def exchanged(block: np.ndarray) -> np.ndarray:
        residuals = background.residuals(block)
        return block + (residuals[order] - residuals)

    return by_blocks(exchanged, X)


def _network(payload: Payload, logs: LazyMatrix, columns: np.ndarray, rewiring_seed: int | None) -> Any:
    """Make a private copy of the network over the kept features, if there is one."""
    if payload.network is None:
        return None
    if isinstance(payload.network, str):
        built = _coexpression(np.asarray(logs), payload.memo.setdefault("coexpression", {}))
        return built.copy() if rewiring_seed is None else misplace(built, rewiring_seed, columns)
    network = payload.network
    if rewiring_seed is not None:
        if (key := ("rewired", payload.key, rewiring_seed)) not in payload.memo:
            payload.memo[key] = rewire(network, rewiring_seed)
        network = payload.memo[key]
    return sparse.csr_array(network)[columns][:, columns]


def _coexpression(logs: np.ndarray, known: dict[str, sparse.csr_array]) -> sparse.csr_array:
    """Build a training set's network once, since it is the same for every selector, shuffling and seed."""
    from featstab.datasets.networks.coexpression import coexpression  # It loads numba.

    if (key := digest(logs)) not in known:
        while sum(network.nnz for network in known.values()) > KEPT_LINKS:
            del known[next(iter(known))]
        known[key] = coexpression(logs)
    return known[key]
