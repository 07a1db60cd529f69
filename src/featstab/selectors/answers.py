"""What a user's code returns, as one score per column or as the mask of a set."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from featstab.support.wording import examples

#: Fewer scores than this may be sorted, or be the numbers from 0 or 1 up, by chance.
FEWEST_SCORES = 10


def as_scores(
    answer: Any, n_features: int, features: Callable[[], Any], knows_ids: bool = True
) -> np.ndarray:
    """Read scores from a sequence, Series, tensor or masked array, or from a statistic with its p-values.

    `features()` gives the columns' IDs, and `knows_ids` says whether the code was shown them.
    """

    def read(values: Any) -> np.ndarray:
        if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
            values = values.iloc[:, 0]
        if isinstance(values, pd.Series | dict):
            return _by_index(pd.Series(values), n_features, pd.Index(features()), knows_ids)
        return as_array(values)

    if answer is None:
        raise ValueError("expected one score per feature, got None; is a return statement missing?")
    if hasattr(answer, "statistic") and hasattr(answer, "pvalue"):
        answer = answer.statistic, answer.pvalue
    if isinstance(answer, tuple) and len(answer) == 2 and not np.isscalar(answer[0]):
        return _with_p_values(read(answer[0]), answer[1], read)
    return read(answer)


def as_array(values: Any) -> np.ndarray:
    """Convert values to a plain array, with NaN (or False) for those that are masked."""
    if torch := sys.modules.get("torch"):
        if isinstance(values, list) and values and isinstance(values[0], torch.Tensor):
            values = torch.stack(values)
        if isinstance(values, torch.Tensor):
            values = values.detach().cpu()
            return (values if values.dtype == torch.bool else values.double()).numpy()
    if isinstance(values, np.ma.MaskedArray):
        return np.where(values.mask, False if values.dtype == bool else np.nan, values.data)
    return np.asarray(values)


def _with_p_values(statistic: np.ndarray, second: Any, read: Callable[[Any], np.ndarray]) -> np.ndarray:
    """Choose the statistic if higher is better, and otherwise minus log10 of the p-values."""
    try:
        p = read(second)
    except (TypeError, ValueError):
        return statistic
    if p.shape != statistic.shape or p.ndim != 1 or p.dtype.kind != "f" or statistic.dtype == bool:
        return statistic
    known = np.isfinite(statistic) & np.isfinite(p)
    if not known.any() or p[known].min() < 0 or p[known].max() > 1:
        return statistic
    signed = statistic[known].min() < 0
    # Mann and Whitney's U is never negative, yet both of its tails are significant.
    if not signed and p[known][statistic[known].argmin()] >= np.median(p[known]):
        return statistic
    scores = -np.log10(np.maximum(p, np.finfo(float).tiny))
    # The statistic's size still orders p-values that underflow, or that a correction made equal.
    return scores + 1e-6 * np.log1p(np.abs(statistic)) if signed else scores


def _by_index(series: pd.Series, n_features: int, ids: pd.Index, knows_ids: bool) -> np.ndarray:
    """Put each value in the column that its index names. Columns without a value rank last."""
    is_set = pd.api.types.is_bool_dtype(series)
    values = series.to_numpy(bool, na_value=False) if is_set else series.to_numpy(float, na_value=np.nan)
    named = None if pd.api.types.is_integer_dtype(series.index) else _named(series.index, ids)
    numbered = _numbered(series.index, n_features)
    readings = [named, numbered] if knows_ids else [numbered, named]
    columns = next((reading for reading in readings if reading is not None), None)
    if series.index.equals(ids):
        return values
    if columns is None:
        if len(values) == n_features and not _is_sorted(values) and not series.index.isin(ids).any():
            return values
        raise ValueError(
            f"expected one score for each of {n_features:,} features, got a Series of {len(values):,} whose "
            f"index ({examples(series.index, 3)}) does not say which; index it by `features` or by column "
            "number"
        )
    scores = np.full(n_features, False if is_set else np.nan)
    scores[columns] = values
    return scores


def _named(index: pd.Index, ids: pd.Index) -> np.ndarray | None:
    if not (index.is_unique and ids.is_unique):
        return None
    columns = ids.astype(str).get_indexer(index.astype(str))
    return columns if (columns >= 0).all() else None


def _numbered(index: pd.Index, n_features: int) -> np.ndarray | None:
    """Read column numbers from an index such as 0, 1, 2 or x0, x1, x2 or V1, V2, V3, in any order."""
    if not index.is_unique or index.nlevels > 1:
        return None
    if pd.api.types.is_integer_dtype(index):
        prefix, numbers = "", index.to_numpy()
    else:
        parts = index.astype(str).str.extract(r"^(\D*)(\d{1,9})$")
        if parts.isna().any(axis=None) or parts[0].nunique() != 1:
            return None
        prefix, numbers = parts[0].iloc[0], parts[1].to_numpy(dtype=np.int64)
    if len(numbers) == n_features:
        return numbers - numbers.min() if numbers.min() in (0, 1) and np.ptp(numbers) < n_features else None
    # The first few numbers in order are what a Series with one value per sample has.
    chosen = prefix == "x" or (not prefix and not isinstance(index, pd.RangeIndex))
    return numbers if chosen and ((numbers >= 0) & (numbers < n_features)).all() else None


def likely_mistakes(scores: np.ndarray) -> list[str]:
    """Warn of scores that look like sorted values, column numbers or ranks."""
    if _is_sorted(scores):
        return ["Its scores are sorted. They must be in the order of the columns, or its lists are wrong."]
    if len(scores) >= FEWEST_SCORES and scores.min() in (0, 1) and (np.diff(np.sort(scores)) == 1).all():
        return [
            "Its scores count through the columns, and the highest is taken for the best. If they are "
            "column numbers, or ranks with 1 for the best, its lists are wrong; run `featstab check`."
        ]
    return []


def _is_sorted(scores: np.ndarray) -> bool:
    steps = np.diff(scores[np.isfinite(scores)].astype(float))
    return bool(np.count_nonzero(steps) >= FEWEST_SCORES and ((steps >= 0).all() or (steps <= 0).all()))
