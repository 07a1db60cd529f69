"""The thresholds behind every judgement, and the rules that more than one of them shares."""

import numpy as np

from featstab.benchmark.measures import genes
from featstab.benchmark.measures.intervals import ROUNDING

#: A dataset has a detectable signal if its permutation p-value is at most this.
SIGNAL = 0.01
#: So has one in which a selector earns this much: that test sees only genes that act singly.
PLAIN_EARNING = 0.3
#: A selector that earns less is not recommended.
LEAST_EARNED = 0.05
#: Selectors whose `earned` differs by less are tied, however consistent the difference.
TIE = 0.05
#: Those that differ by more are not, however few the pairs: cohorts vary a difference by 0.03 to 0.07.
WIDEST_TIE = 0.15
#: One cohort shows a difference in `earned` only beyond this, which is twice that luck. Its halves share it.
COHORT_LUCK = 0.1
#: A list will largely come back if this share of it does: above a half by more than the forecast's error.
LARGELY = 0.6
#: Above this share of random tie-breaks, a list is mostly chance.
MOSTLY_TIES = genes.MOSTLY_TIES
#: A list ignores the outcome if the decoy control reaches this share of its replication, and `BLIND_FLOOR`.
BLIND_SHARE, BLIND_FLOOR = 0.75, 0.2
#: Without that control, it does so if its stability under shuffled outcomes is above this.
BLIND_SHUFFLED = 0.8

HIGHER, LOWER = "higher on these samples", "lower on these samples"
EQUAL, UNCLEAR, UNTESTED, UNDEFINED = "equal", "no clear difference", "not tested", "undefined"
TOO_EASY = "too easy to tell"

FAILED, SKIPPED, BLIND, TIES = "failed", "skipped", "stable without the labels", "mostly ties"
WORSE_THAN_RANDOM, UNLEARNED = "worse than random genes", "model did not learn"
WARNINGS = {
    FAILED: "a fit did not finish, so the figures that need it are missing.",
    SKIPPED: "the selector could not be used on this dataset.",
    BLIND: "it picks much the same genes whatever the outcome, so their coming back says little about yours.",
    TIES: "it could not tell most of the listed genes from unlisted ones, and they were drawn by lot. "
    "Use a shorter list.",
    WORSE_THAN_RANDOM: "its genes predict held-out samples clearly worse than as many genes drawn at random.",
    UNLEARNED: "the model that the genes come from did not learn the classes.",
}
#: A selector with one of these is never recommended.
DISQUALIFYING = (FAILED, BLIND, TIES, UNLEARNED)


def beyond(difference: float, margin: float) -> str:
    """How a difference stands to half the width of its 95% interval."""
    if np.isnan(difference):
        return UNDEFINED
    if abs(difference) < ROUNDING:
        return EQUAL
    if np.isnan(margin):
        return UNTESTED
    return UNCLEAR if abs(difference) <= margin else HIGHER if difference > 0 else LOWER


def against_random(value: float, random: float, margin: float, easy: float) -> str:
    """How a list's held-out performance stands to that of random genes. Where those reach `easy`, any do."""
    finding = beyond(value - random, margin)
    return TOO_EASY if random >= easy and finding not in (LOWER, UNDEFINED) else finding
