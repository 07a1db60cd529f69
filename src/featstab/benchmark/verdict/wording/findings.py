"""The verdict on one dataset, in words for a biologist."""

from collections.abc import Iterator

import numpy as np

from featstab.benchmark.measures import MEASURES
from featstab.benchmark.measures.genes import WANTED_SHARE, genes_back, genes_confirmed
from featstab.benchmark.tables.records import Finding, Judgement
from featstab.benchmark.verdict import rules
from featstab.benchmark.verdict.evidence import Evidence
from featstab.stats.gene_test import FDR
from featstab.support.wording import count, listing

_AGAINST_RANDOM = {
    Judgement.HIGHER: "better than",
    Judgement.LOWER: "worse than",
    Judgement.EQUAL: "the same as",
    Judgement.UNCLEAR: "not shown to be better than",
    Judgement.UNTESTED: "against",
}


def word_finding(finding: Finding, dataset: Evidence) -> Finding:
    """Fill in the finding's sentences, with the figures of its dataset."""
    finding.sentences = _FindingText(finding, dataset).sentences()
    return finding


class _FindingText:
    """Each method yields the sentences on one topic, if there is anything to say."""

    def __init__(self, finding: Finding, dataset: Evidence) -> None:
        self.finding, self.about, self.metric = finding, dataset.about, dataset.prediction.title
        self.ranking_metric = dataset.prediction.ranking[1]
        self.results = dataset.at(finding.k)
        self.result = self.results[finding.featured]

    def sentences(self) -> list[str]:
        """Give the answer first, then what kind of task this is, then what bears on the choice."""
        match self.finding.case:
            case "not measured":
                return [
                    self._unmeasured(),
                    *self._confirmation(),
                    *self._few_samples(),
                    *self._planning(),
                    *self._prediction(),
                ]
            case "too few samples":
                opening = "No selector is recommended: the samples are too few to tell a signal from chance."
                return [opening, *self._confirmation(), *self._few_samples(), *self._directions()]
            case "no signal":
                return [
                    self._no_signal(),
                    *self._hint(),
                    *self._directions(),
                    *self._covariates(),
                    *self._curve(),
                ]
        if self.finding.recommended:
            opening_sentences = [*self._recommendation(), self._case(), *self._few_samples()]
        else:
            opening_sentences = [self._no_list(), *self._confirmation(), *self._few_samples()]
            if self.finding.leader and self.finding.case == "easy":
                opening_sentences.append(self._case())
        return [*opening_sentences, *self._planning(), *self._prediction(), *self._advice(), *self._curve()]

    def _unmeasured(self) -> str:
        if self.finding.k >= self.about.features:
            return "At this size every gene is kept, so there is no choice to judge."
        results = [self.results[name] for name in self.finding.ranked]
        if reasons := [each.forecast.reason for each in results if each.forecast.reason]:
            reason = reasons[0]
        elif all(np.isnan(each.resampled.value) for each in results):
            reason = "none gave lists to compare"
        else:
            reason = "this run compared no disjoint halves (the option halves)"
        return f"No selector is recommended, as there is no estimate of how far lists come back: {reason}."

    def _no_signal(self) -> str:
        adjusted = ", ".join(filter(None, (self.about.batch, self.about.covariates)))
        beyond = f" beyond {adjusted}" if adjusted else ""
        return (
            f"No selector is recommended: there is no detectable signal{beyond}. The genes follow the "
            f"outcome no more clearly than they follow a shuffled one (p = {self.about.signal:.2g}, where "
            f"{rules.SIGNAL} is needed), so any list may be chance. More samples might show a weak signal."
        )

    def _hint(self) -> Iterator[str]:
        if self.finding.hint:
            yield "The test only just falls short. The genes confirmed hold only if the signal is real."

    def _no_list(self) -> str:
        if self.finding.leader:
            why = "none has a list that the outcome reliably brings back"
        else:
            why = "all are controls or have a warning"
        return f"No selector is recommended: there is a signal, but at {count(self.finding.k, 'gene')} {why}."

    def _recommendation(self) -> Iterator[str]:
        row, k = self.result.forecast, self.result.k
        back = self._genes(row.value)
        spread = (
            "" if np.isnan(row.low - row.high) else f" ({self._genes(row.low)} to {self._genes(row.high)})"
        )
        if self.finding.mostly_real is None:  # Results from before format 3 have no confirmation.
            genes = f"{back} of its {count(k, 'gene')}{spread}"
            figures = f"About {genes} would come back with {self._patients(row.samples)}."
        else:
            why = ", because many other genes are nearly as strong" if self.finding.crowded else ""
            figures = f"{self._confirmed('its')} About {back}{spread} would make their top {k:,} again{why}."
        yield f"Use {self.finding.recommended}. {figures}"
        if tied := self.finding.tied:
            yield f"{listing(tied)} {'do' if len(tied) > 1 else 'does'} about as well."

    def _confirmed(self, whose: str) -> str:
        row, k = self.result.confirmation, self.result.k
        genes, low, high = genes_confirmed(row.value, row.low, row.high, k)
        share = f"{genes:.0f} of {whose} {count(k, 'gene')} ({low:.0f} to {high:.0f})"
        return f"New patients would confirm about {share}."

    def _confirmation(self) -> Iterator[str]:
        """Give the confirmation of a leading selector that is not recommended."""
        if self.finding.leader and self.finding.mostly_real is not None:
            yield self._confirmed(f"{self.finding.leader}'s")

    def _case(self) -> str:
        if self.finding.case == "easy":
            return (
                f"Almost any genes solve this task: {self.result.k:,} random ones reach a {self.metric} of "
                f"{self.result.held_out.random:.2f}, so good predictions say little about a list."
            )
        if self.finding.case == "comes back":
            return "This list will largely come back."
        if not self.finding.mostly_real:
            return "There is a signal, but this list is one of many, and a large part of it may be chance."
        if self.finding.crowded:
            return "Most of the genes are real, but this list is one of many that would do as well."
        return "Most of the genes are real, but this list is one of many: its weaker genes would change."

    def _planning(self) -> Iterator[str]:
        row, wanted = self.result.confirmation, f"{WANTED_SHARE:.0%} of the list"
        if np.isnan(row.value) or not self.finding.leader:
            return
        if not np.isnan(row.samples_needed):
            plan = f"To confirm {wanted}, plan for about {self._patients(int(row.samples_needed))}."
        elif self.finding.signal:
            plan = (
                f"No study of a feasible size is expected to confirm {wanted}; a shorter list may do better."
            )
        else:
            plan = f"These data cannot say how many it would take to confirm {wanted}."
        yield f"These figures are for {self._patients(row.samples)}. {plan}"

    def _few_samples(self) -> Iterator[str]:
        about = self.about
        if about.least_signal == 1:
            yield "The design allows no outcome but the real one, so shuffling cannot test for a signal."
        elif self.finding.few_samples:
            genes = count(about.discoveries, "gene") if about.discoveries else "no gene"
            standing = "stands out from all others" if self.finding.signal else f"has p = {about.signal:.2g}"
            yield (
                f"With so few samples, shuffling the outcome can give no p-value below "
                f"{about.least_signal:.2g}. The real outcome {standing}, and the test of single genes finds "
                f"{genes} at a false discovery rate of {FDR}."
            )

    def _prediction(self) -> Iterator[str]:
        finding, row, replicates = self.finding, self.result.held_out, self.result.replicates
        if finding.k >= self.about.features:
            return
        whose = "Its genes" if finding.recommended else f"The genes of {finding.featured}"
        if relation := _AGAINST_RANDOM.get(finding.against_random):
            yield (
                f"{whose} predict held-out samples with a {self.metric} of {row.value:.2f}, {relation} "
                f"random genes ({row.random:.2f})."
            )
        yield from self._directions()
        yield from self._covariates()
        for measure in MEASURES.values():
            if measure.twin and (credited := replicates.get(f"halves_{measure.name}")):
                yield (
                    "If a co-expressed gene counts as a substitute, lists from disjoint halves agree by "
                    f"{credited[0]:.2f} ({measure.name}), against "
                    f"{replicates[f'halves_{measure.twin}'][0]:.2f} gene for gene."
                )

    def _directions(self) -> Iterator[str]:
        for row in (rows := self.result.directions):
            interval = "" if np.isnan(row.ci_low) else f" ({row.ci_low:.2f} to {row.ci_high:.2f})"
            yield (
                f"Chosen and trained on {row.trained_on}, the genes of {self.finding.featured} reach a "
                f"{self.metric} of {row.value:.2f}{interval} on the other cohort."
            )
        if rows:
            yield f"The test for a signal and the forecast rest on {rows[0].trained_on} alone."

    def _covariates(self) -> Iterator[str]:
        adds, row = self.finding.adds_to_covariates, self.result.ranking
        if adds is None:
            return
        test = "" if np.isnan(row.added_p) else f" (p = {row.added_p:.2g})"
        no_gain = adds and row.with_covariates <= row.covariates_alone
        yield (
            f"The genes {'add' if adds else 'are not shown to add'} to what the covariates tell{test}: the "
            f"{self.ranking_metric} is {row.covariates_alone:.2f} from {self.about.covariates} alone, "
            f"{row.value:.2f} from the genes alone, and {row.with_covariates:.2f} from both"
            f"{', so this model does not gain from them' if no_gain else ''}."
        )

    def _advice(self) -> Iterator[str]:
        if self.finding.advised_k:
            yield (
                f"Advised list size: about {count(self.finding.advised_k, 'gene')}. A longer list adds "
                "mostly genes that would not come back."
            )

    def _curve(self) -> Iterator[str]:
        larger = [row for row in self.result.curve if row.samples > self.result.forecast.samples]
        known = [row for row in larger if not np.isnan(row.value)]
        if known and self.finding.recommended:
            steps = listing(f"{self._genes(row.value)} with {self._patients(row.samples)}" for row in known)
            yield f"Between two larger studies, the genes in common would be about {steps}."
        elif larger and not known:
            yield f"These data cannot say what more patients would bring: {larger[0].reason}."

    def _genes(self, replication: float) -> str:
        return f"{genes_back(replication, self.result.k, self.about.features):.0f}"

    def _patients(self, samples: int) -> str:
        """Word a study's size. Where subjects have several samples, it is the subjects that count."""
        about = self.about
        if about.subjects < rules.REPEATED * about.samples:
            return f"{samples * about.subjects / about.samples:,.0f} new subjects ({samples:,} samples)"
        return f"{samples:,} new patients"
