"""Cutting a dataset, together with its network, to some of its features."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from featstab.datasets.dataset import Dataset
from featstab.datasets.networks.graph import main_component, subgraph


def keep_features(dataset: Dataset, columns: np.ndarray) -> Dataset:
    """Cut a dataset to the features at these positions, as if it had no others."""
    ids, network = dataset.X.columns[columns], dataset.network
    parts: dict[str, Any] = {
        name: part.take(columns, axis=part.ndim - 1)
        for name in ("X", "counts", "symbols", "descriptions")
        if (part := getattr(dataset, name)) is not None
    }
    return replace(
        dataset,
        **parts,
        network=subgraph(network, columns) if isinstance(network, sparse.csr_array) else network,
        truth=dataset.truth and dataset.truth.intersection(ids),
        uncut=None,
    )


def in_network(dataset: Dataset) -> Dataset:
    """Keep the features in the main component of any network. Library sizes still rest on all counts."""
    if not isinstance(dataset.network, sparse.csr_array):
        return dataset
    columns = main_component(dataset.network)
    if len(columns) == dataset.X.shape[1]:
        return dataset
    uncut = dataset.uncut if dataset.counts is None else dataset.with_all_features
    return replace(keep_features(dataset, columns), uncut=uncut)
