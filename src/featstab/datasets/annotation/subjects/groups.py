"""Forming the groups that stay on one side of a split: a subject's samples, and copies of one sample."""

from dataclasses import replace

import numpy as np
import pandas as pd

from featstab.datasets.annotation.batches import SMALLEST_BATCH
from featstab.datasets.annotation.columns import find_column, one_spelling
from featstab.datasets.annotation.subjects.columns import find_subjects
from featstab.datasets.annotation.subjects.copies import find_copies, find_identical, merged
from featstab.datasets.annotation.variation import labels_of
from featstab.datasets.dataset import Dataset, with_notices
from featstab.datasets.preprocessing.distribution import Distribution, spaced
from featstab.datasets.readers.records import told_apart
from featstab.stats.background import Background
from featstab.stats.covariates import as_numbers
from featstab.support.wording import count, examples


def with_groups(dataset: Dataset, values: np.ndarray, given: pd.Series | None) -> Dataset:
    """Give the dataset its subjects and groups. `values` are its `profiles`; `given` comes from Python."""
    asked, table = dataset.options.groups, dataset.sample_table
    batches = _batch_columns(dataset, table)
    # Unrelated patients may have the same few mutations.
    discrete = Distribution(dataset.X.to_numpy()[spaced(len(table), 20)]).is_discrete
    subjects, notices = given, list[str]()
    guessing = given is None and asked is None
    if guessing:
        covariates = as_numbers(table[list(dataset.covariates)], len(table))
        known = np.hstack([dataset.outcome.regressors, batches, covariates])
        subjects, notices = find_subjects(dataset, values, known, cluster=not discrete)
    elif asked not in (None, "none"):
        subjects = labels_of(table[find_column(dataset.name, table.columns, asked)])

    groups = np.array(table.index, dtype=object)
    if subjects is not None:
        subjects = one_spelling(subjects, "groups", notices)
        named = _named(subjects)
        if guessing and (lone := _class_of_one_group(dataset, named)):
            notices.append(
                f'All of {lone} has one "{subjects.name}", so its samples lie on both sides of a split.'
            )
        elif shared := pd.Index(named).duplicated(keep=False).sum():
            groups = named
            notices.insert(
                0,
                f'{count(shared, "sample")} share their "{subjects.name}" with another, and stay with it in '
                "every split.",
            )
    if not discrete and values.size:
        copies = find_identical(values)
        if asked != "none":
            near = merged(copies, find_copies(Background.of(batches).residuals(values), len(values)))
            copies = copies if _class_of_one_group(dataset, merged(groups, near)) else near
        joined = groups[merged(groups, copies)]
        if (joined != groups).any():
            groups = joined
            notices.append(
                "Samples that are identical, or far more alike than any others, stay together in every "
                f"split: {_listed(dataset, copies)}."
            )
    grouped = replace(
        dataset,
        groups=pd.Series(groups, table.index, name="group") if len(set(groups)) < len(groups) else None,
        subjects=subjects,
        seen_ids=dataset.seen_ids.union(groups),
    )
    return with_notices(grouped, "subjects", notices)


def _batch_columns(dataset: Dataset, table: pd.DataFrame) -> np.ndarray:
    """Code the batches, but not tiny ones: without their means they would all look alike."""
    if dataset.batch is None:
        return np.empty((len(table), 0))
    batches = table[dataset.batch]
    return as_numbers(
        batches.where(batches.map(batches.value_counts()) >= SMALLEST_BATCH).to_frame(), len(table)
    )


def _named(subjects: pd.Series) -> np.ndarray:
    """Name each sample's group after its subject, or after itself if it has none."""
    names, alone = subjects.to_numpy(copy=True), (subjects == "").to_numpy()
    taken = list(set(names[~alone]))
    names[alone] = told_apart([*taken, *subjects.index[alone]])[len(taken) :]
    return names


def _class_of_one_group(dataset: Dataset, groups: np.ndarray) -> str | None:
    """Name a class that these groups would keep out of either the training or the test samples."""
    outcome = dataset.outcome
    sizes = pd.Series(groups).groupby(outcome.required).nunique()
    if sizes.min() > 1:
        return None
    return str(outcome.classes[sizes.idxmin()]) if outcome.classes else "the dataset"


def _listed(dataset: Dataset, copies: np.ndarray) -> str:
    sets = []
    for first in np.flatnonzero(np.bincount(copies) > 1):
        differ = len(np.unique(dataset.outcome.values[copies == first])) > 1
        sets.append(
            " = ".join(dataset.X.index[copies == first]) + (" (labelled differently)" if differ else "")
        )
    return examples(sets, 10)
