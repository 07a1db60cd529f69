"""The contract that every selector keeps."""

from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import Any, ClassVar, Self, TypeVar, dataclass_transform

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from featstab.selectors.answers import as_scores
from featstab.selectors.checks import require_count
from featstab.selectors.fit import Fit, at_size, subset
from featstab.stats.blocks import LazyMatrix, constant_columns
from featstab.stats.covariates import Adjustment
from featstab.stats.linear_model import without_subjects
from featstab.stats.outcome import Kind, Outcome
from featstab.stats.ranking import lexical_midranks, midranks
from featstab.stats.study import find_pairs
from featstab.support.errors import InputError
from featstab.support.wording import listing

T = TypeVar("T")


@dataclass_transform(kw_only_default=True, eq_default=False)
def parameters(cls: type[T]) -> type[T]:
    """Make a class's annotated attributes its scikit-learn parameters, after those that it inherits."""
    return dataclass(eq=False, repr=False, kw_only=True)(cls)


@dataclass(frozen=True)
class Capabilities:
    """What a selector takes and gives. A run knows a selector by these alone."""

    outcomes: tuple[Kind, ...]
    #: It takes raw counts, models the covariates itself, and can use a network.
    counts: bool
    covariates: bool
    network: bool
    needs_network: bool
    #: It learns from the held-out samples too, through `fit_held_out`, so its lists cannot be tested on them.
    held_out: bool
    #: It has `predict(X)`, `explain(X, y)`, and `model_state()` with `restore(state)`.
    model: bool
    explanations: bool
    restorable: bool
    scores_from_model: bool
    control: bool
    #: Its list was fixed beforehand, so no filter may take genes from it.
    fixed: bool


@parameters
class Selector(SelectorMixin, BaseEstimator):
    """A feature selector: a scikit-learn transformer defined by `score_features` alone.

    After `fit`, `scores_` holds the method's scores and `ranking_` a rank for each feature, 1 for the
    best. Ties are broken at random, and constant features and NaN scores come last. `get_support` and
    `transform` keep the best `k`.

    While `score_features` runs it may use `rng_` (a seeded generator), `groups_` (samples with equal
    values must stay on one side of any inner split), `features_` (the columns' IDs), `outcome_`,
    `covariates_`, `pairs_`, `notices_` (sentences for the user) and `details_` (numbers for fits.csv).
    A selector with a model of its own may add `predict(X)`, which returns labels from `classes_`, and
    `explain(X, y)`, which returns samples x features relevance.
    """

    k: int | str = 50
    random_state: Any = None

    stochastic: ClassVar[bool] = False
    binary_only: ClassVar[bool] = False
    needs_network: ClassVar[bool] = False
    #: It uses a network where there is one, and also runs without.
    takes_network: ClassVar[bool] = False
    #: Its lists mean little without those on a rewired network, so a suite runs it on both.
    needs_rewired_twin: ClassVar[bool] = False
    #: If it has `predict`, its scores rest on that model, and mean nothing where that has not learned.
    scores_from_model: ClassVar[bool] = True
    outcomes: ClassVar[tuple[Kind, ...]] = ("classes",)
    #: X holds raw read counts in place of log values, and is never adjusted.
    takes_counts: ClassVar[bool] = False
    #: It puts `covariates_`, or `pairs_`, into its own model. Otherwise their effects are taken out of X.
    takes_covariates: ClassVar[bool] = False
    takes_pairs: ClassVar[bool] = False
    #: It ignores the outcome, and serves only as a yardstick for the others.
    control: ClassVar[bool] = False
    #: It gives one list whatever the data.
    fixed: ClassVar[bool] = False
    #: A suite goes on without it where it is `unavailable`.
    optional: ClassVar[bool] = False
    uses_held_out: ClassVar[bool] = False
    #: It reads X through `by_blocks`, so a run gives it a `LazyMatrix` and saves the copy.
    _reads_blocks: ClassVar[bool] = False
    #: Rough CPU seconds for one fit on a million values; long fits are started first.
    cost: ClassVar[float] = 1.0

    # A run sets these before a fit. They are no parameters.
    #: The IDs of the columns, where X is a bare array.
    feature_ids = None  # type: np.ndarray | None
    #: Selectors that are given one dict share the models and explanations that they have in common.
    workspace = None  # type: dict[Any, Any] | None
    #: It lasts from fit to fit, so only built-in selectors get one. It may save time, and change no score.
    memo = None  # type: dict[Any, Any] | None

    @property
    def capabilities(self) -> Capabilities:
        """Collect what this selector declares, by its attributes and by its optional methods."""
        model, explanations, restorable = (hasattr(self, name) for name in ("predict", "explain", "restore"))
        return Capabilities(
            outcomes=(self.outcomes,) if isinstance(self.outcomes, str) else tuple(self.outcomes),
            counts=self.takes_counts,
            covariates=self.takes_covariates,
            network=self.needs_network or self.takes_network,
            needs_network=self.needs_network,
            held_out=self.uses_held_out,
            model=model,
            explanations=explanations,
            restorable=restorable,
            scores_from_model=self.scores_from_model,
            control=self.control,
            fixed=self.fixed,
        )

    def score_features(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Score each feature; higher is better. A selector that yields only a set returns a boolean mask.

        Args:
            X: Samples x features.
            y: Classes as 0..K-1, a quantity as floats, or survival with the fields `event` and `time`.
        """
        raise NotImplementedError(f"{type(self).__name__} must define score_features(self, X, y)")

    def check_parameters(self) -> None:
        """Raise `InputError` for a bad parameter. A suite calls this before any fit."""

    def serve(self, sizes: list[int]) -> None:
        """Get ready for lists of these sizes, if its ranking depends on them. A suite calls this first."""

    def fingerprint_parts(self) -> dict[str, Any]:
        """Name what decides its scores besides its code and parameters, such as a program's version."""
        return {}

    def is_stochastic(self, y: np.ndarray) -> bool:
        """Tell whether the seed matters for the outcome `y`. Override it if that depends on the outcome."""
        return self.stochastic

    def training_key(self) -> str | None:
        """Give the same text for selectors that explain one trained model, and so share its seed."""
        return None

    def unavailable(self) -> str | None:
        """Say why this selector cannot run here and what would fix that, or return None if it can."""
        return None

    def memory(self, n_samples: int, n_features: int) -> int:
        """Estimate the peak bytes of one fit on data of this shape, which limits how many run at once."""
        return 8 * (2 if self._reads_blocks else 8) * n_samples * n_features

    def most_workers(self, n_samples: int, n_features: int) -> int | None:
        """Count the fits that one machine can hold at once, if anything but memory limits that."""
        return None

    def fit(self, X: Any, y: Any, groups: Any = None, covariates: Any = None) -> Self:
        """Score and rank the features of X.

        Args:
            X: Samples x features, on a log scale unless the selector takes counts.
            y: Labels, floats, or a structured array or table with `event` and `time`.
            groups: Each sample's subject.
            covariates: A DataFrame with a row for each sample, whose text columns are factors.
        """
        X, y = self._begin(X, y, groups, covariates)
        if self.binary_only and len(self.outcome_.classes) > 2:
            scores = self._one_against_rest(X, y)
        else:
            scores = self._scores(X, y)
        return self._finish(scores)

    def adjusted(self, X: np.ndarray, covariates: pd.DataFrame | None) -> np.ndarray:
        """Remove the covariates' effects from other samples, as `fit` removed them from its own.

        Args:
            X: Samples x features.
            covariates: A row for each of these samples.
        """
        return X if self.adjustment_ is None else self.adjustment_.apply(X, covariates)

    def _begin(self, X: Any, y: Any, groups: Any, covariates: Any = None) -> tuple[np.ndarray, np.ndarray]:
        """Check the input and set what `score_features` may use. Return the X and y that it is given."""
        if self.k != "all":
            require_count("k", self.k)
        self.check_parameters()
        if isinstance(X, LazyMatrix):  # It is part of a run's dataset, which was checked as a whole.
            self.n_features_in_ = X.shape[1]
        else:
            X = validate_data(self, X, dtype=np.float64, order="C", copy=True, ensure_min_samples=2)
        self._take_outcome(y, len(X))
        if self.needs_network:
            self._check_network(X.shape[1])
        self.groups_ = np.arange(len(X)) if groups is None else np.unique(groups, return_inverse=True)[1]
        if len(self.groups_) != len(X):
            raise InputError(f"groups has {len(self.groups_)} values for {len(X)} samples")
        self.notices_: list[str] = []
        self.details_: dict[str, Any] = {}
        #: CPU time of the work that it took over from the workspace.
        self.reused_seconds_ = 0.0
        self._sets: list[np.ndarray] = []
        self.constant_ = constant_columns(X)
        seed = self.random_state
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31)
        self.rng_ = np.random.default_rng(int(seed))
        self._tie_seed = int(self.rng_.integers(2**63))
        X = X if self._reads_blocks else np.asarray(X)
        return self._adjust(X, covariates), self.outcome_.values.copy()

    @property
    def features_(self) -> np.ndarray:
        """Give the IDs of the fitted columns: x0, x1 and so on if they have none."""
        if self.feature_ids is not None:
            return self.feature_ids
        numbered = np.char.add("x", np.arange(self.n_features_in_).astype(str)).astype(object)
        return getattr(self, "feature_names_in_", numbered)

    def _take_outcome(self, y: Any, n_samples: int) -> None:
        """Set `outcome_` and `classes_`, or refuse a y that this selector cannot take."""
        if y is None:
            raise InputError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        if getattr(y, "dtype", None) == np.dtype(object) and y.ndim == 1:
            y = pd.Series(y).infer_objects()  # Numbers that are held as objects are still numbers.
        kinds = self.capabilities.outcomes
        self.outcome_ = outcome = Outcome.of(y, kinds)
        if outcome.kind not in kinds:
            raise InputError(
                f"{type(self).__name__} takes {listing(kinds)} as its outcome, and this y is {outcome.kind}"
            )
        if len(outcome) != n_samples:
            raise InputError(f"y has {len(outcome)} values for {n_samples} samples")
        self.classes_ = np.array(outcome.classes)
        if len(outcome.classes) == 1:
            raise InputError(f'the labels hold one class ("{self.classes_[0]}"); at least two are needed')

    def _adjust(self, X: np.ndarray, covariates: Any) -> np.ndarray:
        """Remove from X the covariates and pairs that this selector does not model itself."""
        table = None if covariates is None else pd.DataFrame(covariates)
        if table is not None and len(table) != len(X):
            raise InputError(f"covariates has {len(table)} rows for {len(X)} samples")
        self.covariates_ = None if table is None or table.empty else table
        self.pairs_ = find_pairs(self.outcome_, self.groups_) if self.outcome_.classes else None
        self.adjustment_: Adjustment | None = None
        if self.takes_counts:
            return X
        if self.covariates_ is not None and not self.takes_covariates:
            X = np.asarray(X)
            self.adjustment_ = Adjustment.learn(X, self.covariates_, self.outcome_, self.pairs_)
            X = self.adjustment_.apply(X, self.covariates_)
        if self.pairs_ is not None and not self.takes_pairs:
            X = without_subjects(np.asarray(X), self.outcome_, self.pairs_)
        return X

    def _check_network(self, n_features: int) -> None:
        """Refuse a network that is missing or does not match the features."""
        network: Any = getattr(self, "network", None)
        if network is None:
            raise InputError(f"{type(self).__name__} needs network=, an adjacency matrix in column order")
        shape = sparse.csr_array(network).shape
        if shape != (n_features, n_features):
            raise InputError(f"the network is {shape[0]} x {shape[1]}, but X has {n_features} features")

    def _scores(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Call `score_features`, and check its answer."""
        answer = as_scores(self.score_features(X, y), self.n_features_in_, lambda: self.features_)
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
        """Score each mask of samples against the rest. A selector can override this to share work."""
        return [self._scores(X.copy(), member.astype(np.intp)) for member in members]

    def _record(self, scores: np.ndarray) -> Fit:
        """Make the `Fit` of these scores. A selector whose lists are not the top scores overrides this."""
        if not self._sets:
            return Fit(scores)
        # One class against the rest gives a set for each class; the selector's set is their union.
        return Fit(np.where(np.isnan(scores), np.nan, np.sum(self._sets, axis=0)), "set")

    def _finish(self, scores: np.ndarray) -> Self:
        """Store the scores and their `Fit`, in which constant features rank last."""
        self.scores_ = scores
        record = self._record(np.where(self.constant_, np.nan, scores))
        self.fit_ = replace(record, tie_seed=self._tie_seed)
        self.__dict__.pop("ranking_", None)
        self._fitted_size = self._size()
        return self

    @cached_property
    def ranking_(self) -> np.ndarray:
        """Give the rank of each feature, 1 for the best."""
        return np.argsort(at_size(self.fit_, self._fitted_size).order) + 1

    def _size(self) -> int:
        """Give the length of the list that `k` asks for."""
        return len(self.scores_) if self.k == "all" else min(int(self.k), len(self.scores_))

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self, "fit_")
        mask = np.zeros(len(self.scores_), dtype=bool)
        mask[subset(self.fit_, self._size()).features] = True
        return mask

    def _new_samples(self, X: Any) -> np.ndarray:
        """Check the samples that a fitted model is to predict or explain."""
        check_is_fitted(self)
        return validate_data(self, X, reset=False, dtype=np.float64)

    def _class_codes(self, labels: Any) -> np.ndarray:
        """Number the labels of other samples as the classes were numbered in training."""
        known, labels = self.classes_.tolist(), np.ravel(labels).tolist()
        for label in labels:
            if label not in known:
                raise InputError(f"cannot explain class {label!r}: the model was trained on {known}")
        return np.array([known.index(label) for label in labels], dtype=np.intp)

    def _restore_inputs(self, classes: np.ndarray, n_features: int, names: Any) -> None:
        """Take the classes and columns of a saved model. `names` is empty if its columns had none."""
        self.classes_, self.n_features_in_ = classes, n_features
        self.__dict__.pop("feature_names_in_", None)
        if len(names):
            self.feature_names_in_ = names.astype(object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
