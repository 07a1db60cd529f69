"""Does a selector keep the contract? A few fits on small data with planted genes tell."""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import cloudpickle
import numpy as np
from scipy import sparse
from sklearn.base import clone

from featstab.errors import InputError
from featstab.selectors.base import Selector
from featstab.selectors.fit import Fit, subset
from featstab.selectors.plugins.adapters import EstimatorSelector
from featstab.selectors.plugins.fingerprint import fingerprint
from featstab.selectors.registry import get_selector, is_plugin

SAMPLES, FEATURES, PLANTED = 60, 120, 10
#: The planted genes, spread evenly over the columns. Every second one is raised, and the others lowered.
GENES = np.arange(PLANTED) * (FEATURES // PLANTED) + 5


class Finding(NamedTuple):
    """The outcome of one check. A failure's message says what to change."""

    name: str
    passed: bool
    message: str


@dataclass(frozen=True)
class Trial:
    """One fit, and whether it changed the arrays that it was given."""

    fit: Fit
    changed_input: bool


def check(reference: Any, /, **params: Any) -> list[Finding]:
    """Test a selector. One that cannot be built, or cannot run here, raises `InputError`."""
    selector = get_selector(reference, **params)
    selector.check_parameters()
    if reason := selector.unavailable():
        raise InputError(reason)
    states = np.random.get_state(), random.getstate()
    try:
        return list(_findings(selector))
    finally:
        np.random.set_state(states[0])
        random.setstate(states[1])


def _findings(selector: Selector) -> Iterator[Finding]:
    try:
        fingerprint(selector)
        selector = cloudpickle.loads(cloudpickle.dumps(clone(selector)))
    except Exception as error:
        yield Finding("copying", False, f"It cannot be copied to a worker process ({_said(error)}).")
        return
    yield Finding("copying", True, "It can be copied to a worker process.")
    try:
        first = _trial(selector, *_planted(2))
    except Exception as error:
        yield Finding("shape", False, f"On {SAMPLES} samples x {FEATURES} features: {_said(error)}.")
        return
    yield Finding("shape", True, "It gives one score per feature.")
    yield _nan(selector, first.fit)
    yield _finding(
        "input",
        first.changed_input and is_plugin(selector) and "It changes X or y in place; work on a copy.",
        "It does no harm to X and y.",
    )
    yield _finding("direction", _direction(first.fit), "Planted genes rank first.")
    later = {
        "seed": (_seed, "Its randomness, if any, is declared and follows the seed."),
        "column order": (_column_order, "The order of the columns does not decide the ranking."),
        "constant features": (_constant_features, "It copes with constant features."),
        "three classes": (_three_classes, "It finds the genes of a third class."),
    }
    if is_plugin(selector) and hasattr(selector, "predict") and not selector.needs_network:
        later["predict"] = (_predict, "Its `predict` gives one label per sample.")
    for name, (test, success) in later.items():
        try:
            yield _finding(name, test(selector, first.fit), success)
        except Exception as error:
            yield Finding(name, False, f"The fit failed ({_said(error)}).")


def _finding(name: str, fault: str | bool | None, success: str) -> Finding:
    return Finding(name, not fault, str(fault or success))


def _said(error: Exception) -> str:
    return f"{type(error).__name__}: {str(error).strip()}"


def _planted(classes: int) -> tuple[np.ndarray, np.ndarray]:
    """Log-scale expression in which `GENES` mark the last class."""
    y = np.arange(SAMPLES) % classes
    X = np.random.default_rng(0).normal(8, 1, (SAMPLES, FEATURES))
    X[:, GENES] += np.outer(y == classes - 1, np.resize([2.0, -2.0], PLANTED))
    return X, y


def _trial(selector: Selector, X: np.ndarray, y: np.ndarray, seed: int = 1, reverse: bool = False) -> Trial:
    """Fit as a run does, watching the arrays that reach `score_features`."""
    columns = np.arange(FEATURES)[:: -1 if reverse else 1]
    fitted, changes = clone(selector), []
    fitted.random_state = seed
    if selector.needs_network:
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
    np.random.seed(seed)
    random.seed(seed)
    fit = fitted.fit(X[:, columns], y.copy(), groups=np.arange(SAMPLES)).fit_
    return Trial(Fit(fit.scores[columns]) if reverse else fit, any(changes))


def _nan(selector: Selector, fit: Fit) -> Finding:
    count = int(np.isnan(fit.scores).sum())
    # A pipeline marks so the features that one of its steps removed.
    deliberate = isinstance(selector, EstimatorSelector) and hasattr(selector.estimator, "steps")
    fault = f"{count} of {FEATURES} ordinary features got NaN, and would rank last; give each a number."
    return _finding("NaN", count > 0 and not deliberate and fault, "No feature lacks a score by accident.")


def _finds_planted(fit: Fit) -> bool:
    """Whether the planted genes rank well on average, or else fill a sparse selector's short list."""
    if fit.ranks[GENES].mean() < FEATURES / 4:
        return True
    best = subset(fit, PLANTED)
    listed = best.features[~best.tied]
    found, by_chance = np.isin(listed, GENES).sum(), len(listed) * PLANTED / FEATURES
    return bool(found > by_chance and found >= min(len(listed), PLANTED) / 2)


def _direction(fit: Fit) -> str | None:
    raised, lowered = (fit.ranks[GENES[start::2]].mean() / FEATURES > 0.75 for start in (0, 1))
    if raised and lowered:
        return "Planted genes rank last. Higher must be better: negate p-values, ranks and errors."
    if raised or lowered:
        way = "higher" if raised else "lower"
        return f"Genes that are {way} in the second class rank last. Return the absolute value."
    if not _finds_planted(fit):
        return "Planted genes do not rank first. Return scores in column order, not indices or sorted scores."
    return None


def _same(one: Fit, other: Fit) -> bool:
    return bool(np.allclose(one.scores, other.scores, rtol=1e-9, atol=0, equal_nan=True))


def _seed(selector: Selector, first: Fit) -> str | None:
    X, y = _planted(2)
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
            "It is declared random, but four seeds gave the same scores. A fixed seed inside it would "
            "make it look more stable than it is."
        )
    return None


def _column_order(selector: Selector, first: Fit) -> str | None:
    X, y = _planted(2)
    mirrored = _trial(selector, X, y, reverse=True).fit
    # What the data decide cancels in this difference; a preference for early columns is left as a trend.
    shift = first.ranks - mirrored.ranks
    trend = abs(np.corrcoef(shift, np.arange(FEATURES))[0, 1]) if shift.any() else 0.0
    steady = not selector.stochastic and _same(first, _trial(selector, X, y, seed=2).fit)
    # An iterative solver may swap two neighbours that nearly tie.
    if trend > 4.5 / np.sqrt(FEATURES) or (steady and np.abs(shift).max() > 2):
        return (
            "Reversing the columns changes the ranking. Leave ties tied: breaking them by position makes "
            "lists agree for no reason."
        )
    return None


def _constant_features(selector: Selector, first: Fit) -> str | None:
    X, y = _planted(2)
    X[:, :2] = 8.0, 0.0
    with np.errstate(all="ignore"):
        fit = _trial(selector, X, y).fit
    spoiled = _finds_planted(first) and not _finds_planted(fit)
    return "A constant feature spoils the scores of the others; guard any division by its spread." * spoiled


def _predict(selector: Selector, first: Fit) -> str | None:
    X, y = _planted(2)
    predicted = np.asarray(clone(selector).fit(X, y).predict(X))
    if predicted.shape != y.shape or not np.isin(predicted, y).all():
        return "`predict` must give one label from `self.classes_` per sample, not probabilities or a table."
    return None


def _three_classes(selector: Selector, first: Fit) -> str | None:
    if _finds_planted(first) and not _finds_planted(_trial(selector, *_planted(3)).fit):
        return "It misses the genes of a third class. If it is made for two, set `binary_only = True`."
    return None
