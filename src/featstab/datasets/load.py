"""From files, names and Python objects to a Dataset."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, TypedDict, Unpack

from featstab.datasets.annotation.labelled import join_labels
from featstab.datasets.candidates import with_candidates
from featstab.datasets.catalogue.collection import cohort
from featstab.datasets.catalogue.names import files_of
from featstab.datasets.dataset import Dataset
from featstab.datasets.prepare import prepare
from featstab.datasets.pseudobulk import study_of_sums, sum_cells
from featstab.datasets.readers.formats import read_grid
from featstab.datasets.readers.frames import read_object
from featstab.datasets.reload import reload
from featstab.datasets.simulate import simulate as simulated
from featstab.datasets.spec import Axis, Collapse, DatasetOptions, DatasetSpec, Transform
from featstab.stats.outcome import Kind
from featstab.support.errors import InputError
from featstab.support.options import takes_options

Values = str | float | Collection[str | float]


class ReadingKeywords(TypedDict, total=False):
    """The types of the keywords that any new samples take. `DatasetOptions` has their defaults and help."""

    label_column: str | None
    label_pattern: str | None
    time_column: str | Sequence[str] | None
    event_column: str | None
    event_value: Values | None
    classes: Collection[str | float] | None
    where: Mapping[str, Values] | None
    pseudobulk: str | Sequence[str] | None
    transform: Transform
    ignore: str | Collection[str] | None
    missing: Values | None
    samples_in: Axis | None
    id_column: str | None
    decimal: Literal[".", ","] | None
    encoding: str | None
    sheet: str | None
    label_sheet: str | None


class DatasetKeywords(ReadingKeywords, total=False):
    """The same, with the keywords that shape a study."""

    name: str | None
    outcome: Kind | None
    positive: str | float | None
    batch: str | None
    covariates: str | Collection[str] | None
    network_threshold: float | None
    floor: float | None
    ceiling: float | None
    collapse: Collapse | None
    variance_filter: int | None
    keep: str | Collection[str] | None


def load_spec(spec: DatasetSpec) -> Dataset:
    """Load the dataset that a suite or the command line describes."""
    return load_dataset(**spec.model_dump(exclude_defaults=True))


@takes_options(DatasetOptions)
def load_dataset(
    data: Any = None,
    labels: Any = None,
    *,
    features: Any = None,
    network: Any = None,
    candidates: Any = None,
    simulate: Mapping[str, Any] | None = None,
    groups: str | Collection[Any] | None = None,
    **options: Unpack[DatasetKeywords],
) -> Dataset:
    """Read expression values, join them to their outcome by sample ID, and prepare them.

    Args:
        data: A file, a folder, a name such as "golub_train", a DataFrame, AnnData, a samples x features
            array, or a Dataset to which further options are to be applied.
        labels: The outcome, or a table of samples that holds it: a file, a DataFrame, a Series or mapping by
            sample ID, a structured array with `time` and `event`, or a sequence in the order of the samples.
        features: A file or table of feature IDs with their symbols or lengths.
        network: A file, a name, a table of edges, an adjacency matrix, or "coexpression".
        candidates: Only these genes may be chosen: a file of genes, IDs and symbols, or another dataset.
        simulate: Arguments of `featstab.simulate`, in place of `data`.
        groups: The column of subjects, "none", or each sample's subject in any form that `labels` takes.

    Example:
        >>> golub = featstab.load_dataset("golub_train", positive="AML", ignore="AFFX-*")
        >>> sorted(set(golub.y))
        ['AML', 'rest']
    """
    column, subjects = (groups, None) if isinstance(groups, str) else (None, groups)
    chosen = DatasetOptions.build({**options, "groups": column})
    if (data is None) == (simulate is None):
        raise InputError("a dataset needs either data or simulate, and not both")
    if simulate is not None:
        data = simulated(**simulate)
    if isinstance(data, Dataset):
        dataset = reload(data, labels, subjects, features, network, chosen)
    else:
        dataset = _read(data, labels, subjects, features, network, chosen)
    return dataset if candidates is None else with_candidates(dataset, candidates)


def _read(
    data: Any, labels: Any, subjects: Any, features: Any, network: Any, chosen: DatasetOptions
) -> Dataset:
    found, standard = "data", cohort(data) if isinstance(data, str) else None
    if standard and subjects is None and chosen.groups is None:
        subjects = standard.groups
    if isinstance(data, str | Path):
        found, data, labels, features = files_of(data, labels, features)
    try:
        grid = read_grid(data, chosen) if isinstance(data, Path) else read_object(data, chosen)
        if chosen.pseudobulk:
            sums = sum_cells(grid, labels, chosen)
            read = join_labels(sums.grid, sums.labels, subjects, sums.options)
            read, chosen = replace(read, seen_ids=read.seen_ids | sums.seen_ids), study_of_sums(read, chosen)
        else:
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
