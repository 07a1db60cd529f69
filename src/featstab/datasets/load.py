"""From files, names and Python objects to a Dataset."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from featstab.datasets import features as feature_steps
from featstab.datasets.dataset import Dataset
from featstab.datasets.edges import read_graph
from featstab.datasets.formats import read_grid
from featstab.datasets.frames import read_object
from featstab.datasets.labelled import Labelled, label
from featstab.datasets.mapping import map_network
from featstab.datasets.named import locate, member
from featstab.datasets.sheets import object_sheet, read_sheet
from featstab.datasets.simulate import Simulation
from featstab.datasets.simulate import simulate as simulated
from featstab.datasets.spec import DatasetOptions, DatasetSpec, validated
from featstab.datasets.text import stem
from featstab.datasets.transform import transform
from featstab.errors import InputError
from featstab.wording import count, examples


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
        read = label(grid, labels, groups, chosen)
        del grid  # It is as large as the dataset, which the next steps may copy.
        return _prepare(read, chosen.name or name, features, network, chosen)
    except MemoryError:
        raise InputError(f"{name}: does not fit in the memory at hand; keep fewer genes or samples") from None


def _files(data: str | Path, labels: Any, features: Any) -> tuple[str, Path, Any, Any]:
    """A dataset's name and files, with those of its folder for the ones not given."""
    path = locate(data, "data")
    if os.path.isdir(path):
        matrix = member(path, "expression")
        if matrix is None:
            raise InputError(
                f"{path}: a dataset folder holds expression.csv(.gz) and labels.csv; name the matrix file"
            )
        labels = member(path, "labels") if labels is None else labels
        path = matrix
    if stem(path) != "expression":
        return stem(path).removesuffix("_series_matrix"), path, labels, features
    features = member(path.parent, "features") if features is None else features
    return path.resolve().parent.name or "data", path, labels, features


def _prepare(read: Labelled, name: str, features: Any, network: Any, options: DatasetOptions) -> Dataset:
    X, table, notices = read.X, read.features, read.notices
    if features is not None:
        is_file = isinstance(features, str | Path)
        sheet = (
            read_sheet(Path(features).expanduser(), set(table.index))
            if is_file
            else object_sheet("features", features)
        )
        table = feature_steps.annotate(table, sheet.source, sheet.table.rename(columns={"label": "symbol"}))
    notices += feature_steps.date_notices(table)
    notices += [
        f"Values {side} {bound:g} were set to {bound:g}."
        for side, bound in (("below", options.floor), ("above", options.ceiling))
        if bound is not None
    ]
    method, said = transform(read.source, X, options.transform, read.y.index, table)
    notices += said
    if options.collapse is not None:
        X, table, notice = feature_steps.collapse(X, table, options.collapse)
        notices.append(notice)
    ids, said = feature_steps.feature_ids(list(table.index))
    notices += said

    prior = network is not None and not (isinstance(network, str) and network == "coexpression")
    if prior:
        graph = read_graph(locate(network, "network") if isinstance(network, str | Path) else network)
        kept, network, notice = map_network(graph, X, table, options.network_threshold)
        X, table, ids = X.take(kept, axis=1), table.iloc[kept], ids[kept]
        notices.append(notice)
    elif options.network_threshold is not None:
        raise InputError("network_threshold needs a network file with scores; give one as the option network")
    if X.shape[1] < 2:
        raise InputError(
            f"{read.source}: has only the feature {examples(ids)}; a selection needs two or more"
        )

    symbols = feature_steps.symbols_of(table)
    return Dataset(
        name=name,
        X=pd.DataFrame(X, index=read.y.index, columns=ids, copy=False),
        y=read.y,
        groups=read.groups,
        network=network,
        symbols=None if symbols is None else pd.Series(symbols, index=ids, name="symbol"),
        variance_filter=options.variance_filter,
        transform=method,
        notices=(*notices, *_gap_notices(X, ids)),
        source=read.source,
        layout=read.layout,
    )


def _gap_notices(X: np.ndarray, ids: pd.Index) -> list[str]:
    notices = []
    if missing := sum(np.count_nonzero(np.isnan(row)) for row in X):
        notices.append(
            f"{count(missing, 'missing value')} ({missing / X.size:.2%}) will be filled with the feature's "
            "median in each training split."
        )
    constant = ~(np.fmax.reduce(X, axis=0) > np.fmin.reduce(X, axis=0))
    if constant.any():
        notices.append(
            f"{count(constant.sum(), 'feature')} without variation will be ranked last: "
            f"{examples(ids[constant])}."
        )
    return notices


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
