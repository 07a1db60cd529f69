"""A suite's selectors, built, checked and labelled before any fit."""

from dataclasses import dataclass
from typing import Any

import cloudpickle
import numpy as np
from sklearn.base import BaseEstimator

from featstab.benchmark.planning.study import Study
from featstab.benchmark.suite import SelectorSpec, Suite
from featstab.benchmark.tables.manifest import SelectorRecord
from featstab.errors import InputError, unknown
from featstab.selectors.base import Selector
from featstab.selectors.plugins.adapters import Adapter
from featstab.selectors.plugins.fingerprint import fingerprint
from featstab.selectors.registry import default_label, get_selector

_SET_BY_THE_RUN = {"k": "sizes", "random_state": "seed", "network": "a dataset's network"}


@dataclass(frozen=True, eq=False)
class Method:
    """A selector under its label, with the settings that apply to it."""

    label: str
    spec: SelectorSpec
    selector: Selector
    pickled: bytes
    fingerprint: str
    permutations: int
    repeats: int
    explains_patients: bool
    keeps_model: bool

    @property
    def seed_key(self) -> str:
        """Explanations of one model share its seed, and so its training."""
        training_key = getattr(self.selector, "training_key", None)
        return training_key() if training_key else self.label

    @property
    def uses_held_out(self) -> bool:
        return bool(getattr(self.selector, "uses_held_out", False))

    def applies_to(self, study: Study) -> bool:
        return self.spec.datasets is None or study.name in self.spec.datasets

    def skip_reason(self, study: Study) -> str | None:
        if self.selector.needs_network and study.dataset.network is None:
            return 'needs a network: give one with --network, or "coexpression" to build one from the data'
        return self.selector.unavailable()

    def declared_stochastic(self, study: Study) -> bool:
        return bool(self.selector.is_stochastic(study.y[study.whole.train]))

    def record(self, stochastic: bool) -> SelectorRecord:
        controls = {key: True for key in ("shared_seed", "rewired") if getattr(self.spec, key)}
        return SelectorRecord(
            label=self.label,
            name=_plain(self.spec.name),
            parameters=_parameters(self.selector) | controls,
            stochastic=stochastic,
            permutations=self.permutations,
            repeats=self.repeats,
        )


def _parameters(selector: BaseEstimator) -> dict[str, Any]:
    given = selector.get_params(deep=False)
    return {key: _plain(value) for key, value in given.items() if key not in _SET_BY_THE_RUN}


def _plain(value: Any) -> Any:
    """A parameter as JSON, free of memory addresses."""
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, BaseEstimator):
        changed = ", ".join(f"{key}={item}" for key, item in _parameters(value).items())
        return f"{type(value).__name__}({changed})"
    return getattr(value, "__name__", type(value).__name__)


def make_methods(suite: Suite) -> list[Method]:
    """Build every selector of the suite, or raise `InputError`."""
    methods = [_method(spec, suite) for spec in suite.selectors]
    labels = [method.label for method in methods]
    for label in labels:
        if labels.count(label) > 1:
            raise InputError(
                f'two selectors are labelled "{label}"; give one a table with its own, '
                'as in { name = "limma", label = "other" }, or in Python {"name": ..., "label": "other"}'
            )
    if suite.patients:
        explainers = [method.label for method in methods if hasattr(method.selector, "explain")]
        if not explainers:
            raise InputError("patient-level analyses need a selector that explains samples, such as glrp")
        for label in suite.patients.selectors or ():
            if label not in explainers:
                raise unknown("selector for patient-level analyses", label, explainers)
    return methods


def _method(spec: SelectorSpec, suite: Suite) -> Method:
    label, params = spec.label or default_label(spec.name), spec.model_extra or {}
    selector = get_selector(spec.name, **params)
    for key, instead in _SET_BY_THE_RUN.items():
        wrapped_own = key == "k" and isinstance(selector, Adapter)
        if key in params and not wrapped_own:
            raise InputError(f"{label}: a run sets {key} itself; use {instead}")
    try:
        selector.check_parameters()
    except InputError as error:
        raise InputError(f"{label}: {error}") from None
    if (reason := selector.unavailable()) and not getattr(selector, "optional", False):
        raise InputError(f"{label}: {reason}")
    if spec.rewired and not selector.needs_network:
        raise InputError(f"{label}: rewired = true needs a selector that uses the network")
    try:
        pickled = cloudpickle.dumps(selector)
    except Exception as error:
        raise InputError(f"{label} cannot be sent to a worker process: {error}") from error
    patients = suite.patients
    explains = bool(patients and hasattr(selector, "explain") and label in (patients.selectors or [label]))
    return Method(
        label=label,
        spec=spec,
        selector=selector,
        pickled=pickled,
        fingerprint=fingerprint(selector),
        permutations=suite.permutations if spec.permutations is None else spec.permutations,
        repeats=suite.repeats if spec.repeats is None else spec.repeats,
        explains_patients=explains,
        keeps_model=bool(
            explains and patients and patients.importance_sizes and hasattr(selector, "restore")
        ),
    )
