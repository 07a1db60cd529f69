"""A Dataset with further options applied. What the new options do not touch stays as it was."""

from dataclasses import replace
from typing import Any

import pandas as pd
from scipy import sparse

from featstab.datasets.annotation.columns import known
from featstab.datasets.annotation.labelled import Labelled, join_labels
from featstab.datasets.annotation.matrix import named
from featstab.datasets.annotation.outcomes.times import START
from featstab.datasets.dataset import Dataset
from featstab.datasets.networks.cutting import in_network
from featstab.datasets.prepare import prepare_all_features
from featstab.datasets.readers.frames import as_texts, text_table
from featstab.datasets.readers.grid import Grid, word_table
from featstab.datasets.spec import DatasetOptions
from featstab.support.errors import InputError
from featstab.support.notices import without


def reload(
    dataset: Dataset, labels: Any, groups: Any, features: Any, network: Any, new: DatasetOptions
) -> Dataset:
    """Apply the `new` options to a dataset. Its values are transformed again only if they ask for that."""
    given = new.model_dump(exclude_defaults=True)
    applied = dataset.options.model_copy(update=given)
    only_options = all(part is None for part in (labels, groups, features, network))
    if only_options and given.keys() <= {"name", "variance_filter"}:
        return replace(dataset, options=applied, **given)

    if new.pseudobulk:
        raise InputError(f"{dataset.name}: is loaded already; give pseudobulk with the cells' file or matrix")
    if dataset.uncut is not None and (network is not None or given.keys() & {"transform", "collapse"}):
        raise InputError(
            f"{dataset.name}: was cut to its candidates or its network, and transform, collapse and network "
            "need all features; give them all in one call of load_dataset"
        )
    regrouped = groups is not None or new.groups is not None
    # Counts that are merged or scaled in another way start from the reads.
    recounted = dataset.counts is not None and (new.transform not in ("auto", "none") or bool(new.collapse))
    kept = {
        "batch": dataset.batch or dataset.options.batch,
        "covariates": list(dataset.covariates),
        "variance_filter": dataset.variance_filter,
        "transform": dataset.transform if recounted else "none",
    }
    if not regrouped:
        groups = None if dataset.options.groups == "none" else dataset.groups
        kept["groups"] = dataset.options.groups if groups is None else None
    options = new.model_copy(update=kept | given)

    read = _labelled(dataset, dataset.counts if recounted else dataset.X, labels, groups, options)
    prior: Any = dataset.network if network is None else network
    if network is None and sparse.issparse(prior):
        at = dataset.X.columns.get_indexer(read.features.index)
        prior = prior[at][:, at]
    again = prepare_all_features(read, new.name or dataset.name, features, prior, options)

    samples, ids = again.X.index, again.X.columns
    rescaled = recounted or (dataset.transform == "none" and given.keys() & {"transform", "floor", "ceiling"})
    if not rescaled:
        again = replace(
            again,
            counts=None if dataset.counts is None else dataset.counts.loc[samples, ids],
            scale=dataset.scale,
            transform=dataset.transform if again.transform == "none" else again.transform,
            probes=again.probes or dataset.probes,
        )
    old, said, changes = without(["batch", "covariates", "values"], dataset.notices), again.notices, {}
    if regrouped:
        old, changes["groups"] = without(["subjects"], old), new.groups
    else:
        said = without(["subjects"], said)
        if dataset.subjects is not None:
            again = replace(again, subjects=dataset.subjects.loc[samples])
    if network is not None:
        changes["network"] = again.options.network
    again = replace(
        again,
        truth=dataset.truth and dataset.truth.intersection(ids),
        notices=tuple(dict.fromkeys((*old, *said))),
        part_of=dataset.part_of,
        uncut=dataset.uncut,
        seen_ids=dataset.seen_ids | again.seen_ids,
        options=applied.model_copy(update=changes),
    )
    return in_network(again)


def _labelled(
    dataset: Dataset, X: pd.DataFrame, labels: Any, groups: Any, options: DatasetOptions
) -> Labelled:
    """Read the dataset as if it were a file, with its own outcome unless the options name another."""
    samples = dataset.sample_table
    table, survival = text_table(samples), dataset.outcome.kind == "survival"
    same = labels is None and not options.outcome_columns and options.label_pattern is None
    same = same and (options.kind is None or (options.kind == "survival") == survival)
    if same:
        ignored = named(dataset.name, set(X.columns) | set(X.index), options.ignore, "ignore")
        changes: dict[str, Any] = {"keep": [name for name in X.columns if name not in ignored]}
        if survival:
            # The time counts from these already, so they are no late entry.
            starts = {name for name in dataset.outcome_columns if name in START}
            table = table.drop(columns=list(starts.difference(options.sample_columns)))
            table["y.time"], table["y.event"] = as_texts(dataset.y["time"]), as_texts(dataset.y["event"] * 1)
            changes |= {"time_column": "y.time", "event_column": "y.event"}
        else:
            table["y."] = as_texts(dataset.y)
            changes |= {"label_column": "y.", "outcome": options.kind or dataset.outcome.kind}
            if options.classes is None and (known(table["y."], options) == "").any():
                changes["classes"] = list(dataset.outcome.classes) or None
        options = options.model_copy(update=changes)
    about = {"symbol": dataset.symbols, "description": dataset.descriptions}
    grid = Grid(
        dataset.source or dataset.name,
        "Dataset",
        X.to_numpy(),
        list(X.columns),
        word_table(),
        rows=list(X.index),
        samples_in="rows",
        samples=table,
        features=pd.DataFrame({name: part for name, part in about.items() if part is not None}, X.columns),
    )
    read = join_labels(grid, labels, groups, options)
    if not same:
        return read
    return replace(
        read,
        samples=samples.loc[read.y.index],
        outcome_columns=dataset.outcome_columns,
        layout=dataset.layout,
    )
