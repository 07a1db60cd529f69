"""What the four neural selectors share: train a model, explain some patients, and merge their relevance.

Modules that need torch or numba are imported where they are used, so that a suite can be checked without.
"""

import hashlib
import time
from collections.abc import Callable
from dataclasses import replace
from importlib.util import find_spec
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
from sklearn.utils.validation import check_consistent_length, check_is_fitted

from featstab.selectors.base import Selector, parameters
from featstab.selectors.checks import require_choice, require_count, require_number
from featstab.selectors.fit import Fit
from featstab.selectors.neural.graph import GraphLevel
from featstab.selectors.neural.model import Layer, NeuralNetwork, glorot, weight_shapes
from featstab.selectors.neural.presets import Preset, Schedule, schedule
from featstab.support.errors import InputError
from featstab.support.keys import digest

T = TypeVar("T")


def stratified_sample(y: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """Draw the sorted indices of at most `size` samples: one of each class, then in proportion."""
    position = np.empty(len(y))
    for label in np.unique(y):
        members = rng.permutation(np.flatnonzero(y == label))
        position[members] = np.arange(len(members)) / len(members)
    return np.sort(np.argsort(position, kind="stable")[:size])


@parameters
class NeuralSelector(Selector):
    """Trains a neural network, explains its output for each patient, and ranks the genes by their relevance.

    It follows Chereda, Leha and Beissbarth (2021). The input is log expression less the training minimum.
    Training uses Glorot weights, cross-entropy and Adam, whose rate falls by 5% in each epoch, and `losses_`
    has each epoch's loss. If a model did not learn real labels, raise `epochs` or lower `learning_rate`.

    Selectors with the same architecture and training share one model in each split; in Python, give them one
    `workspace` and one seed. `model_state` and `restore` save a model, which then predicts and gives LRP.

    Args:
        size: "paper", or "small" for a quick run.
        epochs: By default 30, or more if those would be under 600 steps. 0 gives the untrained control.
        batch_size: By default a twentieth of the samples, from 4 to 109.
        learning_rate: Adam's first rate. By default 0.001, or 0.0001 for the paper's MLP.
        aggregate: "mean" ranks by the mean positive relevance; in "signed_mean" negative relevance counts
            against a gene; "frequency" ranks by how many patients have the gene in their own top k.
        explain_on: "train", or "test" for the paper's protocol (`fit_held_out`). The list has then seen its
            test labels, so a run reports no prediction for it.
        n_explained: The most patients that are explained in a fit, drawn in the classes' proportions.
    """

    size: str = "paper"
    epochs: int | None = None
    batch_size: int | None = None
    learning_rate: float | None = None
    aggregate: str = "mean"
    explain_on: str = "train"
    n_explained: int = 100

    stochastic = True
    optional = True
    presets: ClassVar[dict[str, Preset]]

    def check_parameters(self) -> None:
        require_choice("size", self.size, tuple(self.presets))
        require_choice("aggregate", self.aggregate, ("mean", "signed_mean", "frequency"))
        require_choice("explain_on", self.explain_on, ("train", "test"))
        require_count("n_explained", self.n_explained)
        if self.epochs is not None:
            require_count("epochs", self.epochs, minimum=0)
        if self.batch_size is not None:
            require_count("batch_size", self.batch_size)
        if self.learning_rate is not None:
            require_number("learning_rate", self.learning_rate, above=0)

    def unavailable(self) -> str | None:
        return None if find_spec("torch") else "PyTorch is not installed; run pip install torch"

    def fingerprint_parts(self) -> dict[str, Any]:
        """Name the device, since a card rounds differently and training amplifies the difference."""
        if self.unavailable():
            return {}
        from featstab.selectors.neural.engine import device_name

        return {"device": device_name()}

    def most_workers(self, n_samples: int, n_features: int) -> int | None:
        if self.unavailable():
            return None
        from featstab.selectors.neural.engine import most_fits

        return most_fits(self.memory(n_samples, n_features))

    def training_key(self) -> str:
        """Give the same text for selectors that explain the same model."""
        training = f"epochs={self.epochs} batch_size={self.batch_size} learning_rate={self.learning_rate}"
        return f"{self._architecture()} size={self.size} {training}"

    @property
    def control(self) -> bool:  # type: ignore[override]
        """Count an untrained model as a control, since it has learned nothing of the outcome."""
        return self.epochs == 0

    @property
    def uses_held_out(self) -> bool:  # type: ignore[override]
        """Tell whether a run should call `fit_held_out`, after which its test samples are not clean."""
        return self.explain_on == "test"

    def fit_held_out(
        self,
        X: Any,
        y: Any,
        X_test: Any,
        y_test: Any,
        groups: Any = None,
        covariates: Any = None,
        covariates_test: Any = None,
    ) -> Self:
        """Follow the paper's protocol: train on X, and explain test samples for their true classes.

        `X`, `y`, `groups` and `covariates` are as for `fit`. The other three describe the test samples.
        """
        X, y = self._begin(X, y, groups, covariates)
        X_test, y_test = self._labelled(X_test, y_test)
        return self._finish(self._train_and_explain(X, y, self.adjusted(X_test, covariates_test), y_test))

    def score_features(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        return self._train_and_explain(X, y, X, y)

    def predict(self, X: Any) -> np.ndarray:
        """Predict the class of each sample."""
        from featstab.selectors.neural.engine import best_engine, logits

        inputs = self._inputs(self._new_samples(X))
        outputs = self._shared(("logits", inputs), lambda: logits(self.model_, inputs, best_engine()))
        return self.classes_[outputs.argmax(axis=1)]

    def explain(self, X: Any, y: Any) -> np.ndarray:
        """Give samples x features relevance for each sample's class in y."""
        return self._explanation(*self._labelled(X, y), keep=False)

    def model_state(self) -> dict[str, np.ndarray]:
        """Give the trained model as arrays that `numpy.savez` stores without pickling."""
        check_is_fitted(self, "model_")
        state = {"classes": np.array(self.classes_.tolist()), "minimum": np.array([self.minimum_])}
        state |= {"features": np.array([self.n_features_in_]), "design": np.array([self._design])}
        if hasattr(self, "feature_names_in_"):
            state["feature_names"] = self.feature_names_in_.astype(str)
        for i, layer in enumerate(self.model_.layers):
            state |= {f"weight{i}": layer.weight, f"bias{i}": layer.bias}
        return state

    def restore(self, state: dict[str, np.ndarray]) -> Self:
        """Take a model from `model_state`, saved under the same parameters and network."""
        self._require_torch()
        self.check_parameters()
        n_features, design = int(state["features"][0]), str(state["design"][0])
        if self.needs_network:
            self._check_network(n_features)
        if design != self._describe_design():
            raise InputError("the saved model does not fit; restore it with its size, pooling and network")
        self._restore_inputs(state["classes"], n_features, state.get("feature_names", ()))
        self._design = design
        count = sum(name.startswith("weight") for name in state)
        layers = tuple(Layer(state[f"weight{i}"], state[f"bias{i}"]) for i in range(count))
        self.model_ = replace(self._empty_model(), layers=layers)
        self.minimum_ = float(state["minimum"][0])
        self._model_key: str | None = None
        return self

    def _architecture(self) -> str:
        """Name the kind of model. Seeds and saved models depend on this text."""
        raise NotImplementedError

    def _graph_arrays(self) -> tuple[np.ndarray, ...]:
        """Give the gene network as arrays, for `_describe_design`."""
        return ()

    def _empty_model(self) -> NeuralNetwork:
        """Build the model's graph and pooling, without any layers."""
        return NeuralNetwork(())

    def _prepare_explainer(self, inputs: np.ndarray, seed: int) -> None:
        """Learn from the training samples whatever `_relevance` needs besides the model."""

    def _explainer_key(self) -> tuple[object, ...]:
        """List what, besides the model and the samples, decides the result of `_relevance`."""
        raise NotImplementedError

    def _relevance(self, inputs: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Compute samples x genes relevance for the classes y."""
        raise NotImplementedError

    def _describe_design(self) -> str:
        """Digest all that gives the weights their meaning. Saved models hold it in this form."""
        arrays = (f"{array.dtype}{array.shape}".encode() + array.tobytes() for array in self._graph_arrays())
        return hashlib.sha256(
            f"{self._architecture()!r}{self.size!r}".encode() + b"".join(arrays)
        ).hexdigest()

    def _require_torch(self) -> None:
        if reason := self.unavailable():
            raise InputError(reason)

    def _shapes(self, genes: int, levels: tuple[GraphLevel, ...], classes: int) -> list[tuple[int, ...]]:
        preset = self.presets[self.size]
        return weight_shapes(genes, levels, preset.filters, (*preset.hidden, classes))

    def _schedule(self, samples: int) -> Schedule:
        return schedule(self.presets[self.size], samples, self.epochs, self.batch_size, self.learning_rate)

    def _inputs(self, X: np.ndarray) -> np.ndarray:
        """Measure values from the training minimum: one shift for all genes, as the z+ rule needs x >= 0."""
        return np.maximum(X - self.minimum_, 0).astype(np.float32, order="C")

    def _labelled(self, X: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
        """Check samples that are to be explained, and number their classes."""
        check_consistent_length(X, y)
        return self._new_samples(X), self._class_codes(y)

    def _shared(self, parts: tuple[object, ...], compute: Callable[[], T], keep: bool = False) -> T:
        """Call `compute()`, unless this model's result is known. With no workspace, only `keep` stores it."""
        if self._model_key is None:
            return compute()
        key = digest(self._model_key, *parts)
        known = self._known if self.workspace is None else self.workspace
        if key in known:
            result, seconds = known[key]
            self.reused_seconds_ += seconds
            return result
        start = time.process_time()
        result = compute()
        if keep or self.workspace is not None:
            known[key] = result, time.process_time() - start
        return result

    def _explanation(self, X: np.ndarray, y: np.ndarray, keep: bool) -> np.ndarray:
        """Give the relevance of these samples, computed at most once for all who share the model."""
        inputs = self._inputs(X)
        parts = (*self._explainer_key(), inputs, y)
        return self._shared(parts, lambda: self._relevance(inputs, y), keep).astype(np.float64)

    def _train_and_explain(
        self, X: np.ndarray, y: np.ndarray, X_explained: np.ndarray, y_explained: np.ndarray
    ) -> np.ndarray:
        """Train on X, and score the genes by their relevance in a sample of `X_explained`."""
        self._require_torch()
        # Each step has a seed of its own, so skipping a shared one changes nothing after it.
        model_seed, explainer_seed, sample_seed = self.rng_.integers(2**32, size=3).tolist()
        self.minimum_ = float(X.min())
        inputs = self._inputs(X)
        plan = self._schedule(len(X))
        self._known: dict[Any, Any] = {}
        self._design = self._describe_design()
        self._model_key = digest(self._design, self.training_key(), model_seed, inputs, y)
        # Selectors that share a seed, or folds that do, must not agree through their tie-breaks.
        self._tie_seed = int(digest(self._model_key, type(self).__name__, self.aggregate)[:15], 16)
        self.model_, self.losses_ = self._shared(("model",), lambda: self._train(inputs, y, plan, model_seed))
        self.details_ = {"epochs": plan.epochs, "batch_size": plan.batch_size}
        if self.losses_:
            self.details_["loss"] = self.losses_[-1]
        self._prepare_explainer(inputs, explainer_seed)
        self.explained_ = stratified_sample(y_explained, self.n_explained, np.random.default_rng(sample_seed))
        self.relevance_ = self._explanation(
            X_explained[self.explained_], y_explained[self.explained_], keep=True
        )
        counted = self.relevance_ if self.aggregate == "signed_mean" else np.maximum(self.relevance_, 0)
        return counted.mean(axis=0)

    def _train(
        self, inputs: np.ndarray, y: np.ndarray, plan: Schedule, seed: int
    ) -> tuple[NeuralNetwork, list[float]]:
        """Train a new model, and return it with each epoch's loss."""
        from featstab.selectors.neural.engine import best_engine
        from featstab.selectors.neural.training import train

        rng, model = np.random.default_rng(seed), self._empty_model()
        shapes = self._shapes(inputs.shape[1], model.levels, len(self.classes_))
        model = replace(model, layers=tuple(glorot(shape, rng) for shape in shapes))
        return model, train(model, inputs, y, plan, rng, best_engine())

    def _record(self, scores: np.ndarray) -> Fit:
        if self.aggregate != "frequency":
            return Fit(scores)
        patients = np.where((self.relevance_ > 0) & ~self.constant_, self.relevance_, np.nan)
        return Fit(scores, "frequency", tuple(Fit(patient) for patient in patients))
