"""Selectors that merge the rankings of other selectors."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone

from featstab.errors import InputError, unknown
from featstab.selectors.aggregation import mean_rank, rank_product, robust_rank_aggregation
from featstab.selectors.base import Selector, parameters, require_count
from featstab.selectors.fit import Fit, consensus
from featstab.selectors.folds import classes_held
from featstab.selectors.registry import default_label, get_selector, is_plugin

AGGREGATES = {"mean_rank": mean_rank, "rank_product": rank_product, "rra": robust_rank_aggregation}
EQUATIONS = {"equation1": 1, "equation2": 2, "equation3": 3}
DEFAULT_BOOTSTRAPS = 20


def bootstrap_rows(y: np.ndarray, groups: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw whole groups with replacement, among those that hold the same classes.

    A stratum that has two groups keeps at least two, so that a member can still tune itself.
    """
    holds = classes_held(y, groups)
    stratum = np.unique(holds, axis=0, return_inverse=True)[1].ravel()
    copies = np.zeros(len(holds), dtype=np.int64)
    for pool in (np.flatnonzero(stratum == s) for s in range(stratum.max() + 1)):
        while np.count_nonzero(copies[pool]) < min(2, len(pool)):
            copies[pool] = rng.multinomial(len(pool), np.full(len(pool), 1 / len(pool)))
    return np.repeat(np.arange(len(y)), copies[groups])


def _member(reference: Any) -> Selector:
    if isinstance(reference, Selector):
        return reference
    if not isinstance(reference, Mapping):
        return get_selector(reference)
    if "name" not in reference:
        raise InputError(
            f'a member\'s table needs a "name"; this one has {", ".join(reference) or "nothing"}'
        )
    if fixed := reference.keys() & {"random_state", "network"}:
        raise InputError(f'"{min(fixed)}" is passed on to the members, so they cannot set it; remove it')
    return get_selector(reference["name"], **{key: reference[key] for key in reference if key != "name"})


@parameters
class Merger(Selector):
    """A selector made of members: references as for `get_selector`, or tables with a name and parameters."""

    selector: Any = None
    network: Any = None

    def members(self) -> list[Selector]:
        """The selectors that are merged."""
        return [] if self.selector is None else [_member(self.selector)]

    def resolve_members(self) -> None:
        """Replace references by selectors, which no longer depend on any file."""
        if self.selector is not None:
            self.selector = _member(self.selector)

    def fingerprint_parts(self) -> dict[str, Any]:
        return {"selector": None, "selectors": self.members()}

    def _fits_per_member(self) -> int:
        raise NotImplementedError

    @property
    def stochastic(self) -> bool:  # type: ignore[override]
        return any(member.stochastic for member in self.members())

    def is_stochastic(self, y: np.ndarray) -> bool:
        """Whether the seed matters for these labels."""
        return self.stochastic or any(member.is_stochastic(y) for member in self.members())

    @property
    def needs_network(self) -> bool:  # type: ignore[override]
        return any(member.needs_network for member in self.members())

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

    def check_parameters(self) -> None:
        if not self.members():
            raise InputError('say what to merge, as in selector = "rf_gini"')
        for member in self.members():
            try:
                member.check_parameters()
            except InputError as error:
                raise InputError(f"{default_label(member)}: {error}") from None

    def _run(self, member: Selector, X: np.ndarray, y: np.ndarray, rows: np.ndarray) -> Fit:
        fitted = clone(member)
        fitted.random_state = int(self.rng_.integers(2**31))
        if self.network is not None:
            fitted.network = self.network
        fitted.fit(X[rows], y[rows], groups=self.groups_[rows])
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
        fits = [self._run(member, X, y, np.arange(len(y))) for _ in range(distinct)]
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
        return [_member(reference) for reference in self.selectors]

    def resolve_members(self) -> None:
        super().resolve_members()
        if self.selectors is not None:
            self.selectors = self.members()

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
        samples = [bootstrap_rows(y, self.groups_, self.rng_) for _ in range(self._bootstraps())]
        fits = [
            self._run(member, X, y, rows) for rows in samples or [np.arange(len(y))] for member in members
        ]
        return self._merge(fits, self.method)
