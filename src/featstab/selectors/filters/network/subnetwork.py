"""Genes that follow the outcome and are connected in a network, for the cohort and for each patient."""

import math
from numbers import Real
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted, validate_data

from featstab.selectors.base import Selector, parameters
from featstab.selectors.filters.network.growth import connected_scores, links
from featstab.selectors.filters.network.profiles import Profiles, padded
from featstab.selectors.filters.sam import contrast
from featstab.stats.moments import signal_to_noise
from featstab.stats.outcome import KINDS, Outcome
from featstab.support.errors import InputError


@parameters
class Subnetwork(Selector):
    """The genes with the largest |r| / (s + the median s), in at most `pieces` x sqrt(k) connected pieces."""

    network: Any = None
    pieces: float = 1.0

    needs_network = True
    needs_rewired_twin = True
    scores_from_model = False
    outcomes = KINDS
    cost = 0.02

    def check_parameters(self) -> None:
        if (
            isinstance(self.pieces, bool)
            or not isinstance(self.pieces, Real)
            or not 0 <= self.pieces < math.inf
        ):
            raise InputError(f"pieces must be a number of at least 0, not {self.pieces!r}")

    def score_features(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        self.profiles_ = Profiles.learn(X, self.outcome_)
        r, s = contrast(X, self.outcome_, self.pairs_)
        return connected_scores(signal_to_noise(np.abs(r), padded(s)), links(self.network), self.pieces)

    def predict(self, X: Any) -> np.ndarray:
        """The class with the nearest profile, the value of a quantity, or a risk score."""
        check_is_fitted(self, "profiles_")
        predicted = self.profiles_.predict(validate_data(self, X, reset=False, dtype=np.float64))
        return self.classes_[predicted] if len(self.classes_) else predicted

    def explain(self, X: Any, y: Any) -> np.ndarray:
        """Samples x features relevance for each sample's own outcome. Its top k are connected too."""
        check_is_fitted(self, "profiles_")
        X, values = validate_data(self, X, reset=False, dtype=np.float64), self._as_trained(y)
        if len(values) != len(X):
            raise InputError(f"y has {len(values)} values for {len(X)} samples")
        graph, support = links(self.network), self.profiles_.support(X, values)
        return np.array([connected_scores(np.sqrt(row.clip(0)), graph, self.pieces) for row in support])

    def model_state(self) -> dict[str, np.ndarray]:
        """The fitted model as arrays that `numpy.savez` stores without pickling."""
        check_is_fitted(self, "profiles_")
        names = getattr(self, "feature_names_in_", ())
        return vars(self.profiles_) | {
            "classes": np.array(self.classes_.tolist()),
            "names": np.array(names, str),
        }

    def restore(self, state: dict[str, np.ndarray]) -> Self:
        """Take a model from `model_state`, which is enough for `predict` and `explain`."""
        self.check_parameters()
        self._check_network(len(state["centre"]))
        self.profiles_ = Profiles(**{name: state[name] for name in Profiles.__dataclass_fields__})
        self.classes_, self.n_features_in_ = state["classes"], len(state["centre"])
        self.__dict__.pop("feature_names_in_", None)
        if len(state["names"]):
            self.feature_names_in_ = state["names"].astype(object)
        return self

    def _as_trained(self, y: Any) -> np.ndarray:
        """The outcome of other samples, with classes numbered as in training."""
        kind = self.profiles_.kind
        outcome = Outcome.of(y, (kind,))
        if outcome.kind != kind:
            raise InputError(f"the model was fitted on an outcome of {kind}, and this y is {outcome.kind}")
        if kind != "classes":
            return outcome.values
        known = self.classes_.tolist()
        for label in outcome.classes:
            if label not in known:
                raise InputError(f"cannot explain class {label!r}: the model was trained on {known}")
        return np.array([known.index(label) for label in outcome.classes])[outcome.values]
