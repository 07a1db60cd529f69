"""An R function as a `Selector`."""

from collections.abc import Collection
from dataclasses import field
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from featstab.selectors.base import Selector, parameters
from featstab.selectors.composite import Composite
from featstab.selectors.plugins.adapters import (
    DECLARATIONS,
    OFFERED,
    Adapter,
    declarations,
    fit_seed,
    offered,
    refuse_unknown,
    split_parameters,
)
from featstab.selectors.plugins.r.script import RScript, Survey
from featstab.selectors.plugins.r.session import call_r
from featstab.support.errors import InputError


class RSelector(Selector):
    """A selector whose scores come from the function in `script`.

    The function gets whatever it names of `seed`, `groups`, `features`, `covariates` and `network`, and
    `pairs` if the class takes them.
    """

    script: RScript

    @cached_property
    def _survey(self) -> Survey:
        return self.script.survey()

    def unavailable(self) -> str | None:
        return self._survey.obstacle

    def fingerprint_parts(self) -> dict[str, Any]:
        return {"R": self._survey.versions}

    def score_features(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        return self._call(X, y, fit_seed(self), {})

    def _call(
        self, X: np.ndarray, y: np.ndarray, seed: int, options: dict[str, Any], **more: Any
    ) -> np.ndarray:
        known = offered(self, (*OFFERED, "pairs")) | more | {"seed": seed % 2**31}
        return call_r(self.script, X, y, known, options, shuffled=self.feature_ids is not None)


@parameters
class RFunction(Adapter, RSelector):
    """A user's `function(X, y, ...)`, whose arguments are `signature`."""

    script: RScript
    signature: tuple[str, ...] = ()
    options: dict[str, Any] = field(default_factory=dict)

    declaration = 'add the line attr({name}, "outcomes") <- "{kind}" below the function'

    @property
    def inside(self) -> Any:
        return self.script.function

    def asks_for(self) -> Collection[str]:
        return self.signature[2:]

    def arguments(self) -> dict[str, Any]:
        given = (*OFFERED, "seed")
        return {
            name: text for name, text in self._survey.defaults.items() if name not in given
        } | self.options

    def varied(self, params: dict[str, Any]) -> Self:
        options = self.options | _checked(params, self.signature)[1]
        copy = type(self)(**(self.get_params(deep=False) | {"options": options}))
        return copy._surveyed_as(self)

    def __sklearn_clone__(self) -> Self:
        return super().__sklearn_clone__()._surveyed_as(self)

    def _surveyed_as(self, original: "RFunction") -> Self:
        """Take over what R said of the original's script, since asking again would take a process."""
        if "_survey" in vars(original):
            self._survey = original._survey
        return self

    def answer(self, X: np.ndarray, y: np.ndarray, seed: int) -> np.ndarray:
        network = {"network": self.network} if self.network is not None and self.takes_network else {}
        return self._call(X, y, seed, self.aligned(self.options), **network)


def r_versions(selector: Selector) -> dict[str, str]:
    """Give the versions of R and of the R packages that a selector or any of its members uses."""
    if isinstance(selector, Composite):
        return {name: found for member in selector.members() for name, found in r_versions(member).items()}
    return dict(map(str.split, selector._survey.versions)) if isinstance(selector, RSelector) else {}


def adapt_r_function(file: Path, function: str, params: dict[str, Any]) -> RFunction:
    """Make a selector of a function in an R file, with `params` as its named arguments."""
    script = RScript.read(file, function)
    survey = script.survey(str(file))
    own, options = _checked(params, survey.arguments)
    inferred = {
        "stochastic": "seed" in survey.arguments,
        "needs_network": "network" in survey.arguments and "network" not in survey.defaults,
    }
    declared: dict[str, Any] = {}
    for name, values in survey.attributes.items():
        if name in DECLARATIONS and "?" in values:
            raise InputError(
                f'{file}: write attr({function}, "{name}") out, as in TRUE or c("classes", "survival")'
            )
        declared[name] = values if name == "outcomes" else values[-1] == "TRUE"
    traits: dict[str, Any] = inferred | declarations(declared) | own
    selector = RFunction(script=script, signature=survey.arguments, options=options, **traits)
    selector._survey = survey
    return selector


def _checked(params: dict[str, Any], signature: tuple[str, ...]) -> tuple[dict[str, Any], dict[str, Any]]:
    own, options = split_parameters(params, takes_k="k" in signature)
    if signature and "..." not in signature:
        refuse_unknown(options, list(signature[2:]))
    return own, options
