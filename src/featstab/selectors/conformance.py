"""Does a selector keep the contract? A few fits on small data with planted genes tell."""

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import cloudpickle
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone

from featstab.selectors.base import Selector
from featstab.selectors.fit import Fit, subset
from featstab.selectors.plugins.alignment import aligned, tables_in
from featstab.selectors.plugins.estimators import EstimatorSelector
from featstab.selectors.plugins.fingerprint import fingerprint
from featstab.selectors.plugins.seeding import seed_globals
from featstab.selectors.registry import get_selector, is_plugin
from featstab.stats.outcome import SURVIVAL, Kind
from featstab.support.errors import InputError

SAMPLES, FEATURES, PLANTED = 60, 120, 10
#: The planted genes, spread evenly over the columns. Every second one is raised, and the others lowered.
GENES = np.arange(PLANTED) * (FEATURES // PLANTED) + 5
#: Genes rank first if their mean rank is in the top quarter, and last if it is in the bottom one.
FIRST_RANKS, LAST_RANKS = FEATURES / 4, 3 * FEATURES / 4
#: Chance all but never gives a correlation of 4.5 standard errors between column and change of rank.
LARGEST_TREND = 4.5 / np.sqrt(FEATURES)


class CheckResult(NamedTuple):
    """The outcome of one check. A failure's message says what to change."""

    name: str
    passed: bool
    message: str


@dataclass(frozen=True)
class CheckedFit:
    """One fit, and whether it changed the arrays that it was given."""

    fit: Fit
    changed_input: bool


def check(reference: Any, /, **params: Any) -> list[CheckResult]:
    """Test a selector. One that cannot be built, or cannot run here, raises `InputError`."""
    selector = get_selector(reference, **params)
    selector.check_parameters()
    if reason := selector.unavailable():
        raise InputError(reason)
    states = np.random.get_state(), random.getstate()
    try:
        return list(_run_checks(selector))
    finally:
        np.random.set_state(states[0])
        random.setstate(states[1])


def _run_checks(selector: Selector) -> Iterator[CheckResult]:
    try:
        fingerprint(selector)
        selector = cloudpickle.loads(cloudpickle.dumps(clone(selector)))
    except Exception as error:
        yield CheckResult("copying", False, f"It cannot be copied to a worker process ({_described(error)}).")
        return
    yield CheckResult("copying", True, "It can be copied to a worker process.")
    try:
        first = _trial(selector, *_planted(selector))
    except Exception as error:
        yield CheckResult("shape", False, f"On {SAMPLES} samples x {FEATURES} features: {_described(error)}.")
        return
    yield CheckResult("shape", True, "It gives one score per feature.")
    yield _nan(selector, first.fit)
    is_harmful = first.changed_input and is_plugin(selector)
    fault = "It changes X or y in place; work on a copy." if is_harmful else None
    yield _result("input", fault, "It does no harm to X and y.")
    yield _result("direction", _direction(first.fit), "Planted genes rank first.")
    can = selector.capabilities
    later: dict[str, tuple[Callable[[Selector, Fit], str | None], str]] = {
        "seed": (_seed, "Its randomness, if any, is declared and follows the seed."),
        "column order": (_column_order, "The order of the columns does not decide the ranking."),
        "constant features": (_constant_features, "It copes with constant features."),
    }
    if can.outcomes[0] == "classes":
        later["three classes"] = (_three_classes, "It finds the genes of a third class.")
    for kind in can.outcomes[1:]:
        later[kind] = (partial(_other_outcome, kind), f"It finds the genes of a {kind} outcome.")
    if is_plugin(selector) and can.covariates:
        later["covariates"] = (_covariates, "It copes with a factor and a quantity as covariates.")
    if is_plugin(selector) and can.model and not can.network and can.outcomes[0] == "classes":
        later["predict"] = (_predict, "Its `predict` gives one label per sample.")
    for name, (test, success) in later.items():
        try:
            yield _result(name, test(selector, first.fit), success)
        except Exception as error:
            yield CheckResult(name, False, f"The fit failed ({_described(error)}).")


def _result(name: str, fault: str | None, success: str) -> CheckResult:
    return CheckResult(name, not fault, fault or success)


def _described(error: Exception) -> str:
    return f"{type(error).__name__}: {str(error).strip()}"


def _planted(selector: Selector, kind: Kind | None = None, classes: int = 2) -> tuple[np.ndarray, np.ndarray]:
    """Simulate data that the selector takes. `GENES` mark the last class, or follow the outcome."""
    rng = np.random.default_rng(0)
    y = np.arange(SAMPLES) % classes
    X = rng.normal(8, 1, (SAMPLES, FEATURES))
    X[:, GENES] += np.outer(y == classes - 1, np.resize([2.0, -2.0], PLANTED))
    if selector.capabilities.counts:
        X = rng.poisson(2**X).astype(float)
    survival = np.empty(SAMPLES, dtype=SURVIVAL)
    survival["event"], survival["time"] = rng.random(SAMPLES) < 0.8, rng.weibull(3, SAMPLES) * 8 / (1 + 3 * y)
    outcomes = {"classes": y, "continuous": 2 * y + rng.normal(0, 0.5, SAMPLES), "survival": survival}
    return X, outcomes[kind or selector.capabilities.outcomes[0]]


def _ids(selector: Selector) -> np.ndarray:
    """Name the columns, after a table that the selector holds if there is one."""
    indexes = (table.index.unique().map(str) for table in tables_in(selector))
    found = [index[:FEATURES] for index in indexes if len(index) >= FEATURES]
    return np.array(found[0] if found else [f"gene_{j}_at" for j in range(FEATURES)], dtype=object)


def _trial(
    selector: Selector,
    X: np.ndarray,
    y: np.ndarray,
    seed: int = 1,
    reverse: bool = False,
    covariates: pd.DataFrame | None = None,
) -> CheckedFit:
    """Fit a new copy as a run does, watching the arrays that reach `score_features`."""
    columns = np.arange(FEATURES)[:: -1 if reverse else 1]
    ids, changes = _ids(selector)[columns], []
    fitted = aligned(cloudpickle.loads(cloudpickle.dumps(selector)), ids)
    fitted.random_state, fitted.feature_ids = seed, ids
    if selector.capabilities.network:
        chain = np.concatenate([GENES[::2], np.setdiff1d(columns, GENES), GENES[1::2]])
        edges = sparse.csr_array((np.ones(FEATURES - 1), (chain[1:], chain[:-1])), shape=(FEATURES, FEATURES))
        fitted.network = (edges + edges.T)[columns][:, columns]
    score_features = fitted.score_features

    def watched(X: np.ndarray, y: np.ndarray) -> np.ndarray:
        before = X.copy(), y.copy()
        scores = score_features(X, y)
        changes.append(not (np.array_equal(X, before[0]) and np.array_equal(y, before[1])))
        return scores

    fitted.score_features = watched
    seed_globals(seed)
    more = {} if covariates is None else {"covariates": covariates}
    fit = fitted.fit(X[:, columns], y.copy(), groups=np.arange(SAMPLES), **more).fit_
    return CheckedFit(Fit(fit.scores[columns]) if reverse else fit, any(changes))


def _nan(selector: Selector, fit: Fit) -> CheckResult:
    count = int(np.isnan(fit.scores).sum())
    # A pipeline gives NaN to the features that one of its steps removed.
    deliberate = isinstance(selector, EstimatorSelector) and hasattr(selector.estimator, "steps")
    fault = f"{count} of {FEATURES} ordinary features got NaN, and would rank last; give each a number."
    return _result(
        "NaN", fault if count and not deliberate else None, "No feature lacks a score by accident."
    )


def _finds_planted(fit: Fit) -> bool:
    """Tell whether the planted genes rank well on average, or else fill a sparse selector's list."""
    if fit.ranks[GENES].mean() < FIRST_RANKS:
        return True
    best = subset(fit, PLANTED)
    listed = best.features[~best.tied]
    found, by_chance = np.isin(listed, GENES).sum(), len(listed) * PLANTED / FEATURES
    return bool(found > by_chance and found >= min(len(listed), PLANTED) / 2)


def _direction(fit: Fit) -> str | None:
    raised, lowered = (fit.ranks[GENES[start::2]].mean() > LAST_RANKS for start in (0, 1))
    if raised and lowered:
        return "Planted genes rank last. Higher must be better: negate p-values, ranks and errors."
    if raised or lowered:
        way = "higher" if raised else "lower"
        return f"Genes that are {way} as the outcome rises rank last. Return the absolute value."
    if not _finds_planted(fit):
        return "Planted genes do not rank first. Return scores in column order, not indices or sorted scores."
    return None


def _same(one: Fit, other: Fit) -> bool:
    return bool(np.allclose(one.scores, other.scores, rtol=1e-9, atol=0, equal_nan=True))


def _seed(selector: Selector, first: Fit) -> str | None:
    X, y = _planted(selector)
    if not _same(first, _trial(selector, X, y).fit):
        return (
            "Two fits with one seed differ, so a run cannot be repeated. Draw from a `seed` or `rng` "
            "argument (in a class, from `self.rng_`)."
        )
    varies = any(not _same(first, _trial(selector, X, y, seed).fit) for seed in range(2, 5))
    if varies and not selector.stochastic:
        return "It is random but does not say so. Take a `seed` argument, or set `stochastic = True`."
    # Estimators are handed the seed at every depth, and may reach one optimum from any start.
    seeded_by_us = isinstance(selector, EstimatorSelector) or not is_plugin(selector)
    if selector.stochastic and not varies and not seeded_by_us:
        return (
            "It is declared random, but four seeds gave the same scores. Use the seed that it is given, "
            "and not a fixed seed of its own."
        )
    return None


def _column_order(selector: Selector, first: Fit) -> str | None:
    X, y = _planted(selector)
    mirrored = _trial(selector, X, y, reverse=True).fit
    # What the data decide cancels in this difference; a preference for early columns is left as a trend.
    shift = first.ranks - mirrored.ranks
    trend = abs(np.corrcoef(shift, np.arange(FEATURES))[0, 1]) if shift.any() else 0.0
    steady = not selector.stochastic and _same(first, _trial(selector, X, y, seed=2).fit)
    # An iterative solver may swap two neighbours that nearly tie.
    if trend > LARGEST_TREND or (steady and np.abs(shift).max() > 2):
        return (
            "Reversing the columns changes the ranking, and a run gives them in a new order in every fit. "
            "Leave ties tied, and find any gene by its ID in `features`, never by its position."
        )
    return None


def _constant_features(selector: Selector, first: Fit) -> str | None:
    X, y = _planted(selector)
    X[:, :2] = 8.0, 0.0
    with np.errstate(all="ignore"):
        fit = _trial(selector, X, y).fit
    if _finds_planted(first) and not _finds_planted(fit):
        return "A constant feature spoils the scores of the others; guard any division by its spread."
    return None


def _predict(selector: Selector, first: Fit) -> str | None:
    X, y = _planted(selector)
    predicted = np.asarray(clone(selector).fit(X, y).predict(X))
    if predicted.shape != y.shape or not np.isin(predicted, y).all():
        return "`predict` must give one label from `self.classes_` per sample, not probabilities or a table."
    return None


def _three_classes(selector: Selector, first: Fit) -> str | None:
    if _finds_planted(first) and not _finds_planted(_trial(selector, *_planted(selector, classes=3)).fit):
        return "It misses the genes of a third class. If it is made for two, set `binary_only = True`."
    return None


def _other_outcome(kind: Kind, selector: Selector, first: Fit) -> str | None:
    return _direction(_trial(selector, *_planted(selector, kind)).fit) if _finds_planted(first) else None


def _covariates(selector: Selector, first: Fit) -> str | None:
    rng = np.random.default_rng(1)
    table = pd.DataFrame({"batch": rng.choice(["a", "b", "c"], SAMPLES), "age": rng.normal(60, 10, SAMPLES)})
    if _finds_planted(first) and not _finds_planted(
        _trial(selector, *_planted(selector), covariates=table).fit
    ):
        return "It misses the planted genes once it is given covariates that have nothing to do with them."
    return None
