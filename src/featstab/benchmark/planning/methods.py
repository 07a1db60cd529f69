"""A suite's selectors, built and checked before any fit."""

import inspect
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cloudpickle
import numpy as np
from sklearn.base import BaseEstimator

from featstab.benchmark.options import SelectorSpec
from featstab.benchmark.planning.dataset_plan import DatasetPlan
from featstab.benchmark.planning.expansion import Entrant
from featstab.benchmark.suite import Suite
from featstab.benchmark.tables.manifest import SelectorRecord
from featstab.selectors.base import Capabilities, Selector
from featstab.selectors.composite import Composite
from featstab.selectors.plugins.adapters import Adapter
from featstab.selectors.plugins.alignment import check_alignment
from featstab.selectors.plugins.fingerprint import fingerprint
from featstab.selectors.registry import BUILT_IN, default_label, get_selector, how_to_declare, is_plugin
from featstab.selectors.tuning import Tuned
from featstab.support.errors import InputError, unknown
from featstab.support.wording import listing

_SET_BY_THE_RUN = {"k": "sizes", "random_state": "seed", "network": "a dataset's network"}
_OUTCOMES = {"classes": "classes", "continuous": "a continuous outcome", "survival": "survival times"}


@dataclass(frozen=True, eq=False)
class Method:
    """A selector under its label, with the settings that apply to it.

    `seeds` is the number of whole-data fits if it is stochastic. `halves` is None if its cost decides.
    """

    entrant: Entrant
    selector: Selector
    pickled: bytes
    fingerprint: str
    permutations: int
    seeds: int
    halves: int | None
    explains_patients: bool
    keeps_model: bool

    @property
    def label(self) -> str:
        return self.entrant.label

    @property
    def spec(self) -> SelectorSpec:
        return self.entrant.spec

    @cached_property
    def can(self) -> Capabilities:
        return self.selector.capabilities

    @cached_property
    def is_plugin(self) -> bool:
        return is_plugin(self.selector)

    @cached_property
    def is_plain(self) -> bool:
        """Whether it is one built-in selector that loads no further library, and so can run anywhere."""
        wraps = self.is_plugin or isinstance(self.selector, Composite)
        return not (wraps or BUILT_IN[default_label(self.selector)].libraries)

    @cached_property
    def seed_key(self) -> str:
        """Explanations of one model share its seed, and so its training."""
        return self.selector.training_key() or self.label

    def applies_to(self, data: DatasetPlan) -> bool:
        return self.spec.datasets is None or data.name in self.spec.datasets

    def skip_reason(self, data: DatasetPlan) -> str | None:
        """Why it cannot run on this dataset, or None if it can."""
        if (kind := data.outcome.kind) not in self.can.outcomes:
            reason = f"takes {listing(_OUTCOMES[k] for k in self.can.outcomes)}, not {_OUTCOMES[kind]}"
            return ". ".join(filter(None, [reason, how_to_declare(self.selector, kind)])).removesuffix(".")
        if self.can.counts and data.dataset.counts is None:
            return "needs raw read counts, and these values are none"
        if self.can.needs_network and data.dataset.network is None:
            return 'needs a network: set the option network to a file, or to "coexpression"'
        return self.selector.unavailable()

    def record(self, stochastic: bool) -> SelectorRecord:
        controls = {key: True for key in ("shared_seed", "rewired") if getattr(self.spec, key)}
        record = SelectorRecord(
            label=self.label,
            name=plain(self.spec.name),
            parameters=_parameters(self.selector) | controls,
            stochastic=stochastic,
            permutations=self.permutations,
            repeats=self.seeds,
            control=self.can.control or bool(controls),
            scores_from_model=self.can.scores_from_model,
            family=self.entrant.family,
            variant=plain(self.entrant.variant),
        )
        return described(record) if isinstance(self.spec.name, str) or not self.is_plugin else record


def described(record: SelectorRecord) -> SelectorRecord:
    """The record with what is known of the built-in selector of its name, if there is one."""
    found = BUILT_IN.get(record.name)
    if found is None:
        return record
    about = {"description": found.description, "papers": dict(found.papers), "libraries": [*found.libraries]}
    return record.model_copy(update=about)


def _parameters(selector: BaseEstimator) -> dict[str, Any]:
    given = selector.arguments() if isinstance(selector, Adapter) else selector.get_params(deep=False)
    tuned = selector.candidates or () if isinstance(selector, Tuned) else ()
    return {key: plain(value, tuned) for key, value in given.items() if key not in _SET_BY_THE_RUN}


def plain(value: Any, without: Collection[str] = ()) -> Any:
    """A parameter as JSON, free of memory addresses. An estimator's parameters in `without` are left out."""
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, BaseEstimator):
        changed = ", ".join(f"{key}={item}" for key, item in _parameters(value).items() if key not in without)
        name = default_label(value) if isinstance(value, Selector) else type(value).__name__
        return f"{name}({changed})"
    return getattr(value, "__name__", type(value).__name__)


def make_methods(suite: Suite, entrants: list[Entrant], datasets: list[DatasetPlan]) -> list[Method]:
    """Build every selector, or raise `InputError`."""
    methods = [_method(entrant, suite, datasets) for entrant in entrants]
    if suite.patients:
        explainers = [method.label for method in methods if method.can.explanations]
        if not explainers:
            raise InputError("patient-level analyses need a selector that explains samples, such as glrp")
        for label in suite.patients.selectors or ():
            if label not in explainers:
                raise unknown("selector for patient-level analyses", label, explainers)
    return methods


def _check_fit(selector: Selector, data: DatasetPlan) -> None:
    try:
        given = {} if data.dataset.adjusted_for is None else {"covariates": None}
        inspect.signature(selector.fit).bind(None, None, groups=None, **given)
    except TypeError:
        raise InputError(
            "its fit must be fit(self, X, y, groups=None, covariates=None), and pass those on"
        ) from None


def _method(entrant: Entrant, suite: Suite, datasets: list[DatasetPlan]) -> Method:
    label, spec = entrant.label, entrant.spec
    params, names = spec.model_extra or {}, [data.name for data in datasets]
    selector = get_selector(spec.name, **params)
    for key, instead in _SET_BY_THE_RUN.items():
        wrapped_own = key == "k" and isinstance(selector, Adapter)
        if key in params and not wrapped_own:
            raise InputError(f"{label}: a run sets {key} itself; use {instead}")
    for name in spec.datasets or ():
        if name not in names:
            raise unknown("dataset", name, names)
    datasets = [data for data in datasets if data.name in (spec.datasets or names)]
    try:
        selector.serve(sorted({k for data in datasets for k in data.sizes if k < data.n_features}))
        selector.check_parameters()
        for data in datasets if is_plugin(selector) else ():
            check_alignment(selector, data.payload.features)
            _check_fit(selector, data)
    except InputError as error:
        raise InputError(f"{label}: {error}") from None
    if (reason := selector.unavailable()) and not selector.optional:
        raise InputError(f"{label}: {reason}")
    can, patients = selector.capabilities, suite.patients
    if spec.rewired and not can.network:
        raise InputError(f"{label}: rewired = true needs a selector that uses the network")
    try:
        pickled = cloudpickle.dumps(selector)
    except Exception as error:
        raise InputError(f"{label} cannot be sent to a worker process: {error}") from error
    explains = bool(patients and can.explanations and label in (patients.selectors or [label]))
    suite_halves = suite.halves if "halves" in suite.model_fields_set else None
    return Method(
        entrant=entrant,
        selector=selector,
        pickled=pickled,
        fingerprint=fingerprint(selector),
        permutations=suite.permutations if spec.permutations is None else spec.permutations,
        seeds=suite.repeats if spec.repeats is None else spec.repeats,
        halves=suite_halves if spec.halves is None else spec.halves,
        explains_patients=explains,
        keeps_model=bool(explains and patients and patients.importance_sizes and can.restorable),
    )
