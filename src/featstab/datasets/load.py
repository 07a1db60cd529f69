"""From files, names and Python objects to a Dataset."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, Never

from featstab.datasets.annotation.labelled import join_labels
from featstab.datasets.catalogue.collection import cohort
from featstab.datasets.catalogue.names import locate, member
from featstab.datasets.dataset import Dataset
from featstab.datasets.prepare import prepare
from featstab.datasets.readers.formats import read_grid
from featstab.datasets.readers.frames import read_object
from featstab.datasets.readers.text import stem
from featstab.datasets.reload import reload
from featstab.datasets.simulate import Simulation
from featstab.datasets.simulate import simulate as simulated
from featstab.datasets.spec import Axis, Collapse, DatasetOptions, DatasetSpec, Transform, validated
from featstab.stats.outcome import Kind
from featstab.support.errors import InputError

Values = str | float | Collection[str | float]


def load_spec(spec: DatasetSpec) -> Dataset:
    """Load the dataset that a suite or the command line describes."""
    return load_dataset(**spec.model_dump(exclude_defaults=True))


def load_dataset(
    data: Any = None,
    labels: Any = None,
    *,
    features: Any = None,
    network: Any = None,
    simulate: Mapping[str, Any] | None = None,
    name: str | None = None,
    label_column: str | None = None,
    label_pattern: str | None = None,
    outcome: Kind | None = None,
    time_column: str | Sequence[str] | None = None,
    event_column: str | None = None,
    event_value: Values | None = None,
    classes: Collection[str | float] | None = None,
    positive: str | float | None = None,
    where: Mapping[str, Values] | None = None,
    groups: str | Collection[Any] | None = None,
    batch: str | None = None,
    covariates: str | Collection[str] | None = None,
    network_threshold: float | None = None,
    transform: Transform = "auto",
    floor: float | None = None,
    ceiling: float | None = None,
    collapse: Collapse | None = None,
    variance_filter: int | None = None,
    ignore: str | Collection[str] | None = None,
    keep: str | Collection[str] | None = None,
    missing: Values | None = None,
    samples_in: Axis | None = None,
    id_column: str | None = None,
    decimal: Literal[".", ","] | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    label_sheet: str | None = None,
    **misspelt: Never,
) -> Dataset:
    """Read expression values, join them to their outcome by sample ID, and prepare them.

    Args:
        data: A file, a folder, a name such as "golub_train", a DataFrame, AnnData, a samples x features
            array, or a Dataset to which further options are to be applied.
        labels: The outcome, or a table of samples that holds it: a file, a DataFrame, a Series or mapping by
            sample ID, a structured array with `time` and `event`, or a sequence in the order of the samples.
        features: A file or table of feature IDs with their symbols or lengths.
        network: A file, a name, a table of edges, an adjacency matrix, or "coexpression".
        simulate: Arguments of `featstab.simulate`, in place of `data`.
        name: The dataset's name in the results.
        label_column: The column of classes or of a measured outcome.
        label_pattern: A regular expression that finds the class in each sample's title or ID.
        outcome: "classes", "continuous" or "survival", if the labels leave a doubt.
        time_column: The column of survival times; or those of the event's time and the last follow-up;
            or those of the first and last dates.
        event_column: The column that says whether each time ended in an event.
        event_value: The values that mean an event; all others mean censored.
        classes: Keep only these classes.
        positive: Set this class against all the others.
        where: Keep only the samples that have one of these values in each column.
        groups: The column of subjects, "none", or each sample's subject in any form that `labels` takes.
        batch: The column of batches to adjust for, or "none".
        covariates: Columns of the sample table to adjust for.
        network_threshold: Keep the edges with at least this score.
        transform: How to bring the values to a log scale.
        floor: Raise lower values to this, before the transform.
        ceiling: Lower higher values to this, before the transform.
        collapse: Merge the probes of each gene symbol this way.
        variance_filter: Keep this many of the most variable features in each training split.
        ignore: Rows or columns of the matrix to leave out; * and ? are wildcards.
        keep: Rows or columns that stay features whatever they look like; * and ? are wildcards.
        missing: More words or codes that mean a missing value.
        samples_in: "rows" or "columns", if the labels do not tell.
        id_column: The matrix column of IDs, if it is not the first.
        decimal: The decimal mark, if it is ambiguous.
        encoding: The encoding of text files that are not Unicode.
        sheet: The sheet, layer or object that holds the matrix, in a file that has several.
        label_sheet: The sheet of the workbook that holds the labels.

    Example:
        >>> golub = featstab.load_dataset("golub_train", positive="AML", ignore="AFFX-*")
        >>> sorted(set(golub.y))
        ['AML', 'rest']
    """
    options = {key: value for key, value in locals().items() if key in DatasetOptions.model_fields}
    subjects = None if isinstance(groups, str | None) else options.pop("groups")
    chosen = validated(DatasetOptions, options | misspelt)
    if (data is None) == (simulate is None):
        raise InputError("a dataset needs either data or simulate, and not both")
    if simulate is not None:
        data = simulated(**validated(Simulation, dict(simulate)).model_dump())
    if isinstance(data, Dataset):
        return reload(data, labels, subjects, features, network, chosen)
    found, standard = "data", cohort(data) if isinstance(data, str) else None
    if standard and groups is None:
        subjects = standard.groups
    if isinstance(data, str | Path):
        found, data, labels, features = files_of(data, labels, features)
    try:
        grid = read_grid(data, chosen) if isinstance(data, Path) else read_object(data, chosen)
        read = join_labels(grid, labels, subjects, chosen)
        del grid  # It is as large as the dataset, which the next steps may copy.
        dataset = prepare(read, chosen.name or found, features, network, chosen)
    except MemoryError:
        raise InputError(
            f"{found}: does not fit in the memory at hand; keep fewer genes or samples"
        ) from None
    if standard is None:
        return dataset
    return replace(dataset, options=dataset.options.model_copy(update={"collection": standard.name}))


def files_of(data: str | Path, labels: Any, features: Any) -> tuple[str, Path, Any, Any]:
    """Find a dataset's name and files. Its folder supplies those that were not given."""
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
