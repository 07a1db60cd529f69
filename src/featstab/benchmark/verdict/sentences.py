"""The verdict on one dataset, in words for a biologist."""

from collections.abc import Iterator

import numpy as np

from featstab.benchmark.measures import MEASURES
from featstab.benchmark.measures.genes import genes_back
from featstab.benchmark.verdict import rules
from featstab.benchmark.verdict.evidence import Evidence, Result
from featstab.benchmark.verdict.recommend import Decision, shows_signal, too_few
from featstab.stats.gene_test import FDR
from featstab.support.wording import count, listing

#: With fewer subjects than this share of the samples, a study is not counted in patients.
REPEATED = 0.95
_AGAINST_RANDOM = {
    rules.HIGHER: "better than",
    rules.LOWER: "worse than",
    rules.EQUAL: "the same as",
    rules.UNCLEAR: "not shown to be better than",
    rules.UNTESTED: "against",
}
_ADDED = {
    rules.HIGHER: "The genes add to what the covariates tell",
    rules.LOWER: "The genes do not add to what the covariates tell",
    rules.EQUAL: "The genes do not add to what the covariates tell",
}


def say(decision: Decision) -> list[str]:
    """The answer first, then what kind of task this is, then what bears on the choice."""
    dataset, k = decision.dataset, decision.k
    if decision.case == "not measured":
        return [_unmeasured(decision), *_few_samples(dataset), *_of_leader(decision)]
    if decision.case == "too few samples":
        return [
            "No selector is recommended: the samples are too few to tell a signal from chance.",
            *_few_samples(dataset),
            *_directions(decision),
        ]
    if decision.case == "no signal":
        adjusted = ", ".join(filter(None, (dataset.about.batch, dataset.about.covariates)))
        beyond = f" beyond {adjusted}" * bool(adjusted)
        return [
            f"No selector is recommended: there is no detectable signal{beyond}. The genes follow the "
            f"outcome no more clearly than they follow a shuffled one (p = {dataset.about.signal:.2g}, "
            f"where {rules.SIGNAL} is needed), so any list may be chance. More samples might show a weak "
            "signal.",
            *_directions(decision),
            *_added(decision),
            *_curve(decision),
        ]
    if decision.recommended is None:
        why = (
            "none has a list that the outcome reliably brings back"
            if decision.best
            else "all are controls or have a warning"
        )
        opening = f"No selector is recommended: there is a signal, but at {count(k, 'gene')} {why}."
        easy = (
            [_case(decision, decision.results[decision.best])]
            if decision.best and decision.case == "easy"
            else []
        )
        return [
            opening,
            *_few_samples(dataset),
            *easy,
            *_of_leader(decision),
            *_advice(decision),
            *_curve(decision),
        ]
    result = decision.results[decision.recommended]
    told = [f"Use {decision.recommended}. {_comes_back(dataset, result)}"]
    if decision.tied:
        told.append(f"{listing(decision.tied)} {'do' if len(decision.tied) > 1 else 'does'} about as well.")
    return [
        *told,
        _case(decision, result),
        *_few_samples(dataset),
        *_of_leader(decision),
        *_advice(decision),
        *_curve(decision),
    ]


def _few_samples(dataset: Evidence) -> Iterator[str]:
    """Say what samples can show that are too few for the test of a signal."""
    if not too_few(dataset):
        return
    about = dataset.about
    genes = count(about.discoveries, "gene") if about.discoveries else "no gene"
    if about.least_signal == 1:
        yield "The design allows no outcome but the real one, so shuffling cannot test for a signal."
        return
    standing = "stands out from all others" if shows_signal(dataset) else f"has p = {about.signal:.2g}"
    yield (
        f"With so few samples, shuffling the outcome can give no p-value below {about.least_signal:.2g}. The "
        f"real outcome {standing}, and the test of single genes finds {genes} at a false discovery rate "
        f"of {FDR}."
    )


def _unmeasured(decision: Decision) -> str:
    results = decision.results.values()
    if decision.k >= decision.dataset.about.features:
        return "At this size every gene is kept, so there is no choice to judge."
    reason = next((result.forecast.reason for result in results if result.forecast.reason), None)
    if reason is None:
        ran = any(not np.isnan(result.stability) for result in results)
        reason = (
            "this run compared no disjoint halves (the option halves)"
            if ran
            else "none gave lists to compare"
        )
    return f"No selector is recommended, and there is no estimate for new patients: {reason}."


def _comes_back(dataset: Evidence, result: Result) -> str:
    row = result.forecast
    value, low, high = (
        genes_back(x, result.k, dataset.about.features) for x in (row.value, row.low, row.high)
    )
    spread = "" if np.isnan(low - high) else f" ({low:.0f} to {high:.0f})"
    return (
        f"About {value:.0f} of its {count(result.k, 'gene')}{spread} would come back with "
        f"{_patients(dataset, row.samples)}."
    )


def _case(decision: Decision, result: Result) -> str:
    if decision.case == "easy":
        return (
            f"Almost any genes solve this task: {result.k:,} random ones reach a "
            f"{decision.dataset.prediction.title} of {result.held_out.random:.2f}, so good predictions say "
            "little about a list."
        )
    if decision.case == "comes back":
        return "This list will largely come back."
    return "There is a signal, but this list is one of many: new patients would give many other genes."


def _of_leader(decision: Decision) -> Iterator[str]:
    """What the genes of the recommended selector, or else of the first, predict."""
    name = decision.best or next(iter(decision.results), None)
    if name is None or decision.k >= decision.dataset.about.features:
        return
    dataset, result = decision.dataset, decision.results[name]
    row, title = result.held_out, dataset.prediction.title
    whose = "Its genes" if decision.recommended else f"The genes of {name}"
    if relation := _AGAINST_RANDOM.get(dataset.against_random(result)):
        yield (
            f"{whose} predict held-out samples with a {title} of {row.value:.2f}, {relation} random genes "
            f"({row.random:.2f})."
        )
    yield from _directions(decision)
    yield from _added(decision)
    for measure in MEASURES.values():
        if measure.twin and (credited := result.replicates.get(f"halves_{measure.name}")):
            yield (
                "If a co-expressed gene counts as a substitute, lists from disjoint halves agree by "
                f"{credited[0]:.2f} ({measure.name}), against "
                f"{result.replicates[f'halves_{measure.twin}'][0]:.2f} gene for gene."
            )


def _directions(decision: Decision) -> Iterator[str]:
    name = decision.best or next(iter(decision.results))
    for each in (directions := decision.results[name].directions):
        interval = "" if np.isnan(each.ci_low) else f" ({each.ci_low:.2f} to {each.ci_high:.2f})"
        yield (
            f"Chosen and trained on {each.trained_on}, the genes of {name} reach a "
            f"{decision.dataset.prediction.title} of {each.value:.2f}{interval} on the other cohort."
        )
    if directions:
        yield f"The test for a signal and the forecast rest on {directions[0].trained_on} alone."


def _patients(dataset: Evidence, samples: int) -> str:
    """A study's size. Where subjects have several samples, it is the subjects that count."""
    about = dataset.about
    if not about.subjects < REPEATED * about.samples:
        return f"{samples:,} new patients"
    return f"{samples * about.subjects / about.samples:,.0f} new subjects ({samples:,} samples)"


def _added(decision: Decision) -> Iterator[str]:
    dataset, row = decision.dataset, decision.results[decision.best or next(iter(decision.results))].held_out
    if not np.isnan(row.with_covariates):
        finding = rules.beyond(row.with_covariates - row.covariates_alone, row.added_margin)
        finding = rules.UNCLEAR if decision.case == "no signal" and finding == rules.HIGHER else finding
        yield (
            f"{_ADDED.get(finding, 'The genes are not shown to add to what the covariates tell')}: the "
            f"{dataset.prediction.title} is {row.covariates_alone:.2f} from {dataset.about.covariates} "
            f"alone, {row.value:.2f} from the genes alone, and {row.with_covariates:.2f} from both."
        )


def _advice(decision: Decision) -> Iterator[str]:
    if decision.best is None or (result := decision.results[decision.best]).own_size:
        return
    if (advised := result.forecast.advised_k) < result.k:
        yield (
            f"Advised list size: about {count(advised, 'gene')}. A longer list adds mostly genes that would "
            "not come back."
        )


def _curve(decision: Decision) -> Iterator[str]:
    dataset, result = decision.dataset, decision.results[decision.best or next(iter(decision.results))]
    larger = [row for row in result.curve if row.samples > result.forecast.samples]
    known = [row for row in larger if not np.isnan(row.value)]
    if known and decision.recommended:
        steps = (
            f"{genes_back(r.value, result.k, dataset.about.features):.0f} with "
            f"{_patients(dataset, r.samples)}"
            for r in known
        )
        yield (f"Between two larger studies, the genes in common would be about {listing(steps)}.")
    elif larger and not known:
        yield f"These data cannot say what more patients would bring: {larger[0].reason}."
