"""What a worker does for one training set: fit the selectors, and pack the results."""

import contextlib
import pickle
import textwrap
import time
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import config_context

from featstab.benchmark.execution.split_data import Samples, SplitData, prepare_split
from featstab.benchmark.execution.task import Payload, Reply, describe_error
from featstab.benchmark.planning.split_spec import SplitSpec
from featstab.benchmark.storage.entry import Entry, pack
from featstab.selectors.plugins.alignment import aligned
from featstab.selectors.plugins.seeding import seed_globals
from featstab.support.keys import derive_seed, digest

#: A fit of more CPU seconds is always stored whole, so that a longer list does not repeat it.
QUICK_SECONDS = 2


@dataclass(frozen=True)
class FitRequest:
    """One pickled selector, and what to keep of it besides its scores."""

    key: str
    selector: bytes
    predict: bool
    explain: bool
    keep_model: bool


@dataclass(frozen=True, eq=False)
class FitSetup:
    """The samples and seeds of one fit."""

    split_spec: SplitSpec
    seed: int
    rewiring_seed: int | None
    is_plugin: bool

    def prepare(self, pickled: bytes, payload: Payload) -> tuple[Any, SplitData]:
        """Make a selector ready for the fit, and give it with its data.

        A plug-in gets its columns in a new order in each fit, so that their order cannot make lists agree.
        """
        selector = pickle.loads(pickled)
        column_seed = derive_seed("columns", self.seed) if self.is_plugin else None
        split_data = prepare_split(
            self.split_spec, payload, selector.capabilities, self.rewiring_seed, column_seed
        )
        ids = payload.features[split_data.columns]
        selector = aligned(selector, ids) if self.is_plugin else selector
        selector.random_state, selector.feature_ids = self.seed, ids
        if split_data.network is not None:
            selector.network = split_data.network
        if self.is_plugin:
            seed_globals(self.seed)
        elif self.split_spec.decoy is None:  # No other fit sees a decoy's values.
            selector.memo = payload.memo
        return selector, split_data


def _predict(selector: Any, samples: Samples) -> np.ndarray:
    labels = np.asarray(selector.predict(selector.adjusted(samples.X, samples.covariates)))
    if labels.shape != (len(samples.X),) or not np.isin(labels, selector.classes_).all():
        raise ValueError("predict must return one label from classes_ for each sample")
    return labels.astype(np.int64)


@dataclass(frozen=True, eq=False)
class FitTask:
    """Selectors that share a training set and a seed, and through `workspace` one trained model."""

    requests: list[FitRequest]
    setup: FitSetup
    isolated: bool
    depth: int

    def run(self, payload: Payload) -> Reply:
        reply = Reply()
        workspace: dict[Any, Any] = {}
        # Only a user's code quits by itself. In ours, that is a signal to end the whole run.
        failures = (Exception, SystemExit) if self.isolated else (Exception,)
        for request in self.requests:
            try:
                # Settings that one selector changes must not reach the next.
                with np.errstate(**np.geterr()), config_context(), contextlib.chdir("."):
                    entries = self._fit(request, payload, workspace)
                reply.entries |= {key: entry.to_bytes() for key, entry in entries.items()}
            except failures as error:
                reply.failures[request.key] = describe_error(error)
        return reply

    def _fit(self, request: FitRequest, payload: Payload, workspace: dict[Any, Any]) -> dict[str, Entry]:
        selector, split_data = self.setup.prepare(request.selector, payload)
        selector.workspace = workspace
        can, n_features = selector.capabilities, payload.X.shape[1]
        train, test = split_data.train, split_data.test
        # Codes serve as labels. Other outcomes stay typed, since whole numbers could pass for classes.
        y = train.outcome.values.copy() if train.outcome.classes else train.outcome
        given = {"groups": train.groups}
        if train.covariates is not None:
            given["covariates"] = train.covariates
        X = np.asarray(train.values) if self.setup.is_plugin else train.values
        start = time.process_time()
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            if can.held_out and len(test.values):
                selector.fit_held_out(
                    X, y, test.X, test.outcome.values, covariates_test=test.covariates, **given
                )
            else:
                selector.fit(X, y, **given)
        # Work taken over from another selector counts, or the second of two would look free.
        seconds = time.process_time() - start + selector.reused_seconds_
        entry = pack(
            selector.fit_.widen(split_data.columns, n_features),
            self.depth if seconds < QUICK_SECONDS else n_features,
        )
        warned = [
            f"warned: {textwrap.shorten(str(w.message), 200)}"
            for w in caught
            if issubclass(w.category, UserWarning)
        ]
        notices = list(dict.fromkeys([*selector.notices_, *warned]))
        entry.facts.update(seconds=seconds, notices=notices, details=selector.details_)
        entries = {}
        if request.predict:
            entry.facts["train_accuracy"] = float(np.mean(_predict(selector, train) == train.outcome.values))
            # An adjustment that protects the classes carries them into test samples through their covariates.
            if len(test.values) and selector.adjustment_ is None:
                entry.arrays["predicted"] = _predict(selector, test)
        if request.explain and len(test.values):
            relevance = entry.arrays["relevance"] = np.full(
                (len(test.X), n_features), np.nan, dtype=np.float32
            )
            adjusted = selector.adjusted(test.X, test.covariates)
            relevance[:, split_data.columns] = selector.explain(adjusted, test.outcome.values)
        if request.keep_model:
            # Keyed by content, so that two explanations of one model keep one copy of its weights.
            state = selector.model_state()
            entry.facts["model"] = digest(*state, *state.values())
            entries[entry.facts["model"]] = Entry(state)
        return entries | {request.key: entry}
