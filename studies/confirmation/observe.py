"""Run featstab on a small study drawn from a cohort, and learn the truth from the cohort's other patients."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from tasks import SMALL, Task, confirmed_in, draw, population, shuffled, study_of, tests_on

import featstab
from featstab.benchmark.confirmation.forecast import (
    BY_CHANCE,
    ListClues,
    gene_chances,
    signal_p_value,
    variability,
)
from featstab.datasets.preprocessing.split import Preprocessing, filled
from featstab.stats.empirical_bayes import EffectPrior
from featstab.stats.gene_test import gene_tests, one_against_rest

#: The truth is the mean over this many new studies of the same size, and over fewer of the other sizes.
NEW_STUDIES, OTHER_STUDIES = 30, 6
FACTORS = (0.25, 0.5, 1, 2, 4, 8)
#: A new study takes at most this share of the other patients, or the studies would be nearly the same.
LARGEST_SHARE = 0.7
#: So many unlisted genes stand for all others where a new study moderates its variances.
BACKGROUND_GENES = 1000
#: The forecast rests on the halves, so the rest of a run is kept small.
OPTIONS = {"sizes": [10, 50], "permutations": 0, "random_sets": 0, "repeats": 1, "resampling": {"folds": 3}}


def observe(
    task: Task, n: int, seed: list[int], selectors: list[Any], null: bool = False, **options: Any
) -> Iterator[dict[str, Any]]:
    """Give a row for each selector and list size, with what the run showed and what is true.

    With `null`, the outcomes are dealt at random, so that nothing is true.
    """
    rng, data = np.random.default_rng(seed), population(task)
    own = draw(data, np.arange(len(data.X)), n, n <= SMALL, rng)
    small = replace(data.take(own), name="draw")
    small = shuffled(small, rng) if null else small
    results = featstab.run(small, selectors, progress=False, **OPTIONS | options)
    genes, summary = results.signatures, results.summary(k=50).set_index("selector")
    listed = pd.Index(genes["feature"].unique())
    if null:
        chances, effects = {1: np.full(len(listed), BY_CHANCE)}, np.zeros(len(listed))
    else:
        chances, effects = _truth(data, own, listed, rng)
    clues_of = _Clues(small, results)
    for (selector, k), rows in genes.dropna(subset="confirmed").groupby(["selector", "k"]):
        clues, at = clues_of(selector, k, rows["feature"]), listed.get_indexer(rows["feature"])
        if not np.allclose(gene_chances(clues), rows["confirmed"]):
            raise AssertionError(f"{task.name}: the study does not reproduce the run's forecast")
        yield {
            "cohort": task.cohort.removesuffix("_paired_counts"),
            "task": task.name,
            "design": _design(data),
            "n": n,
            "draw": str(seed),
            "null": null,
            "selector": selector,
            "k": k,
            "recommended": summary.loc[selector, "recommended"],
            "clues": clues,
            "effects": rows["effect"].abs().fillna(0).to_numpy(),
            "true_effects": np.nan_to_num(effects[at]),
            "true_chances": chances[1][at],
            "truth": chances[1][at].mean(),
            "curve": {factor: values[at].mean() for factor, values in chances.items()},
        }


def _design(data: featstab.Dataset) -> str:
    if data.groups is not None:
        return "paired counts"
    if data.adjusted_for is not None:
        return "batches"
    return "counts" if data.counts is not None else data.outcome.kind


class _Clues:
    """Rebuilds what a run's forecast rested on, so that other constants can be tried on it."""

    def __init__(self, data: featstab.Dataset, results: featstab.Results) -> None:
        X, counts = filled(data.X.to_numpy()), None if data.counts is None else data.counts.to_numpy()
        kept = Preprocessing.learn(X, None, None, data.outcome, counts).kept
        tests, about = gene_tests(X[:, kept], study_of(data)), results.datasets.iloc[0]
        self.z, self.prior = pd.Series(tests.z, data.X.columns[kept]), EffectPrior.learn(tests.z)
        self.variability = pd.Series(variability(tests, data.outcome.kind), self.z.index)
        self.signal = signal_p_value(about["signal"], about["least_signal"], tests.fdr)
        surprises = results.replicates.query("quantity == 'surprise'")
        self.surprise, self.n = surprises.groupby(["selector", "k"])["value"].mean(), len(X)

    def __call__(self, selector: str, k: int, features: pd.Series) -> ListClues:
        z, varies = (each.reindex(features, fill_value=0).to_numpy() for each in (self.z, self.variability))
        return ListClues(
            z, *self.prior.posterior(z), varies, self.surprise.get((selector, k), np.nan), self.signal, self.n
        )


def _truth(
    data: featstab.Dataset, own: np.ndarray, listed: pd.Index, rng: np.random.Generator
) -> tuple[dict[float, np.ndarray], np.ndarray]:
    """Give each listed gene's chance by the new study's relative size, and its effect in the others."""
    others = data.X.columns.difference(listed)
    X = filled(data.X[[*listed, *rng.permutation(others)[:BACKGROUND_GENES]]].to_numpy())
    study, rest, n = study_of(data), np.setdiff1d(np.arange(len(X)), own), len(own)
    original, equal = tests_on(X, study, own), n <= SMALL
    available = 2 * np.bincount(data.outcome.strata[rest]).min() if equal else len(rest)
    fewest = 3 * max(len(data.outcome.classes), 2) if equal or data.groups is not None else 16
    chances = {}
    for factor in FACTORS:
        if factor == 1 or fewest <= factor * n <= LARGEST_SHARE * available:
            studies = range(NEW_STUDIES if factor == 1 else OTHER_STUDIES)
            new = (tests_on(X, study, draw(data, rest, int(factor * n), equal, rng)) for _ in studies)
            chances[factor] = np.mean([confirmed_in(each, original) for each in new], axis=0)
    everyone = tests_on(X, study, rest)
    if len(original.class_means) > 2:
        weights = one_against_rest(original.class_means.argmax(axis=0), len(original.class_means))
        return chances, (weights * everyone.class_means).sum(axis=0)
    return chances, np.sign(original.effect) * everyone.effect
