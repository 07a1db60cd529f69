"""The real cohorts of the calibration study, and the questions that are asked of them."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from featstab.datasets.dataset import Dataset

#: Wider cohorts are cut to this many genes, drawn at random from those that are expressed.
GENES = 3000


@dataclass(frozen=True)
class Task:
    """A cohort's column to explain, or "time" for survival; cohort sizes to draw; and the classes to keep."""

    cohort: str
    column: str
    samples: tuple[int, ...] = ()
    classes: tuple[str, ...] = ()
    genes: int = GENES

    @property
    def name(self) -> str:
        return f"{self.cohort}: {' or '.join(self.classes) or self.column.replace('time', 'survival')}"

    def dataset(self, folder: Path) -> Dataset:
        """All samples whose outcome is known."""
        X, table = _read(folder / self.cohort, self.genes)
        y = table[["event", "time"]] if self.column == "time" else table[self.column]
        y = (y[y.isin(self.classes)] if self.classes else y).dropna()
        return Dataset(self.name, X.loc[y.index], y.astype(float) if self.column == "age" else y)


# Each size leaves at least as many samples again, and mostly several times as many, for the other draws.
TASKS = (
    Task("tcga_brca", "label", (20, 40, 80, 160), ("LumA", "LumB")),
    Task("tcga_brca", "label", (16, 24, 48, 96), ("Basal", "LumA")),
    Task("tcga_brca", "label", (50, 100), ("LumA", "LumB", "Basal", "Her2")),
    Task("tcga_brca", "er_ihc", (60,), ("Positive", "Negative"), genes=20_000),
    Task("tcga_brca", "age", (100, 200)),
    Task("scanb", "er_ihc", (24, 48, 96)),
    Task("scanb", "grade", (30, 60, 120), ("G2", "G3")),
    Task("hatzis_breast", "response", (40, 80, 160)),
    Task("hatzis_breast", "er", (20, 40, 80)),
    Task("hatzis_breast", "time", (80, 160)),
    Task("nki_breast", "er", (24, 48, 96)),
    Task("nki_breast", "time", (50, 100)),
    Task("lgrc_lung", "value", (40, 80)),
    Task("pandey_asthma", "label", (32, 64)),
    Task("lenz_rchop", "time", (80,)),
)


@cache
def _read(folder: Path, genes: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    X, table = _matrix(folder), pd.read_csv(folder / "labels.csv", index_col="sample")
    if X.shape[1] > genes:
        X = X.iloc[:, np.sort(np.random.default_rng(0).choice(X.shape[1], genes, replace=False))]
    return X, table


@cache
def _matrix(folder: Path) -> pd.DataFrame:
    X = pd.read_csv(folder / "expression.csv.gz", index_col=0).T.rename(columns=str)
    return X.loc[:, (X.min() == X).mean() < 0.5]


def draw(dataset: Dataset, among: np.ndarray, n: int, rng: np.random.Generator) -> np.ndarray:
    """The rows of a cohort of n samples, with the classes, events or quartiles in proportion."""
    rows = rng.permutation(among)
    rows = rows[np.argsort(dataset.outcome.strata[rows], kind="stable")]
    return np.sort(rows[((np.arange(n) + rng.random()) * len(rows) / n).astype(int)])
