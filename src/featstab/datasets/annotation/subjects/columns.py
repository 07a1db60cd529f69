"""Finding each sample's subject where the user has named no column."""

import numpy as np
import pandas as pd

from featstab.datasets.annotation.batches import is_batch
from featstab.datasets.annotation.subjects.evidence import (
    ALIKE,
    Grouping,
    agree_across,
    is_beyond_chance,
    only_numbered,
    tight_clusters,
)
from featstab.datasets.annotation.variation import FEWEST_FEATURES, effect, labels_of
from featstab.datasets.dataset import Dataset
from featstab.datasets.vocabulary import PATIENT, Names, barcode
from featstab.stats.background import Background
from featstab.stats.covariates import is_quantity
from featstab.stats.study import find_pairs
from featstab.support.errors import InputError
from featstab.support.wording import examples

#: Such a name settles that alike samples are a subject's, however few the subjects are.
SUBJECT = Names(
    "(.*_)?(patient|subject|subj|donor|individual|indiv|participant|person|volunteer|case|pid|pair|animal|mouse|"
    r"rat|pig|fish|plant|twin)(_?(id|code|name|number|no|nr))?(_ch\d)?|sample(_?(id|name))?"
)
#: Alike samples share this much of their variation. The cells of a donor share less, but beyond all doubt.
SHARE, BEYOND_DOUBT = 0.05, 1e-10
#: A column of patients pairs the classes if its pairs are alike at this p-value.
PAIRED = 0.01
#: Fewer clusters than this are the conditions of an experiment, such as two genotypes in each of two classes.
FEWEST_CLUSTERS = 5


def find_subjects(
    dataset: Dataset, values: np.ndarray, known: np.ndarray, cluster: bool
) -> tuple[pd.Series | None, list[str]]:
    """Find each sample's subject, with "" where it has none, and give notices.

    The subjects are the repeated patients of a column or of TCGA barcodes; else a column whose samples are
    alike; else tight clusters.

    Args:
        dataset: The study, with its batch.
        values: Its `profiles`.
        known: Samples x the columns that explain why samples are alike: the outcome, batch and covariates.
        cluster: Whether the values are such that clusters mean something.
    """
    table = dataset.sample_table
    named = [labels_of(column) for name, column in table.items() if name in PATIENT]
    if any(parts := [barcode(sample) for sample in table.index]):
        named.append(
            pd.Series([part.patient if part else "" for part in parts], table.index, object, "patient")
        )
    for column in named:
        if not column[column != ""].is_unique:
            return _paired_if_alike(dataset, values, column)

    # If the table says that each sample has a patient of its own, a few large groups are no subjects.
    if (name := _alike_column(dataset, table, values, known, refuse=not named)) is not None:
        subjects, notices = _paired_if_alike(dataset, values, labels_of(table[name]))
        return subjects, [
            f'Samples with the same "{name}" are far more alike than others, so it is taken for the subject. '
            'The option groups names another column, or "none".',
            *notices,
        ]
    if named or not cluster or values.shape[1] < FEWEST_FEATURES:
        return (named[0] if named else None), []
    return _tight_subjects(dataset, values, known)


def _tight_subjects(
    dataset: Dataset, values: np.ndarray, known: np.ndarray
) -> tuple[pd.Series | None, list[str]]:
    """Take tight clusters for the subjects, or refuse if they could as well be subtypes."""
    index = dataset.X.index
    for codes, tight in tight_clusters(Background.of(known).residuals(values)):
        grouping = Grouping.of(codes, dataset.outcome)
        doubtful = grouping.nested and grouping.levels >= FEWEST_CLUSTERS
        suspect = grouping.many_in_classes or (tight and (grouping.like_subjects or doubtful))
        if not (suspect and is_beyond_chance(values, codes, known)):
            continue
        clusters = pd.Series(index, index, name="cluster").groupby(codes).transform("first")
        listed = examples(
            (" = ".join(names) for names in clusters.groupby(codes).groups.values() if len(names) > 1), 10
        )
        if grouping.like_subjects:
            return clusters, [
                "Samples fall into tight clusters, as repeats of one subject do, which are taken for the "
                f'subjects: {listed}. The option groups names a column of subjects, or "none".'
            ]
        raise _subjects_or_subtypes(dataset, f"{grouping.levels} tight clusters ({listed})", "their column")
    return None, []


def _alike_column(
    dataset: Dataset, table: pd.DataFrame, values: np.ndarray, known: np.ndarray, refuse: bool
) -> str | None:
    """Choose the column of subjects among those whose samples are alike, or refuse if one could be it."""
    taken = {*dataset.outcome_columns, dataset.batch, *dataset.covariates}
    merits, doubtful = {}, []
    for name, column in table.drop(columns=list(taken), errors="ignore").items():
        shared = (column.duplicated(keep=False) & column.notna()).to_numpy()
        if column.nunique() < 4 or not shared.any() or (is_quantity(column) and (column % 1 > 0).any()):
            continue
        codes = pd.factorize(np.where(shared, pd.factorize(column)[0], -1 - np.arange(len(column))))[0]
        grouping, hinted = Grouping.of(codes, dataset.outcome), name in SUBJECT
        if not (hinted or grouping.nested or (grouping.like_subjects and not is_batch(column))):
            continue
        # Samples of equal age or dose are alike along a trend, which subjects are not.
        trend = [column.to_numpy()[:, None]] if is_quantity(column) and not hinted else []
        share, p_value = effect(values[shared], codes[shared], np.hstack([known, *trend])[shared])
        if p_value > ALIKE or not (hinted or share > SHARE or (grouping.nested and p_value < BEYOND_DOUBT)):
            continue
        if hinted or grouping.like_subjects:
            merits[str(name)] = hinted, grouping.nested, share
        elif refuse and not is_batch(column):
            doubtful.append(f'"{name}" ({examples(labels_of(column.dropna()).unique(), 8)})')
    if doubtful and not merits:
        raise _subjects_or_subtypes(
            dataset, f"groups of alike samples by {examples(doubtful)}", "that column"
        )
    return max(merits, key=merits.__getitem__, default=None)


def _subjects_or_subtypes(dataset: Dataset, seen: str, column: str) -> InputError:
    return InputError(
        f"{dataset.name}: the samples fall into {seen}, each with one outcome. If these are subjects, such "
        f"as donors or animals, name {column} with the option groups; if they are subtypes or conditions, "
        'set the option groups to "none"'
    )


def _paired_if_alike(dataset: Dataset, values: np.ndarray, ids: pd.Series) -> tuple[pd.Series, list[str]]:
    """Part the subjects that only share a number, because each class numbers its own from 1."""
    outcome = dataset.outcome
    if not outcome.classes or values.shape[1] < FEWEST_FEATURES or not only_numbered(ids):
        return ids, []
    paired = find_pairs(outcome, np.where(ids == "", ids.index, ids)) is not None
    if not paired or agree_across(values, ids.to_numpy(), outcome.values) < PAIRED:
        return ids, []
    return (dataset.y + " " + ids).where(ids != "", "").rename(ids.name), [
        f'Samples with the same "{ids.name}" in different classes are no more alike than others, so they are '
        "taken for different subjects. If they are pairs, name that column with the option groups."
    ]
