"""Bringing values to a log scale. No transform sees the labels."""

import numpy as np
import pandas as pd

from featstab.datasets.spec import Transform
from featstab.datasets.vocabulary import LENGTH
from featstab.errors import InputError
from featstab.tmm import tmm_factors
from featstab.wording import examples

# No log2 intensity or count comes near this: it would be a billion before the log.
HIGHEST_LOG = 30
UNEVEN_DEPTH = 1.5
FOUND = {
    "log_cpm": "The values look like read counts (whole numbers with zeros)",
    "log2": "The values are on a linear scale",
    "asinh": "The values are on a linear scale, and some are negative",
}


def choose(X: np.ndarray) -> Transform:
    """What "auto" does to a samples x features array: nothing, unless it is plainly not on a log scale."""
    low, peaks = np.fmin.reduce(X, axis=None), np.fmax.reduce(X, axis=0)
    if not (peaks > HIGHEST_LOG).any():
        return "none"
    if low == 0 and _is_whole(X):
        return "log_cpm"
    decimal = peaks % 1 > 0
    if 2 * np.count_nonzero(decimal) > len(peaks):
        peaks = np.where(decimal, peaks, 0)  # Whole numbers among decimals are ages, days or IDs.

    def many_above(level: float) -> bool:
        # One or two large features prove nothing: they may be clinical variables.
        return int(np.count_nonzero(peaks > level)) > max(len(peaks) / 50, min(2, len(peaks) / 2))

    if many_above(HIGHEST_LOG):
        return "asinh" if low < 0 else "log2"
    # Ratios stay small, but reach ten times their median, which no positive logs do.
    return "log2" if low > 0 and many_above(10 * np.median([np.nanmedian(row) for row in X])) else "none"


def _is_whole(X: np.ndarray) -> bool:
    """Whether the features hold whole numbers, but for a few that may be clinical variables."""
    decimal = np.zeros(X.shape[1], dtype=bool)
    for row in X:
        decimal |= row % 1 > 0
        if np.count_nonzero(decimal) > len(decimal) / 50:
            return False
    return True


def _doubts(X: np.ndarray, wanted: Transform, method: Transform, low: float) -> list[str]:
    """Signs, in the values before it, that a transform does not suit them."""
    if wanted != "auto" and choose(X) == "none" and not _is_whole(X):
        return ['The values looked logged already; if they were, use the transform "none".']
    if wanted == "auto" and method == "log2" and (low == 0 or _is_whole(X)):
        totals = np.array([np.nansum(row) for row in X])
        if totals.max() > UNEVEN_DEPTH * totals.min():
            return [
                f"The samples' totals run from {totals.min():,.0f} to {totals.max():,.0f}, and log2 does not "
                'correct for depth. For read counts, filtered or estimated ones too, use the transform "tmm".'
            ]
    return []


def transform(
    source: str, X: np.ndarray, wanted: Transform, samples: pd.Index, features: pd.DataFrame
) -> tuple[Transform, list[str]]:
    """Transform X in place. Returns what was done, and a notice that says it."""
    method = choose(X) if wanted == "auto" else wanted
    if method == "none":
        return method, []
    low = np.fmin.reduce(X, axis=None)
    doubts = _doubts(X, wanted, method, low)
    if method == "asinh":
        negative = np.concatenate([row[row < 0] for row in X])
        c = -float(np.median(negative, overwrite_input=True)) if len(negative) else 1.0
        np.arcsinh(np.divide(X, 2 * c, out=X), out=X)
        X /= np.log(2)
        formula = f"asinh(x / 2c) / ln 2 with c = {c:.4g}, a log2 that is linear near 0"
    elif low < 0:
        raise InputError(
            f'{source}: has negative values (down to {low:g}), which the transform "{method}" cannot take; '
            'set a floor, or use "asinh" for linear values and "none" for logged ones'
        )
    elif method == "log2":
        np.log2(np.add(X, low == 0, out=X), out=X)
        formula = "log2(x + 1)" if low == 0 else "log2(x)"
    else:
        formula = _log_per_million(source, X, method, samples, features)
    if wanted == "auto":
        return method, [
            f'{FOUND[method]}, so they were transformed to {formula}. The transform "none" keeps them.',
            *doubts,
        ]
    return method, [f"The values were transformed to {formula}.", *doubts]


def _log_per_million(
    source: str, X: np.ndarray, method: Transform, samples: pd.Index, features: pd.DataFrame
) -> str:
    if method == "getmm":
        X /= _kilobases(source, features)
    sizes = np.array([np.nansum(row) for row in X])
    if not sizes.all():
        raise InputError(
            f"{source}: no reads are counted for {examples(samples[sizes == 0])}; leave "
            "such samples out with "
            'the option ignore, or use the transform "log2"'
        )
    if method != "log_cpm":
        sizes *= tmm_factors(X)
    X *= 1e6 / sizes[:, None]
    np.log2(np.add(X, 1, out=X), out=X)
    return {"log_cpm": "log2(CPM + 1)", "tmm": "log2(CPM + 1) with TMM factors", "getmm": "log2(GeTMM + 1)"}[
        method
    ]


def _kilobases(source: str, features: pd.DataFrame) -> np.ndarray:
    column = next((name for name in features.columns if name in LENGTH), None)
    if column is None:
        raise InputError(
            f"{source}: GeTMM needs gene lengths; give a table with a column length as the option features"
        )
    lengths = pd.to_numeric(features[column], errors="coerce").to_numpy(dtype=float)
    if not (lengths > 0).all():
        lacking = examples(features.index[~(lengths > 0)])
        raise InputError(
            f'{source}: GeTMM needs every gene\'s length, and "{column}" has none for {lacking}; add them'
        )
    return lengths / 1000
