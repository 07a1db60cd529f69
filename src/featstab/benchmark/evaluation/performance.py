"""Held-out performance of each selector's lists, of random lists, and of the covariates."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from featstab.benchmark.evaluation.lists import Lists
from featstab.benchmark.evaluation.tally import Metric, Tally, one_test_set
from featstab.benchmark.execution.executor import Executor
from featstab.benchmark.execution.pool import Order
from featstab.benchmark.execution.scoring import SCORING_CODE, Inputs, ScoringTask
from featstab.benchmark.planning.bench import Bench
from featstab.benchmark.planning.classifiers import Classifier
from featstab.benchmark.planning.resampling import Split
from featstab.benchmark.tables.rows import Rows
from featstab.benchmark.verdict.inference import t_test
from featstab.stats.prediction.kinds import PREDICTIONS
from featstab.support.keys import code_digest, derive_seed, digest

LOWEST = {"r2": -np.inf, "pearson": -1.0}
#: One task prepares a split once for the lists of so many selectors or random sets.
GROUPS_AT_ONCE = 20


class Trial(NamedTuple):
    """One way to predict, over all splits. `chooser` is a selector's label, or the number of a random set."""

    chooser: str | int
    k: int
    covariates: bool = False


COVARIATES_ALONE = Trial("", 0, covariates=True)


@dataclass(frozen=True, eq=False)
class HeldOut:
    """The testing of one dataset's lists with one classifier. The `main` one is what the verdict goes by."""

    bench: Bench
    classifier: Classifier
    main: bool
    executor: Executor
    #: For each split, the store key of each group of trials.
    _keys: dict[tuple[Trial, ...], list[tuple[Split, str]]] = field(default_factory=dict)
    _lost: dict[str, str] = field(default_factory=dict)

    def compute(self, everyone: list[Lists], sizes: list[int], random_sets: int) -> None:
        """Make the predictions that the store does not know yet."""
        total = len(self.bench.design.splits)
        with self.executor.progress("Testing lists on held-out samples", total) as advance:
            orders = self._orders(everyone, sizes, random_sets)
            for (keys, share), reply in self.executor.run(orders, small=not self.classifier.foreign):
                if reply.lost:
                    self._lost.update(dict.fromkeys(keys, reply.lost))
                advance(share)

    def _trials(
        self, everyone: list[Lists], sizes: list[int], random_sets: int
    ) -> Iterator[tuple[Split, list[dict[Trial, np.ndarray]]]]:
        """For each split, each chooser's lists."""
        bench = self.bench
        tested = [each for each in everyone if each.resamples and not each.cell.method.can.held_out]
        ways = (False, True) if bench.dataset.covariates else (False,)
        sizes = sorted({*sizes, *(k for each in tested for k in each.sizes)})
        seeds = [derive_seed("random genes", bench.seed, number) for number in range(random_sets)]
        orders = [np.random.default_rng(seed).permutation(bench.width) for seed in seeds]
        for index, split in enumerate(bench.design.splits):
            groups = [
                {
                    Trial(each.cell.method.label, k, w): s[index].features
                    for k, s in each.resamples.items()
                    for w in ways
                }
                for each in tested
            ]
            groups += [{COVARIATES_ALONE: np.arange(0)}] * bool(bench.dataset.covariates)
            # Random genes pass the same filter as the selectors' genes, or the filter would get the credit.
            kept = bench.kept(split)
            for number, order in enumerate(orders):
                order = np.concatenate([order[kept[order]], order[~kept[order]]])
                groups.append({Trial(number, k): order[:k] for k in sizes})
            yield split, groups if len(split.test) else []

    def _orders(self, everyone: list[Lists], sizes: list[int], random_sets: int) -> Iterator[Order[Any]]:
        bench, classifier, store = self.bench, self.classifier, self.executor.store
        how = (code_digest(*SCORING_CODE), classifier.key, bench.columns_digest, bench.cohorts is None)
        for split, groups in self._trials(everyone, sizes, random_sets):
            place = digest(
                *how, *(bench.rows_digest(rows, bench.outcome) for rows in (split.train, split.test))
            )
            missing = {}
            for lists in groups:
                inputs = [Inputs(np.sort(genes).astype(np.int64), t.covariates) for t, genes in lists.items()]
                key = digest(place, *(part for each in inputs for part in (each.features, each.covariates)))
                self._keys.setdefault(tuple(lists), []).append((split, key))
                # A user's estimator may have been edited in ways that its pickle does not show.
                if classifier.foreign or key not in store:
                    missing[key] = inputs
            for start in range(0, len(missing), GROUPS_AT_ONCE):
                part = dict([*missing.items()][start : start + GROUPS_AT_ONCE])
                task = ScoringTask(
                    classifier.pickled, part, split.train, split.test, bench.outcome, classifier.foreign
                )
                yield Order((list(part), len(part) / len(missing)), bench.payload, task)

    def _scored(self, rows: Rows) -> Iterator[tuple[Trial, list[tuple[Split, np.ndarray]]]]:
        """Each trial's predictions in every split. One that lacks any goes into `fits` as a failure."""
        for trials, places in self._keys.items():
            if reason := next((self._lost[key] for _, key in places if key in self._lost), None):
                for chooser, k, _ in trials:
                    label = chooser or "covariates" if isinstance(chooser, str) else "random genes"
                    rows.add_failure(self.bench.name, label, "performance", k, reason)
                continue
            found = [(split, self.executor.store[key].arrays["scores"]) for split, key in places]
            for index, trial in enumerate(trials):
                yield trial, [(split, scores[index]) for split, scores in found]

    def add_rows(self, headline: dict[str, int], rows: Rows) -> None:
        """Add to `performance`, `replicates` and `predictions`, and to `fits` what could not be scored.

        `headline` gives, by selector, the size whose predictions are kept.
        """
        bench, how = self.bench, PREDICTIONS[self.bench.outcome.kind]
        # By the cohort that was trained on; "" is all splits together.
        found: dict[str, dict[Trial, dict[str, Metric]]] = {"": {}}
        for trial, scored in self._scored(rows):
            tally = Tally(bench.outcome, bench.design)
            for index, (split, scores) in enumerate(scored):
                tally.add_scores(split.unit, split.test, scores)
                truth = bench.outcome.take(split.test)
                if bench.cohorts is not None:
                    metrics = one_test_set(truth, bench.groups[split.test], scores)
                    found.setdefault(bench.members[index].name, {})[trial] = metrics
                if not trial.covariates and headline.get(trial.chooser) == trial.k:  # type: ignore[arg-type]
                    who = {"run": split.name, "sample": bench.dataset.X.index.to_numpy()[split.test]}
                    rows.add("predictions", **self._place(trial), **who, **how.columns(truth, scores))
            found[""][trial] = {name: tally.metric(name) for name in how.metrics}
            for name in how.metrics if bench.cohorts is not None and not how.pools_cohorts else ():
                mean = np.mean([found[cohort.name][trial][name].value for cohort in bench.members])
                found[""][trial][name] = Metric(float(mean), np.array([mean]))
        if self.main:
            self._add_replicates({trial: each[how.headline] for trial, each in found[""].items()}, rows)
        for trained_on, results in found.items():
            for trial in results:
                if isinstance(trial.chooser, str) and not trial.covariates:
                    self._add_performance(trial, results, trained_on, rows)

    def _place(self, trial: Trial) -> dict[str, Any]:
        return {
            "dataset": self.bench.name,
            "selector": trial.chooser,
            "k": trial.k,
            "classifier": self.classifier.name,
        }

    def _add_replicates(self, results: dict[Trial, Metric], rows: Rows) -> None:
        name, quantity = self.bench.name, PREDICTIONS[self.bench.outcome.kind].headline
        for k in sorted({trial.k for trial in results if isinstance(trial.chooser, int)}):
            sets = [
                metric for trial, metric in results.items() if isinstance(trial.chooser, int) and trial.k == k
            ]
            rows.add_replicates(
                name, "", k, quantity, np.mean([metric.replicates for metric in sets], axis=0)
            )
            rows.add_replicates(name, "", k, "random_sets", [metric.value for metric in sets])
        for trial, metric in results.items():
            if isinstance(trial.chooser, str) and not trial.covariates:
                rows.add_replicates(name, trial.chooser, trial.k, quantity, metric.replicates)

    def _add_performance(
        self, trial: Trial, results: dict[Trial, dict[str, Metric]], trained_on: str, rows: Rows
    ) -> None:
        random = [
            each for other, each in results.items() if isinstance(other.chooser, int) and other.k == trial.k
        ]
        alone, both = results.get(COVARIATES_ALONE), results.get(trial._replace(covariates=True))
        how, retests = PREDICTIONS[self.bench.outcome.kind], self.bench.design.retests
        for name, metric in results[trial].items():
            low, high = metric.interval(LOWEST.get(name, 0.0), retests)
            guess = how.chance(self.bench.outcome) if name == how.headline else -np.inf
            rows.add(
                "performance",
                **self._place(trial),
                metric=name,
                value=metric.value,
                se=metric.se,
                ci_low=low,
                ci_high=high,
                trained_on=trained_on,
                **against_random(metric, [each[name] for each in random]),
                **(against_covariates(both[name], alone[name], guess, retests) if alone and both else {}),
            )


def against_random(found: Metric, sets: list[Metric]) -> dict[str, float]:
    """The mean and SD of random gene sets, and the margin by which `found` must exceed that mean."""
    values = np.array([metric.value for metric in sets])
    if len(sets) < 2:
        return {"random": values[0]} if sets else {}
    paired = found.replicates - np.mean([metric.replicates for metric in sets], axis=0)
    margin = t_test(found.value - values.mean(), [paired, values])[0]
    sd = values.std(ddof=1)
    return {"random": values.mean(), "random_sd": sd, "random_margin": 2 * sd if np.isnan(margin) else margin}


def against_covariates(both: Metric, alone: Metric, guess: float, retests: float) -> dict[str, float]:
    """The covariates without and with the genes, and the margin by which the second must exceed the first.

    Useless covariates can score below a `guess`, and then the genes have that to beat.
    """
    shortfall = max(guess - alone.value, 0)
    noise = both.replicates - (0 if shortfall else alone.replicates)
    margin = t_test(both.value - alone.value - shortfall, [noise])[0] * np.sqrt(retests) + shortfall
    return {"covariates_alone": alone.value, "with_covariates": both.value, "added_margin": margin}
