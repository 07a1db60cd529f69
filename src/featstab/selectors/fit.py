"""What one fit of a selector leaves behind, and the gene list that it gives at any size."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np

from featstab.stats.ranking import break_ties, lexical_midranks, membership, midranks, top_midranks
from featstab.support.sizes import nearest_size

Rule = Literal["top", "set", "frequency", "by_size", "equation1", "equation2", "equation3"]

# Mungloo-Dilmohamud et al. (2019) weigh a feature's occurrences by this in equations 2 and 3.
OCCURRENCE_WEIGHT = 1.2
#: The usual lists, and the feature after them, are found without ordering all the rest.
HEAD = 501


@dataclass(frozen=True, eq=False)
class Fit:
    """One selector on one training set with one seed.

    `scores` has one value per feature, higher is better, and NaN marks a feature that ranks last.
    `rule` says how a list of size k is formed:

    - "top": the k highest scores.
    - "set": the features with a positive score, whatever k is.
    - "frequency": the features most often in the top k of `members` (patients), then by score.
    - "by_size": the list of the member whose entry in `sizes` is nearest to k.
    - "equation1" to "equation3": the consensus of `members` after Mungloo-Dilmohamud et al.

    A member's NaN features never count as chosen by it.
    """

    scores: np.ndarray
    rule: Rule = "top"
    members: tuple["Fit", ...] = ()
    tie_seed: int = 0
    sizes: tuple[int, ...] = ()

    @cached_property
    def ranks(self) -> np.ndarray:
        """Give the mid-ranks of `scores`."""
        return midranks(self.scores)

    @cached_property
    def order(self) -> np.ndarray:
        """List the features by `scores`, best first, with ties broken by `tie_seed`."""
        return break_ties(self.ranks, self.tie_seed, len(self.scores))

    @cached_property
    def _head(self) -> tuple[np.ndarray, np.ndarray]:
        ranks = top_midranks(self.scores, HEAD)
        features = break_ties(ranks, self.tie_seed, min(HEAD, len(ranks)))[:HEAD].copy()
        return features, ranks[features]

    def leading(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Give the first `count` features of `order`, and their mid-ranks."""
        if count > HEAD:
            return self.order[:count], self.ranks[self.order[:count]]
        features, ranks = self._head
        return features[:count], ranks[:count]

    @property
    def own_size(self) -> int | None:
        """Give the size of the list if the selector fixed it, and None if it ranks all features."""
        if self.rule == "set":
            return int((self.scores > 0).sum())
        sizes: list = [member.own_size for member in self.members]
        return round(np.median(sizes)) if sizes and None not in sizes else None

    def widen(self, columns: np.ndarray, n_features: int) -> Self:
        """Spread this fit over all features of the dataset. Those that the selector did not see rank last.

        Args:
            columns: The features that the selector saw, in the order in which it saw them. Those from
                `n_features` on are no candidates, and are dropped.
            n_features: The number of features in the dataset.
        """
        scores, candidates = np.full(n_features, np.nan), columns < n_features
        scores[columns[candidates]] = self.scores[candidates]
        members = tuple(member.widen(columns, n_features) for member in self.members)
        return replace(self, scores=scores, members=members)


@dataclass(frozen=True, eq=False)
class Subset:
    """Feature indices, best first, and for each whether it is listed only by a tie-break."""

    features: np.ndarray
    tied: np.ndarray


def subset(fit: Fit, k: int) -> Subset:
    """Form the gene list of a fit.

    Args:
        fit: The scores and their rule.
        k: The size of the list. A selector that yields only a set keeps its own size.
    """
    size = k if fit.own_size is None else fit.own_size
    leading, ranks = at_size(fit, size).leading(size + 1)
    rank_left_out = ranks[size] if size < len(leading) else np.inf
    # A view would keep the whole order in memory.
    return Subset(leading[:size].copy(), ranks[:size] == rank_left_out)


def at_size(fit: Fit, k: int) -> Fit:
    """Reduce a fit to plain scores that order the features as its rule does.

    Args:
        fit: Any fit. One without members is returned as it is.
        k: The size of the list, on which the order of a consensus depends.
    """
    if not fit.members:
        return fit
    if fit.rule == "by_size":
        scores = at_size(fit.members[fit.sizes.index(nearest_size(fit.sizes, k))], k).scores
        return Fit(scores, tie_seed=fit.tie_seed)
    members = [at_size(member, k) for member in fit.members]
    # Rounded, the shares of ties add up to the same in any order.
    occurrence = np.round(sum(_chosen(member, k) for member in members), 9)
    if fit.rule == "frequency":
        scores = -lexical_midranks(np.stack([-occurrence, fit.ranks]))
    elif fit.rule == "equation1":
        scores = occurrence
    elif fit.rule == "equation2":
        values = np.stack([member.scores for member in members])
        median_score = np.median(np.where(np.isnan(values), -np.inf, values), axis=0)
        scores = OCCURRENCE_WEIGHT * occurrence + median_score
    else:
        median_rank = np.median([member.ranks for member in members], axis=0)
        scores = OCCURRENCE_WEIGHT * occurrence + 1 / (1 + median_rank)
    return Fit(np.where(np.isnan(fit.scores), np.nan, scores), tie_seed=fit.tie_seed)


def _chosen(member: Fit, k: int) -> np.ndarray:
    """Give each feature's chance of being in this member's list of size k."""
    size = k if member.own_size is None else member.own_size
    return np.where(np.isnan(member.scores), 0.0, membership(member.ranks, size))


def consensus(fits: Sequence[Fit], equation: int = 3, tie_seed: int = 0) -> Fit:
    """Merge fits after Mungloo-Dilmohamud et al. (2019). The merged `scores` are minus the median rank.

    Args:
        fits: Fits on the same features.
        equation: Which of the paper's equations forms the lists: 1, 2 or 3.
        tie_seed: The seed that breaks ties in the merged lists.
    """
    rules: dict[int, Rule] = {1: "equation1", 2: "equation2", 3: "equation3"}
    scores = -np.median([fit.ranks for fit in fits], axis=0)
    scores[np.isnan([fit.scores for fit in fits]).all(axis=0)] = np.nan
    return Fit(scores, rules[equation], tuple(fits), tie_seed)
