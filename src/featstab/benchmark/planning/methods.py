"""A suite's selectors, built and checked before any fit."""

import inspect
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import cloudpickle

from featstab.benchmark.planning.dataset_plan import DatasetPlan
from featstab.benchmark.planning.expansion import LabelledSelector
from featstab.benchmark.planning.gene_lists import MatchedList
from featstab.benchmark.planning.parameters import SET_BY_THE_RUN
from featstab.benchmark.suite import Suite
from featstab.selectors.base import Capabilities, Selector
from featstab.selectors.composite import Composite
from featstab.selectors.filters.gene_list import GeneList
from featstab.selectors.plugins.adapters import Adapter
from featstab.selectors.plugins.alignment import check_alignment
from featstab.selectors.plugins.fingerprint import fingerprint
from featstab.selectors.registry import BUILT_IN, default_label, get_selector, how_to_declare, is_plugin
from featstab.support.errors import InputError, unknown
from featstab.support.wording import examples, listing

_OUTCOMES = {"classes": "classes", "continuous": "a continuous outcome", "survival": "survival times"}


@dataclass(frozen=True, eq=False, kw_only=True)
class Method(LabelledSelector):
    """A selector that has been built, with the settings that apply to it.

    Attributes:
        fingerprint: A key for its code and parameters.
        repeats: The number of whole-data fits if it is stochastic.
        halves: The number of pairs of halves, or None if its cost decides.
    """

    selector: Selector
    pickled: bytes
    fingerprint: str
    permutations: int
    repeats: int
    halves: int | None
    explains_patients: bool
    keeps_model: bool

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
        """The name that its seeds derive from. Explanations of one model share it, and so one training."""
        return self.selector.training_key() or self.label

    def on(self, data: DatasetPlan) -> Self:
        """Give the method as it runs on this dataset. There a gene list holds the IDs of its features."""
        if not isinstance(self.selector, GeneList):
            return self
        matched = MatchedList.of(self.selector.genes, data.dataset)
        selector = GeneList(genes=matched.features)
        return replace(
            self,
            selector=selector,
            pickled=cloudpickle.dumps(selector),
            fingerprint=fingerprint(selector),
            notices=(*self.notices, *matched.notices(self.label, data.members)),
        )

    def skip_reason(self, data: DatasetPlan) -> str | None:
        """Say why it cannot run on this dataset, or give None if it can."""
        if (kind := data.outcome.kind) not in self.can.outcomes:
            reason = f"takes {listing(_OUTCOMES[k] for k in self.can.outcomes)}, not {_OUTCOMES[kind]}"
            return ". ".join(filter(None, [reason, how_to_declare(self.selector, kind)])).removesuffix(".")
        if self.can.counts and data.dataset.counts is None:
            return "needs raw read counts, which these values are not"
        if self.can.needs_network and data.dataset.network is None:
            return 'needs a network: set the option network to a file, or to "coexpression"'
        if isinstance(self.selector, GeneList) and not self.selector.genes:
            return (
                f"none of its genes ({examples(self.spec.model_dump()['genes'], 3)}) is among the features "
                f"({examples(data.features, 3)}); give their symbols with the option features"
            )
        return self.selector.unavailable()


def make_methods(suite: Suite, entries: list[LabelledSelector], datasets: list[DatasetPlan]) -> list[Method]:
    """Build every selector, or raise `InputError`."""
    methods = [_method(entry, suite, datasets) for entry in entries]
    if suite.patients:
        explainers = [method.label for method in methods if method.can.explanations]
        if not explainers:
            raise InputError("patient-level analyses need a selector that explains samples, such as glrp")
        for label in suite.patients.selectors or ():
            if label not in explainers:
                raise unknown("selector for patient-level analyses", label, explainers)
    return methods


def _check_fit(selector: Selector, data: DatasetPlan) -> None:
    """Refuse a plug-in whose own `fit` does not take what a run passes."""
    try:
        given = {} if data.dataset.adjusted_for is None else {"covariates": None}
        inspect.signature(selector.fit).bind(None, None, groups=None, **given)
    except TypeError:
        raise InputError(
            "its fit must be fit(self, X, y, groups=None, covariates=None), and pass those on"
        ) from None


def _method(entry: LabelledSelector, suite: Suite, datasets: list[DatasetPlan]) -> Method:
    label, spec = entry.label, entry.spec
    params, names = spec.model_extra or {}, [data.name for data in datasets]
    selector = get_selector(spec.name, **params)
    for key, instead in SET_BY_THE_RUN.items():
        wrapped_own = key == "k" and isinstance(selector, Adapter)
        if key in params and not wrapped_own:
            raise InputError(f"{label}: a run sets {key} itself; use {instead}")
    for name in spec.datasets or ():
        if name not in names:
            raise unknown("dataset", name, names)
    datasets = [data for data in datasets if spec.runs_on(data.name)]
    try:
        selector.serve(sorted({k for data in datasets for k in data.sizes if k < data.n_features}))
        selector.check_parameters()
        for data in datasets if is_plugin(selector) else ():
            check_alignment(selector, data.features)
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
        **vars(entry),
        selector=selector,
        pickled=pickled,
        fingerprint=fingerprint(selector),
        permutations=suite.permutations if spec.permutations is None else spec.permutations,
        repeats=suite.repeats if spec.repeats is None else spec.repeats,
        halves=suite_halves if spec.halves is None else spec.halves,
        explains_patients=explains,
        keeps_model=bool(explains and patients and patients.importance_sizes and can.restorable),
    )
