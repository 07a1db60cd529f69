"""How often a run recommends a selector: on real matrices with shuffled outcomes, and on real outcomes."""

from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import pandas as pd
from cohorts import Task, draw

import featstab
from featstab.datasets.dataset import Dataset

#: The verdict rests on the halves alone, so the rest of a run is kept small.
OPTIONS = {
    "sizes": 50,
    "permutations": 0,
    "random_sets": 0,
    "resampling": {"folds": 2},
    "progress": False,
    "jobs": 1,
}
SELECTORS = {"classes": ["limma", "fold_change"], "continuous": ["correlation"], "survival": ["cox"]}

MATRICES = (
    Task("tcga_brca", "label", classes=("LumA", "LumB", "Basal")),
    Task("scanb", "er_ihc"),
    Task("hatzis_breast", "time"),
    Task("pandey_asthma", "label"),
    Task("chiaretti_all", "label"),
    Task("nki_breast", "time"),
    Task("lgrc_lung", "value"),
)
#: The sizes of the classes. A number alone stands for that many samples with the cohort's own outcome.
SHAPES = ((4, 4), (5, 5), (4, 12), (10, 10), (5, 35), (20, 20), (6, 6, 6), (10, 50), 30, 60)
REAL = (
    *[("pomeroy_cns", {}, seed) for seed in range(5)],
    ("hatzis_breast", {"label_column": "response"}, 0),
    ("nki_breast", {}, 0),
    ("riboflavin", {"groups": "run"}, 0),
    ("alon_colon", {}, 0),
)


def null_datasets(folder: Path, count: int) -> list[Dataset]:
    """Samples of real matrices, with outcomes that were dealt to them at random."""
    found = []
    for number, (task, shape) in enumerate(islice(zip(cycle(MATRICES), cycle(SHAPES)), count)):
        rng, dataset = np.random.default_rng([7, number]), task.dataset(folder)
        rows = draw(dataset, np.arange(len(dataset.X)), np.sum(shape), rng)
        dataset = dataset.take(rows)
        y = dataset.y if isinstance(shape, int) else pd.Series(np.repeat(list("abc")[: len(shape)], shape))
        y = y.iloc[rng.permutation(len(rows))].set_axis(dataset.X.index)
        found.append(replace(dataset, name=f"{number}: {task.cohort} {shape}", y=y))
    return found


def verdict(datasets: list[Dataset], seed: int = 0) -> pd.DataFrame:
    """For each dataset, the p-value for a signal, the most that was earned, and whether it recommends."""
    parts = []
    for kind, selectors in SELECTORS.items():
        if alike := [dataset for dataset in datasets if dataset.outcome.kind == kind]:
            results = featstab.run(alike, selectors, seed=seed, **OPTIONS)
            best = results.summary().groupby("dataset")[["earned", "recommended"]].max()
            parts.append(best.join(results.datasets.set_index("dataset")[["samples", "signal"]]))
    return pd.concat(parts)


def real_verdicts(folder: Path) -> pd.DataFrame:
    """The same for whole cohorts with their own outcomes, of which the first has almost no signal."""
    return pd.concat(
        verdict([featstab.load_dataset(folder / name, **options)], seed).assign(seed=seed)
        for name, options, seed in REAL
    )
