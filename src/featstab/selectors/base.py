"""The contract that every selector keeps."""

from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, ClassVar, Self, TypeVar, dataclass_transform

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from featstab.errors import InputError
from featstab.selectors.fit import Fit, at_size, subset
from featstab.selectors.ranking import lexical_midranks, midranks

T = TypeVar("T")


@dataclass_transform(kw_only_default=True, eq_default=False)
def parameters(cls: type[T]) -> type[T]:
    """Make a class's annotated attributes its scikit-learn parameters, after those that it inherits."""
    return dataclass(eq=False, repr=False, kw_only=True)(cls)


def require_count(name: str, value: object, minimum: int = 1) -> None:
    """Refuse a parameter that is not a whole number of at least `minimum`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise InputError(f"{name} must be a whole number of at least {minimum}, not {value!r}")


@parameters
class Selector(SelectorMixin, BaseEstimator):
    """A feature selector: a scikit-learn transformer defined by `score_features` alone.

    After `fit`, `scores_` holds the method's scores and `ranking_` a rank for each feature, 1 for the
    best. Ties are broken at random, and constant features and NaN scores come last. `get_support` and
    `transform` keep the best `k`.

    While `score_features` runs it may use `rng_` (a seeded generator), `groups_` (samples with equal
    values must stay on one side of any inner split) and `notices_` (sentences for the user). A selector
    with a model of its own may add `predict(X)`, which returns labels from `classes_`, and
    `explain(X, y)`, which returns samples x features relevance.
    """

    k: int | str = 50
    random_state: Any = None

    stochastic: ClassVar[bool] = False
    binary_only: ClassVar[bool] = False
    needs_network: ClassVar[bool] = False
    #: Rough CPU seconds for one fit on a million values; long fits are started first.
    cost: ClassVar[float] = 1.0

    def score_features(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        """One score per column of X (samples x features) for classes 0..K-1; higher is better.

        A selector that yields only a set returns a boolean mask.
        """
        raise NotImplementedError(f"{type(self).__name__} must define score_features(self, X, y)")

    def check_parameters(self) -> None:
        """Raise `InputError` for a bad parameter. A suite calls this before any fit."""

    def is_stochastic(self, y: np.ndarray) -> bool:
        """Whether the seed matters for these labels. Override it if that depends on them."""
        return self.stochastic

    def unavailable(self) -> str | None:
        """Why this selector cannot run here and what would fix that, or None if it can."""
        return None

    def memory(self, n_samples: int, n_features: int) -> int:
        """Rough peak bytes of one fit, which limits how many run at once."""
        return 8 * 8 * n_samples * n_features

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Score and rank the features of X for labels of any kind."""
        X, y = self._begin(X, y, groups)
        if self.binary_only and len(self.classes_) > 2:
            scores = self._one_against_rest(X, y)
        else:
            scores = self._scores(X, y)
        return self._finish(scores)

    def _begin(self, X: Any, y: Any, groups: Any) -> tuple[np.ndarray, np.ndarray]:
        if self.k != "all":
            require_count("k", self.k)
        self.check_parameters()
        X, y = validate_data(self, X, y, dtype=np.float64, order="C", copy=True, ensure_min_samples=2)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError(f'the labels hold one class ("{self.classes_[0]}"); at least two are needed')
        if self.needs_network:
            self._check_network(X.shape[1])
        self.groups_ = np.arange(len(y)) if groups is None else np.unique(groups, return_inverse=True)[1]
        if len(self.groups_) != len(y):
            raise InputError(f"groups has {len(self.groups_)} values for {len(y)} samples")
        self.notices_: list[str] = []
        self._sets: list[np.ndarray] = []
        self.constant_ = (X[0] == X).all(axis=0)
        seed = self.random_state
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31)
        self.rng_ = np.random.default_rng(int(seed))
        self._tie_seed = int(self.rng_.integers(2**63))
        return X, codes

    def _check_network(self, n_features: int) -> None:
        network: Any = getattr(self, "network", None)
        if network is None:
            raise InputError(f"{type(self).__name__} needs network=, an adjacency matrix in column order")
        if (shape := sparse.csr_array(network).shape) != (n_features, n_features):
            raise InputError(f"the network is {shape[0]} x {shape[1]}, but X has {n_features} features")

    def _scores(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        answer = np.asarray(self.score_features(X, y))
        if answer.dtype == bool:
            self._sets.append(answer.copy())
        scores = answer.astype(np.float64)
        if scores.shape != self.constant_.shape:
            raise ValueError(
                f"expected one score per feature, shape {self.constant_.shape}, got {scores.shape}"
            )
        if np.isnan(scores).all() and not self.constant_.all():
            raise ValueError("every score is NaN")
        return scores

    def _one_against_rest(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Order features by their best mid-rank over the classes, then their second best, and so on."""
        per_class = self._score_classes(X, [y == c for c in range(len(self.classes_))])
        ranks = [midranks(np.where(self.constant_, np.nan, scores)) for scores in per_class]
        return -lexical_midranks(np.sort(ranks, axis=0))

    def _score_classes(self, X: np.ndarray, members: list[np.ndarray]) -> list[np.ndarray]:
        """Scores for each mask of samples against the rest. A selector can override this to share work."""
        return [self._scores(X.copy(), member.astype(np.intp)) for member in members]

    def _record(self, scores: np.ndarray) -> Fit:
        """The `Fit` for these scores. A selector whose lists are not the top scores overrides this."""
        if not self._sets:
            return Fit(scores)
        # One class against the rest gives a set for each class; the selector's set is their union.
        return Fit(np.where(np.isnan(scores), np.nan, np.sum(self._sets, axis=0)), "set")

    def _finish(self, scores: np.ndarray) -> Self:
        self.scores_ = scores
        record = self._record(np.where(self.constant_, np.nan, scores))
        self.fit_ = replace(record, tie_seed=self._tie_seed)
        self.ranking_ = np.empty(len(scores), dtype=np.int64)
        self.ranking_[at_size(self.fit_, self._size()).order] = np.arange(1, len(scores) + 1)
        return self

    def _size(self) -> int:
        return len(self.scores_) if self.k == "all" else min(int(self.k), len(self.scores_))

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self, "fit_")
        mask = np.zeros(len(self.scores_), dtype=bool)
        mask[subset(self.fit_, self._size()).features] = True
        return mask

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
