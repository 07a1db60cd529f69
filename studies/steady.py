"""The evidence for `steady` in docs/studies/choosing.md: against SAM, on cohorts and on a planted truth.

    FEATSTAB_DATA=... python studies/steady.py [developed] [held-out] [other] [draws] [simulated]

The collection was divided before any trial, by taking its cohorts in turn.
"""

import sys
from typing import Any

import numpy as np
import pandas as pd

import featstab
from featstab.benchmark.execution.bundles import payload_for
from featstab.benchmark.execution.keys import DataKeys
from featstab.benchmark.execution.split_data import prepare_split
from featstab.benchmark.planning.halves import FEWEST_OF_A_CLASS
from featstab.benchmark.planning.plan import make_plan
from featstab.benchmark.replication.agreement import overlap
from featstab.benchmark.suite import Suite
from featstab.datasets.catalogue.collection import expand
from featstab.datasets.dataset import Dataset
from featstab.stats.study import Study

SELECTORS, K = ["sam", "steady"], 50
COHORTS = {
    "developed": expand("standard")[0::2],
    "held-out": expand("standard")[1::2],
    "other": ["nki_breast", "lenz_chop", "rosenwald_dlbcl", "riboflavin", "scheetz_eye", "cgp_camptothecin"],
}
#: The strict decoy deals effects out only within this many bins of variance, each cut into as many of means.
BINS = 5
SIMULATIONS: list[dict[str, Any]] = [
    {"samples": 40},
    {"samples": 60, "features": 2000, "informative": 50, "effect": 1},
    {"samples": 40, "features": 2000, "informative": 50, "effect": 1, "correlation": 0},
    {"samples": 60, "classes": 3, "informative": 50, "effect": 1},
    {"samples": 60, "outcome": "continuous", "informative": 50, "effect": 0.8},
    {"samples": 100, "outcome": "survival", "informative": 50, "effect": 1},
]
SEEDS = range(100, 150)
#: The subtypes of TCGA that are compared in independent draws of this many tumours each.
DRAWN, EACH = [["LumA", "LumB"], ["Basal", "LumA"], ["Her2", "LumB"]], 25


def best(name: str, X: Any, y: Any, k: int = K, **given: Any) -> np.ndarray:
    """The columns of a selector's list."""
    return featstab.get_selector(name, k=k, random_state=0).fit(X, y, **given).get_support(indices=True)


def halvable(cohort: str) -> Dataset:
    """The cohort without any class that is too small to be halved."""
    data = featstab.load_dataset(cohort)
    sizes = data.y.value_counts() if data.outcome.classes else pd.Series(dtype=int)
    large = sizes.index[sizes >= 2 * FEWEST_OF_A_CLASS]
    if len(large) == len(sizes):
        return data
    print(f"{cohort}: {len(sizes) - len(large)} of {len(sizes)} classes are left out")
    return featstab.load_dataset(cohort, classes=list(large))


def earned_strictly(cohort: Dataset) -> pd.Series:
    """What halves earn over a decoy whose effects lie in genes of like variance and mean.

    A run's decoy may put them anywhere, so it credits a selector with learning which kinds of genes have
    effects. This one does not.
    """
    run = make_plan(Suite.build({"datasets": [cohort], "selectors": ["sam"]})).runs[0]
    payload, rows = payload_for(DataKeys(run.data)), []
    for each in run.pair_jobs[2]:
        a, b = (prepare_split(job.split_spec, payload, run.method.can) for job in (each.first, each.second))
        own, planted = a.train, a.train.X.copy()
        genes = pd.DataFrame({"variance": own.X.var(axis=0), "mean": own.X.mean(axis=0)})
        wide = np.ceil(BINS * genes["variance"].rank(pct=True))
        high = np.ceil(BINS * genes["mean"].groupby(wide).rank(pct=True))
        for alike in genes.groupby([wide, high]).indices.values():
            planted[:, alike], shuffled = each.pair.decoy.plant(
                own.X[:, alike], Study(own.outcome, own.groups, own.covariates), counts=False
            )
        for name in SELECTORS:
            first, decoy, second = (
                side.columns[best(name, X, y, groups=side.train.groups, covariates=side.train.covariates)]
                for side, X, y in (
                    (a, own.X, own.outcome),
                    (a, planted, shuffled),
                    (b, b.train.X, b.train.outcome),
                )
            )
            real, null = (overlap(listed, second, run.data.n_features) for listed in (first, decoy))
            rows.append({"selector": name, "strict": real - null})
    return pd.DataFrame(rows).groupby("selector")["strict"].mean()


def on_cohort(cohort: Dataset) -> pd.Series:
    """Each selector's figures from a run."""
    quick = {"permutations": 0, "random_sets": 0, "jobs": 1}
    summary = featstab.run(cohort, SELECTORS, sizes=K, resampling={"repeats": 3}, **quick).summary()
    figures = summary.set_index("selector")[["replication", "earned", "performance"]].sort_index()
    return figures.assign(strict=earned_strictly(cohort)).unstack()


def between_draws(tcga: Dataset, subtypes: list[str]) -> pd.Series:
    """The overlap of lists from two disjoint draws, which takes no forecast and no decoy."""
    X, y, rows = tcga.X.to_numpy(), tcga.y.to_numpy(), []
    for seed in SEEDS[:20]:
        rng = np.random.default_rng(seed)
        draws = np.hstack(
            [rng.choice(np.flatnonzero(y == name), (2, EACH), replace=False) for name in subtypes]
        )
        rows.append(
            {n: overlap(*(best(n, X[draw], y[draw]) for draw in draws), X.shape[1]) for n in SELECTORS}
        )
    return compared(rows)


def compared(rows: list[dict[str, float]]) -> pd.Series:
    """Each selector's mean, and the standard error of their difference."""
    values = pd.DataFrame(rows)
    return pd.Series({**values.mean(), "se": (values["steady"] - values["sam"]).sem()})


def false_discoveries(settings: dict[str, Any]) -> pd.Series:
    """The share of false genes in a list as long as the truth."""
    rows = []
    for seed in SEEDS:
        data = featstab.simulate(**settings, seed=seed)
        false = ~data.X.columns.isin(data.truth)
        rows.append(
            {name: false[best(name, data.X, data.outcome, len(data.truth))].mean() for name in SELECTORS}
        )
    return compared(rows)


def main(parts: list[str]) -> None:
    for part in parts:
        if part == "simulated":
            table = pd.DataFrame({str(settings): false_discoveries(settings) for settings in SIMULATIONS}).T
        elif part == "draws":
            tcga = featstab.load_dataset("tcga_brca", batch="none")
            table = pd.DataFrame({" / ".join(pair): between_draws(tcga, pair) for pair in DRAWN}).T
        else:
            table = pd.DataFrame({cohort: on_cohort(halvable(cohort)) for cohort in COHORTS[part]}).T
            gains = table.xs("steady", axis=1, level=1) - table.xs("sam", axis=1, level=1)
            print(gains.agg(["mean", "sem"]).round(3).rename_axis(f"{part}: steady less SAM"))
            table.loc["mean"] = table.mean()
        print(table.round(3).to_string(), flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or [*COHORTS, "draws", "simulated"])
