"""A selector whose parameters are chosen inside its training samples, for each list size."""

import math
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np

from featstab.selectors.base import Selector, parameters
from featstab.selectors.checks import require_count
from featstab.selectors.fit import Fit, at_size, subset
from featstab.selectors.folds import deal_folds, smallest_class
from featstab.selectors.merger import Merger, build_member
from featstab.selectors.plugins.adapters import Adapter
from featstab.stats.covariates import Adjustment
from featstab.stats.prediction import held_out_score
from featstab.support.errors import InputError
from featstab.support.sizes import nearest_size

MOST_VARIANTS = 1000
#: With fewer inner folds the choice would be chance.
FEWEST_FOLDS = 3


@parameters
class Tuned(Merger):
    """One `selector`, with the combination of parameters whose list predicts best in the training samples.

    The default held-out model judges each combination, at each list size. The first of equals wins, and is
    fitted on all training samples. `details_` has the choices, as in "C_at_50".

    Args:
        candidates: Each parameter's values.
        folds: The inner folds, which keep groups whole.
        sizes: The list sizes to choose for. A run sets its own, and a direct `fit` uses `k`.
    """

    candidates: Mapping[str, Sequence[Any]] | None = None
    folds: int = 5
    sizes: Sequence[int | str] | None = None

    stochastic = True  # The inner folds are drawn at random.
    #: The variants are asked for often, so they are kept with the parameters that they were built from.
    _built = (None, None, [])  # type: tuple[Any, Any, list[Selector]]

    def combinations(self) -> list[dict[str, Any]]:
        """List the parameters of each variant."""
        lists = self.candidates if isinstance(self.candidates, Mapping) else {}
        sound = all(isinstance(v, list | tuple | range | np.ndarray) and len(v) for v in lists.values())
        if not lists or not sound:
            raise InputError(
                "say which values to choose from, with a list for each, as in { C = [0.1, 1, 10] }"
            )
        number = math.prod(map(len, lists.values()))
        if number > MOST_VARIANTS:
            raise InputError(f"that is {number:,} combinations of parameters; the limit is {MOST_VARIANTS:,}")
        return [dict(zip(lists, values, strict=True)) for values in product(*lists.values())]

    def members(self) -> list[Selector]:
        if self.selector is None:
            raise InputError('say what to tune, as in selector = "svm"')
        combinations = self.combinations()
        selector, candidates, variants = self._built
        if selector is self.selector and candidates is self.candidates:
            return variants
        # A function may have no default for a parameter that is tuned.
        first = build_member(self.selector, **combinations[0])
        if "k" in combinations[0] and not isinstance(first, Adapter):
            raise InputError("k cannot be tuned, since every list size is measured; use sizes")
        variants = [first, *(build_member(first, **params) for params in combinations[1:])]
        self._built = self.selector, self.candidates, variants
        return variants

    def resolve_members(self) -> None:
        variants = self.members()
        self.selector = variants[0]
        self._built = self.selector, self.candidates, variants

    def serve(self, sizes: list[int]) -> None:
        super().serve(sizes)
        self.sizes = self.sizes or sizes or ["all"]

    def fingerprint_parts(self) -> dict[str, Any]:
        return super().fingerprint_parts() | {"candidates": list(self.candidates or ())}

    def _fits_per_member(self) -> int:
        return self.folds + 1

    def check_parameters(self) -> None:
        super().check_parameters()
        require_count("folds", self.folds, 2)
        for size in self.sizes or ():
            if size != "all":
                require_count("each of sizes", size)

    def score_features(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        def n_genes(size: int | str) -> int:
            return X.shape[1] if size == "all" else min(int(size), X.shape[1])

        variants, combinations = self.members(), self.combinations()
        asked = self.sizes or [self.k]
        sizes = tuple(dict.fromkeys(map(n_genes, asked)))
        # One seed for all variants, so that chance does not pass for a difference between them.
        seed = int(self.rng_.integers(2**31))
        best = dict(zip(sizes, self._cross_validate(variants, X, sizes, seed).argmax(axis=0), strict=True))
        fits = {
            i: self._fit_member(variants[i], X, np.arange(len(X)), seed) for i in sorted(set(best.values()))
        }
        for size in asked:
            for name, value in combinations[best[n_genes(size)]].items():
                self.details_[f"{name}_at_{size}"] = _for_a_table(value)
        own_size = nearest_size(sizes, n_genes(self.k))
        scores = at_size(fits[best[own_size]], own_size).scores
        self._merged = Fit(scores, "by_size", tuple(fits[best[size]] for size in sizes), sizes=sizes)
        return scores

    def _cross_validate(
        self, variants: list[Selector], X: np.ndarray, sizes: tuple[int, ...], seed: int
    ) -> np.ndarray:
        """Sum the held-out scores of each variant's lists over the inner folds: variants x sizes."""
        outcome, totals = self.outcome_, np.zeros((len(variants), len(sizes)))
        # To be scored, a fold needs two values of a quantity, or else each class or an event.
        if outcome.kind == "continuous":
            most_folds = len(np.unique(self.groups_)) // 2
        else:
            most_folds = smallest_class(outcome.strata, self.groups_)
        if most_folds < FEWEST_FOLDS:
            self.notices_.append("There are too few samples to tune it, so the first candidate was taken.")
            return totals
        n_folds = min(self.folds, most_folds)
        fold = deal_folds(outcome.strata, self.groups_, n_folds, self.rng_)
        for held_out in range(n_folds):
            train, test = np.flatnonzero(fold != held_out), np.flatnonzero(fold == held_out)
            values, scores = self._for_prediction(X, train), np.empty_like(totals)
            # Variants often give the same list, which is scored once. An empty list predicts nothing.
            known = {b"": -np.inf}
            for i, variant in enumerate(variants):
                fit = self._fit_member(variant, X, train, seed)
                for j, size in enumerate(sizes):
                    genes = np.sort(subset(fit, size).features)
                    key = genes.tobytes()
                    if key not in known:
                        inner, outer = values[np.ix_(train, genes)], values[np.ix_(test, genes)]
                        known[key] = held_out_score(inner, outcome.take(train), outer, outcome.take(test))
                    scores[i, j] = known[key]
            # A fold that cannot be scored says nothing of any variant.
            totals += np.where(np.isnan(scores).any(axis=0), 0, scores)
        return totals

    def _for_prediction(self, X: np.ndarray, train: np.ndarray) -> np.ndarray:
        """Give log values of all samples, less the covariates' effects as the training samples show them."""
        if self.takes_counts:
            # Log counts per million, as in voom.
            X = np.log2((X + 0.5) / (X.sum(axis=1, keepdims=True) + 1) * 1e6)
        if self.covariates_ is None:
            return X
        adjustment = Adjustment.learn(X[train], self.covariates_.iloc[train], self.outcome_.take(train))
        return adjustment.apply(X, self.covariates_)


def _for_a_table(value: Any) -> Any:
    """Turn a parameter's value into a number or text."""
    if isinstance(value, np.generic):
        return value.item()
    return value if isinstance(value, int | float | str) else getattr(value, "__name__", str(value))
