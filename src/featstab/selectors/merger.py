"""What `consensus`, `ensemble` and `tuned` share: they build member selectors, and fit them."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone

from featstab.selectors.base import Selector, parameters
from featstab.selectors.composite import Composite
from featstab.selectors.fit import Fit
from featstab.selectors.plugins.adapters import Adapter
from featstab.selectors.registry import default_label, get_selector
from featstab.stats.outcome import KINDS, Kind
from featstab.support.errors import InputError
from featstab.support.wording import listing


def build_member(reference: Any, /, **params: Any) -> Selector:
    """Build the selector of a reference, or of a table with a name and parameters, with `params` on top."""
    if isinstance(reference, Selector):
        if not params:
            return reference
        # An adapter hands the parameters to the code inside it.
        return (
            reference.varied(params) if isinstance(reference, Adapter) else get_selector(reference, **params)
        )
    table = dict(reference) if isinstance(reference, Mapping) else {"name": reference}
    if "name" not in table:
        raise InputError(f'a member\'s table needs a "name"; this one has {", ".join(table) or "nothing"}')
    for name in ("network", "random_state"):
        if name in table | params:
            raise InputError(f'"{name}" is passed on to the members, so they cannot set it; remove it')
    return get_selector(table.pop("name"), **(table | params))


@parameters
class Merger(Composite):
    """A selector made of members, whose declarations follow from theirs.

    Each member gets its own seed, and any network or covariates that it takes. The members must share a kind
    of outcome, and all take raw counts or all take log values.

    Args:
        selector: A member: a reference as for `get_selector`, or a table with a `name` and parameters.
    """

    selector: Any = None
    network: Any = None

    # Each member models these itself, or has them taken out of its own values.
    takes_covariates = True
    takes_pairs = True

    _merged = None  # type: Any

    def members(self) -> list[Selector]:
        return [] if self.selector is None else [build_member(self.selector)]

    def _replace_members(self, change: Callable[[Selector], Selector]) -> None:
        """Build each member, and keep what `change` makes of it."""
        if self.selector is not None:
            self.selector = change(build_member(self.selector))

    def resolve_members(self) -> None:
        self._replace_members(lambda member: member)

    def serve(self, sizes: list[int]) -> None:
        def served(member: Selector) -> Selector:
            member = clone(member)
            member.serve(sizes)
            return member

        self._replace_members(served)

    def fingerprint_parts(self) -> dict[str, Any]:
        # The members stand in for the parameters that refer to them.
        return {"selector": None, "selectors": self.members()}

    def _fits_per_member(self) -> int:
        """Count how often each member is fitted."""
        raise NotImplementedError

    @property
    def stochastic(self) -> bool:  # type: ignore[override]
        return any(member.stochastic for member in self.members())

    def is_stochastic(self, y: np.ndarray) -> bool:
        return self.stochastic or any(member.is_stochastic(y) for member in self.members())

    @property
    def needs_network(self) -> bool:  # type: ignore[override]
        return any(member.needs_network for member in self.members())

    @property
    def takes_network(self) -> bool:  # type: ignore[override]
        return any(member.capabilities.network for member in self.members())

    @property
    def takes_counts(self) -> bool:  # type: ignore[override]
        return any(member.takes_counts for member in self.members())

    @property
    def outcomes(self) -> tuple[Kind, ...]:  # type: ignore[override]
        taken = [member.capabilities.outcomes for member in self.members()]
        return tuple(kind for kind in KINDS if all(kind in kinds for kinds in taken))

    @property
    def cost(self) -> float:  # type: ignore[override]
        return self._fits_per_member() * sum(member.cost for member in self.members())

    @property
    def optional(self) -> bool:  # type: ignore[override]
        return all(member.optional for member in self.members() if member.unavailable())

    def unavailable(self) -> str | None:
        return next(filter(None, (member.unavailable() for member in self.members())), None)

    def memory(self, n_samples: int, n_features: int) -> int:
        largest = max(member.memory(n_samples, n_features) for member in self.members())
        return largest + 2 * 8 * n_samples * n_features  # It holds two copies of X itself.

    def most_workers(self, n_samples: int, n_features: int) -> int | None:
        limits = (member.most_workers(n_samples, n_features) for member in self.members())
        return min(filter(None, limits), default=None)

    def check_parameters(self) -> None:
        members = self.members()
        if not members:
            raise InputError('say what to merge, as in selector = "rf_gini"')
        for member in members:
            try:
                member.check_parameters()
            except InputError as error:
                raise InputError(f"{default_label(member)}: {error}") from None
        if not self.outcomes:
            takes = (f"{default_label(m)} takes {listing(m.capabilities.outcomes)}" for m in members)
            raise InputError(f"its members have no kind of outcome in common: {'; '.join(takes)}")
        counting = [default_label(member) for member in members if member.takes_counts]
        others = [default_label(member) for member in members if not member.takes_counts]
        if counting and others:
            raise InputError(
                f"its members must all take the same values, but {counting[0]} takes raw counts and "
                f"{others[0]} takes log values; merge each kind on its own"
            )

    def _fit_member(self, member: Selector, X: np.ndarray, rows: np.ndarray, seed: int | None = None) -> Fit:
        """Fit a copy of a member on these rows of X, with a seed of its own unless one is given."""
        fitted = clone(member)
        fitted.random_state = int(self.rng_.integers(2**31)) if seed is None else seed
        if self.feature_ids is not None or "feature_names_in_" in vars(self):
            fitted.feature_ids = self.features_
        if self.network is not None and member.capabilities.network:
            fitted.network = self.network
        covariates = None if self.covariates_ is None else self.covariates_.iloc[rows].reset_index(drop=True)
        fitted.fit(X[rows], self.outcome_.take(rows), groups=self.groups_[rows], covariates=covariates)
        self.notices_ += [notice for notice in fitted.notices_ if notice not in self.notices_]
        return fitted.fit_

    def _record(self, scores: np.ndarray) -> Fit:
        return replace(self._merged, scores=scores)
