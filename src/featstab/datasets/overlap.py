"""The genes, samples and patients that two datasets have in common."""

import re

import numpy as np
import pandas as pd

from featstab.datasets.annotation.features import highest_mean
from featstab.datasets.annotation.symbols import unversioned
from featstab.datasets.annotation.variation import (
    FEATURES,
    FEWEST_FEATURES,
    Variation,
    profiles,
    standardised,
)
from featstab.datasets.dataset import Dataset
from featstab.datasets.preprocessing.distribution import spaced
from featstab.datasets.vocabulary import barcode

#: Different samples of one tissue stay below this rank correlation, if there are enough genes to tell.
SAME_SAMPLE, ENOUGH_GENES = 0.9999, 100
#: A sample's distance to its copy over that to the next: for a single pair, and for many.
ONE_COPY, MANY_COPIES = 0.1, 0.5


def share_samples(a: Dataset, b: Dataset) -> bool:
    """Whether two datasets have samples in common, judged by their values alone.

    The samples may be renamed, transformed or cut to other genes. If no genes can be matched, by ID, symbol
    or place, the samples must be in the same order.
    """
    _, in_a, in_b, _ = shared_columns(a, b)
    matches = [(in_a, in_b)]
    if a.X.shape[1] == b.X.shape[1] and len(in_a) < a.X.shape[1]:
        matches.append((np.arange(a.X.shape[1]),) * 2)
    for in_a, in_b in matches:
        some = spaced(len(in_a), FEATURES)
        if len(in_a) > 1 and copies(a.X.to_numpy()[:, in_a[some]], b.X.to_numpy()[:, in_b[some]]).any():
            return True
    return _same_neighbours(a, b)


def shared_columns(a: Dataset, b: Dataset) -> tuple[pd.Index, np.ndarray, np.ndarray, str]:
    """The shared names and their columns in each dataset, with the key that finds most of them."""
    matches: list[tuple[pd.Index, np.ndarray, np.ndarray, str]] = []
    # Features that are only numbered, V1, V2 and so on, are the same if there are as many of them.
    unrelated = a.X.shape[1] != b.X.shape[1] and _is_counter(a.X.columns) and _is_counter(b.X.columns)
    for key in ("ID", "ID without its version", "symbol"):
        if matches and len(matches[0][0]) == min(a.X.shape[1], b.X.shape[1]):
            break
        in_a, in_b = _columns_by(key, a), _columns_by(key, b)
        names = in_a.index[in_a.index.isin(in_b.index) & ~(unrelated & in_a.index.isin(a.X.columns))].rename(
            "feature"
        )
        matches.append((names, in_a[names].to_numpy(), in_b[names].to_numpy(), key))
    return max(matches, key=lambda match: len(match[0]))


def _is_counter(ids: pd.Index) -> bool:
    return any(
        all(name == f"{prefix}{number}" for number, name in enumerate(ids, start))
        for prefix, start in (("", 0), ("", 1), ("V", 1), ("X", 1))
    )


def _columns_by(key: str, dataset: Dataset) -> pd.Series:
    ids = dataset.X.columns
    if key == "symbol" and dataset.symbols is not None:
        return highest_mean(dataset.X.to_numpy(), dataset.symbols.fillna("").to_numpy())
    columns = pd.Series(np.arange(len(ids)), index=unversioned(ids) if "version" in key else ids)
    return columns[~columns.index.duplicated()]


def copies(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    """The mask of the rows of B that are also in A, which has the same columns but may be transformed."""
    some = spaced(A.shape[1], FEATURES)
    A, B = A[:, some], B[:, some]
    if A.shape[1] < ENOUGH_GENES:
        seen = {row.tobytes() for row in A}
        found = np.array([row.tobytes() in seen for row in B])
    else:
        # Ranks survive any transform of a sample. What is done to each gene is undone below.
        ranks = [_unit(pd.DataFrame(X).rank(axis=1, na_option="bottom").to_numpy()) for X in (A, B)]
        found = (ranks[1] @ ranks[0].T).max(axis=1) > SAME_SAMPLE
    if A.shape[1] < FEWEST_FEATURES or min(len(A), len(B)) < 10:
        return found
    distances = 1 - _unit(standardised(B)) @ _unit(standardised(A)).T
    best = distances.argmin(axis=1)
    rival = np.minimum(np.partition(distances, 1, axis=1)[:, 1], np.partition(distances, 1, axis=0)[1, best])
    ratios = distances.min(axis=1) / np.maximum(rival, 1e-12)
    many = np.count_nonzero(ratios < MANY_COPIES) >= max(5, min(len(A), len(B)) / 10)
    return found | ((ratios < (MANY_COPIES if many else ONE_COPY)) & (rival > 1e-9))


def _unit(rows: np.ndarray) -> np.ndarray:
    rows = rows - rows.mean(axis=1, keepdims=True)
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)


def _individual(dataset: Dataset, values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """What sets these samples apart beyond their outcome, as rows of length 1."""
    own = dataset.outcome.regressors[rows]
    return _unit(Variation.of(values - values.mean(axis=0)).beyond(own - own.mean(axis=0)).values)


def _same_neighbours(a: Dataset, b: Dataset) -> bool:
    """Whether the samples, taken in order, resemble the same others in both datasets."""
    rows = np.arange(min(len(a.X), len(b.X), 200))
    if len(rows) < 20 or min(a.X.shape[1], b.X.shape[1]) < FEWEST_FEATURES:
        return False
    # Unrelated cohorts may both list replicates or batches side by side, so only distant rows count.
    distant = np.abs(rows[:, None] - rows) > 3
    likeness = []
    for dataset in (a, b):
        unit = _individual(dataset, profiles(dataset.X.to_numpy()[: len(rows)]), rows)
        likeness.append(np.where(distant, unit @ unit.T, -1))
    agree = np.mean(likeness[0].argmax(axis=1) == likeness[1].argmax(axis=1))
    return bool(
        agree > 0.4 and (_unit(np.array([part[distant] for part in likeness])).prod(axis=0).sum() > 0.6)
    )


def namesakes(a: Dataset, b: Dataset) -> list[tuple[str, pd.Series, bool]]:
    """The IDs of "patient"s and of "sample"s that `b` shares with `a`, and whether they name the same ones.

    They do unless the cohorts merely number theirs 1, 2, 3; then the values must show it. The datasets have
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
            same = (
                one_table or not numbered(map(_only_numbered, (ours, theirs))) or _alike(a, b, ours, theirs)
            )
            found.append((noun, shared, same))
    return found


def _patients(dataset: Dataset) -> pd.Series:
    known = dataset.groups if dataset.subjects is None else dataset.subjects
    return pd.Series("", index=dataset.X.index, dtype=object) if known is None else known.astype(str)


def _only_numbered(ids: pd.Series) -> bool:
    """Whether any study could have given these IDs: P1, P2, P3, or 101, 102, or ctl_1, drug_1, or A, B, C."""
    names = [str(name) for name in ids.unique() if name]
    if all(len(name) <= 2 and name.isalpha() for name in names):
        return True
    numbers = [max(map(int, digits)) for name in names if (digits := re.findall(r"\d{1,18}", name))]
    forms = {re.sub(r"\d+", "#", name) for name in names}
    if len(numbers) < len(names) / 2 or len(forms) > max(4, len(names) / 2) or any(map(barcode, names)):
        return False
    return (
        min(numbers) < 1003
        and min(numbers) % 100 <= 2
        and float(np.median(numbers)) - min(numbers) <= 2 * len(names)
    )


def _alike(a: Dataset, b: Dataset, ours: pd.Series, theirs: pd.Series) -> bool:
    """Whether samples with the same ID are nearer to one another than chance would have it."""
    if a.X.shape[1] < FEWEST_FEATURES:
        return False
    some = spaced(a.X.shape[1], FEATURES)
    A, B = (_individual(d, standardised(d.X.to_numpy()[:, some]), np.arange(len(d.X))) for d in (a, b))
    same = (theirs.to_numpy()[:, None] == ours.to_numpy()) & (theirs != "").to_numpy()[:, None]
    rows = np.flatnonzero(same.any(axis=1))
    hits = pd.Series(same[rows, (B[rows] @ A.T).argmax(axis=1)]).groupby(theirs.to_numpy()[rows]).mean()
    return bool(hits.sum() >= 4 and hits.mean() > max(0.4, 3 * same[rows].mean()))
