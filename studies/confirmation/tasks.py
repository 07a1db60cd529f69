"""The questions that the study asks of real cohorts, and how it draws small studies from them."""

import os
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

import featstab
from featstab.stats.exchanges import permuted_within
from featstab.stats.gene_test import GeneTests, gene_tests
from featstab.stats.study import Study

#: Up to this size, a study of two classes has equally many of each.
SMALL = 10
ER = ("Positive", "Negative")


@dataclass(frozen=True)
class Task:
    """A cohort's column to explain, the sizes to draw, the classes to keep and the number of random genes."""

    cohort: str
    column: str
    sizes: tuple[int, ...]
    classes: tuple[str, ...] = ()
    genes: int = 3000
    batch: str | None = None
    covariates: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return f"{self.cohort}: {' or '.join(self.classes) or self.column}"


TASKS = (
    Task("tcga_brca", "label", (6, 10, 20, 40, 80, 160), ("LumA", "LumB")),
    Task("tcga_brca", "label", (6, 10, 16, 32), ("Basal", "LumA")),
    Task("tcga_brca", "label", (24, 80), ("LumA", "LumB", "Basal", "Her2")),
    Task("tcga_brca", "er_ihc", (10, 20, 60), ER, genes=20_000),
    Task("tcga_brca", "her2_ihc", (40, 120), ER, genes=10_000),
    Task("tcga_brca", "age", (60, 200)),
    Task("scanb", "er_ihc", (6, 10, 24, 48)),
    Task("scanb", "grade", (6, 10, 30, 60, 100), ("G2", "G3"), genes=10_000),
    Task("scanb", "age", (60, 120)),
    Task("hatzis_breast", "response", (40, 80, 160)),
    Task("hatzis_breast", "grade", (120,), ("2", "3"), batch="series", covariates=("age",)),
    Task("hatzis_breast", "er", (6, 10, 20, 40)),
    Task("hatzis_breast", "time", (80, 160)),
    Task("nki_breast", "er", (6, 10, 24, 48)),
    Task("nki_breast", "time", (50, 100)),
    Task("lenz_rchop", "time", (80,)),
    Task("rosenwald_dlbcl", "time", (80,)),
    Task("lgrc_lung", "value", (20, 40, 80)),
    Task("cgp_camptothecin", "value", (60,)),
    Task("scheetz_eye", "value", (20, 40)),
    Task("pandey_asthma", "label", (6, 10, 16, 32, 64)),
    Task("chiaretti_all", "mol_biol", (6, 10, 16, 32), ("BCR/ABL", "NEG"), genes=13_000),
    Task("singh_prostate", "label", (6, 10, 16, 32), genes=6000),
    Task("golub", "label", (6, 10, 16, 24), genes=8000),
    Task("montpick_counts", "population", (6, 10, 16, 40), genes=13_000),
    Task("montpick_counts", "label", (20, 40), genes=13_000, batch="batch"),
    Task("bottomly_counts", "label", (6, 10), genes=14_000),
    Task("tcga_brca_paired_counts", "label", (6, 10, 16, 32), genes=5000),
)


@cache
def cohort(name: str, **options: str) -> featstab.Dataset:
    """Load a cohort once."""
    return featstab.load_dataset(Path(os.environ["FEATSTAB_DATA"], name), batch="none", **options)


@cache
def population(task: Task) -> featstab.Dataset:
    """Give all samples of the task's cohort whose outcome is known."""
    data = cohort(task.cohort)
    if task.column != "time":
        y = data.samples[task.column].replace("", np.nan).dropna()
        if task.column not in ("age", "value"):
            y = y.astype(str).str.removesuffix(".0")
            y = y[y.isin(task.classes)] if task.classes else y
        data = replace(data.take(data.X.index.get_indexer(y.index)), y=y)
    if task.cohort != "tcga_brca_paired_counts":
        data = replace(data, groups=None)
    expressed = data.X.columns[(data.X.min() == data.X).mean() < 0.5]
    genes = expressed[np.sort(np.random.default_rng(0).permutation(len(expressed))[: task.genes])]
    counts = None if data.counts is None else data.counts[genes]
    changes = {"batch": task.batch, "covariates": task.covariates, "symbols": None, "descriptions": None}
    return replace(data, X=data.X[genes], counts=counts, notices=(), **changes)


def draw(
    data: featstab.Dataset, among: np.ndarray, n: int, equal: bool, rng: np.random.Generator
) -> np.ndarray:
    """Draw n rows: whole pairs, or two `equal` classes, or classes, events or quartiles in proportion."""
    if data.groups is not None:
        subjects = rng.choice(data.groups.iloc[among].unique(), n // 2, replace=False)
        return np.flatnonzero(data.groups.isin(subjects))
    strata = data.outcome.strata
    if equal:
        return np.sort(
            [rng.choice(among[strata[among] == c], n // 2, replace=False) for c in (0, 1)], axis=None
        )
    rows = rng.permutation(among)
    rows = rows[np.argsort(strata[rows], kind="stable")]
    return np.sort(rows[((np.arange(n) + rng.random()) * len(rows) / n).astype(int)])


def shuffled(data: featstab.Dataset, rng: np.random.Generator) -> featstab.Dataset:
    """Deal the outcomes at random, within pairs if there are any."""
    blocks = np.zeros(len(data.X)) if data.groups is None else pd.factorize(data.groups)[0]
    source = permuted_within(blocks, np.arange(len(blocks)), rng)
    return replace(data, y=data.y.iloc[source].set_axis(data.X.index))


def study_of(data: featstab.Dataset) -> Study:
    """Give the model of a dataset's study."""
    groups = np.arange(len(data.X)) if data.groups is None else data.groups.to_numpy()
    return Study(data.outcome, groups, data.adjusted_for, data.counts is not None)


def confirmed_in(new: GeneTests, original: GeneTests) -> np.ndarray:
    """Tell which genes a new study confirms."""
    return (new.p_value < 0.05) & (original.direction_in(new) > 0)


def tests_on(X: np.ndarray, study: Study, rows: np.ndarray) -> GeneTests:
    """Test the genes in these rows."""
    return gene_tests(X[rows], study.take(rows))
