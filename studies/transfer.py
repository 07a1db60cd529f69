"""How near the calls on another cohort come to what their AUC allows, whatever its mix of classes.

    python studies/transfer.py DATA_FOLDER

Each cohort is the training cohort for each other one that has the same outcome. An AUC allows the balanced
accuracy of the best threshold between two normal classes of equal spread, Phi(Phi^-1(AUC) / sqrt(2)).
"""

import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

import featstab
from featstab.datasets.cohorts import shared_genes

SELECTORS = ("limma", "steady", "svm")
MIXES = ((1, 10), (1, 3), (1, 1), (3, 1), (10, 1))
#: A pair is cut to this many of its shared genes, and a test cohort to this many samples.
GENES, SAMPLES = 1000, 110
STATUS = ["Negative"], ["Positive"]
GRADES = ["1", "2", "G1", "G2"], ["3", "G3"]
SUBTYPES = {"hatzis_breast": "pam50", "scanb": "label", "tcga_brca": "label"}
#: For each outcome: the values of its two classes, and its column in each cohort.
OUTCOMES = {
    "ER": (
        STATUS,
        dict.fromkeys(("hatzis_breast", "nki_breast", "sorlie_breast_grade", "vdx_breast"), "er")
        | dict.fromkeys(("scanb", "tcga_brca"), "er_ihc"),
    ),
    "PR": (STATUS, {"hatzis_breast": "pr", "scanb": "pr_ihc", "tcga_brca": "pr_ihc"}),
    "HER2": (STATUS, {"scanb": "her2_status", "tcga_brca": "her2_ihc"}),
    "grade": (
        GRADES,
        dict.fromkeys(("hatzis_breast", "nki_breast", "scanb", "sorlie_breast_grade"), "grade"),
    ),
    "basal": ((["LumA"], ["Basal"]), SUBTYPES),
    "luminal B": ((["LumA"], ["LumB"]), SUBTYPES),
}
QUICK = {"halves": 0, "jobs": 1, "progress": False}


@cache
def read(folder: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Read a cohort's values by gene symbol, and its sample table."""
    X = pd.read_csv(folder / "expression.csv.gz", index_col=0)
    if (folder / "features.csv").exists():
        X = X.groupby(pd.read_csv(folder / "features.csv", index_col=0).get("symbol", X.index)).mean()
    return X[X.std(axis=1) > 0].T, pd.read_csv(folder / "labels.csv", index_col="sample", dtype=str)


def pairs(folder: Path) -> Iterator[tuple[str, featstab.Dataset, featstab.Dataset]]:
    """Give each outcome with a training and a test cohort, on the genes that they share."""
    for outcome, ((low, high), columns) in OUTCOMES.items():
        names, cohorts = dict.fromkeys(low, "low") | dict.fromkeys(high, "high"), []
        for cohort, column in columns.items():
            X, table = read(folder / cohort)
            y = table[column].str.removesuffix(".0").map(names).dropna()
            cohorts.append(featstab.Dataset(cohort, X.loc[y.index], y))
        for a, b in permutations(cohorts, 2):
            genes = np.random.default_rng(0).permutation(a.X.columns.intersection(b.X.columns))[:GENES]
            yield outcome, *shared_genes(replace(a, X=a.X[genes]), replace(b, X=b.X[genes]))


def with_mix(cohort: featstab.Dataset, mix: tuple[int, int]) -> featstab.Dataset:
    """Draw as many samples as this mix of classes allows, up to `SAMPLES`."""
    y, rng = cohort.outcome.values, np.random.default_rng(mix)
    unit = min(*np.bincount(y) / mix, SAMPLES / sum(mix))
    rows = [rng.permutation(np.flatnonzero(y == code))[: round(unit * mix[code])] for code in (0, 1)]
    return cohort.take(np.sort(np.concatenate(rows)))


def transfers(train: featstab.Dataset, test: featstab.Dataset) -> Iterator[tuple]:
    """Give the route, selector, mix, AUC and balanced accuracy of each transfer between two cohorts."""
    for selector in SELECTORS:
        panel = featstab.build_panel(train, selector, resampling={"folds": 2}, **QUICK)
        for mix in MIXES:
            drawn = with_mix(test, mix)
            calls = featstab.apply_panel(panel, drawn.X, drawn.y, adapt=True, transform="none")
            found = calls.performance.set_index("metric")["value"]
            yield "apply --adapt", selector, mix, found["auc"], found["balanced_accuracy"]
    for mix in MIXES[0], MIXES[-1]:
        options = {
            "sizes": 20,
            "resampling": "cross_cohort",
            "permutations": 0,
            "random_sets": 0,
            "repeats": 1,
        }
        rows = featstab.run([train, with_mix(test, mix)], list(SELECTORS), **options, **QUICK).performance
        found = rows[rows["trained_on"] == train.name].pivot(
            index="selector", columns="metric", values="value"
        )
        for selector, row in found.iterrows():
            yield "cross_cohort", selector, mix, row["auc"], row["balanced_accuracy"]


def main(folder: Path) -> None:
    """Print how far the balanced accuracy falls short, by route, mix, selector and outcome."""
    rows = [(name, a.name, b.name, *row) for name, a, b in pairs(folder) for row in transfers(a, b)]
    table = pd.DataFrame(
        rows, columns=["outcome", "train", "test", "route", "selector", "mix", "auc", "reached"]
    )
    table["mix"] = table["mix"].map("{0[0]}:{0[1]}".format)
    table["shortfall"] = ndtr(ndtri(table["auc"]) / np.sqrt(2)) - table["reached"]
    print(f"{len(table.groupby(['outcome', 'train', 'test']))} pairs of cohorts")
    for column in "route", "mix", "selector", "outcome":
        print(table.groupby(column)["shortfall"].describe(percentiles=[0.95]).round(3), end="\n\n")
    print(table.nlargest(10, "shortfall").round(2).to_string())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
