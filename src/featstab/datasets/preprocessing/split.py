"""The preprocessing that learns from data, and so is done inside each training split."""

import numpy as np


def prepare_split(
    X_train: np.ndarray, X_test: np.ndarray, variance_filter: int | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Fill missing cells with the training medians, and find the features that pass the filter.

    Returns both samples x features arrays with all their columns, and the mask of the
    `variance_filter` most variable training features. Features tied with the last one stay too,
    so that column order decides nothing. The inputs are never changed.
    """
    incomplete = np.flatnonzero(np.isnan(X_train.sum(axis=0) + X_test.sum(axis=0)))
    if len(incomplete):
        medians = np.zeros(X_train.shape[1])
        medians[incomplete] = _training_medians(X_train, incomplete)
        X_train, X_test = (np.where(np.isnan(X), medians, X) for X in (X_train, X_test))
    kept = np.ones(X_train.shape[1], dtype=bool)
    if variance_filter is not None and variance_filter < len(kept):
        # Measured from the first row, a constant feature's variance is exactly 0.
        variances = (X_train - X_train[0]).var(axis=0)
        kept = variances >= np.partition(variances, -variance_filter)[-variance_filter]
        if variances.any():
            kept &= variances > 0
    return X_train, X_test, kept


def _training_medians(X_train: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Medians of the present values. A feature without any becomes constant at the lowest value seen."""
    ordered = np.sort(X_train[:, columns], axis=0)
    present = (~np.isnan(ordered)).sum(axis=0)
    positions = np.arange(len(columns))
    medians = (ordered[(present - 1) // 2, positions] + ordered[present // 2, positions]) / 2
    if not present.all():
        medians[present == 0] = np.nan_to_num(np.fmin.reduce(X_train, axis=None))
    return medians
