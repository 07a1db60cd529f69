"""Limiting the choice to the genes of a list, or to those that another dataset has too."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

import numpy as np

from featstab.datasets.annotation.features import add_feature_table
from featstab.datasets.annotation.gene_index import GeneIndex
from featstab.datasets.annotation.joined import join_tables
from featstab.datasets.annotation.symbols import symbols_of
from featstab.datasets.catalogue.names import files_of
from featstab.datasets.dataset import Dataset, with_notices
from featstab.datasets.networks.cutting import in_network, keep_features
from featstab.datasets.readers.formats import holds_matrix, read_grid
from featstab.datasets.readers.frames import read_object
from featstab.datasets.readers.gene_lists import gene_names, read_gene_lists
from featstab.datasets.readers.grid import Grid
from featstab.datasets.spec import Axis, DatasetOptions
from featstab.support.errors import InputError
from featstab.support.wording import count, examples


def with_candidates(dataset: Dataset, candidates: Any) -> Dataset:
    """Keep the features that `candidates` names. All else, such as the scale, was settled on all features.

    Args:
        dataset: A prepared dataset.
        candidates: A Dataset; the name, folder or file of one; a file of gene lists; or IDs and symbols.
    """
    index = GeneIndex.of(dataset)
    source, names, is_list, notices = _read(candidates, index, dataset.options.encoding)
    cut = _keep(dataset, index, names)
    notices.append(
        f"Only the {cut.X.shape[1]:,} of {count(dataset.X.shape[1], 'feature')} that are in {source} may be "
        "chosen. The scale and the normalisation rest on all."
    )
    if is_list and (absent := [name for name in dict.fromkeys(names) if not index.find(name)]):
        notices.append(f"The data lack {count(len(absent), 'candidate')}: {examples(absent, 20)}.")
    options = dataset.options.model_copy(update={"candidates": source})
    return with_notices(replace(cut, options=options), "features", notices)


def with_candidates_of(cohorts: Iterable[Dataset], dataset: Dataset) -> Dataset:
    """Cut a dataset that was made from all features of these cohorts to its network and their candidates."""
    dataset = in_network(dataset)
    for cohort in cohorts:
        if cohort.uncut is not None:
            dataset = _keep(dataset, GeneIndex.of(dataset), _names_in(cohort))
    return dataset


def _keep(dataset: Dataset, index: GeneIndex, names: list[str]) -> Dataset:
    """Cut a dataset to the features that these names mean. It remembers the others as `uncut`."""
    columns = np.array(sorted(set().union(*map(index.find, names))), dtype=np.intp)
    if len(columns) < 2:
        raise InputError(
            f"{dataset.name}: fewer than two of its features ({examples(dataset.X.columns, 3)}) are among "
            f"the candidates ({examples(names, 3)}). If one side has IDs and the other symbols, give the "
            "symbols with the option features, or as features.csv in a dataset's folder"
        )
    return replace(keep_features(dataset, columns), uncut=dataset.with_all_features)


def _names_in(dataset: Dataset) -> list[str]:
    """List the IDs and symbols of the features that have any value."""
    measured = dataset.X.notna().any().to_numpy()
    return [*dataset.X.columns[measured], *(() if dataset.symbols is None else dataset.symbols[measured])]


def _read(candidates: Any, index: GeneIndex, encoding: str | None) -> tuple[str, list[str], bool, list[str]]:
    """Give what to call the candidates, their IDs and symbols, whether they are a list, and notices."""
    if isinstance(candidates, Dataset):
        return candidates.name, _names_in(candidates), False, []
    if getattr(candidates, "ndim", 1) == 2 or hasattr(candidates, "obs"):
        grid = read_object(candidates, DatasetOptions())
        return "the given table", _features_of(grid, None, index), False, []
    if isinstance(candidates, list) and len(candidates) == 1:  # One gene would leave no choice.
        [candidates] = candidates
    if not isinstance(candidates, str | Path):
        return "the given list", gene_names(candidates), True, []
    name, path, _, features = files_of(candidates, None, None)
    if holds_matrix(path):
        return name, _features_of(read_grid(path, DatasetOptions()), features, index), False, []
    lists = read_gene_lists([path], encoding)
    return path.name, [gene for genes in lists.values() for gene in genes], True, list(lists.notices)


def _features_of(grid: Grid, features: Path | None, index: GeneIndex) -> list[str]:
    """List the IDs and symbols of a matrix without labels, from the side that names more known genes."""
    readings, faults = [], []
    for axis in [grid.samples_in] if grid.samples_in else get_args(Axis):
        try:
            readings.append(_measured(grid, axis, features))
        except InputError as fault:
            faults.append(fault)
    if not readings:
        raise faults[-1]
    return max(readings, key=lambda names: sum(bool(index.find(name)) for name in names))


def _measured(grid: Grid, samples_in: Axis, features: Path | None) -> list[str]:
    """List the IDs and symbols of the features that have any value."""
    joined = join_tables(grid, None, DatasetOptions(samples_in=samples_in))
    empty = np.isnan(joined.grid.values).all(axis=0 if samples_in == "rows" else 1)
    table, kept = joined.features.table, ~empty[joined.features.positions]
    symbols = symbols_of(table if features is None else add_feature_table(table, features)[0])
    return [*table.index[kept], *(() if symbols is None else symbols[kept])]
