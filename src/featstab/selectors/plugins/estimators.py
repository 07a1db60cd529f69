"""A scikit-learn or scikit-survival estimator as a `Selector`."""

import inspect
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.feature_selection import VarianceThreshold

from featstab.selectors.base import Selector, parameters
from featstab.selectors.folds import deal_folds, smallest_class
from featstab.selectors.plugins.adapters import (
    FOR_QUANTITIES,
    SEED_NAMES,
    Adapter,
    declared_by,
    refuse_unknown,
    seeded,
    split_parameters,
    takes_seed,
)
from featstab.selectors.plugins.importances import read_importances
from featstab.stats.outcome import KINDS, Kind
from featstab.support.errors import InputError


@parameters
class EstimatorSelector(Adapter):
    """An estimator, selector or pipeline, fitted afresh with the fit's seed throughout."""

    estimator: Any

    @property
    def inside(self) -> Any:
        return self.estimator

    def arguments(self) -> dict[str, Any]:
        given = self.estimator.get_params(deep=False)
        return {name: value for name, value in given.items() if name not in SEED_NAMES}

    def varied(self, params: dict[str, Any]) -> Self:
        changed = adapt_estimator(self.estimator, params)
        stochastic = self.stochastic or changed.stochastic
        return clone(self).set_params(estimator=changed.estimator, stochastic=stochastic)

    def answer(self, X: np.ndarray, y: np.ndarray, seed: int) -> Any:
        estimator = clone(self.aligned(self.estimator))
        for name, value in estimator.get_params().items():
            own_name = name.rpartition("__")[2]
            if own_name in SEED_NAMES:
                estimator.set_params(**{name: seed})
            elif own_name == "score_func":
                estimator.set_params(**{name: seeded(value, seed)})
            elif own_name == "cv" and hasattr(value, "random_state"):
                value.random_state = seed
        self._keep_groups_whole(estimator, y if self.outcome_.kind == "classes" else self.outcome_.strata)
        estimator.fit(X, y)
        return read_importances(estimator, self.features_)

    def _likely_mistakes(self, scores: np.ndarray) -> list[str]:
        return []  # The attribute that was read already says what the numbers mean.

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


def adapt_estimator(estimator: Any, params: dict[str, Any]) -> EstimatorSelector:
    """Make a selector of a scikit-learn estimator or its class, with `params` set on a copy of it."""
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
    deciding = [traits for part in _deciding_parts(estimator) if (traits := _traits(part))]
    wanted = [traits.get("outcomes", ("classes",)) for traits in deciding] or [("classes",)]
    inferred: dict[str, Any] = {
        "stochastic": any(_draws_numbers(part) for part in parts),
        "binary_only": any(traits.get("binary_only") for traits in deciding),
        "takes_counts": any(traits.get("takes_counts") for traits in deciding),
        "outcomes": tuple(kind for kind in KINDS if all(kind in kinds for kinds in wanted)) or wanted[-1],
    }
    return EstimatorSelector(estimator=estimator, **(inferred | own))


def parameters_of(estimator: Any) -> dict[str, Any]:
    """Call `get_params()`, or raise `InputError` if `__init__` breaks scikit-learn's rules."""
    try:
        return estimator.get_params()
    except (AttributeError, RuntimeError) as error:
        raise InputError(
            f"{type(estimator).__name__}: __init__ must name each argument, and keep it unchanged in an "
            f"attribute of the same name ({error})"
        ) from error


def _is_cv(name: str) -> bool:
    return name.rpartition("__")[2] == "cv"


def _is_estimator(value: Any) -> bool:
    return hasattr(value, "get_params") and not isinstance(value, type)


def _draws_numbers(estimator: Any) -> bool:
    """Tell whether this estimator, the ones inside it aside, uses its seed. Many take one and never do."""
    if isinstance(estimator, Selector):
        return estimator.stochastic
    params = estimator.get_params(deep=False)
    cv = params.get("cv")
    if hasattr(cv, "random_state") and getattr(cv, "shuffle", True):
        return True
    if "score_func" in params:
        return takes_seed(params["score_func"])
    if params.keys().isdisjoint(SEED_NAMES):
        return False
    family = type(estimator).__module__
    if family.startswith("sklearn.svm"):
        return bool(params.get("dual", False))
    if family.startswith("sklearn.linear_model") and params.keys() & {"solver", "selection"}:
        return params.get("solver") in ("sag", "saga", "liblinear") or params.get("selection") == "random"
    return True


def _deciding_parts(estimator: Any) -> Iterator[Any]:
    """Yield the estimator and those inside it that see the labels in order to judge features."""
    yield estimator
    steps = [step for _, step in getattr(estimator, "steps", ())]
    for part in steps or [getattr(estimator, "estimator", None)]:
        if _is_estimator(part):
            yield from _deciding_parts(part)


def _traits(estimator: Any) -> dict[str, Any]:
    """Find which outcomes and values this estimator takes, leaving aside those inside it."""
    if isinstance(estimator, Selector):
        can = estimator.capabilities
        return {"outcomes": can.outcomes, "takes_counts": can.counts}
    return _by_family(estimator) | declared_by(estimator)


def _by_family(estimator: Any) -> dict[str, Any]:
    outcomes: tuple[Kind, ...] = ()
    if (function := getattr(estimator, "score_func", None)) is not None:
        return {"outcomes": ("classes",)} | declared_by(function)
    if hasattr(estimator, "steps") or _is_estimator(getattr(estimator, "estimator", None)):
        return {}
    if any(cls.__name__ == "SurvivalAnalysisMixin" for cls in type(estimator).__mro__):
        outcomes = ("survival",)
    elif isinstance(estimator, VarianceThreshold):
        outcomes = KINDS
    elif hasattr(estimator, "__sklearn_tags__") and is_regressor(estimator):
        return FOR_QUANTITIES
    elif hasattr(estimator, "__sklearn_tags__") and is_classifier(estimator):
        outcomes = ("classes",)
    return {"outcomes": outcomes} if outcomes else {}
