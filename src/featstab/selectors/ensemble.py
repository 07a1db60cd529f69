"""Selectors that merge the rankings of other selectors."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone

from featstab.selectors.aggregation import mean_rank, rank_product, robust_rank_aggregation
from featstab.selectors.base import Selector, parameters, require_count
from featstab.selectors.composite import Composite
from featstab.selectors.fit import Fit, consensus
from featstab.selectors.folds import classes_held
from featstab.selectors.plugins.adapters import Adapter
from featstab.selectors.registry import default_label, get_selector, is_plugin
from featstab.stats.outcome import KINDS, Kind
from featstab.support.errors import InputError, unknown
from featstab.support.wording import listing

AGGREGATES = {"mean_rank": mean_rank, "rank_product": rank_product, "rra": robust_rank_aggregation}
EQUATIONS = {"equation1": 1, "equation2": 2, "equation3": 3}
DEFAULT_BOOTSTRAPS = 20


def bootstrap_rows(strata: np.ndarray, groups: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw whole groups with replacement, among those that hold the same strata.

    A stratum that has two groups keeps at least two, so that a member can still tune itself.
    """
    holds = classes_held(strata, groups)
    stratum = np.unique(holds, axis=0, return_inverse=True)[1].ravel()
    copies = np.zeros(len(holds), dtype=np.int64)
    for pool in (np.flatnonzero(stratum == s) for s in range(stratum.max() + 1)):
        while np.count_nonzero(copies[pool]) < min(2, len(pool)):
            copies[pool] = rng.multinomial(len(pool), np.full(len(pool), 1 / len(pool)))
    return np.repeat(np.arange(len(strata)), copies[groups])


def build_member(reference: Any, /, **params: Any) -> Selector:
    """The selector of a reference, or of a table with a name and parameters, with `params` on top."""
    if isinstance(reference, Selector):
        return varied(reference, params) if params else reference
    if not isinstance(reference, Mapping):
        reference = {"name": reference}
    if "name" not in reference:
        raise InputError(
            f'a member\'s table needs a "name"; this one has {", ".join(reference) or "nothing"}'
        )
    if fixed := {*reference, *params} & {"random_state", "network"}:
        raise InputError(f'"{min(fixed)}" is passed on to the members, so they cannot set it; remove it')
    return get_selector(
        reference["name"], **({key: reference[key] for key in reference if key != "name"} | params)
    )


def varied(selector: Selector, params: dict[str, Any]) -> Selector:
    """A copy of a selector with these parameters. Those of an adapter go to the code inside it."""
    return selector.varied(params) if isinstance(selector, Adapter) else get_selector(selector, **params)


def _serving(reference: Any, sizes: list[int]) -> Selector:
    member = clone(build_member(reference))
    member.serve(sizes)
    return member


@parameters
class Merger(Composite):
    """A selector made of members: references as for `get_selector`, or tables with a name and parameters."""

    selector: Any = None
    network: Any = None

    # Each member models these itself, or has them taken out of its own values.
    takes_covariates = True
    takes_pairs = True

    def members(self) -> list[Selector]:
        return [] if self.selector is None else [build_member(self.selector)]

    def resolve_members(self) -> None:
        if self.selector is not None:
            self.selector = build_member(self.selector)

    def serve(self, sizes: list[int]) -> None:
        if self.selector is not None:
            self.selector = _serving(self.selector, sizes)

    def fingerprint_parts(self) -> dict[str, Any]:
        return {"selector": None, "selectors": self.members()}

    def _fits_per_member(self) -> int:
        raise NotImplementedError

    @property
    def stochastic(self) -> bool:  # type: ignore[override]
        return any(member.stochastic for member in self.members())

    def is_stochastic(self, y: np.ndarray) -> bool:
        """Whether the seed matters for this outcome."""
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
        return largest + 16 * n_samples * n_features

    def most_workers(self, n_samples: int, n_features: int) -> int | None:
        limits = (member.most_workers(n_samples, n_features) for member in self.members())
        return min(filter(None, limits), default=None)

    def check_features(self, ids: np.ndarray) -> None:
        for member in self.members():
            member.check_features(ids)

    def check_parameters(self) -> None:
        if not (members := self.members()):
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
        if others := counting and [default_label(member) for member in members if not member.takes_counts]:
            raise InputError(
                f"its members must all take the same values, but {counting[0]} takes raw counts and "
                f"{others[0]} takes log values; merge each kind on its own"
            )

    def _run(self, member: Selector, X: np.ndarray, rows: np.ndarray, seed: int | None = None) -> Fit:
        """The member's fit on these samples, with a seed of its own unless one is given."""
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

    def _merge(self, fits: list[Fit], method: str) -> np.ndarray:
        if method in EQUATIONS:
            self._merged: Fit = consensus(fits, EQUATIONS[method])
        else:
            self._merged = Fit(AGGREGATES[method](np.stack([fit.ranks for fit in fits])))
        return self._merged.scores


@parameters
class Consensus(Merger):
    """One selector under `seeds` seeds, merged by an equation of Mungloo-Dilmohamud et al. (2019)."""

    seeds: int = 10
    equation: int = 3

    def _fits_per_member(self) -> int:
        return self.seeds

    def check_parameters(self) -> None:
        super().check_parameters()
        require_count("seeds", self.seeds)
        if isinstance(self.equation, bool) or self.equation not in (1, 2, 3):
            raise InputError(f"equation must be 1, 2 or 3, not {self.equation!r}")

    def score_features(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        (member,) = self.members()
        # A plug-in may be random without saying so.
        distinct = self.seeds if member.is_stochastic(y) or is_plugin(member) else 1
        fits = [self._run(member, X, np.arange(len(y))) for _ in range(distinct)]
        return self._merge(fits * (self.seeds // distinct), f"equation{int(self.equation)}")


@parameters
class Ensemble(Merger):
    """Several `selectors`, or one `selector` over bootstraps, merged on their mid-ranks."""

    selectors: Sequence[Any] | None = None
    bootstraps: int | None = None
    method: str = "mean_rank"

    def members(self) -> list[Selector]:
        if self.selectors is None:
            return super().members()
        if self.selector is not None or not isinstance(self.selectors, list | tuple):
            raise InputError('give either a list, selectors = ["limma", "svm"], or one selector = "svm"')
        return [build_member(reference) for reference in self.selectors]

    def resolve_members(self) -> None:
        super().resolve_members()
        if self.selectors is not None:
            self.selectors = self.members()

    def serve(self, sizes: list[int]) -> None:
        super().serve(sizes)
        if self.selectors is not None:
            self.selectors = [_serving(member, sizes) for member in self.members()]

    def _bootstraps(self) -> int:
        if self.bootstraps is None:
            return DEFAULT_BOOTSTRAPS if self.selectors is None else 0
        return self.bootstraps

    def _fits_per_member(self) -> int:
        return self._bootstraps() or 1

    @property
    def stochastic(self) -> bool:  # type: ignore[override]
        return bool(self._bootstraps()) or super().stochastic

    def check_parameters(self) -> None:
        super().check_parameters()
        require_count("bootstraps", self._bootstraps(), 0)
        if self.method not in (*AGGREGATES, *EQUATIONS):
            raise unknown("method", self.method, [*AGGREGATES, *EQUATIONS])

    def score_features(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        members = self.members()
        if self.method == "equation2" and len(members) > 1:
            self.notices_.append("Equation 2 takes the median of scores whose scales differ between methods.")
        samples = [
            bootstrap_rows(self.outcome_.strata, self.groups_, self.rng_) for _ in range(self._bootstraps())
        ]
        fits = [self._run(member, X, rows) for rows in samples or [np.arange(len(y))] for member in members]
        return self._merge(fits, self.method)
