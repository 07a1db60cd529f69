"""Genes that follow the outcome and are connected in a network, for the cohort and for each patient."""

from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from featstab.selectors.base import Selector, parameters
from featstab.selectors.checks import require_number
from featstab.selectors.filters.network.growth import connected_scores
from featstab.selectors.filters.network.profiles import Profiles, padded
from featstab.selectors.filters.sam import contrast
from featstab.selectors.graphs import links
from featstab.stats.moments import signal_to_noise
from featstab.stats.outcome import KINDS, Outcome
from featstab.support.errors import InputError


@parameters
class Subnetwork(Selector):
    """Scores are the evidence |r| / (s + the median s), as in `sam`, reordered so that the list is connected.

    The list grows by the best gene that is left, but k genes may fall into only sqrt(k) connected pieces.
    When the best gene would start one piece too many, the best gene that is linked to the list is taken. Only
    tied genes, and a list with no neighbour left, exceed the limit. The first gene to join gets the highest
    evidence as its score, and so on. Weights and directions are ignored, so thin a dense network with
    `network_threshold`.

    Any network yields a connected list, even a wrong one, so a run adds the control `subnetwork, rewired`.
    The network has helped only if the selector beats that control, and one without a network.

    `explain` grows such a list for each patient, from how far the patient's genes deviate in the direction
    that their outcome leads one to expect; this favours hubs. `predict` compares a sample with those expected
    deviations on all genes. The cohort's list does not come from that model.

    Args:
        pieces: Multiplies the limit on pieces; 0 asks for a single piece.
    """

    network: Any = None
    pieces: float = 1.0

    needs_network = True
    needs_rewired_twin = True
    scores_from_model = False
    outcomes = KINDS
    cost = 0.02

    def check_parameters(self) -> None:
        require_number("pieces", self.pieces, at_least=0)

    def score_features(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        self.profiles_ = Profiles.learn(X, self.outcome_)
        r, s = contrast(X, self.outcome_, self.pairs_)
        return connected_scores(signal_to_noise(np.abs(r), padded(s)), links(self.network), self.pieces)

    def predict(self, X: Any) -> np.ndarray:
        """Predict for each sample the class with the nearest profile, a quantity, or a risk score."""
        X = self._new_samples(X)
        predicted = self.profiles_.predict(X)
        return self.classes_[predicted] if len(self.classes_) else predicted

    def explain(self, X: Any, y: Any) -> np.ndarray:
        """Give samples x features relevance for each sample's own outcome. Its top k are connected too."""
        X, values = self._new_samples(X), self._as_trained(y)
        if len(values) != len(X):
            raise InputError(f"y has {len(values)} values for {len(X)} samples")
        graph, support = links(self.network), self.profiles_.support(X, values)
        return np.array([connected_scores(np.sqrt(row.clip(0)), graph, self.pieces) for row in support])

    def model_state(self) -> dict[str, np.ndarray]:
        """Give the fitted model as arrays that `numpy.savez` stores without pickling."""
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
        self._restore_inputs(state["classes"], len(state["centre"]), state["names"])
        self.profiles_ = Profiles(state["centre"], state["scale"], state["effects"], state["baseline"])
        return self

    def _as_trained(self, y: Any) -> np.ndarray:
        """Read the outcome of other samples, with classes numbered as in training."""
        kind = self.profiles_.kind
        outcome = Outcome.of(y, (kind,))
        if outcome.kind != kind:
            raise InputError(f"the model was fitted on an outcome of {kind}, and this y is {outcome.kind}")
        return self._class_codes(outcome.classes)[outcome.values] if kind == "classes" else outcome.values
