"""Count how often the gene test finds a gene where there is none; see docs/studies/calibration.md.

    FEATSTAB_DATA=folder python studies/false_discoveries.py [--runs 200]

Samples of real matrices get outcomes that were dealt to them at random. The status is 1 if, in some design,
more than a tenth of the runs have a gene with an `fdr` under 0.05.
"""

import argparse
import os
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

import featstab
from featstab.benchmark.dataset_statistics import DatasetStatistics
from featstab.benchmark.planning.dataset_plan import plan_datasets
from featstab.benchmark.suite import Suite

Draw = Callable[[np.random.Generator], featstab.Dataset]
LIMIT = 0.1


@cache
def cohort(name: str, **options: str) -> featstab.Dataset:
    """Load a cohort once."""
    return featstab.load_dataset(Path(os.environ["FEATSTAB_DATA"], name), **options)


def some(data: featstab.Dataset, n: int, rng: np.random.Generator) -> featstab.Dataset:
    """Draw n samples in a random order, without a batch or groups."""
    return replace(data.take(rng.choice(len(data.X), n, replace=False)), groups=None, batch=None)


def labelled(data: featstab.Dataset, codes: np.ndarray) -> featstab.Dataset:
    """Give the samples these classes."""
    return replace(data, y=pd.Series(codes, data.X.index).astype(str))


def classes(name: str, *sizes: int) -> Draw:
    """Deal classes of these sizes."""
    return lambda rng: labelled(some(cohort(name), sum(sizes), rng), np.repeat(range(len(sizes)), sizes))


def own_outcome(name: str, n: int, **options: str) -> Draw:
    """Deal the survival times or values of other samples of the cohort."""

    def draw(rng: np.random.Generator) -> featstab.Dataset:
        data, other = (some(cohort(name, **options), n, rng) for _ in range(2))
        return replace(data, y=other.y.set_axis(data.X.index))

    return draw


def skewed_outcome(rng: np.random.Generator) -> featstab.Dataset:
    """Deal exponentially distributed values."""
    data = some(cohort("tcga_brca"), 60, rng)
    return replace(data, y=pd.Series(rng.exponential(size=60), data.X.index))


def subjects(name: str, n: int, within: bool, **options: str) -> Draw:
    """Draw n real subjects. Deal a class to each subject, or one of each class to its two samples."""

    def draw(rng: np.random.Generator) -> featstab.Dataset:
        data = cohort(name, **options)
        chosen = rng.choice(data.groups.unique(), n, replace=False)
        data = replace(data.take(np.flatnonzero(data.groups.isin(chosen))), batch=None)
        subject = pd.Index(chosen).get_indexer(data.groups)
        swapped = rng.integers(2, size=n)[subject] + data.groups.duplicated().to_numpy()
        return labelled(data, (swapped if within else subject) % 2)

    return draw


def remeasured(draw_patients: Draw) -> Draw:
    """Measure each patient three times, with simulated noise of half a gene's standard deviation."""

    def draw(rng: np.random.Generator) -> featstab.Dataset:
        data = draw_patients(rng)
        patient = np.repeat(np.arange(len(data.X)), 3)
        X = data.X.iloc[patient].reset_index(drop=True)
        X += rng.normal(size=X.shape) * X.std().to_numpy() / 2
        return featstab.Dataset(
            "repeats", X, data.y.iloc[patient].set_axis(X.index), pd.Series(patient).astype(str)
        )

    return draw


def batches(name: str, column: str, n: int, **options: str) -> Draw:
    """Deal classes that go with a real batch, 80:20 in the commonest batch and 20:80 in the others."""

    def draw(rng: np.random.Generator) -> featstab.Dataset:
        data = replace(some(cohort(name, **options), n, rng), batch=column)
        commonest = (data.samples[column] == data.samples[column].mode()[0]).to_numpy()
        return labelled(data, commonest ^ (np.arange(n) % 5 == 0))

    return draw


def designs() -> dict[tuple[str, str], Draw]:
    """Name each design and its data."""
    survival = {"labels": str(Path(os.environ["FEATSTAB_DATA"], "tcga_brca", "labels_survival.csv"))}
    return {
        ("repeats", "TCGA, 20 patients x 3"): remeasured(classes("tcga_brca", 10, 10)),
        ("repeats", "NKI survival, 40 patients x 3"): remeasured(own_outcome("nki_breast", 40)),
        ("repeats", "riboflavin, 20 runs"): subjects("riboflavin", 20, False, groups="run"),
        ("pairs", "TCGA counts, 8 pairs"): subjects("tcga_brca_paired_counts", 8, True),
        ("pairs", "TCGA counts, 30 pairs"): subjects("tcga_brca_paired_counts", 30, True),
        ("unbalanced", "TCGA, 10 and 90"): classes("tcga_brca", 10, 90),
        ("unbalanced", "TCGA, 4, 26 and 30"): classes("tcga_brca", 4, 26, 30),
        ("unbalanced", "SCAN-B, 5 and 25"): classes("scanb", 5, 25),
        ("unbalanced", "Golub, 3 and 40"): classes("golub", 3, 40),
        ("counts", "Montgomery and Pickrell, 4 and 4"): classes("montpick_counts", 4, 4),
        ("counts", "Montgomery and Pickrell, 10 and 50"): classes("montpick_counts", 10, 50),
        ("counts", "TCGA counts, 10 and 10"): classes("tcga_brca_paired_counts", 10, 10),
        ("batches", "Montgomery and Pickrell, 60"): batches("montpick_counts", "batch", 60),
        ("batches", "TCGA by subtype, 60"): batches("tcga_brca", "label", 60, label_column="age"),
        ("survival", "TCGA, 200"): own_outcome("tcga_brca", 200, **survival),
        ("survival", "Lenz, 60"): own_outcome("lenz_chop", 60),
        ("survival", "NKI, 50"): own_outcome("nki_breast", 50),
        ("continuous", "TCGA age, 60"): own_outcome("tcga_brca", 60, label_column="age"),
        ("continuous", "TCGA, 60 skewed values"): skewed_outcome,
        ("continuous", "LGRC, 30"): own_outcome("lgrc_lung", 30),
    }


def has_discovery(data: featstab.Dataset) -> bool:
    """Tell whether a run on this dataset would give some gene an `fdr` under 0.05."""
    [planned] = plan_datasets(Suite(datasets=[data], sizes=[10], resampling={"folds": 2}))
    return DatasetStatistics(planned).gene_tests.discoveries > 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--runs", type=int, default=200, help="shuffled outcomes for each design")
    parser.add_argument("--design", help="only this one")
    options, shares = parser.parse_args(), []
    for (design, data), draw in designs().items():
        if options.design in (None, design):
            shares.append(
                np.mean([has_discovery(draw(np.random.default_rng(run))) for run in range(options.runs)])
            )
            print(f"{design:12}{data:40}{shares[-1]:.1%}", flush=True)
    return int(max(shares) > LIMIT)


if __name__ == "__main__":
    sys.exit(main())
