"""Selectors that merge the rankings of other selectors."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from featstab.selectors.aggregation import mean_rank, rank_product, robust_rank_aggregation
from featstab.selectors.base import Selector, parameters
from featstab.selectors.checks import require_choice, require_count
from featstab.selectors.fit import Fit, consensus
from featstab.selectors.folds import bootstrap_rows
from featstab.selectors.merger import Merger, build_member
from featstab.selectors.registry import is_plugin
from featstab.support.errors import InputError

AGGREGATES = {"mean_rank": mean_rank, "rank_product": rank_product, "rra": robust_rank_aggregation}
EQUATIONS = {"equation1": 1, "equation2": 2, "equation3": 3}
DEFAULT_BOOTSTRAPS = 20


@parameters
class Consensus(Merger):
    """One `selector` under several seeds, merged by an equation of Mungloo-Dilmohamud et al. (2019).

    A run also merges the whole-data fits of any random selector in this way. A gene's occurrence is the
    number of fits that have it in their top k, with a tie for the last place counted as a fraction.

    Args:
        seeds: The number of fits.
        equation: 1 is the occurrence; 2 is 1.2 occurrence + the median score, which depends on the scores'
            scale; 3 is 1.2 occurrence + 1 / (1 + the median rank).
    """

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
        fits = [self._fit_member(member, X, np.arange(len(y))) for _ in range(distinct)]
        self._merged = consensus(fits * (self.seeds // distinct), self.equation)
        return self._merged.scores


@parameters
class Ensemble(Merger):
    """Several `selectors`, or one `selector` over bootstraps, merged on their mid-ranks.

    Bootstraps are stratified and draw whole groups.

    Args:
        selectors: The members, if there are several.
        bootstraps: By default none for several members, and 20 for one.
        method: "mean_rank", "rank_product", "rra" (robust rank aggregation, Kolde et al. 2012), or
            "equation1" to "equation3" as for `consensus`.
    """

    selectors: Sequence[Any] | None = None
    bootstraps: int | None = None
    method: str = "mean_rank"

    def members(self) -> list[Selector]:
        if self.selectors is None:
            return super().members()
        if self.selector is not None or not isinstance(self.selectors, list | tuple):
            raise InputError('give either a list, selectors = ["limma", "svm"], or one selector = "svm"')
        return [build_member(reference) for reference in self.selectors]

    def _replace_members(self, change: Callable[[Selector], Selector]) -> None:
        if self.selectors is None:
            super()._replace_members(change)
        else:
            self.selectors = [change(member) for member in self.members()]

    def _bootstraps(self) -> int:
        """Count the bootstraps. With 0, each member is fitted once on all samples."""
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
        require_choice("method", self.method, [*AGGREGATES, *EQUATIONS])

    def score_features(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        members = self.members()
        if self.method == "equation2" and len(members) > 1:
            self.notices_.append("Equation 2 takes the median of scores whose scales differ between methods.")
        samples = [
            bootstrap_rows(self.outcome_.strata, self.groups_, self.rng_) for _ in range(self._bootstraps())
        ]
        fits = [
            self._fit_member(member, X, rows) for rows in samples or [np.arange(len(y))] for member in members
        ]
        if self.method in EQUATIONS:
            self._merged = consensus(fits, EQUATIONS[self.method])
        else:
            self._merged = Fit(AGGREGATES[self.method](np.stack([fit.ranks for fit in fits])))
        return self._merged.scores
