"""A function or a scikit-learn estimator as a `Selector`."""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import field
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
from sklearn import feature_selection
from sklearn.base import clone, is_regressor

from featstab.errors import InputError, unknown
from featstab.selectors.base import Selector, parameters
from featstab.selectors.folds import deal_folds, smallest_class
from featstab.selectors.plugins.importances import read_importances

SEED_NAMES = ("random_state", "seed", "random_seed", "rng")
#: What an author may declare about a plug-in, as a parameter or as an attribute of a function.
DECLARATIONS = ("stochastic", "binary_only")
#: Fewer scores than this may be sorted, or be the numbers from 0 or 1 up, by chance.
TELLING = 10
#: These take the labels for quantities, which the numbers of three classes are not.
REGRESSION_SCORES = (
    feature_selection.f_regression,
    feature_selection.r_regression,
    feature_selection.mutual_info_regression,
)


@parameters
class Adapter(Selector):
    """A selector round foreign code, which answers with scores or with a boolean mask of a set."""

    stochastic: bool = False  # type: ignore[misc]
    binary_only: bool = False  # type: ignore[misc]
    needs_network: bool = False  # type: ignore[misc]
    network: Any = None

    def answer(self, X: np.ndarray, y: np.ndarray, seed: int) -> Any:
        """Call the foreign code."""
        raise NotImplementedError

    def score_features(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        given = self.random_state
        seed = int(given) % 2**32 if isinstance(given, Integral) else int(self.rng_.integers(2**31))
        answer = self.answer(X, y, seed)
        if answer is None:
            raise ValueError("expected one score per feature, got None; is a return statement missing?")
        if isinstance(answer, np.ma.MaskedArray):
            answer = np.where(answer.mask, False if answer.dtype == bool else np.nan, answer.data)
        answer = np.asarray(answer)
        if answer.dtype != bool and answer.shape == (X.shape[1],):
            self.notices_ += self._doubts(answer.astype(float))
        return answer

    def _doubts(self, scores: np.ndarray) -> list[str]:
        """Answers that have the shape of scores, and seldom are."""
        if _is_sorted(scores):
            return [
                "Its scores are sorted. They must be in the order of the columns, or its lists are wrong."
            ]
        if len(scores) >= TELLING and scores.min() in (0, 1) and (np.diff(np.sort(scores)) == 1).all():
            return [
                "Its scores count through the columns, and the highest is taken for the best. If they are "
                "column numbers, or ranks with 1 for the best, its lists are wrong; run `featstab check`."
            ]
        return []


@parameters
class FunctionSelector(Adapter):
    """`function(X, y, **options)`, which also gets a seed, `groups` and `network` if it names them."""

    function: Callable[..., Any]
    options: dict[str, Any] = field(default_factory=dict)

    def answer(self, X: np.ndarray, y: np.ndarray, seed: int) -> Any:
        offered = {"groups": self.groups_.copy()}
        if self.network is not None:
            offered["network"] = self.network.copy()
        wanted = {name: value for name, value in offered.items() if name in _keywords(self.function)}
        answer = _seeded(self.function, seed)(X, y, **wanted, **self.options)
        if isinstance(answer, tuple) and len(answer) == 2 and np.ndim(answer[0]) == 1:
            answer = answer[0]  # scikit-learn's score functions add p-values.
        if hasattr(answer, "sort_index"):
            answer = _in_column_order(answer)
        return np.abs(answer) if self.function is feature_selection.r_regression else answer


@parameters
class EstimatorSelector(Adapter):
    """A scikit-learn estimator, selector or pipeline, fitted afresh with the fit's seed throughout."""

    estimator: Any

    def answer(self, X: np.ndarray, y: np.ndarray, seed: int) -> Any:
        estimator = clone(self.estimator)
        for name, value in estimator.get_params().items():
            own_name = name.rpartition("__")[2]
            if own_name in SEED_NAMES:
                estimator.set_params(**{name: seed})
            elif own_name == "score_func":
                estimator.set_params(**{name: _seeded(value, seed)})
            elif own_name == "cv" and hasattr(value, "random_state"):
                value.random_state = seed
        self._keep_groups_whole(estimator, y)
        estimator.fit(X, y)
        return read_importances(estimator, X.shape[1])

    def _doubts(self, scores: np.ndarray) -> list[str]:
        return []  # Which attribute was read says what the numbers are.

    def _keep_groups_whole(self, estimator: Any, y: np.ndarray) -> None:
        """Give inner cross-validation folds that neither a patient nor a bootstrap's copies straddle."""
        if self.groups_.max() + 1 == len(y):
            return
        tuned = {name.removesuffix("cv"): cv for name, cv in estimator.get_params().items() if _is_cv(name)}
        for owner, cv in tuned.items():
            if any(owner != other and owner.startswith(other) for other in tuned):
                self.notices_.append(
                    f"{owner}cv lies inside another cross-validation and ignores the groups."
                )
                continue
            wanted = cv if isinstance(cv, int) else getattr(cv, "n_splits", 5)
            n_folds = max(2, min(wanted, smallest_class(y, self.groups_)))
            fold = deal_folds(y, self.groups_, n_folds, self.rng_)
            splits = [(np.flatnonzero(fold != f), np.flatnonzero(fold == f)) for f in range(n_folds)]
            estimator.set_params(**{f"{owner}cv": splits})


def adapt_function(function: Callable[..., Any], params: dict[str, Any]) -> FunctionSelector:
    """A selector for `function(X, y)`, with `params` as its keyword arguments."""
    label = getattr(function, "__name__", type(function).__name__)
    keywords = _keywords(function)
    own, options = split_parameters(params, takes_k="k" in keywords)
    supplied = dict.fromkeys(keywords.keys() & {*SEED_NAMES, "groups", "network"})
    try:
        inspect.signature(function).bind(None, None, **supplied, **options)
    except TypeError as error:
        raise InputError(
            f"{label}{inspect.signature(function)} cannot be called with X, y and the parameters given "
            f"({', '.join(options) or 'none'}): {error}"
        ) from None
    inferred: dict[str, Any] = {
        "stochastic": _takes_seed(function),
        "binary_only": function in REGRESSION_SCORES,
        "needs_network": "network" in keywords and keywords["network"].default is inspect.Parameter.empty,
    }
    declared = {name: bool(getattr(function, name)) for name in DECLARATIONS if hasattr(function, name)}
    return FunctionSelector(function=function, options=options, **(inferred | declared | own))


def adapt_estimator(estimator: Any, params: dict[str, Any]) -> EstimatorSelector:
    """A selector for a scikit-learn estimator or its class, with `params` set on a copy of it."""
    is_class = isinstance(estimator, type)
    known = list(inspect.signature(estimator).parameters if is_class else parameters_of(estimator))
    own, options = split_parameters(params, takes_k="k" in known)
    if not is_class or "kwargs" not in known:
        refuse_unknown(options, known)
    try:
        estimator = estimator(**options) if is_class else clone(estimator).set_params(**options)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"the estimator cannot be built: {error}") from error
    parts = [estimator, *(part for part in parameters_of(estimator).values() if _is_estimator(part))]
    inferred: dict[str, Any] = {
        "stochastic": any(_draws_numbers(part) for part in parts),
        "binary_only": any(_regresses(part) for part in _deciding_parts(estimator)),
    }
    return EstimatorSelector(estimator=estimator, **(inferred | own))


def parameters_of(estimator: Any) -> dict[str, Any]:
    """`get_params()`, or `InputError` for a class that breaks scikit-learn's rules for `__init__`."""
    try:
        return estimator.get_params()
    except (AttributeError, RuntimeError) as error:
        raise InputError(
            f"{type(estimator).__name__}: __init__ must name each argument, and keep it unchanged in an "
            f"attribute of the same name ({error})"
        ) from error


def split_parameters(params: dict[str, Any], takes_k: bool = False) -> tuple[dict[str, Any], dict[str, Any]]:
    """The parameters of the adapter, and those that pass through to the code inside it."""
    own = {name: params[name] for name in ("k", "random_state", "network", *DECLARATIONS) if name in params}
    options = {name: params[name] for name in sorted(params) if name not in own or (name == "k" and takes_k)}
    for name in options:
        if name.rpartition("__")[2] in (*SEED_NAMES, "groups"):
            raise InputError(f'"{name}" is set anew for every fit, so it cannot be a parameter; remove it')
    return own, options


def refuse_unknown(params: dict[str, Any], known: list[str]) -> None:
    """Raise `InputError` for the first of `params` that is not `known`."""
    for name in params:
        if name not in known:
            raise unknown("parameter", name, known)


def _is_sorted(scores: np.ndarray) -> bool:
    steps = np.diff(scores[np.isfinite(scores)])
    return bool(np.count_nonzero(steps) >= TELLING and ((steps >= 0).all() or (steps <= 0).all()))


def _in_column_order(series: Any) -> Any:
    """A pandas Series may come sorted by score."""
    if set(series.index) == set(range(len(series))):
        return series.sort_index()
    if series.ndim == 1 and _is_sorted(series.to_numpy(dtype=float)):
        raise ValueError(
            "the Series is sorted by score, and its index is not the column numbers; return it unsorted"
        )
    return series


def _keywords(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    """The parameters that follow X and y."""
    return dict(list(inspect.signature(function).parameters.items())[2:])


def _takes_seed(function: Callable[..., Any]) -> bool:
    return not _keywords(function).keys().isdisjoint(SEED_NAMES)


def _seeded(function: Callable[..., Any], seed: int) -> Callable[..., Any]:
    names = _keywords(function).keys() & SEED_NAMES
    return partial(function, **{n: np.random.default_rng(seed) if n == "rng" else seed for n in names})


def _is_cv(name: str) -> bool:
    return name.rpartition("__")[2] == "cv"


def _is_estimator(value: Any) -> bool:
    return hasattr(value, "get_params") and not isinstance(value, type)


def _draws_numbers(estimator: Any) -> bool:
    """Whether this estimator, the ones inside it aside, uses its seed. Many take one and never do."""
    if isinstance(estimator, Selector):
        return estimator.stochastic
    params = estimator.get_params(deep=False)
    cv = params.get("cv")
    if hasattr(cv, "random_state") and getattr(cv, "shuffle", True):
        return True
    if "score_func" in params:
        return _takes_seed(params["score_func"])
    if params.keys().isdisjoint(SEED_NAMES):
        return False
    family = type(estimator).__module__
    if family.startswith("sklearn.svm"):
        return bool(params.get("dual", False))
    if family.startswith("sklearn.linear_model") and params.keys() & {"solver", "selection"}:
        return params.get("solver") in ("sag", "saga", "liblinear") or params.get("selection") == "random"
    return True


def _deciding_parts(estimator: Any) -> Iterator[Any]:
    """The estimator and those inside it that see the labels in order to judge features."""
    yield estimator
    steps = [step for _, step in getattr(estimator, "steps", ())]
    for part in steps or [getattr(estimator, "estimator", None)]:
        if _is_estimator(part):
            yield from _deciding_parts(part)


def _regresses(estimator: Any) -> bool:
    if getattr(estimator, "score_func", None) in REGRESSION_SCORES:
        return True
    return hasattr(estimator, "__sklearn_tags__") and is_regressor(estimator)
