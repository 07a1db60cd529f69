"""From files, names and Python objects to a Dataset."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from featstab.datasets.annotation.labelled import join_labels
from featstab.datasets.catalogue.names import locate, member
from featstab.datasets.dataset import Dataset
from featstab.datasets.prepare import prepare
from featstab.datasets.readers.formats import read_grid
from featstab.datasets.readers.frames import read_object
from featstab.datasets.readers.text import stem
from featstab.datasets.simulate import Simulation
from featstab.datasets.simulate import simulate as simulated
from featstab.datasets.spec import DatasetOptions, DatasetSpec, validated
from featstab.errors import InputError


def load_spec(spec: DatasetSpec) -> Dataset:
    """The dataset that a suite or the command line describes."""
    return load_dataset(**spec.model_dump(exclude_defaults=True))


def load_dataset(
    data: Any = None,
    labels: Any = None,
    *,
    features: Any = None,
    network: Any = None,
    simulate: dict[str, Any] | None = None,
    **options: Any,
) -> Dataset:
    """Read expression values, join them to their labels by sample ID, and prepare them.

    `data` is a file, a dataset folder, a name such as "golub_train", a DataFrame, AnnData, or a
    samples x features array. `labels` is a file, a table, a Series or mapping by sample ID, or a sequence in
    the order of the samples; so may `groups` be, in place of a column's name. `network` is a file, a name,
    a table of edges or an adjacency matrix. The other options are the fields of `DatasetSpec`.
    """
    if (data is None) == (simulate is None):
        raise InputError("a dataset needs either data or simulate, and not both")
    if simulate is not None:
        data = simulated(**validated(Simulation, simulate).model_dump())
    if isinstance(data, Dataset):
        return _prepare_again(data, labels, features, network, options)
    groups = options.pop("groups") if not isinstance(options.get("groups"), str | None) else None
    chosen = validated(DatasetOptions, options)
    name = "data"
    if isinstance(data, str | Path):
        name, data, labels, features = _files(data, labels, features)
    try:
        grid = read_grid(data, chosen) if isinstance(data, Path) else read_object(data, chosen)
        read = join_labels(grid, labels, groups, chosen)
        del grid  # It is as large as the dataset, which the next steps may copy.
        return prepare(read, chosen.name or name, features, network, chosen)
    except MemoryError:
        raise InputError(f"{name}: does not fit in the memory at hand; keep fewer genes or samples") from None


def _files(data: str | Path, labels: Any, features: Any) -> tuple[str, Path, Any, Any]:
    """A dataset's name and files, with those of its folder for the ones not given."""
    path = locate(data, "data")
    if os.path.isdir(path):
        labels = member(path, "labels") if labels is None else labels
        if (matrix := member(path, "expression")) is None:
            return path.resolve().name or "data", path, labels, features
        path = matrix
    if stem(path) != "expression":
        return stem(path).removesuffix("_series_matrix"), path, labels, features
    features = member(path.parent, "features") if features is None else features
    return path.resolve().parent.name or "data", path, labels, features


def _prepare_again(
    dataset: Dataset, labels: Any, features: Any, network: Any, options: dict[str, Any]
) -> Dataset:
    """A Dataset with further options applied. Its values are not transformed again unless that is asked."""
    if (
        labels is None
        and features is None
        and network is None
        and set(options) <= {"name", "variance_filter"}
    ):
        return replace(
            dataset, **validated(DatasetOptions, options).model_dump(include=set(options), exclude_none=True)
        )
    kept = {"name": dataset.name, "groups": dataset.groups, "variance_filter": dataset.variance_filter}
    options = {**kept, "transform": "none", "samples_in": "rows", **options}
    if features is None and dataset.symbols is not None:
        features = dataset.symbols.to_frame("symbol")
    network = dataset.network if network is None else network
    again = load_dataset(
        dataset.X, dataset.y if labels is None else labels, features=features, network=network, **options
    )
    return replace(
        again,
        truth=dataset.truth and dataset.truth.intersection(again.X.columns),
        transform=dataset.transform if again.transform == "none" else again.transform,
        notices=tuple(dict.fromkeys((*dataset.notices, *again.notices))),
        source=dataset.source,
        layout=dataset.layout,
    )
