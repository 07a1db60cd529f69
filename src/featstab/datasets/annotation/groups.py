"""The samples that must stay on one side of a split."""

import hashlib
from collections import defaultdict
from itertools import chain

import numpy as np
import pandas as pd

from featstab.datasets.annotation.features import told_apart
from featstab.datasets.annotation.samples import find_column, one_spelling
from featstab.datasets.vocabulary import PATIENT, is_missing
from featstab.wording import count, examples


def find_groups(
    table: pd.DataFrame, column: str | None, y: pd.Series, X: np.ndarray
) -> tuple[pd.Series | None, list[str]]:
    """Samples that must stay together: those of one patient, and copies of one sample."""
    notices: list[str] = []
    groups = pd.Series("", index=y.index, dtype=object, name="group")
    if column is not None:
        groups[:] = one_spelling(table[column], "groups", notices).to_numpy()
        if shared := int(groups[groups != ""].duplicated(keep=False).sum()):
            notices.append(
                f'{count(shared, "sample")} share their "{column}" with another, and stay '
                "with it in every split."
            )
    alone = groups == ""
    names = told_apart([*groups[~alone].unique(), *y.index[alone]])
    groups[alone] = names[len(names) - alone.sum() :]

    if same := [list(y.index[rows]) for rows in _identical_rows(X)]:
        for samples in same:
            groups[groups.isin(groups[samples])] = groups[samples[0]]
        listed = (" = ".join(s) + (" (labelled differently)" if y[s].nunique() > 1 else "") for s in same)
        notices.append(f"Samples with identical values stay together in every split: {examples(listed, 10)}.")
    return (None if groups.is_unique else groups), notices


def with_barcode_patients(table: pd.DataFrame, samples: pd.Index) -> pd.DataFrame:
    """The sample table with a patient column from TCGA barcodes, if it has none and they repeat a patient."""
    found = samples.astype(str).str.extract(r"^(TCGA[-._]\w\w[-._]\w{4})[-._]", expand=False)
    if any(name in PATIENT for name in table.columns) or found.dropna().is_unique:
        return table
    return table.assign(patient=found.fillna("").to_numpy())


def group_column(
    source: str, table: pd.DataFrame, asked: str | None, y: pd.Series
) -> tuple[str | None, list[str]]:
    """The column that was asked for, or else one of patients that leaves every class enough of them."""
    if asked is not None:
        return (None if asked == "none" else find_column(source, list(table.columns), asked)), []
    column = next((name for name in table.columns if name in PATIENT), None)
    if column is None:
        return None, []
    known = ~table[column].map(is_missing).to_numpy(dtype=bool)
    patients = pd.Series(np.where(known, table[column], y.index)).groupby(y.to_numpy()).nunique()
    if patients.min() < 2:
        return None, [
            f'All of {patients.idxmin()} has one "{column}", so its samples lie on both sides of a split.'
        ]
    return column, []


def _identical_rows(X: np.ndarray) -> list[list[int]]:
    """The sets of rows with equal values. Only rows that agree in a few columns are compared in full."""
    sets = [list(range(len(X)))]
    for step in (max(1, X.shape[1] // 200), 1):
        alike = defaultdict(list)
        for row in chain.from_iterable(sets):
            # Adding 0 makes -0 equal to 0, and NaN has several bit patterns too.
            values = np.nan_to_num(X[row, ::step] + 0.0, nan=np.inf)
            alike[hashlib.sha256(values).digest()].append(row)
        sets = [rows for rows in alike.values() if len(rows) > 1]
    return sets
