"""How well a list's genes predict held-out samples, in words."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from featstab.benchmark.tables.records import Judgement
from featstab.benchmark.verdict import rules
from featstab.benchmark.verdict.evidence import Evidence, ListResult

_AGAINST_RANDOM = {
    Judgement.HIGHER: "better than",
    Judgement.LOWER: "worse than",
    Judgement.EQUAL: "the same as",
    Judgement.UNCLEAR: "not shown to be better than",
    Judgement.UNTESTED: "not tested against",
}


def against_random(genes: str, dataset: Evidence, result: ListResult) -> Iterator[str]:
    """Set the prediction beside that of random genes. `genes` names the list, as in "limma's genes"."""
    row, metric, found = result.held_out, dataset.prediction.title, dataset.against_random(result)
    where = "With each cohort predicting the other" if len(result.left_out) == 1 else "On held-out samples"
    reached = f"{where}, {genes} reach a {metric} of {row.value:.2f}"
    if dataset.about.least_signal > rules.SIGNAL and not np.isnan(row.value):
        yield f"So few samples cannot test a prediction: a {metric} of {row.value:.2f} may be chance."
    elif found == Judgement.TOO_EASY:
        yield f"{reached}. Almost any genes solve this task: random ones reach {row.random:.2f}."
    elif found in _AGAINST_RANDOM:
        yield f"{reached}, {_AGAINST_RANDOM[found]} random genes ({row.random:.2f})."


def on_other_cohorts(selector: str, dataset: Evidence, result: ListResult) -> Iterator[str]:
    """Say how the genes and the model from some cohorts predict another, at worst and at best."""
    # The rows follow the splits: pooled cohorts are tested in order, and of a pair the second comes first.
    tested = dataset.cohorts[::-1] if len(result.left_out) == 1 else dataset.cohorts
    figures = {}
    if len(tested) == len(result.directions):
        for about, row in zip(tested, result.directions, strict=True):
            if not np.isnan(row.value):
                figures[f"{_beside_random(row)} in {about.cohort}"] = row.value
    if ranked := sorted(figures, key=figures.__getitem__):
        ends = f"ranges from {ranked[0]} to {ranked[-1]}" if ranked[1:] else f"is {ranked[0]}"
        yield f"By cohort, the {dataset.prediction.title} of {selector} {ends}."
    if len(result.left_out) == 1:
        yield f"The list and the test for a signal rest on {dataset.cohorts[0].cohort} alone."
    elif result.left_out:
        yield "Each cohort tested a list that was chosen without it. The final list is from all samples."


def _beside_random(row: Any) -> str:
    """Word a row of `performance`, with its interval and the random genes' figure if it has them."""
    interval = "" if np.isnan(row.ci_low) else f"{row.ci_low:.2f} to {row.ci_high:.2f}"
    random = "" if np.isnan(row.random) else f"random genes {row.random:.2f}"
    aside = "; ".join(filter(None, [interval, random]))
    return f"{row.value:.2f} ({aside})" if aside else f"{row.value:.2f}"


def added_to_covariates(adds: bool | None, dataset: Evidence, result: ListResult) -> Iterator[str]:
    """Say whether the genes tell more than the covariates. Without covariates, `adds` is None."""
    row = result.ranking
    if adds is None:
        return
    test = "" if np.isnan(row.added_p) else f" (p = {row.added_p:.2g})"
    if row.added_p < rules.ALPHA and not adds:
        test = ", since they show no signal"
    no_gain = adds and row.with_covariates <= row.covariates_alone
    yield (
        f"The genes {'add' if adds else 'are not shown to add'} to what the covariates tell{test}: the "
        f"{dataset.prediction.ranking[1]} is {row.covariates_alone:.2f} from {dataset.about.covariates} "
        f"alone, {row.value:.2f} from the genes alone, and {row.with_covariates:.2f} from both"
        f"{', so this model does not gain from them' if no_gain else ''}."
    )
