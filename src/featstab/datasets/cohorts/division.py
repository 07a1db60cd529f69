"""Dividing one dataset into cohorts by a column."""

from dataclasses import replace

import numpy as np

from featstab.datasets.annotation.batches import check_adjustment
from featstab.datasets.annotation.columns import find_column
from featstab.datasets.annotation.outcomes.classes import unlabelled
from featstab.datasets.annotation.variation import labels_of
from featstab.datasets.dataset import Dataset, with_notices
from featstab.support.errors import InputError
from featstab.support.notices import without
from featstab.support.wording import examples


def divide(dataset: Dataset, column: str) -> list[Dataset]:
    """Make a cohort for each value of a column of the sample table, in the order in which they appear."""
    table = dataset.sample_table
    column = find_column(dataset.name, list(table.columns), column)
    labels = labels_of(table[column])
    levels = [level for level in labels.unique() if level]
    if len(levels) < 2:
        raise InputError(f'{dataset.name}: all samples have the same "{column}"; name a column of cohorts')
    dataset = with_notices(dataset, "cohorts", unlabelled(labels[labels == ""], f'a "{column}"'))
    parts = []
    for level in levels:
        part = dataset.take(np.flatnonzero(labels == level))
        if fault := too_few(part, dataset):
            raise InputError(
                f'{dataset.name}: the samples whose "{column}" is {level} have {fault}; leave them out '
                "with the option where, or name another column"
            )
        varies = part.sample_table.nunique() > 1
        batch = dataset.batch if dataset.batch and varies[dataset.batch] else None
        part = replace(
            part,
            subjects=part.subjects if dataset.groups is None else dataset.groups[part.X.index],
            name=f"{dataset.name} {level}",
            part_of=dataset.part_of or dataset.name,
            batch=batch,
            covariates=tuple(name for name in dataset.covariates if varies[name]),
            notices=without([] if batch else ["batch"], dataset.notices),
        )
        check_adjustment(part)
        parts.append(part)
    return parts


def too_few(part: Dataset, whole: Dataset) -> str:
    """Say what a part lacks to be a cohort with the outcome of the whole; "" if nothing."""
    outcome = part.outcome
    if whole.outcome.kind == "classes":
        lacking = [label for label in whole.outcome.classes if (part.y == label).sum() < 2]
        return f"fewer than two of the class {examples(lacking)}" if lacking else ""
    if outcome.kind == "survival":
        return "fewer than two events" if outcome.values["event"].sum() < 2 else ""
    return "fewer than four different outcomes" if len(np.unique(outcome.values)) < 4 else ""
