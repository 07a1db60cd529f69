"""What the verdict found, as records. The manifest stores them, and reports show them."""

import math
from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, PlainSerializer

#: A figure that is NaN where undefined. JSON has no NaN, so there it is null.
Number = Annotated[
    float,
    BeforeValidator(lambda value: math.nan if value is None else value),
    PlainSerializer(lambda value: None if math.isnan(value) else value),
]
Case = Literal[
    "not measured", "too few samples", "no signal", "not confirmed", "one of many", "comes back", "easy"
]


class Judgement(StrEnum):
    """How one figure stands to another. The values are those of `finding` in comparison.csv."""

    NONE = ""
    # Across cohorts.
    BETTER = "better"
    WORSE = "worse"
    # On one dataset.
    HIGHER = "higher on these samples"
    LOWER = "lower on these samples"
    EQUAL = "equal"
    UNCLEAR = "no clear difference"
    UNTESTED = "not tested"
    UNDEFINED = "undefined"
    TOO_EASY = "too easy to tell"
    FRONT = "on the front"
    DOMINATED = "dominated"
    NEAREST = "nearest"


class Caution(StrEnum):
    """A warning about a selector. The values are those of `warnings` in summary.csv."""

    FAILED = "failed"
    SKIPPED = "skipped"
    BLIND = "stable without the labels"
    TIES = "mostly ties"
    WORSE_THAN_RANDOM = "worse than random genes"
    WEAK = "weaker genes"
    UNLEARNED = "model did not learn"


class Finding(BaseModel):
    """The verdict on one dataset at one list size.

    Attributes:
        measured_in: The cohorts that were left out. If there are any, all figures of confirmation and
            replication behind this finding were measured in them, and none is a forecast.
        disagreeing: The cohorts that do not show what most of the others do.
        recommended: The selector to use, if any.
        tied: The selectors that are as good as that one.
        ranked: All selectors in the order of merit, with the controls last.
        warnings: The selectors that raised each warning.
        front: The selectors that no other beats in both replication and prediction.
        leader: The best selector that is no control and has no serious warning, even if it earns too little.
            Where nothing is known of replication, it is the one with the most confirmed genes.
        mostly_real: Whether new patients would confirm most genes of the `featured` selector.
        crowded: Whether many of those would still lose their place to other genes.
        hint: Whether, without a signal, the test comes close enough for a high forecast.
        signal: Whether the permutation test shows that the genes follow the outcome.
        few_samples: Whether the samples allow too few shufflings for that test to reach its usual level.
        against_random: How the `featured` selector's genes predict, beside random genes.
        adds_to_covariates: Whether they are shown to tell more than the covariates, if there are any.
        advised_k: A shorter list, if the leader's is clearly diluted.
        sentences: All this in words.
    """

    model_config = ConfigDict(use_enum_values=True, validate_assignment=True)

    dataset: str
    k: int
    case: Case
    measured_in: list[str] = []
    disagreeing: list[str] = []
    recommended: str | None = None
    tied: list[str] = []
    ranked: list[str] = []
    warnings: dict[Caution, list[str]] = {}
    front: list[str] = []
    leader: str | None = None
    mostly_real: bool | None = None
    crowded: bool = False
    hint: bool = False
    signal: bool | None = None
    few_samples: bool | None = None
    against_random: Judgement = Judgement.NONE
    adds_to_covariates: bool | None = None
    advised_k: int | None = None
    sentences: list[str] = []

    @property
    def featured(self) -> str:
        """The selector whose figures the sentences quote."""
        return self.leader or self.ranked[0]


@dataclass(frozen=True)
class Contrast:
    """A row of comparison.csv. `value` is the figure of `selector`, and `other` that of `versus`."""

    quantity: str
    versus: str
    value: Number = math.nan
    other: Number = math.nan
    difference: Number = math.nan
    ci_low: Number = math.nan
    ci_high: Number = math.nan
    p_value: Number = math.nan
    p_holm: Number = math.nan
    units: int = 0
    finding: Judgement = Judgement.NONE
    selector: str = ""
    wins: Number = math.nan
    ties: Number = math.nan
    losses: Number = math.nan


class MeanRanks(BaseModel):
    """The mean ranks, best first, of the selectors that have a figure in each of so many `cohorts`."""

    ranks: dict[str, float]
    cohorts: int
    friedman_p: Number


class Standings(BaseModel):
    """The selectors across cohorts, in one quantity at one list size.

    Attributes:
        values: Each selector's figure in each cohort.
        ranking: Their mean ranks, if two or more selectors have every cohort.
        pairs: The paired test of each pair, once, if the quantity is one that is judged.
        alike: Groups of the ranked selectors. Two share a group exactly if no test separates them.
    """

    values: dict[str, dict[str, Number]]
    ranking: MeanRanks | None
    pairs: list[Contrast]
    alike: list[list[str]]


class Comparison(BaseModel):
    """What the datasets show together at one list size, and what each shows of the judged selector.

    Attributes:
        headline: Whether `k` is the headline size. At that size, a dataset that was not run at it enters
            at its nearest size. At the others it is left out.
        order: The selectors as tables list them: the judged one or the leader, then by `earned`.
        leader: The selector that earns most on average, of those that ran on every cohort, are no
            control, and do not often have weaker genes.
        passed_over: The selectors that earn more than the leader, but often have weaker genes.
        standings: By quantity, wherever two or more cohorts have it.
        independent: Whether the datasets are separate observations, which pairs of cohorts are not.
        copies: The datasets that share samples with an earlier one, each with that one.
        enough_cohorts: Whether there are enough for a claim beyond these samples.
        sentences: What the datasets show together, in words.
        by_dataset: What each shows of the judged selector, in words. The figures are in comparison.csv.
        caveats: What the comparison cannot say, in words.
    """

    k: int
    headline: bool
    order: list[str]
    leader: str | None
    passed_over: list[str]
    standings: dict[str, Standings]
    independent: bool
    copies: dict[str, str]
    enough_cohorts: bool
    sentences: list[str] = []
    by_dataset: dict[str, list[str]] = {}
    caveats: list[str] = []


class Verdict(BaseModel):
    """The selector that `compare` judged, and all the sentences of the comparison at the headline size."""

    selector: str
    k: int
    sentences: list[str]
