"""From measurements with their outcome to a Dataset: scale, features, network, batch and groups."""

from pathlib import Path
from typing import Any

import pandas as pd

from featstab.datasets.annotation import features as feature_steps
from featstab.datasets.annotation.batches import with_adjustment
from featstab.datasets.annotation.labelled import Labelled
from featstab.datasets.annotation.subjects.groups import with_groups
from featstab.datasets.annotation.value_notices import value_notices
from featstab.datasets.annotation.variation import profiles
from featstab.datasets.catalogue.names import locate, locate_features
from featstab.datasets.dataset import AppliedOptions, Dataset, with_notices
from featstab.datasets.networks.align import map_network
from featstab.datasets.networks.cutting import in_network
from featstab.datasets.networks.read import read_graph
from featstab.datasets.preprocessing.scale import to_log_scale
from featstab.datasets.spec import DatasetOptions
from featstab.support.errors import InputError
from featstab.support.notices import about
from featstab.support.wording import examples


def prepare(read: Labelled, name: str, features: Any, network: Any, options: DatasetOptions) -> Dataset:
    """Prepare all features, and then keep those in the network. `read.X` is transformed in place."""
    return in_network(prepare_all_features(read, name, features, network, options))


def prepare_all_features(
    read: Labelled, name: str, features: Any, network: Any, options: DatasetOptions
) -> Dataset:
    """Take the steps in their order. A network is laid over the features, and cuts none."""
    X, table, notices = read.X, read.features, list[str]()
    if features is not None:
        table, said = feature_steps.add_feature_table(table, locate_features(features), options.encoding)
        notices += said
    notices += feature_steps.date_notices(table)
    ids, renamed = feature_steps.feature_ids(list(table.index))
    scale, counts, scaled = to_log_scale(read.source, X, read.y.index, ids, table, options)
    # Batches and subjects are judged on all features, so that a collapse cannot hide them.
    values, probes = profiles(X), None
    if options.collapse is not None:
        X, counts, table, probes, notice = feature_steps.collapse_probes(
            X, counts, table, ids, options.collapse
        )
        ids, renamed = feature_steps.feature_ids(list(table.index))
        notices.append(notice)
    notices += renamed

    applied = AppliedOptions(**{**options.model_dump(), "network": _network_name(network)})
    if network is not None and not (isinstance(network, str) and network == "coexpression"):
        graph = read_graph(
            locate(network, "network") if isinstance(network, str | Path) else network, options.encoding
        )
        network, notice = map_network(graph, X, table, options.network_threshold)
        notices.append(notice)
    elif options.network_threshold is not None:
        raise InputError("the option network_threshold needs the option network: a file with scores")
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
        notices=(*about("input", read.notices), *about("scale", scaled), *about("features", notices)),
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
    return with_notices(dataset, "values", value_notices(dataset))


def _network_name(network: Any) -> str | None:
    if isinstance(network, str | Path):
        return Path(network).name
    return None if network is None else "given"
