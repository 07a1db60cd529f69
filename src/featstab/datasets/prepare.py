"""From measurements with their outcome to a Dataset: scale, features and network."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from featstab.datasets.annotation import features as feature_steps
from featstab.datasets.annotation.labelled import Labelled
from featstab.datasets.catalogue.names import locate
from featstab.datasets.dataset import Dataset
from featstab.datasets.networks.align import map_network
from featstab.datasets.networks.read import read_graph
from featstab.datasets.preprocessing.scale import transform
from featstab.datasets.readers.sheets import object_sheet, read_sheet
from featstab.datasets.spec import DatasetOptions
from featstab.errors import InputError
from featstab.wording import count, examples


def prepare(read: Labelled, name: str, features: Any, network: Any, options: DatasetOptions) -> Dataset:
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
