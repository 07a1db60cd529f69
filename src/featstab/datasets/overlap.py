"""The genes, samples and patients that two datasets have in common."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from featstab.datasets.annotation.features import highest_mean
from featstab.datasets.annotation.gene_index import gene_keys
from featstab.datasets.annotation.subjects.copies import find_copies
from featstab.datasets.annotation.subjects.evidence import ALIKE, agree_across, only_numbered
from featstab.datasets.annotation.symbols import first_genes, unversioned
from featstab.datasets.annotation.variation import FEATURES, FEWEST_FEATURES, standardised
from featstab.datasets.dataset import Dataset
from featstab.datasets.preprocessing.distribution import Distribution, spaced
from featstab.datasets.vocabulary import are_numbered
from featstab.stats.background import Background

#: With fewer features, different samples may rank them alike.
FEWEST_RANKED = 100

Naming = Callable[[str, Dataset], pd.Series]


def columns_by(key: str, dataset: Dataset) -> pd.Series:
    """Map each name of this kind, such as "symbol", to one of the dataset's columns."""
    ids = dataset.X.columns
    if key == "symbol in any case":
        names = ids if dataset.symbols is None else dataset.symbols.fillna("")
        return highest_mean(dataset.X.to_numpy(), gene_keys(names))
    if key == "symbol" and dataset.symbols is not None:
        return highest_mean(dataset.X.to_numpy(), first_genes(dataset.symbols.fillna("")))
    columns = pd.Series(np.arange(len(ids)), index=unversioned(ids) if "version" in key else ids)
    return columns[~columns.index.duplicated()]


def share_samples(a: Dataset, b: Dataset, naming: Naming = columns_by) -> bool:
    """Tell whether two datasets have samples in common, by their values alone.

    The samples may be renamed, transformed or cut to other genes. Genes are matched by ID, symbol or place.
    For many pairs, pass a cached `columns_by` as `naming`.
    """
    A, B = a.X.to_numpy(), b.X.to_numpy()
    _, in_a, in_b, _ = shared_columns(a, b, naming)
    some = spaced(len(in_a), FEATURES)
    if len(in_a) > 1 and copies(A[:, in_a[some]], B[:, in_b[some]]).any():
        return True
    return len(in_a) < A.shape[1] == B.shape[1] and bool(copies(A, B).any())


def shared_columns(
    a: Dataset, b: Dataset, naming: Naming = columns_by
) -> tuple[pd.Index, np.ndarray, np.ndarray, str]:
    """Find the shared names and their columns in each dataset, with the key that finds most of them."""
    matches: list[tuple[pd.Index, np.ndarray, np.ndarray, str]] = []
    # Features that are only numbered, V1, V2 and so on, are the same if there are as many of them.
    unrelated = a.X.shape[1] != b.X.shape[1] and are_numbered(a.X.columns) and are_numbered(b.X.columns)
    for key in ("ID", "ID without its version", "symbol", "symbol in any case"):
        if matches and len(matches[0][0]) == min(a.X.shape[1], b.X.shape[1]):
            break
        in_a, in_b = naming(key, a), naming(key, b)
        there = in_b.index.get_indexer(in_a.index)
        shared = there >= 0
        if unrelated:
            shared &= ~in_a.index.isin(a.X.columns)
        names = in_a.index[shared].rename("feature")
        matches.append((names, in_a.to_numpy()[shared], in_b.to_numpy()[there[shared]], key))
    return max(matches, key=lambda match: len(match[0]))


def copies(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    """Mark the rows of B that are also in A, which has the same columns but may be transformed."""
    some = spaced(A.shape[1], FEATURES)
    A, B, found = A[:, some], B[:, some], np.zeros(len(B), dtype=bool)
    both = np.vstack([A, B])
    if A.shape[1] < FEWEST_RANKED and Distribution(both).is_discrete:
        return found
    # Ranks survive any transform of a sample, and standard scores undo what is done to each gene.
    views = [
        standardised(pd.DataFrame(both).rank(axis=1).to_numpy() if A.shape[1] >= FEWEST_RANKED else both)
    ]
    if A.shape[1] >= FEWEST_FEATURES and min(len(A), len(B)) >= 10:
        views.append(np.vstack([standardised(A), standardised(B)]))
    for values in views:
        original = find_copies(values, min(len(A), len(B)))
        found |= original[len(A) :] < len(A)
    return found


def namesakes(a: Dataset, b: Dataset) -> list[tuple[str, pd.Series, bool]]:
    """List the IDs of "patient"s and "sample"s that `b` shares with `a`, and whether they are the same ones.

    They are, unless the cohorts merely number theirs 1, 2, 3; then the values must show it. The datasets have
    the same columns.
    """
    found = []
    for noun, ours, theirs, numbered in (
        ("patient", _patients(a), _patients(b), all),
        ("sample", a.X.index.to_series(), b.X.index.to_series(), any),
    ):
        shared = theirs[theirs.isin(ours) & (theirs != "")]
        if len(shared):
            one_table = a.part_of is not None and a.part_of == b.part_of
            same = one_table or not numbered(map(only_numbered, (ours, theirs))) or _alike(a, b, ours, theirs)
            found.append((noun, shared, same))
    return found


def _patients(dataset: Dataset) -> pd.Series:
    known = dataset.groups if dataset.subjects is None else dataset.subjects
    return pd.Series("", index=dataset.X.index, dtype=object) if known is None else known.astype(str)


def _alike(a: Dataset, b: Dataset, ours: pd.Series, theirs: pd.Series) -> bool:
    """Tell whether samples with the same ID are alike beyond chance, once their outcome is allowed for."""
    some, ids = spaced(a.X.shape[1], FEATURES), np.r_[ours, theirs]
    values = np.vstack(
        [
            Background.of(part.outcome.regressors).residuals(standardised(part.X.to_numpy()[:, some]))
            for part in (a, b)
        ]
    )
    cohort = np.repeat([0, 1], [len(ours), len(theirs)])
    return a.X.shape[1] >= FEWEST_FEATURES and agree_across(values, ids, cohort) < ALIKE
