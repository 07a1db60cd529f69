"""Hold a pooled list against single cohorts' lists and a meta-analysis; see docs/studies/pooling.md.

    FEATSTAB_DATA=folder python studies/pooling.py [--draws 10]

Each breast cancer cohort in turn is unseen, and tests the lists that the others give.
"""

import argparse
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from cohorts import draw
from scipy import stats

import featstab
from featstab.datasets.cohorts import shared_genes
from featstab.stats.cox import score
from featstab.stats.risk_sets import RiskSets

ER = {"classes": ["Positive", "Negative"]}
SURVIVAL = {"time_column": "time", "event_column": "event"}
#: The options of each cohort. A file of labels lies in the cohort's folder.
TASKS: dict[str, dict[str, dict[str, Any]]] = {
    "ER status": {
        "tcga_brca": ER | {"label_column": "er_ihc"},
        "scanb": ER | {"label_column": "er_ihc"},
        "nki_breast": ER | {"label_column": "er"},
        "hatzis_breast": ER | {"label_column": "er"},
        "sorlie_breast_grade": ER | {"label_column": "er"},
    },
    "survival": {
        "tcga_brca": SURVIVAL | {"labels": "labels_survival.csv"},
        "scanb": SURVIVAL | {"labels": "labels_survival.csv"},
        "nki_breast": SURVIVAL,
        "hatzis_breast": SURVIVAL,
        "desmedt_top_breast": SURVIVAL,
    },
}
#: Whole cohorts confirm nearly any list for ER status, so smaller ones are drawn too.
SAMPLES = {"ER status": 30, "survival": 100}
SIZES = [20, 50]
QUICK = {"sizes": SIZES, "halves": 0, "permutations": 0, "random_sets": 0, "jobs": 1, "progress": False}


def load(task: str) -> list[featstab.Dataset]:
    """Load a task's cohorts, cut to the genes that all have. Each is one batch."""
    cohorts = []
    for name, options in TASKS[task].items():
        folder = Path(os.environ["FEATSTAB_DATA"], name)
        labels = {"labels": folder / options["labels"]} if "labels" in options else {}
        cohorts.append(featstab.load_dataset(folder, batch="none", **options | labels))
    return [replace(each, uncut=None) for each in shared_genes(*cohorts)]


def effects(X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give each gene's effect in one cohort and its variance: Hedges' g, or the log hazard ratio per SD."""
    if y.dtype.names:
        test = score((X - X.mean(axis=0)) / X.std(axis=0).clip(1e-12), RiskSets(y), None)
        information = test.information.clip(1e-12)
        return test.u / information, 1 / information
    a, b = X[y == 0], X[y == 1]
    variance = (len(a) * a.var(axis=0) + len(b) * b.var(axis=0)) / (len(X) - 2)
    g = (1 - 3 / (4 * len(X) - 9)) * (b.mean(axis=0) - a.mean(axis=0)) / np.sqrt(variance).clip(1e-12)
    return g, 1 / len(a) + 1 / len(b) + g**2 / (2 * len(X))


class MetaAnalysis(featstab.Selector):
    """Scores are the z of each gene's random-effects summary (DerSimonian and Laird 1986)."""

    by_effect = False

    outcomes = ("classes", "survival")
    takes_covariates = True

    def score_features(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        cohorts = self.covariates_["batch"].to_numpy()
        found = [effects(X[cohorts == name], y[cohorts == name]) for name in np.unique(cohorts)]
        effect, variance = np.stack(found, axis=1)
        weights = 1 / variance
        q = (weights * (effect - np.average(effect, axis=0, weights=weights)) ** 2).sum(axis=0)
        reach = weights.sum(axis=0) - (weights**2).sum(axis=0) / weights.sum(axis=0)
        weights = 1 / (variance + np.maximum(q - (len(found) - 1), 0) / reach.clip(1e-12))
        summary = np.abs(np.average(effect, axis=0, weights=weights))
        z = summary * np.sqrt(weights.sum(axis=0))
        is_found = stats.false_discovery_control(2 * stats.norm.sf(z)) < 0.05
        return np.where(is_found & self.by_effect, z.max() + summary, z)


class MetaAnalysisByEffect(MetaAnalysis):
    """The genes with a false discovery rate below 0.05 come first, by the size of their summary effect."""

    by_effect = True


def unseen(results: featstab.Results) -> pd.DataFrame:
    """Give a row for each list and the cohort that tested it, with its AUC or C-index there."""
    rows = results.confirmation.query("cohort != ''").rename(columns={"value": "confirmed"})
    first = results.cohorts.groupby("dataset")["cohort"].first()
    is_pooled = results.manifest.suite["resampling"]["scheme"] == "pooled"
    rows = rows.assign(trained_on="all but " + rows["cohort"] if is_pooled else rows["dataset"].map(first))
    scored = results.performance.query("metric in ('auc', 'c_index')").rename(columns={"value": "prediction"})
    rows = rows.merge(scored[["dataset", "selector", "k", "trained_on", "prediction"]])
    return rows[["selector", "k", "cohort", "confirmed", "strength", "prediction"]]


def compare(cohorts: list[featstab.Dataset]) -> pd.DataFrame:
    """Test the kinds of list in each cohort."""
    usual = "cox" if cohorts[0].outcome.kind == "survival" else "limma"
    selectors = [
        {"name": usual, "label": "pooled"},
        {"name": MetaAnalysis, "label": "meta by p"},
        {"name": MetaAnalysisByEffect, "label": "meta by effect"},
    ]
    runs = [featstab.run(cohorts, selectors, resampling="pooled", **QUICK)]
    for order in (cohorts, cohorts[::-1]):
        runs.append(
            featstab.run(order, {"name": usual, "label": "single"}, resampling="cross_cohort", **QUICK)
        )
    if failed := [results for results in runs if results.failed]:
        raise RuntimeError(failed[0].fits.query("status == 'failed'")["reason"].iloc[0])
    if named := runs[0].manifest.findings[0].disagreeing:
        print(f"Said to disagree, among {len(cohorts[0].X)} samples of the first: {named}")
    return pd.concat(map(unseen, runs)).groupby(["k", "cohort", "selector"]).mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=10)
    draws = parser.parse_args().draws
    for task, n in SAMPLES.items():
        cohorts, rng = load(task), np.random.default_rng(0)
        print(f"\n{task}: {cohorts[0].X.shape[1]} genes in", {each.name: len(each.X) for each in cohorts})
        whole = compare(cohorts)
        print(whole.loc[SIZES[-1]].unstack().round(3).to_string())
        drawn = [
            compare([each.take(draw(each, np.arange(len(each.X)), n, rng)) for each in cohorts])
            for _ in range(draws)
        ]
        means = pd.concat([each.groupby(["k", "selector"]).mean() for each in drawn])
        gains = pd.concat(
            [
                (-each).add(each.xs("pooled", level="selector")).groupby(["k", "selector"]).mean()
                for each in drawn
            ]
        )
        for title, table in {
            "Whole cohorts": whole.groupby(["k", "selector"]).mean(),
            f"{draws} draws of {n} samples from each": means.groupby(["k", "selector"]).mean(),
            "What pooling gains there": gains.groupby(["k", "selector"]).agg(["mean", "sem"]),
        }.items():
            print(f"\n{title}", table.round(3).to_string(), sep="\n")


if __name__ == "__main__":
    main()
