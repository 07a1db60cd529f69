"""The thresholds behind every judgement, and the rules that more than one judgement shares."""

from dataclasses import dataclass

import numpy as np

from featstab.benchmark.measures import genes
from featstab.benchmark.tables.records import Caution, Judgement
from featstab.stats import significance

#: A test counts below this p-value, after Holm's correction. It is the level of the tables' intervals.
ALPHA = significance.ALPHA

# Is there a signal, and what kind of task is this?

#: A dataset has a signal if its permutation p-value is at most this. A false one would license any list.
SIGNAL = 0.01
#: So has one in which a selector earns this much: that test sees only genes that act singly.
PLAIN_EARNING = 0.3
#: A list will largely come back if this share of it does: above a half by more than the forecast's error.
LARGELY = 0.6
#: Most genes of a list are real if a study of the same size would confirm this share of them.
MOSTLY_REAL = LARGELY
#: Other genes crowd a list's out if the share that is confirmed exceeds the share that comes back by this.
CROWDED = 0.2
#: Chance seldom confirms more of a list. A forecast above it needs a p-value that falls only just short.
HINT = 0.1
#: The verdict says how many genes come back by chance, if they are at least this share of the list.
NOTABLE_CHANCE = 0.05
#: Almost any genes solve a task if random ones reach this, which leaves a list little room to do better.
EASY = {"balanced_accuracy": 0.9, "pearson": 0.9, "c_index": 0.85}
#: With fewer subjects than this share of the samples, a study is counted in subjects. A stray repeat is none.
REPEATED = 0.95

# Which selector is recommended?

#: A selector that earns less is not recommended: that is under three genes of 50.
LEAST_EARNED = 0.05
#: Selectors whose `confirmed` or `earned` differs by less are tied, however consistent the difference.
TIE = 0.05
#: Those that differ by more are not, however few the pairs: cohorts vary a difference by 0.03 to 0.07.
WIDEST_TIE = 0.15
#: Above this share of random tie-breaks, a list is mostly chance. The evaluation goes by it too.
MOSTLY_TIES = genes.MOSTLY_TIES
#: A list ignores the outcome if the decoy control reaches this share of its replication...
BLIND_SHARE = 0.75
#: ...and both are above this. Below it, their ratio is noise.
BLIND_FLOOR = 0.2
#: Without that control, a list ignores the outcome if its stability under shuffled outcomes is above this.
BLIND_SHUFFLED = 0.8
#: A list's genes are weak if their `strength` is below this share of the strongest list's. The usual
#: tests of single genes stay above it, and the best genes of an arbitrary shortlist do not.
STRONG_ENOUGH = 0.9
#: A selector with one of these warnings is never recommended: its figures are missing or misleading.
DISQUALIFYING = (Caution.FAILED, Caution.BLIND, Caution.TIES, Caution.UNLEARNED, Caution.WEAK)

# How do two selectors compare?

#: One cohort shows a difference in `confirmed` or `earned` only beyond this: twice the luck of a cohort.
COHORT_LUCK = 0.1
#: With fewer cohorts, even winning on every one happens by chance more than 5% of the time.
MIN_COHORTS = 6
#: A smaller difference is a tie on one cohort, and no finding on average: it rounds to 0.00.
NEGLIGIBLE = 0.005
#: A selector with weaker genes on this share of the datasets is no safe choice, and does not lead.
OFTEN_WEAK = 0.5
#: Two lists are alike if their overlap covers this much of the way from chance to 1. Less is a gene or two.
ALIKE = 0.05


@dataclass(frozen=True)
class Quantity:
    """How selectors are compared in one figure.

    Attributes:
        judged: Whether it can make one selector better than another, as it cannot be had without the outcome.
        cohort_luck: If its replicates all share the luck of their cohort, the least difference that one
            cohort can show. Their spread then gives no interval and no p-value.
    """

    judged: bool
    cohort_luck: float = 0


#: By the name that it has in comparison.csv, and in `values` and `replicates` of a `ListResult`.
QUANTITIES = {
    "confirmed": Quantity(judged=True, cohort_luck=COHORT_LUCK),
    "earned": Quantity(judged=True, cohort_luck=COHORT_LUCK),
    "performance": Quantity(judged=True),
    "stability": Quantity(judged=False),
    "excess": Quantity(judged=False),
}
JUDGED = [name for name, quantity in QUANTITIES.items() if quantity.judged]


def beyond(difference: float, margin: float) -> Judgement:
    """Judge a difference on one dataset by the margin that it must exceed. A NaN margin is no test."""
    if np.isnan(difference):
        return Judgement.UNDEFINED
    if abs(difference) < significance.ROUNDING:
        return Judgement.EQUAL
    if np.isnan(margin):
        return Judgement.UNTESTED
    if abs(difference) <= margin:
        return Judgement.UNCLEAR
    return Judgement.HIGHER if difference > 0 else Judgement.LOWER
