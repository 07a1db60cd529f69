"""A user's code as a `Selector`: what all adapters share, and the one for a Python function."""

import inspect
from collections.abc import Callable, Collection
from dataclasses import field
from functools import partial
from numbers import Integral
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
from sklearn import feature_selection
from sklearn.base import clone

from featstab.selectors.answers import FEWEST_SCORES, as_scores, likely_mistakes
from featstab.selectors.base import Selector, parameters
from featstab.selectors.plugins.alignment import aligned, tables_in
from featstab.stats.outcome import KINDS, Kind
from featstab.support.errors import InputError, unknown

T = TypeVar("T")

SEED_NAMES = ("random_state", "seed", "random_seed", "rng")
#: A function that names one of these arguments is given it in every fit, as it is given a seed.
OFFERED = ("groups", "features", "covariates", "network")
#: What an author may declare about a plug-in, as a parameter or as an attribute of a function.
DECLARATIONS = ("stochastic", "binary_only", "outcomes", "takes_counts")
#: Code made for quantities sees each class against the rest, since the numbers of three classes are none.
FOR_QUANTITIES: dict[str, Any] = {"outcomes": ("classes", "continuous"), "binary_only": True}
REGRESSION_SCORES = (
    feature_selection.f_regression,
    feature_selection.r_regression,
    feature_selection.mutual_info_regression,
)
#: Scores seem signed if more than this share of their total size has the sign of the genes' effects.
SEEMS_SIGNED = 0.5
#: They are signed if, added to the scores of the opposite outcome, less than this share of them is left.
CANCELLED = 0.25
#: Survival has no opposite to try, so the signs alone must agree this well, above and below zero.
SURELY_SIGNED = 0.9
ONE_DIRECTION = (
    "Its scores are signed: {}, so genes that go the other way rank last. Return the absolute value, "
    "unless one direction is what you want."
)


@parameters
class Adapter(Selector):
    """A selector that wraps a user's code. What is declared about the code are its parameters."""

    stochastic: bool = False  # type: ignore[misc]
    binary_only: bool = False  # type: ignore[misc]
    outcomes: tuple[Kind, ...] = ("classes",)  # type: ignore[misc]
    takes_counts: bool = False  # type: ignore[misc]
    needs_network: bool = False  # type: ignore[misc]
    network: Any = None

    #: How its author declares a kind of outcome.
    declaration: ClassVar[str] = 'give it the parameter outcomes = "{kind}"'

    @property
    def inside(self) -> Any:
        """Give the code, or its name."""
        raise NotImplementedError

    def asks_for(self) -> Collection[str]:
        """Name the code's arguments."""
        return ()

    def arguments(self) -> dict[str, Any]:
        """Give the code's own parameters, with the defaults of those that were not set."""
        raise NotImplementedError

    def varied(self, params: dict[str, Any]) -> Self:
        """Make a copy in which the code has these parameters."""
        raise NotImplementedError

    def answer(self, X: np.ndarray, y: np.ndarray, seed: int) -> np.ndarray:
        """Call the code, for one score per column or the boolean mask of a set."""
        raise NotImplementedError

    @property
    def takes_network(self) -> bool:  # type: ignore[override]
        return "network" in self.asks_for()

    @property
    def takes_covariates(self) -> bool:  # type: ignore[override]
        return "covariates" in self.asks_for()

    def aligned(self, value: T) -> T:
        """Put the tables in `value` in the order of the columns, if these have IDs."""
        named = self.feature_ids is not None or "feature_names_in_" in vars(self)
        return aligned(value, self.features_) if named else value

    def score_features(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        seed = fit_seed(self)
        if self.takes_counts and self.covariates_ is not None and not self.takes_covariates:
            self.notices_.append("It takes raw counts and no `covariates`, so nothing is adjusted for.")
        scores = self.answer(X, y, seed)
        if scores.dtype != bool and scores.shape == (X.shape[1],):
            scores = scores.astype(float)
            found = [*self._likely_mistakes(scores), *self._one_direction(scores, X, y, seed)]
            self.notices_ += [notice for notice in found if notice not in self.notices_]
        return scores

    def _likely_mistakes(self, scores: np.ndarray) -> list[str]:
        return likely_mistakes(scores)

    def _one_direction(self, scores: np.ndarray, X: np.ndarray, y: np.ndarray, seed: int) -> list[str]:
        """Warn if the scores have the effects' signs. The code is called again only if they seem to."""
        scores, kind = np.nan_to_num(scores, posinf=0, neginf=0), self.outcome_.kind
        if not scores.min() < 0 < scores.max() or (kind == "classes" and y.max() > 1):
            return []
        along = self.outcome_.regressors[:, 0] if kind == "survival" else y - y.mean()
        agreeing = scores * np.sign(along @ X)
        if kind == "survival":
            sides = [agreeing[side] for side in (scores > 0, scores < 0)]
            if all(len(side) >= FEWEST_SCORES and _agree(side, SURELY_SIGNED) for side in sides):
                return [ONE_DIRECTION.format("their sign follows the direction of the risk")]
            return []
        if not _agree(agreeing, SEEMS_SIGNED):
            return []
        opposite = self.answer(X, 1 - y if kind == "classes" else -y, seed)
        left = scores + np.nan_to_num(opposite.astype(float), posinf=0, neginf=0)
        if abs(left).sum() >= CANCELLED * abs(scores).sum():
            return []
        change = "swapping the classes" if kind == "classes" else "negating the outcome"
        return [ONE_DIRECTION.format(f"{change} only flips their sign")]


def _agree(values: np.ndarray, share: float) -> bool:
    """Tell whether the values share a sign so far that their sum keeps more than this share of their size."""
    return bool(abs(values.sum()) > share * abs(values).sum())


@parameters
class FunctionSelector(Adapter):
    """`function(X, y, **options)`, which also gets a seed and whatever it names of `OFFERED`."""

    function: Callable[..., Any]
    options: dict[str, Any] = field(default_factory=dict)

    declaration = 'add the line {name}.outcomes = "{kind}" below the function'

    @property
    def inside(self) -> Any:
        return self.function

    def asks_for(self) -> Collection[str]:
        return _keywords(self.function).keys()

    def arguments(self) -> dict[str, Any]:
        defaults = {
            name: keyword.default
            for name, keyword in _keywords(self.function).items()
            if keyword.default is not keyword.empty and name not in (*SEED_NAMES, *OFFERED)
        }
        return defaults | self.options

    def varied(self, params: dict[str, Any]) -> Self:
        return clone(self).set_params(options=adapt_function(self.function, self.options | params).options)

    def answer(self, X: np.ndarray, y: np.ndarray, seed: int) -> np.ndarray:
        function, options = self.aligned((self.function, self.options))
        wanted = offered(self, self.asks_for())
        if self.network is not None and self.takes_network:
            wanted["network"] = self.network.copy()
        answer = seeded(function, seed)(X, y, **wanted, **options)
        if self.function is feature_selection.r_regression:
            return np.abs(answer)
        knows_ids = "features" in wanted or (type(answer) is not np.ndarray and bool(tables_in(self)))
        return as_scores(answer, X.shape[1], lambda: self.features_, knows_ids)


def fit_seed(selector: Selector) -> int:
    """Give the seed that a user's code gets while this selector is fitted."""
    given = selector.random_state
    return int(given) % 2**32 if isinstance(given, Integral) else int(selector.rng_.integers(2**31))


def offered(selector: Selector, names: Collection[str]) -> dict[str, Any]:
    """Copy what the selector knows of its samples and columns, for the arguments with these names."""
    known = {"groups": selector.groups_, "covariates": selector.covariates_}
    if selector.takes_pairs:
        known["pairs"] = selector.pairs_
    if "features" in names:
        known["features"] = np.array([str(name) for name in selector.features_], dtype=object)
    return {name: None if value is None else value.copy() for name, value in known.items() if name in names}


def adapt_function(function: Callable[..., Any], params: dict[str, Any]) -> FunctionSelector:
    """Make a selector of `function(X, y)`, with `params` as its keyword arguments."""
    label = getattr(function, "__name__", type(function).__name__)
    keywords = _keywords(function)
    own, options = split_parameters(params, takes_k="k" in keywords)
    supplied = dict.fromkeys(keywords.keys() & {*SEED_NAMES, *OFFERED})
    try:
        inspect.signature(function).bind(None, None, **supplied, **options)
    except TypeError as error:
        advice = f". For raw counts as X, set {label}.takes_counts = True" if "'counts'" in str(error) else ""
        raise InputError(
            f"{label}{inspect.signature(function)} cannot be called with X, y and the parameters given "
            f"({', '.join(options) or 'none'}): {error}{advice}"
        ) from None
    inferred: dict[str, Any] = {
        "stochastic": takes_seed(function),
        "needs_network": "network" in keywords and keywords["network"].default is inspect.Parameter.empty,
    }
    return FunctionSelector(function=function, options=options, **(inferred | declared_by(function) | own))


def declared_by(code: Any) -> dict[str, Any]:
    """Read the declarations of a function or estimator, and add what is known of scikit-learn's own."""
    inherited = declared_by(code.func) if isinstance(code, partial) else {}
    known = FOR_QUANTITIES if any(code is function for function in REGRESSION_SCORES) else {}
    own = {name: getattr(code, name) for name in DECLARATIONS if hasattr(code, name)}
    return inherited | known | declarations(own)


def declarations(given: dict[str, Any]) -> dict[str, Any]:
    """Pick the `DECLARATIONS` from `given`, and check them."""
    found: dict[str, Any] = {name: bool(given[name]) for name in DECLARATIONS if name in given}
    if "outcomes" in found:
        named = given["outcomes"]
        kinds = list(named) if isinstance(named, list | tuple | set | frozenset) and named else [named]
        for kind in kinds:
            if kind not in KINDS:
                raise unknown("outcome", kind, KINDS)
        found["outcomes"] = tuple(kind for kind in KINDS if kind in kinds)
    return found


def split_parameters(params: dict[str, Any], takes_k: bool = False) -> tuple[dict[str, Any], dict[str, Any]]:
    """Split parameters into the adapter's own and those that pass through to the code inside it."""
    own: dict[str, Any] = {name: params[name] for name in ("k", "random_state", "network") if name in params}
    own |= declarations(params)
    options = {name: params[name] for name in sorted(params) if name not in own or (name == "k" and takes_k)}
    for name in options:
        if name in OFFERED or name.rpartition("__")[2] in (*SEED_NAMES, "groups"):
            raise InputError(f'"{name}" is set anew for every fit, so it cannot be a parameter; remove it')
    return own, options


def refuse_unknown(params: dict[str, Any], known: list[str]) -> None:
    """Raise `InputError` for the first of `params` that is not `known`."""
    for name in params:
        if name not in known:
            raise unknown("parameter", name, known)


def _keywords(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    """Give the function's parameters after X and y."""
    return dict(list(inspect.signature(function).parameters.items())[2:])


def takes_seed(function: Callable[..., Any]) -> bool:
    """Tell whether the function has an argument for the fit's seed."""
    return not _keywords(function).keys().isdisjoint(SEED_NAMES)


def seeded(function: Callable[..., Any], seed: int) -> Callable[..., Any]:
    """Fill in the function's seed argument, if it has one."""
    names = _keywords(function).keys() & SEED_NAMES
    return partial(function, **{n: np.random.default_rng(seed) if n == "rng" else seed for n in names})
