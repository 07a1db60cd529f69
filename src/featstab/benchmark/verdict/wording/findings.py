"""The verdict on one dataset, in short sentences for a biologist."""

from collections.abc import Iterator

import numpy as np

from featstab.benchmark.measures import MEASURES
from featstab.benchmark.measures.genes import WANTED_SHARE, genes_back, genes_confirmed
from featstab.benchmark.tables.records import Finding
from featstab.benchmark.verdict import rules
from featstab.benchmark.verdict.evidence import Evidence
from featstab.benchmark.verdict.wording.measured import (
    back_by_chance,
    disagreement,
    given_lists,
    in_other_cohorts,
)
from featstab.benchmark.verdict.wording.predictions import (
    added_to_covariates,
    against_random,
    on_other_cohorts,
)
from featstab.stats.gene_test import FDR
from featstab.support.wording import count, listing

NO_SIGNAL = ("no signal", "too few samples")
_DISAGREE = "No selector is recommended: the cohorts disagree."


def word_finding(finding: Finding, dataset: Evidence) -> Finding:
    """Fill in the finding's sentences, with the figures of its dataset. The first is the answer."""
    given = list(given_lists(dataset))
    has_only_lists = given and set(finding.ranked) <= set(dataset.fixed)
    finding.sentences = given if has_only_lists else [*_FindingText(finding, dataset).sentences(), *given]
    return finding


class _FindingText:
    """Each method yields the sentences on one topic, if there is anything to say."""

    def __init__(self, finding: Finding, dataset: Evidence) -> None:
        self.finding, self.dataset, self.about = finding, dataset, dataset.about
        self.results = dataset.at(finding.k)
        self.result = self.results[finding.featured]
        self.whose = "its" if finding.recommended else f"{finding.featured}'s"

    def sentences(self) -> Iterator[str]:
        """Give the answer first, then what to expect of the list, then what bears on the choice."""
        finding = self.finding
        if finding.k >= self.about.features:
            yield "At this size every gene is kept, so there is no choice to judge."
            return
        # Results of format 1 have no test for a signal.
        fails_the_test = not finding.signal and not np.isnan(self.about.signal)
        no_signal = finding.case in NO_SIGNAL or (finding.case == "not measured" and fails_the_test)
        yield self._no_signal() if no_signal else self._answer()
        yield from disagreement(self.dataset)
        if no_signal:
            yield from self._why_no_signal()
        else:
            yield from self._new_study()
            yield from self._kind_of_list()
            yield from self._few_samples()
            yield from self._planning()
            yield from self._larger_studies()
            yield from self._substitutes()
        if finding.few_samples or not no_signal:
            yield from against_random(f"{self.whose} genes", self.dataset, self.result)
        yield from on_other_cohorts(finding.featured, self.dataset, self.result)
        yield from added_to_covariates(finding.adds_to_covariates, self.dataset, self.result)

    def _answer(self) -> str:
        finding = self.finding
        if tied := finding.tied:
            return f"Use {finding.recommended}. {listing(tied)} {'do' if tied[1:] else 'does'} about as well."
        if finding.recommended:
            return f"Use {finding.recommended}."
        if finding.case == "not confirmed":
            if finding.disagreeing:
                return _DISAGREE
            cohorts = listing(finding.measured_in)
            return f"No selector is recommended: the signal is not confirmed in {cohorts}."
        if finding.case == "not measured":
            reason = self._reason()
            return f"No selector is recommended without a count of the genes that come back, and {reason}."
        why = "no list reliably comes back" if finding.leader else "all are controls or have a warning"
        return f"No selector is recommended: there is a signal, but at {count(finding.k, 'gene')} {why}."

    def _reason(self) -> str:
        """Say why there is no forecast of the genes that come back."""
        results = [self.results[name] for name in self.finding.ranked]
        if reasons := [each.forecast.reason for each in results if each.forecast.reason]:
            return reasons[0]
        if all(np.isnan(each.resampled.value) for each in results):
            return "no selector gave lists to compare"
        return "this run compared no halves of the samples (the option halves)"

    def _no_signal(self) -> str:
        if self.finding.disagreeing:
            return _DISAGREE
        if self.finding.few_samples:
            return "No selector is recommended: the samples are too few to tell a signal from chance."
        adjusted = ", ".join(filter(None, (self.about.batch, self.about.covariates)))
        beyond = f" beyond {adjusted}" if adjusted else ""
        return f"No selector is recommended: there is no detectable signal{beyond}."

    def _why_no_signal(self) -> Iterator[str]:
        if not self.finding.few_samples:
            yield (
                f"The genes follow the outcome no more than a shuffled one (p = {self.about.signal:.2g}, "
                f"where {rules.SIGNAL} is needed), so any list may be chance."
            )
        yield from self._few_samples()
        if self.finding.few_samples or self.finding.measured_in:
            yield from self._new_study()
        if self.finding.hint:
            yield "The test only just falls short. The genes confirmed hold only if the signal is real."
        if not self.finding.disagreeing:
            yield "More samples might show a weak signal, but these data cannot say how many it would take."

    def _few_samples(self) -> Iterator[str]:
        about = self.about
        if about.least_signal == 1:
            yield "The design allows no outcome but the real one, so shuffling cannot test for a signal."
        elif self.finding.few_samples:
            genes = count(about.discoveries, "gene") if about.discoveries else "no gene"
            standing = "stands out from all others" if self.finding.signal else f"has p = {about.signal:.2g}"
            yield (
                f"Shuffling so few samples can give no p-value below {about.least_signal:.2g}. The real "
                f"outcome {standing}, with {genes} at a false discovery rate of {FDR}."
            )

    def _new_study(self) -> Iterator[str]:
        """Count the genes confirmed and those that come back: as other cohorts measured, or else forecast."""
        row, back, k = self.result.confirmation, self.result.forecast, self.result.k
        if not self.finding.leader:
            return
        if self.result.left_out:
            yield from in_other_cohorts(self.finding.featured, self.dataset, self.result)
            return
        study = f"a new study of {self._size(back.samples)}"
        if not np.isnan(row.value):  # Results from before format 3 have no confirmation.
            genes, fewest, most = genes_confirmed(row.value, row.low, row.high, k)
            yield (
                f"A new study of {self._size(row.samples)} would confirm about {genes:.0f} of {self.whose} "
                f"{count(k, 'gene')} ({fewest:.0f} to {most:.0f})."
            )
            study = "that study"
        if self.finding.recommended:
            low, high = self._back(back.low), self._back(back.high)
            spread = "" if np.isnan(back.low - back.high) else f" ({low} to {high})"
            where = f"in the top {k:,} of {study}{back_by_chance(k, self.about.features)}"
            yield f"About {self._back(back.value)}{spread} would come back {where}."

    def _kind_of_list(self) -> Iterator[str]:
        finding = self.finding
        if finding.case == "not confirmed":
            if not finding.disagreeing:
                yield "A cohort can be too small to confirm genes, or differ in its samples or its platform."
        elif finding.leader and finding.measured_in and not finding.mostly_real:
            size = "one cohort" if finding.measured_in[1:] else self._size(self.result.confirmation.samples)
            yield f"The genes that were not confirmed may be chance, or too weak to show in {size}."
        elif not finding.recommended or finding.case == "easy":
            return  # The answer has said it, or the sentence on random genes will.
        elif finding.case == "comes back":
            yield "This list will largely come back."
        elif not finding.mostly_real:
            yield "There is a signal, but this list is one of many, and much of it is weak or chance."
        elif finding.crowded:
            yield "Most of the genes are real, but this list is one of many that would do as well."
        else:
            yield "Most of the genes are real, but this list is one of many: its weaker genes would change."

    def _planning(self) -> Iterator[str]:
        row, wanted = self.result.confirmation, f"{WANTED_SHARE:.0%} of the list"
        if not self.finding.leader or self.finding.case == "not confirmed":
            return
        if not np.isnan(row.samples_needed):
            yield f"To confirm {wanted}, plan for about {self._size(int(row.samples_needed))}."
        elif self.result.left_out:
            yield f"The genes are too weak, or a cohort too small, to plan a study that confirms {wanted}."
        elif self.finding.signal and not np.isnan(row.value):
            yield f"No feasible study is expected to confirm {wanted}; a shorter list may do better."
        if self.finding.advised_k:
            yield (
                f"A list of about {count(self.finding.advised_k, 'gene')} is advised: a longer one adds "
                "mostly genes that would not come back."
            )

    def _larger_studies(self) -> Iterator[str]:
        """Give the forecasts that the option curve adds."""
        result, k = self.result, self.result.k
        confirming = [row for row in result.confirmations if row.samples > result.confirmation.samples]
        if confirming and self.finding.leader:
            steps = listing(f"{row.value * k:.0f} genes with {self._size(row.samples)}" for row in confirming)
            yield f"A larger study would confirm about {steps}."
        larger = [row for row in result.curve if row.samples > result.forecast.samples]
        known = [row for row in larger if not np.isnan(row.value)]
        if known and self.finding.recommended:
            steps = listing(f"{self._back(row.value)} with {self._size(row.samples)}" for row in known)
            yield f"Between two larger studies, the genes that come back would be about {steps}."
        elif larger and not known:
            yield f"These data cannot say how many would come back with more samples: {larger[0].reason}."

    def _substitutes(self) -> Iterator[str]:
        replicates = self.result.replicates
        for measure in MEASURES.values():
            if measure.twin and (credited := replicates.get(f"halves_{measure.name}")):
                yield (
                    "If a co-expressed gene counts as a substitute, lists from disjoint halves agree by "
                    f"{credited[0]:.2f} ({measure.name}), against "
                    f"{replicates[f'halves_{measure.twin}'][0]:.2f} gene for gene."
                )

    def _back(self, replication: float) -> str:
        return f"{genes_back(replication, self.result.k, self.about.features):.0f}"

    def _size(self, samples: int) -> str:
        """Word a study's size. Where subjects have several samples, it is the subjects that count."""
        # A new study is planned like the cohorts that tested the list.
        like = [row for row in self.dataset.cohorts if row.cohort in self.result.left_out] or [self.about]
        share = sum(row.subjects for row in like) / sum(row.samples for row in like)
        if share < rules.REPEATED:
            return f"{samples * share:,.0f} subjects ({samples:,} samples)"
        return f"{samples:,} samples"
