"""What the four neural selectors share: train a model, explain some patients, and merge their relevance.

Modules that need torch or numba are imported where they are used, so that a suite can be checked without.
"""

import hashlib
import math
import time
from collections.abc import Callable
from importlib.util import find_spec
from numbers import Real
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
from sklearn.utils.validation import check_is_fitted, validate_data

from featstab.selectors.base import Selector, parameters, require_count
from featstab.selectors.fit import Fit
from featstab.selectors.neural.graph import Level
from featstab.selectors.neural.model import Layer, Model, glorot, weight_shapes
from featstab.selectors.neural.presets import Preset, Schedule, schedule
from featstab.support.errors import InputError, unknown
from featstab.support.keys import digest

T = TypeVar("T")


def require_choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise unknown(name, value, choices)


def stratified_sample(y: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """Sorted indices of at most `size` samples: one of each class, then in the classes' proportions."""
    position = np.empty(len(y))
    for label in np.unique(y):
        members = rng.permutation(np.flatnonzero(y == label))
        position[members] = np.arange(len(members)) / len(members)
    return np.sort(np.argsort(position, kind="stable")[:size])


@parameters
class NeuralSelector(Selector):
    """Genes by their positive relevance to a neural network's output for each patient's true class.

    After `fit`, `relevance_` holds the explained samples' relevance and `explained_` their row numbers.
    `reused_seconds_` is the CPU time of the work that it took over from the workspace.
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
        rate = self.learning_rate
        if rate is not None and (
            isinstance(rate, bool) or not isinstance(rate, Real) or not 0 < rate < math.inf
        ):
            raise InputError(f"learning_rate must be a positive number, not {rate!r}")

    def unavailable(self) -> str | None:
        return None if find_spec("torch") else "PyTorch is not installed; run pip install torch"

    def fingerprint_parts(self) -> dict[str, Any]:
        """The device, since a card rounds differently and training amplifies the difference."""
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
        """The same text for selectors that explain the same model."""
        training = f"epochs={self.epochs} batch_size={self.batch_size} learning_rate={self.learning_rate}"
        return f"{self._architecture()} size={self.size} {training}"

    @property
    def control(self) -> bool:  # type: ignore[override]
        """An untrained model has learned nothing of the outcome."""
        return self.epochs == 0

    @property
    def uses_held_out(self) -> bool:  # type: ignore[override]
        """Whether a benchmark should call `fit_held_out`, after which its test samples are not clean."""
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
        """The paper's protocol: train on X, and explain test samples for their true classes."""
        X, y = self._begin(X, y, groups, covariates)
        X_test, y_test = self._labelled(X_test, y_test)
        return self._finish(self._score(X, y, self.adjusted(X_test, covariates_test), y_test))

    def score_features(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        return self._score(X, y, X, y)

    def predict(self, X: Any) -> np.ndarray:
        """The model's class for each sample."""
        from featstab.selectors.neural.engine import best_engine, logits

        check_is_fitted(self, "model_")
        inputs = self._inputs(validate_data(self, X, reset=False, dtype=np.float64))
        outputs = self._once(("logits", inputs), lambda: logits(self.model_, inputs, best_engine()))
        return self.classes_[outputs.argmax(axis=1)]

    def explain(self, X: Any, y: Any) -> np.ndarray:
        """Samples x features relevance for each sample's class in y."""
        check_is_fitted(self, "model_")
        return self._explanation(*self._labelled(X, y), keep=False)

    def model_state(self) -> dict[str, np.ndarray]:
        """The trained model as arrays that `numpy.savez` stores without pickling."""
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
        genes = int(state["features"][0])
        if self.needs_network:
            self._check_network(genes)
        if state["design"][0] != self._describe_design():
            raise InputError("the saved model does not fit; restore it with its size, pooling and network")
        count = sum(name.startswith("weight") for name in state)
        layers = tuple(Layer(state[f"weight{i}"], state[f"bias{i}"]) for i in range(count))
        self._design = str(state["design"][0])
        self.classes_, self.n_features_in_ = state["classes"], genes
        self.minimum_ = float(state["minimum"][0])
        self.__dict__.pop("feature_names_in_", None)
        if "feature_names" in state:
            self.feature_names_in_ = state["feature_names"].astype(object)
        self.model_ = self._model(layers, self._levels())
        self._model_key: str | None = None
        return self

    def _architecture(self) -> str:
        raise NotImplementedError

    def _levels(self) -> tuple[Level, ...]:
        return ()

    def _graph_arrays(self) -> tuple[np.ndarray, ...]:
        return ()

    def _model(self, layers: tuple[Layer, ...], levels: tuple[Level, ...]) -> Model:
        return Model(layers)

    def _prepare_explainer(self, inputs: np.ndarray, seed: int) -> None:
        """Learn from the training samples whatever `_relevance` needs besides the model."""

    def _explainer(self) -> tuple[object, ...]:
        """What, besides the model and the samples, decides the result of `_relevance`."""
        raise NotImplementedError

    def _relevance(self, inputs: np.ndarray, y: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _describe_design(self) -> str:
        """A digest of all that gives the weights their meaning. Saved models hold it in this form."""
        arrays = (f"{array.dtype}{array.shape}".encode() + array.tobytes() for array in self._graph_arrays())
        return hashlib.sha256(
            f"{self._architecture()!r}{self.size!r}".encode() + b"".join(arrays)
        ).hexdigest()

    def _require_torch(self) -> None:
        if reason := self.unavailable():
            raise InputError(reason)

    def _shapes(self, genes: int, levels: tuple[Level, ...], classes: int) -> list[tuple[int, ...]]:
        preset = self.presets[self.size]
        return weight_shapes(genes, levels, preset.filters, (*preset.hidden, classes))

    def _schedule(self, samples: int) -> Schedule:
        return schedule(self.presets[self.size], samples, self.epochs, self.batch_size, self.learning_rate)

    def _inputs(self, X: np.ndarray) -> np.ndarray:
        """Values above the training minimum: one shift for all genes, since the z+ rule needs x >= 0."""
        return np.maximum(X - self.minimum_, 0).astype(np.float32, order="C")

    def _labelled(self, X: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
        X, y = validate_data(self, X, y, reset=False, dtype=np.float64)
        codes = {label: code for code, label in enumerate(self.classes_.tolist())}
        for label in y.tolist():
            if label not in codes:
                raise InputError(f"cannot explain class {label!r}: the model was trained on {list(codes)}")
        return X, np.array([codes[label] for label in y.tolist()], dtype=np.intp)

    def _once(self, parts: tuple[object, ...], compute: Callable[[], T], keep: bool = False) -> T:
        """`compute()` for this model, unless it is known. With no workspace, only `keep` stores it."""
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
        inputs = self._inputs(X)
        parts = (*self._explainer(), inputs, y)
        return self._once(parts, lambda: self._relevance(inputs, y), keep).astype(np.float64)

    def _score(self, X: np.ndarray, y: np.ndarray, X_shown: np.ndarray, y_shown: np.ndarray) -> np.ndarray:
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
        self.model_, self.losses_ = self._once(("model",), lambda: self._train(inputs, y, plan, model_seed))
        self._report(plan)
        self._prepare_explainer(inputs, explainer_seed)
        self.explained_ = stratified_sample(y_shown, self.n_explained, np.random.default_rng(sample_seed))
        self.relevance_ = self._explanation(X_shown[self.explained_], y_shown[self.explained_], keep=True)
        counted = self.relevance_ if self.aggregate == "signed_mean" else np.maximum(self.relevance_, 0)
        return counted.mean(axis=0)

    def _train(
        self, inputs: np.ndarray, y: np.ndarray, plan: Schedule, seed: int
    ) -> tuple[Model, list[float]]:
        from featstab.selectors.neural.engine import best_engine
        from featstab.selectors.neural.training import train

        rng, levels = np.random.default_rng(seed), self._levels()
        shapes = self._shapes(inputs.shape[1], levels, len(self.classes_))
        model = self._model(tuple(glorot(shape, rng) for shape in shapes), levels)
        return model, train(model, inputs, y, plan, rng, best_engine())

    def _report(self, plan: Schedule) -> None:
        self.details_ = {"epochs": plan.epochs, "batch_size": plan.batch_size}
        if self.losses_:
            self.details_["loss"] = self.losses_[-1]

    def _record(self, scores: np.ndarray) -> Fit:
        if self.aggregate != "frequency":
            return Fit(scores)
        patients = np.where((self.relevance_ > 0) & ~self.constant_, self.relevance_, np.nan)
        return Fit(scores, "frequency", tuple(Fit(patient) for patient in patients))
