"""What a worker does for one training set: prepare it, fit the selectors, and pack the results."""

import contextlib
import pickle
import random
import textwrap
import time
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import config_context

from featstab.benchmark.execution.task import Payload, Reply, describe_error
from featstab.benchmark.storage.store import Entry, pack
from featstab.datasets.networks.graph import coexpression, rewire
from featstab.datasets.preprocessing.split import prepare_split
from featstab.keys import digest


@dataclass(frozen=True)
class FitRequest:
    """One pickled selector, and what to keep of it besides its scores."""

    key: str
    selector: bytes
    predict: bool
    explain: bool
    keep_model: bool


def split_data(payload: Payload, train: np.ndarray, test: np.ndarray) -> tuple[np.ndarray, ...]:
    """Private copies of the training and test values that pass the split's filter, and its mask."""
    X_train, X_test, kept = prepare_split(payload.X[train], payload.X[test], payload.variance_filter)
    return (X_train, X_test, kept) if kept.all() else (X_train[:, kept], X_test[:, kept], kept)


def split_network(payload: Payload, X_train: np.ndarray, kept: np.ndarray, rewiring_seed: int | None) -> Any:
    """A private copy of the network over the kept features."""
    if isinstance(payload.network, str):
        network = coexpression(X_train)
        return network if rewiring_seed is None else rewire(network, rewiring_seed)
    network = payload.network if rewiring_seed is None else rewire(payload.network, rewiring_seed)
    return sparse.csr_array(network)[kept][:, kept]


def _predict(selector: Any, X: np.ndarray) -> np.ndarray:
    labels = np.asarray(selector.predict(X))
    if labels.shape != (len(X),) or not np.isin(labels, selector.classes_).all():
        raise ValueError("predict must return one label from classes_ for each sample")
    return labels.astype(np.int64)


@dataclass(frozen=True, eq=False)
class FitTask:
    """Selectors that share a training set and a seed, and through `workspace` one trained model."""

    requests: tuple[FitRequest, ...]
    train: np.ndarray
    test: np.ndarray
    y: np.ndarray
    groups: np.ndarray
    seed: int
    rewiring_seed: int | None
    isolated: bool = False

    def run(self, payload: Payload) -> Reply:
        reply = Reply()
        workspace: dict[Any, Any] = {}
        for request in self.requests:
            try:
                # Settings that one selector changes must not reach the next.
                with np.errstate(**np.geterr()), config_context(), contextlib.chdir("."):
                    entries = self._fit(request, payload, workspace)
                reply.entries |= {key: entry.to_bytes() for key, entry in entries.items()}
            except (Exception, SystemExit) as error:
                reply.failures[request.key] = describe_error(error)
        return reply

    def _fit(self, request: FitRequest, payload: Payload, workspace: dict[Any, Any]) -> dict[str, Entry]:
        X_train, X_test, kept = split_data(payload, self.train, self.test)
        y_train, y_test, groups = self.y[self.train], self.y[self.test], self.groups[self.train]
        selector = pickle.loads(request.selector)
        selector.random_state, selector.workspace = self.seed, workspace
        if selector.needs_network:
            selector.network = split_network(payload, X_train, kept, self.rewiring_seed)
        # Plug-ins that draw from the global generators become reproducible too.
        np.random.seed(self.seed)
        random.seed(self.seed)

        start = time.process_time()
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            if getattr(selector, "uses_held_out", False) and len(self.test):
                selector.fit_held_out(X_train, y_train, X_test, y_test, groups=groups)
            else:
                selector.fit(X_train, y_train, groups=groups)
        # Work taken over from another selector counts, or the second of two would look free.
        seconds = time.process_time() - start + getattr(selector, "reused_seconds_", 0)

        entry = pack(selector.fit_.widen(kept))
        warned = [
            f"warned: {textwrap.shorten(str(w.message), 200)}"
            for w in caught
            if issubclass(w.category, UserWarning)
        ]
        notices = list(dict.fromkeys([*selector.notices_, *warned]))
        entry.facts.update(seconds=seconds, notices=notices, details=getattr(selector, "details_", {}))
        entries = {}
        if request.predict:
            entry.facts["train_accuracy"] = float(np.mean(_predict(selector, X_train) == y_train))
            if len(self.test):
                entry.arrays["predicted"] = _predict(selector, X_test)
        if request.explain and len(self.test):
            entry.arrays["relevance"] = np.full((len(self.test), len(kept)), np.nan, dtype=np.float32)
            entry.arrays["relevance"][:, kept] = selector.explain(X_test, y_test)
        if request.keep_model:
            # Keyed by content, so that two explanations of one model keep one copy of its weights.
            state = selector.model_state()
            entry.facts["model"] = digest(*state, *state.values())
            entries[entry.facts["model"]] = Entry(state)
        return entries | {request.key: entry}
