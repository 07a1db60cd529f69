"""From measurements with their outcome to a Dataset: scale, features, network, batch and groups."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from featstab.datasets.annotation import features as feature_steps
from featstab.datasets.annotation.batches import with_adjustment
from featstab.datasets.annotation.groups import with_groups
from featstab.datasets.annotation.labelled import Labelled
from featstab.datasets.annotation.variation import basis, profiles
from featstab.datasets.catalogue.names import locate
from featstab.datasets.dataset import AppliedOptions, Dataset
from featstab.datasets.networks.align import map_network
from featstab.datasets.networks.read import read_graph
from featstab.datasets.preprocessing.scale import to_log_scale
from featstab.datasets.spec import Collapse, DatasetOptions
from featstab.support.errors import InputError
from featstab.support.notices import about
from featstab.support.wording import count, examples


def prepare(read: Labelled, name: str, features: Any, network: Any, options: DatasetOptions) -> Dataset:
    """The steps in their order. `read.X` is transformed in place."""
    X, table, notices = read.X, read.features, list(read.notices)
    if features is not None:
        table, said = feature_steps.add_feature_table(table, features, options.encoding)
        notices += said
    notices += feature_steps.date_notices(table)
    ids, renamed = feature_steps.feature_ids(list(table.index))
    scale, counts, said = to_log_scale(read.source, X, read.y.index, ids, table, options, read.y)
    notices += said
    # Batches and subjects are judged on all features, so that a network or a collapse cannot hide them.
    values, probes = profiles(X), None
    if options.collapse is not None:
        probes = _probes(X, ids, table, options.collapse)
        X, counts, table, notice = _collapse(X, counts, table, options.collapse)
        ids, renamed = feature_steps.feature_ids(list(table.index))
        notices.append(notice)
    notices += renamed

    applied = AppliedOptions(**{**options.model_dump(), "network": _network_name(network)})
    prior = network is not None and not (isinstance(network, str) and network == "coexpression")
    if prior:
        graph = read_graph(
            locate(network, "network") if isinstance(network, str | Path) else network, options.encoding
        )
        kept, network, notice = map_network(graph, X, table, options.network_threshold)
        X, table, ids = X.take(kept, axis=1), table.iloc[kept], ids[kept]
        counts = None if counts is None else counts.take(kept, axis=1)
        notices.append(notice)
    elif options.network_threshold is not None:
        raise InputError("network_threshold needs a network file with scores; give one as the option network")
    if X.shape[1] < 2:
        raise InputError(
            f"{read.source}: has only the feature {examples(ids)}; a selection needs two or more"
        )

    symbols, descriptions = feature_steps.symbols_of(table), feature_steps.descriptions_of(table)
    dataset = Dataset(
        name=name,
        X=pd.DataFrame(X, index=read.y.index, columns=ids, copy=False),
        y=read.y,
        network=network,
        symbols=None if symbols is None else pd.Series(symbols, index=ids, name="symbol"),
        variance_filter=options.variance_filter,
        transform=scale.method,
        notices=tuple(notices),
        source=read.source,
        layout=read.layout,
        samples=read.samples,
        counts=None if counts is None else pd.DataFrame(counts, index=read.y.index, columns=ids, copy=False),
        descriptions=None if descriptions is None else pd.Series(descriptions, index=ids, name="description"),
        outcome_columns=read.outcome_columns,
        options=applied,
        scale=scale,
        probes=probes,
        seen_ids=read.seen_ids,
    )
    dataset = with_adjustment(dataset, values)
    dataset = with_groups(dataset, values, read.groups)
    return replace(dataset, notices=(*dataset.notices, *about("values", _gap_notices(dataset))))


def _network_name(network: Any) -> str | None:
    if isinstance(network, str | Path):
        return Path(network).name
    return None if network is None else "given"


def _probes(X: np.ndarray, ids: pd.Index, table: pd.DataFrame, how: Collapse) -> dict[str, tuple[str, ...]]:
    """For each gene, the IDs whose values a collapse uses."""
    symbols, names = feature_steps.symbols_of(table), ids.to_numpy()
    genes = table.index.to_numpy() if symbols is None else symbols
    if how == "highest_mean":
        return {gene: (names[at],) for gene, at in feature_steps.highest_mean(X, genes).items()}
    return {gene: tuple(names[at]) for gene, at in pd.Series(genes).groupby(genes).indices.items()}


def _collapse(
    X: np.ndarray, counts: np.ndarray | None, table: pd.DataFrame, how: Collapse
) -> tuple[np.ndarray, np.ndarray | None, pd.DataFrame, str]:
    """One feature for each gene, with the counts of its chosen probe or the sum of its averaged ones."""
    merged, genes, notice = feature_steps.collapse(X, table, how)
    if counts is not None:
        symbols = feature_steps.symbols_of(table)
        names = table.index.to_numpy() if symbols is None else symbols
        if how == "highest_mean":
            counts = counts.take(feature_steps.highest_mean(X, names)[genes.index].to_numpy(), axis=1)
        else:
            counts = (
                pd.DataFrame(counts.T).groupby(names).sum(min_count=1).loc[genes.index].to_numpy().T.copy()
            )
    return merged, counts, genes, notice


def _gap_notices(dataset: Dataset) -> list[str]:
    X, ids, notices = dataset.X.to_numpy(), dataset.X.columns, []
    gapped = np.flatnonzero(np.isnan(X.sum(axis=0)))
    if len(gapped):
        gaps = np.isnan(X)[:, gapped]
        notices.append(
            f"{count(gaps.sum(), 'missing value')} ({gaps.sum() / X.size:.2%}) will be filled with the "
            "feature's median in each training split."
        )
        if len(telling := ids[gapped[_follow_outcome(gaps, dataset.outcome.regressors)]]):
            what = "classes" if dataset.outcome.classes else "outcome"
            notices.append(
                f"Whether a value is missing follows the {what} "
                f"in {count(len(telling), 'feature')}: {examples(telling, 10)}. Filling the gaps hides that; "
                "if they mean too low to detect, write a low value in their place."
            )
    constant = ~(np.fmax.reduce(X, axis=0) > np.fmin.reduce(X, axis=0))
    if constant.any():
        notices.append(
            f"{count(constant.sum(), 'feature')} without variation will be ranked last: "
            f"{examples(ids[constant])}."
        )
    return notices


def _follow_outcome(gaps: np.ndarray, regressors: np.ndarray) -> np.ndarray:
    """The columns whose gaps the outcome mostly explains, best first. Three against three are just enough."""
    rates = gaps.mean(axis=0)
    along = sum(np.outer(direction, row) for direction, row in zip(basis(regressors), gaps, strict=True))
    chi_squared = np.square(along).sum(axis=0) / np.maximum(rates * (1 - rates), 1e-12)
    telling = np.flatnonzero(chi_squared > max(5.99, len(gaps) / 2))
    return telling[np.argsort(-chi_squared[telling], kind="stable")]
