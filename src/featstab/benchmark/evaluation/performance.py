"""Held-out performance of each selector's lists, of random lists, and of the covariates."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from featstab.benchmark.evaluation.tally import Metric, Tally, interval, one_test_set
from featstab.benchmark.execution.held_out import COVARIATES_ALONE, Predictions, Trial
from featstab.benchmark.planning.dataset_plan import DatasetPlan
from featstab.benchmark.resampling.design import Split
from featstab.benchmark.storage.store import Store
from featstab.benchmark.tables.rows import Rows
from featstab.stats.background import group_means
from featstab.stats.covariates import as_numbers
from featstab.stats.prediction.added_value import added_value
from featstab.stats.prediction.kinds import PREDICTIONS
from featstab.stats.prediction.metrics import Observed
from featstab.stats.significance import t_test

#: A trial's scores (samples x columns) in each split.
Scored = list[tuple[Split, np.ndarray]]


@dataclass(frozen=True, eq=False)
class Performance:
    """Adds the rows of one dataset's predictions by one classifier. The verdict goes by the `main` one."""

    data: DatasetPlan
    predictions: Predictions
    main: bool
    store: Store

    def _scored(self, rows: Rows) -> Iterator[tuple[Trial, Scored]]:
        """Give each trial's predictions in every split. One that lacks any goes into `fits` as a failure."""
        failures = self.predictions.failures
        for trials, places in self.predictions.keys.items():
            if reason := next((failures[key] for _, key in places if key in failures), None):
                for trial in trials:
                    label = "random genes" if trial.is_random else trial.selector or "covariates"
                    rows.at(selector=label).add_failure("performance", trial.k, reason)
                continue
            found = [(split, self.store[key].arrays["scores"]) for split, key in places]
            for index, trial in enumerate(trials):
                yield trial, [(split, scores[index]) for split, scores in found]

    def add_rows(self, headline: dict[str, int], rows: Rows) -> None:
        """Add to `performance`, `replicates` and `predictions`, and to `fits` what could not be scored.

        `headline` gives, by selector, the size whose predictions are kept. The report draws those of survival
        and of a continuous outcome at every size, so the rest of them go into `other_predictions`.
        """
        # By the cohort that was trained on; "" is all splits together.
        results: dict[str, dict[Trial, dict[str, Metric]]] = {}
        listed: dict[Trial, Scored] = {}
        for trial, scored in self._scored(rows):
            for trained_on, metrics in self._metrics(scored).items():
                results.setdefault(trained_on, {})[trial] = metrics
            if trial.is_listed:
                listed[trial] = scored
        name = self.predictions.classifier.name
        rows_of = {trial: rows.at(selector=trial.selector, k=trial.k, classifier=name) for trial in listed}
        for trial, scored in listed.items():
            if headline.get(trial.selector) == trial.k:
                self._add_predictions("predictions", scored, rows_of[trial])
            elif self.main and self.data.outcome.kind != "classes":
                self._add_predictions("other_predictions", scored, rows_of[trial])
        if self.main and results:
            self._add_replicates(results[""], rows)
        for trained_on, found in results.items():
            for trial, scored in listed.items():
                own = [scored[self._trained_on.index(trained_on)]] if trained_on else scored
                self._add_performance(trial, own, found, trained_on, rows_of[trial])

    @cached_property
    def _trained_on(self) -> list[str]:
        """The cohort or cohorts in the training set of each split, if the dataset has several."""
        names = [member.name for member in self.data.members]
        return [f"all but {name}" for name in names] if self.data.pooled else names

    @cached_property
    def _truth(self) -> Observed:
        return Observed.of(self.data.outcome, self.data.batches)

    def _metrics(self, scored: Scored) -> dict[str, dict[str, Metric]]:
        """Compute one trial's metrics over all splits, and for each cohort that was held out."""
        data, how = self.data, PREDICTIONS[self.data.outcome.kind]
        tally, by_cohort = Tally(self._truth, data.design), {}
        for split, scores in scored:
            tally.add_scores(split.unit, split.test, scores)
        pooled = {name: tally.metric(name) for name in how.metrics}
        if data.cohorts is not None:
            for trained_on, (split, scores) in zip(self._trained_on, scored, strict=True):
                truth = Observed.of(data.outcome.take(split.test), data.batches[split.test])
                # The cohort's genes were centred, so its mean outcome is not the model's to predict.
                truth = replace(truth, in_batches=True)
                by_cohort[trained_on] = one_test_set(truth, data.groups[split.test], scores)
            if not how.pools_cohorts:
                values = np.array([[each[name].value for name in pooled] for each in by_cohort.values()])
                by_unit = group_means(values, data.design.units).T
                pooled = {name: Metric(own.mean(), own) for name, own in zip(pooled, by_unit, strict=True)}
        return {"": pooled, **by_cohort}

    def _add_predictions(self, table: str, scored: Scored, rows: Rows) -> None:
        outcome, samples = self.data.dataset.outcome, self.data.dataset.X.index.to_numpy()
        for split, scores in scored:
            columns = PREDICTIONS[outcome.kind].columns(outcome.take(split.test), scores)
            rows.add(table, run=split.name, sample=samples[split.test], **columns)

    def _add_replicates(self, results: dict[Trial, dict[str, Metric]], rows: Rows) -> None:
        quantity = PREDICTIONS[self.data.outcome.kind].headline
        for k in sorted({trial.k for trial in results if trial.is_random}):
            sets = [each[quantity] for trial, each in results.items() if trial.is_random and trial.k == k]
            rows.at(k=k).add_replicates(quantity, np.mean([metric.replicates for metric in sets], axis=0))
            rows.at(k=k).add_replicates("random_sets", [metric.value for metric in sets])
        for trial, each in results.items():
            if trial.is_listed:
                rows.at(selector=trial.selector, k=trial.k).add_replicates(
                    quantity, each[quantity].replicates
                )

    def _add_performance(
        self,
        trial: Trial,
        scored: Scored,
        results: dict[Trial, dict[str, Metric]],
        trained_on: str,
        rows: Rows,
    ) -> None:
        data, how = self.data, PREDICTIONS[self.data.outcome.kind]
        random = [each for other, each in results.items() if other.is_random and other.k == trial.k]
        alone, both = results.get(COVARIATES_ALONE), results.get(trial._replace(covariates=True))
        tested, retests = np.unique(np.concatenate([split.test for split, _ in scored])), data.design.retests
        added_p = self._added_p(scored, tested) if alone and both else np.nan
        ends = partial(interval, truth=self._truth.take(tested), groups=data.groups[tested], retests=retests)
        for name, metric in results[trial].items():
            low, high = ends(name, metric)
            guess = how.chance(data.outcome) if name == how.headline else -np.inf
            added = {}
            if alone and both:
                added = against_covariates(both[name], alone[name], guess, retests)
                added["covariates_alone_low"], added["covariates_alone_high"] = ends(name, alone[name])
                added["with_covariates_low"], added["with_covariates_high"] = ends(name, both[name])
            rows.add(
                "performance",
                metric=name,
                value=metric.value,
                se=metric.se,
                ci_low=low,
                ci_high=high,
                trained_on=trained_on,
                added_p=added_p,
                **against_random(metric, [each[name] for each in random]),
                **added,
            )

    def _added_p(self, scored: Scored, tested: np.ndarray) -> float:
        """Test whether the genes' held-out scores follow the outcome beyond the covariates and batches."""
        data, table = self.data, self.data.dataset.adjusted_for
        assert table is not None
        samples = tested.searchsorted(np.concatenate([split.test for split, _ in scored]))
        return added_value(
            group_means(np.vstack([scores for _, scores in scored]), samples),
            data.outcome.take(tested),
            as_numbers(table[list(data.dataset.covariates)].iloc[tested], len(tested)),
            data.batches[tested],
            data.groups[tested],
            cross_validated=len(scored) > 1,
        )


def against_random(found: Metric, sets: list[Metric]) -> dict[str, float]:
    """Give the mean and SD of random gene sets, and the margin by which `found` must exceed that mean."""
    values = np.array([metric.value for metric in sets])
    if len(sets) < 2:
        return {"random": values[0]} if sets else {}
    paired = found.replicates - np.mean([metric.replicates for metric in sets], axis=0)
    margin = t_test(found.value - values.mean(), [paired, values])[0]
    sd = values.std(ddof=1)
    return {"random": values.mean(), "random_sd": sd, "random_margin": 2 * sd if np.isnan(margin) else margin}


def against_covariates(both: Metric, alone: Metric, guess: float, retests: float) -> dict[str, float]:
    """Give the covariates' metric without and with the genes, and the 95% margin of the difference.

    Useless covariates can score below a `guess`, and then the genes have that to beat.
    """
    shortfall = max(guess - alone.value, 0)
    noise = both.replicates - (0 if shortfall else alone.replicates)
    margin = t_test(both.value - alone.value - shortfall, [noise])[0] * np.sqrt(retests) + shortfall
    return {"covariates_alone": alone.value, "with_covariates": both.value, "added_margin": margin}
