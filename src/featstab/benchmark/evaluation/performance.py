"""Held-out performance of each selector's lists, of random lists, and of the selectors' own models."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from featstab.benchmark.evaluation.classifier import ScoringTask
from featstab.benchmark.evaluation.metrics import METRICS, Metric, Tally
from featstab.benchmark.execution.executor import Executor
from featstab.benchmark.execution.pool import Order
from featstab.benchmark.planning.plan import Cell, complete
from featstab.benchmark.planning.resampling import Split
from featstab.benchmark.planning.study import Study
from featstab.benchmark.storage.store import Store
from featstab.benchmark.suite import Suite
from featstab.benchmark.tables.rows import Rows, cell_sizes
from featstab.benchmark.verdict.inference import t_test
from featstab.keys import code_digest, derive_seed, digest
from featstab.selectors.fit import subset

# A model has learned if its training accuracy closes this share of the gap from guessing to perfect.
LEARNED_SHARE = 0.25


@dataclass(eq=False)
class HeldOut:
    """The scoring of one study's lists. A chooser is a selector's label, or the number of a random set."""

    study: Study
    suite: Suite
    keys: dict[tuple[str | int, int], list[tuple[Split, str]]] = field(default_factory=dict)
    lost: dict[str, str] = field(default_factory=dict)

    def _lists(
        self, cells: list[Cell], store: Store
    ) -> Iterator[tuple[str | int, Split, dict[int, np.ndarray]]]:
        sizes = set(self.study.sizes)
        for cell in cells:
            if complete(cell.resamples) and not cell.method.uses_held_out:
                fits = [job.fit(store) for job in cell.resamples]
                sizes.update(own := cell_sizes(cell, fits))
                for job, fit in zip(cell.resamples, fits, strict=True):
                    yield cell.method.label, job.split, {k: subset(fit, k).features for k in own}
        study, numbers = self.study, range(self.suite.random_sets)
        seeds = [derive_seed("random genes", study.seed, number) for number in numbers]
        orders = [np.random.default_rng(seed).permutation(study.width) for seed in seeds]
        for split in study.design.splits:
            # Random genes pass the same filter as the selectors' genes, or the filter would get the credit.
            dropped = ~study.kept(split)
            for number, order in enumerate(orders):
                order = order[np.argsort(dropped[order], kind="stable")]
                yield number, split, {k: order[:k] for k in sorted(sizes)}

    def _orders(self, cells: list[Cell], store: Store) -> Iterator[Order[list[str]]]:
        study, asked = self.study, set()
        code = code_digest("benchmark/evaluation/classifier.py", "datasets/preprocessing/split.py")
        how = (code, self.suite.classifier, study.cohorts is None)
        places = {
            split: digest(
                *how, study.rows_digest(split.train, study.y), study.rows_digest(split.test, study.y)
            )
            for split in study.design.splits
        }
        for chooser, split, lists in self._lists(cells, store):
            missing = {}
            for k, features in lists.items() if len(split.test) else ():
                key = digest(places[split], features := np.sort(features).astype(np.int64))
                self.keys.setdefault((chooser, k), []).append((split, key))
                if key not in asked and key not in store:
                    missing[key] = features
                asked.add(key)
            if missing:
                task = ScoringTask(self.suite.classifier, missing, split.train, split.test, study.y)
                yield Order(list(missing), study.payload, task)

    def compute(self, cells: list[Cell], executor: Executor) -> None:
        """Score the lists that the store does not know yet."""
        total = (len(cells) + self.suite.random_sets) * len(self.study.design.splits)
        with executor.progress("Testing lists on held-out samples", total) as advance:
            for keys, outcome in executor.run(self._orders(cells, executor.store)):
                if outcome.lost:
                    self.lost |= dict.fromkeys(keys, outcome.lost)
                advance()

    def add_rows(self, store: Store, rows: Rows) -> None:
        """Add to the tables `performance` and `replicates`, and to `fits` what could not be scored."""
        name, y = self.study.name, self.study.y
        results: dict[tuple[str | int, int], dict[str, Metric]] = {}
        for (chooser, k), places in self.keys.items():
            if reason := next((self.lost[key] for _, key in places if key in self.lost), None):
                label = chooser if isinstance(chooser, str) else "random genes"
                rows.add_failure(name, label, "performance", k, reason)
                continue
            tally = Tally(y.max() + 1, self.study.design)
            for split, key in places:
                tally.add_scores(split.unit, y[split.test], store[key].arrays["scores"])
            results[chooser, k] = {metric: tally.metric(metric) for metric in METRICS}

        numbers = range(self.suite.random_sets)
        random = {k: [results[n, k] for n in numbers if (n, k) in results] for _, k in results}
        for k in sorted(k for k, sets in random.items() if sets):
            balanced = [result["balanced_accuracy"] for result in random[k]]
            mean = np.mean([metric.replicates for metric in balanced], axis=0)
            rows.add_replicates(name, "", k, "balanced_accuracy", mean)
            rows.add_replicates(name, "", k, "random_sets", [metric.value for metric in balanced])
        for (chooser, k), result in results.items():
            if isinstance(chooser, int):
                continue
            rows.add_replicates(name, chooser, k, "balanced_accuracy", result["balanced_accuracy"].replicates)
            for metric, found in result.items():
                place = {"dataset": name, "selector": chooser, "k": k, "metric": metric}
                chance = against_random(found, [other[metric] for other in random[k]])
                rows.add("performance", **place, value=found.value, se=found.se, **chance)


def against_random(found: Metric, sets: list[Metric]) -> dict[str, float]:
    """The mean and SD of random gene sets, and the margin by which `found` must exceed that mean."""
    values = np.array([metric.value for metric in sets])
    if len(sets) < 2:
        return {"random": values[0]} if sets else {}
    paired = found.replicates - np.mean([metric.replicates for metric in sets], axis=0)
    margin = t_test(found.value - values.mean(), [paired, values])[0]
    sd = values.std(ddof=1)
    return {"random": values.mean(), "random_sd": sd, "random_margin": 2 * sd if np.isnan(margin) else margin}


def add_model_rows(cell: Cell, store: Store, rows: Rows) -> None:
    """The accuracy of a selector's own model, and whether it learned its training samples at all."""
    if not (complete(cell.resamples) and cell.resamples[0].request.predict):
        return
    y = cell.study.y
    tally, training, unlearned = Tally(y.max() + 1, cell.study.design), [], 0
    for job in cell.resamples + (cell.whole if complete(cell.whole) else []):
        entry = store[job.key]
        guess = np.bincount(y[job.split.train]).max() / len(job.split.train)
        unlearned += entry.facts["train_accuracy"] < guess + LEARNED_SHARE * (1 - guess)
        if job.step == "resample":
            training.append(entry.facts["train_accuracy"])
        if "predicted" in entry.arrays:
            tally.add_labels(job.split.unit, y[job.split.test], entry.arrays["predicted"])
    metrics = {"train_accuracy": Metric(float(np.mean(training)), np.array(training))}
    if not tally.empty:
        metrics |= {name: tally.metric(name) for name in METRICS if name != "auc"}
    common = {"dataset": cell.study.name, "selector": cell.method.label, "learned": not unlearned}
    for name, metric in metrics.items():
        majority = np.bincount(y).max() / len(y)
        rows.add("models", **common, metric=name, value=metric.value, se=metric.se, majority=majority)
