"""The accuracy of a selector's own model, and whether it learned its training samples at all."""

import numpy as np

from featstab.benchmark.evaluation.tally import Metric, Tally
from featstab.benchmark.execution.fits import StoredFits
from featstab.benchmark.planning.plan import SelectorRun
from featstab.benchmark.tables.rows import Rows
from featstab.stats.prediction.metrics import Observed

#: A model has learned if its training accuracy closes this share of the gap from guessing to perfect.
LEARNED_SHARE = 0.25


def add_model_rows(run: SelectorRun, fits: StoredFits, rows: Rows) -> None:
    """Add the rows of `models` for a selector that has a classifier of its own."""
    if not (fits.complete(run.resamples) and run.resamples[0].predicts):
        return
    data, y = run.data, run.data.outcome.values
    tally = Tally(Observed.of(data.outcome, data.batches), data.design)
    training, unlearned = [], 0
    for job in run.resamples + (run.whole if fits.complete(run.whole) else []):
        entry = fits.entry(job)
        guess = np.bincount(y[job.split.train]).max() / len(job.split.train)
        unlearned += entry.facts["train_accuracy"] < guess + LEARNED_SHARE * (1 - guess)
        if job.purpose == "resample":
            training.append(entry.facts["train_accuracy"])
        if "predicted" in entry.arrays:
            tally.add_labels(job.split.unit, job.split.test, entry.arrays["predicted"])
    metrics = {"train_accuracy": Metric(float(np.mean(training)), np.array(training))}
    if not tally.empty:
        metrics |= {name: tally.metric(name) for name in ("accuracy", "balanced_accuracy", "f1_weighted")}
    for name, metric in metrics.items():
        majority = np.bincount(y).max() / len(y)
        rows.add(
            "models", learned=not unlearned, metric=name, value=metric.value, se=metric.se, majority=majority
        )
