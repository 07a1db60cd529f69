"""Measures on a user's own lists of names or indices, checked first."""

from collections import Counter
from collections.abc import Iterable, Mapping, Set
from numbers import Integral, Real
from typing import Any

import numpy as np

from featstab.benchmark.measures.adjusted import THRESHOLD, correlated
from featstab.benchmark.measures.catalogue import get_measure, value
from featstab.benchmark.measures.nogueira import NogueiraEstimate
from featstab.benchmark.measures.selections import Selections
from featstab.datasets.annotation.gene_index import usual_names
from featstab.support.errors import InputError


def stability(
    sets: Iterable[Iterable[Any]],
    n_features: int,
    measure: str = "nogueira",
    *,
    scores: Any = None,
    X: Any = None,
    similarity: Any = None,
    threshold: float = THRESHOLD,
) -> float:
    """Measure how well two or more lists agree; NaN where the measure is undefined.

    Args:
        sets: Lists of names, or of indices from 0.
        n_features: The number of features that they were chosen from.
        measure: The measure's name.
        scores: Lists x features, which `spearman` and `pearson` need. Without them, `rbo` takes the order
            of the lists.
        X: Samples x features, whose correlations `zucknick` and `sechidis` need. With lists of names, it
            must be a DataFrame with those columns.
        similarity: Features x features, in place of `X`.
        threshold: A lower similarity counts as 0.
    """
    needs, lists = get_measure(measure).needs, _as_lists(sets)
    if needs != "similarity":
        indices = _as_indices(lists, n_features)
        if needs == "scores":
            scores = _scores(measure, scores, lists, indices, n_features)
        return value(measure, Selections(indices, n_features, scores=scores))
    if (X is None) == (similarity is None):
        raise InputError(f"{measure} needs to know which features are alike; pass either X or similarity")
    columns = getattr(similarity if X is None else X, "columns", ())
    indices = _as_indices(lists, n_features, list(columns))
    alike = _alike(X, similarity, threshold, n_features)
    return value(measure, Selections(indices, n_features, similarity=alike))


def nogueira_estimate(sets: Iterable[Iterable[Any]], n_features: int) -> NogueiraEstimate:
    """Compute Nogueira's measure of independent lists, with the authors' variance, interval and tests.

    Args:
        sets: Lists of names, or of indices from 0.
        n_features: The number of features that they were chosen from.
    """
    return NogueiraEstimate.of(Selections(_as_indices(_as_lists(sets), n_features), n_features))


def _as_lists(sets: Any) -> list[Any]:
    def is_list(item: Any) -> bool:
        return isinstance(item, Iterable) and not isinstance(item, str | bytes)

    if hasattr(sets, "columns"):
        raise InputError("sets is a table, whose lists could be rows or columns; pass a list of lists")
    lists = list(sets.values() if isinstance(sets, Mapping) else sets) if is_list(sets) else [sets]
    if not all(map(is_list, lists)):
        raise InputError('sets must be a list of lists, such as [["TP53", "ESR1"], ["TP53", "MYC"]]')
    for number, features in enumerate(lists, 1):
        if _is_scored(features):
            raise InputError(
                f"list {number} gives features their values, and does not say which were chosen; pass the "
                "chosen names, such as scores.nlargest(50).index or mask.index[mask]"
            )
    if len(lists) < 2:
        raise InputError(f"stability compares two or more lists, and got {len(lists)}")
    return [features if isinstance(features, Set) else list(features) for features in lists]


def _is_scored(features: Any) -> bool:
    """Tell whether this is a table, a mapping, or a Series of numbers whose index names the features."""
    if isinstance(features, Mapping) or hasattr(features, "columns"):
        return True
    index: Any = getattr(features, "index", None)
    if not hasattr(index, "dtype") or features.dtype.kind not in "biuf":
        return False
    return index.name is not None or index.dtype.kind not in "iu"


def _as_indices(lists: list[Any], n_features: int, columns: list[Any] | None = None) -> list[np.ndarray]:
    """Turn the lists into index arrays. Names are looked up in `columns`, or else numbered."""
    if not isinstance(n_features, Integral) or isinstance(n_features, bool) or n_features < 1:
        raise InputError(f"n_features must be the number of features to choose from, not {n_features!r}")
    items = [item for features in lists for item in features]
    named = all(isinstance(item, str) for item in items)
    if not named and not all(isinstance(item, Integral) and not isinstance(item, bool) for item in items):
        raise InputError(
            "the lists must hold only names or only whole-number indices; turn a mask into indices with "
            "numpy.flatnonzero, and remove missing values"
        )
    for number, features in enumerate(lists, 1):
        if repeated := [item for item, count in Counter(features).items() if count > 1]:
            raise InputError(
                f"list {number} holds {repeated[0]} more than once; name each feature once, "
                "and turn a 0/1 mask into indices with numpy.flatnonzero"
            )
    if not named:
        if outside := [item for item in items if not 0 <= item < n_features]:
            raise InputError(
                f"index {outside[0]} is outside 0 to {n_features - 1}; count from 0, or pass IDs as text"
            )
        return [np.array(list(features), dtype=np.intp) for features in lists]

    if columns is None:
        spelling = usual_names([list(features) for features in lists])
        lists = [[spelling[item] for item in features] for features in lists]
        items = columns = list(dict.fromkeys(spelling.values()))
    index = {name: position for position, name in enumerate(columns)}
    if len(index) < len(columns):
        raise InputError("the columns of X or similarity repeat a name; make them distinct")
    if absent := [item for item in items if item not in index]:
        raise InputError(f'"{absent[0]}" is not a column of X or similarity; pass a DataFrame that has it')
    if len(index) > n_features:
        raise InputError(
            f"there are {len(index)} different names, but n_features is {n_features}; "
            "give the number of features that the lists were chosen from"
        )
    return [np.array([index[item] for item in features], dtype=np.intp) for features in lists]


def _matrix(name: str, given: Any, rows: int | None, columns: int) -> np.ndarray:
    try:
        matrix = np.asarray(given, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be a dense matrix of numbers") from error
    if matrix.ndim != 2 or matrix.shape != (rows or len(matrix), columns):
        raise InputError(f"{name} has shape {matrix.shape}, but must be {rows or 'samples'} x {columns}")
    return matrix


def _scores(measure: str, given: Any, lists: list[Any], indices: list[np.ndarray], p: int) -> np.ndarray:
    if given is not None:
        if isinstance(given, list | tuple) and all(hasattr(row, "reindex") for row in given):
            given = _aligned(given)
        return _matrix("scores", given, len(lists), p)
    if measure != "rbo":
        raise InputError(f"{measure} needs every feature's score behind every list; pass scores")
    if any(isinstance(features, Set) for features in lists):
        raise InputError("rbo needs an order; pass lists with the best feature first, not sets")
    scores = np.full((len(lists), p), np.nan)
    for row, features in zip(scores, indices, strict=True):
        row[features] = -np.arange(len(features))
    return scores


def _aligned(rows: Any) -> list[Any]:
    """Put Series of scores in the order of the first, since each may be sorted by its own values."""
    for number, row in enumerate(rows, 1):
        if not row.index.is_unique or set(row.index) != set(rows[0].index):
            raise InputError(f"the scores of list {number} must name each feature of the first list once")
    return [row.reindex(rows[0].index) for row in rows]


def _alike(X: Any, similarity: Any, threshold: float, n_features: int) -> Any:
    from scipy import sparse

    if not isinstance(threshold, Real) or not 0 <= float(threshold) <= 1:
        raise InputError(f"threshold must lie between 0 and 1, not {threshold!r}")
    if X is not None:
        X = _matrix("X", X, None, n_features)
        if len(X) < 3 or not np.isfinite(X).all():
            raise InputError("X needs three or more samples and no missing or infinite value")
        return correlated(X, threshold)
    matrix = _matrix("similarity", similarity, n_features, n_features)
    if not (np.allclose(matrix, matrix.T) and np.allclose(matrix, matrix.clip(0, 1))):
        raise InputError("similarity must be symmetric, with values from 0 to 1; take absolute correlations")
    return sparse.csr_array(np.where(matrix >= threshold, matrix, 0))
