"""What the values say about a grouping of the samples: whether it holds alike samples, and of which kind."""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform
from scipy.special import gammaln

from featstab.datasets.annotation.variation import effect, squared_distances
from featstab.datasets.vocabulary import barcode
from featstab.stats.background import group_means
from featstab.stats.outcome import Outcome

#: Samples are alike beyond chance at this p-value. It is strict, since a table has many columns to try.
ALIKE = 1e-4
#: Groups lie within classes if they explain this share of the outcome, which allows for a wrong label.
#: Many groups need only the second, since a few subjects may have samples in several classes.
NESTED, MANY_NESTED = 0.9, 0.6
#: Subjects that span classes have at most this many samples each. Centres and plates have more.
MOST_VISITS = 6
#: Few studies have this many subtypes, with several in every class.
MANY_LEVELS = 8
#: Clusters are tight if merging any two costs this many times more than any merger inside them. Less will do
#: for many clusters within classes, which no public cohort that was tried has.
TIGHT, TIGHT_IF_MANY = 1.5, 1.15
#: Clustering needs time and memory in proportion to the square of the samples.
MOST_CLUSTERED = 3000


@dataclass(frozen=True)
class Grouping:
    """How a grouping lies in a study.

    It has `levels` groups of several samples, and a sample's group has `size` samples on average. It is
    `nested` if those groups lie within classes, several to each class.
    """

    levels: int
    size: float
    nested: bool

    @classmethod
    def of(cls, codes: np.ndarray, outcome: Outcome) -> Self:
        """Describe each sample's group, given as a code from 0. Some samples must share theirs."""
        sizes = np.bincount(codes)
        shared = sizes[codes] > 1
        per_class = pd.Series(codes).where(shared).groupby(outcome.required).nunique()
        levels, share = int(np.sum(sizes > 1)), effect(outcome.regressors[shared], codes[shared]).share
        nested = per_class.min() > 1 and share > (MANY_NESTED if levels >= MANY_LEVELS else NESTED)
        return cls(levels, sizes[codes].mean(), bool(nested))

    @property
    def like_subjects(self) -> bool:
        """Whether the groups are many, as subjects are and subtypes or centres are not."""
        small = self.size <= MOST_VISITS and self.levels >= max(4, 2 * self.size)
        return small or self.many_in_classes

    @property
    def many_in_classes(self) -> bool:
        """Whether there are more groups within the classes than there could well be subtypes."""
        return self.nested and self.levels >= MANY_LEVELS


def tight_clusters(values: np.ndarray) -> list[tuple[np.ndarray, bool]]:
    """List the ways to put most samples into clusters, as codes from 0, the coarsest first.

    They are the cuts through Ward's tree at which the cost of merging jumps. Each comes with whether its
    clusters are `TIGHT`.
    """
    if len(values) > MOST_CLUSTERED:
        return []
    tree = linkage(np.sqrt(squareform(squared_distances(values, values), checks=False)), "ward")
    costs = tree[:, 2] ** 2
    jumps = np.flatnonzero(costs[1:] > TIGHT_IF_MANY * costs[:-1])[::-1]
    cuts = []
    for at in jumps:
        codes = pd.factorize(fcluster(tree, tree[at, 2], "distance"))[0]
        if np.mean(np.bincount(codes)[codes] > 1) > 0.5:
            cuts.append((codes, bool(costs[at + 1] > TIGHT * costs[at])))
    return cuts


def is_beyond_chance(values: np.ndarray, clusters: np.ndarray, known: np.ndarray) -> bool:
    """Tell whether clusters are alike, allowing for all the other ways to fill clusters of their sizes."""
    log_ways = gammaln(len(clusters) + 1) - gammaln(np.bincount(clusters) + 1).sum()
    return bool(effect(values, clusters, known).p_value <= ALIKE * np.exp(-log_ways))


def only_numbered(ids: pd.Series) -> bool:
    """Tell whether any study could have given these IDs: P1, P2, or 101, 102, or ctl_1, drug_1, or A, B."""
    names = [str(name) for name in ids.unique() if name]
    if all(len(name) <= 2 and name.isalpha() for name in names):
        return True
    numbers = [max(map(int, digits)) for name in names if (digits := re.findall(r"\d{1,18}", name))]
    forms = {re.sub(r"\d+", "#", name) for name in names}
    if len(numbers) < len(names) / 2 or len(forms) > max(4, len(names) / 2) or any(map(barcode, names)):
        return False
    first = min(numbers)
    # Many of the numbers may have been left out, or be in use elsewhere.
    return bool(first < 1003 and first % 100 <= 2 and max(numbers) - first <= 3 * len(names))


def agree_across(values: np.ndarray, ids: np.ndarray, parts: np.ndarray) -> float:
    """Test whether samples with one ID in different classes or cohorts (`parts`) are alike, for a p-value.

    An ID's samples within one part are averaged first, since they are alike whoever has that ID elsewhere.
    """
    named = ids != ""
    ids, parts = pd.factorize(ids[named])[0], parts[named]
    _, first, cell = np.unique(ids * (parts.max() + 1) + parts, return_index=True, return_inverse=True)
    ids, parts = ids[first], parts[first]
    shared = np.bincount(ids)[ids] > 1
    known = np.eye(parts.max() + 1)[parts[shared]]
    return effect(group_means(values[named], cell)[shared], ids[shared], known).p_value
