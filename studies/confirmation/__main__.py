"""Check the forecast of confirmation against independent patients; see docs/studies/calibration.md.

    FEATSTAB_DATA=folder python studies/confirmation [--draws 4] [--parts forecast recommendation]

The status is 1 if a target is missed.
"""

import argparse
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

import constants
import joblib
import numpy as np
import pandas as pd
from laboratories import confirmed_elsewhere
from observe import observe
from tasks import TASKS, population

from featstab.benchmark.confirmation.forecast import CONSTANTS, SHOWN_SIGNAL

FAMILIES = {
    "tests of single genes": ["limma", "sam", "steady", "wilcoxon", "cox", "voom"],
    "fold changes": ["fold_change", "rankprod"],
    "forests and Relief": ["rf_gini", "relieff"],
    "multivariate models": ["svm", "svm_rfe", "lasso", "mrmr"],
    "controls": ["variance", "random"],
}
#: Every draw gets the first selectors, and the draws take the others in turn.
SELECTORS = {
    "classes": (
        ["limma"],
        ["svm", "sam", "relieff"],
        ["lasso", "rankprod", "variance"],
        ["svm", "rf_gini", "steady"],
        ["svm_rfe", "fold_change", "random"],
        ["mrmr", "wilcoxon", "fold_change"],
    ),
    "continuous": (["limma"], ["sam", "variance"], ["steady", "lasso"], ["rf_gini"]),
    "survival": (["cox"], ["sam", "variance"], ["steady", "lasso"], ["rf_gini"]),
}
RIVALS = ["limma", "sam", "steady", "fold_change", "rankprod", "relieff", "svm"]
SHORTLISTS = [
    {
        "name": f"{Path(__file__).with_name('shortlists.py')}:{name}",
        "label": f"{name} {share}",
        "share": share,
    }
    for name, share in (("by_name", 0.07), ("by_name", 0.3), ("by_variance", 0.07), ("by_variance", 0.3))
] + [f"{Path(__file__).with_name('shortlists.py')}:tilted"]
CASES = [(task, n) for task in TASKS for n in task.sizes]
#: The forecast is judged apart for studies smaller than this.
HALVED = 16


def show(title: str, table: pd.DataFrame | pd.Series) -> None:
    print(f"\n{title}\n{table.to_string(float_format=lambda x: f'{x:.3f}'.removesuffix('.000'))}", flush=True)


def observed_draws(number: int) -> list[dict[str, Any]]:
    """Observe each task at each size once with its real outcome, and once with a shuffled one."""
    rows = []
    for place, (task, n) in enumerate(CASES):
        data = population(task)
        always, *in_turn = SELECTORS[data.outcome.kind]
        further = in_turn[(place + number) % len(in_turn)] + ([] if data.counts is None else ["voom"])
        rows += observe(task, n, [place, number, 3], always + further)
        if (place + number) % 2:
            rows += observe(task, n, [place, number, 4], always, null=True)
    return rows


def scores(rows: pd.DataFrame, by: Any) -> pd.DataFrame:
    """Tell how the forecasts stand to their truths, for each group of rows."""
    error = rows["value"] - rows["truth"]
    figures = rows.assign(
        bias=error,
        error=error.abs(),
        covered=rows["truth"].between(rows["low"] - 1e-9, rows["high"] + 1e-9),
        width=rows["high"] - rows["low"],
    ).groupby(by, observed=True)
    return figures[["truth", "bias", "error", "covered", "width"]].mean().assign(lists=figures.size())


def check_forecasts(observed: pd.DataFrame) -> dict[str, bool]:
    """Print the calibration, and say which targets it meets."""
    fitted = {"fitted to all cohorts": asdict(constants.fit(observed)), "in the product": asdict(CONSTANTS)}
    show("Constants", pd.DataFrame(fitted))
    print("\nEvery figure below is for cohorts that the constants were not fitted to.")
    rows = constants.held_out(observed)
    rows["family"] = rows["selector"].map(
        {name: family for family, names in FAMILIES.items() for name in names}
    )
    nulls, real = rows[rows["null"]], rows[~rows["null"]]
    large, small = real[real["n"] >= HALVED], real[real["n"] < HALVED]
    show("By samples", scores(real, pd.cut(real["n"], [0, 6, 10, 24, 48, 200])))
    show(f"From {HALVED} samples on, or not", total := scores(real, real["n"] >= HALVED))
    for key in ("design", "k", "task"):
        show(f"From {HALVED} samples on, by {key}", scores(large, key))
    show(f"From {HALVED} samples on, by family", families := scores(large, "family"))
    show("The same, by the forecast", scores(large, pd.cut(large["value"], [0, 0.1, 0.9, 1])))
    shown = real["clues"].map(lambda clues: clues.signal <= SHOWN_SIGNAL).rename("signal")
    show(f"From {HALVED} samples on or not, by a signal or none", scores(real, [real["n"] >= HALVED, shown]))
    show("With a signal, by family", scores(large[shown[large.index]], "family"))
    print(f"\nThe interval for twice the samples covers {real['covered_if_doubled'].mean():.3f}.")
    show("Smaller studies, by design", scores(small, "design"))
    floor = (large["truth"] - large.groupby(["task", "n", "k", "family"])["truth"].transform("mean")).abs()
    print(f"\nThe mean truth of the task, which no forecast can know, is off by {floor.mean():.3f}.")

    genes = pd.DataFrame({name: np.concatenate(real[name].tolist()) for name in ("chances", "true_chances")})
    bins = genes.groupby(pd.cut(genes["chances"], np.linspace(0, 1, 6)), observed=True).mean()
    show("Single genes", bins)
    # Cohorts have different units, so each list's effects are taken as shares of its observed ones.
    sums = real[["effects", "true_effects", "expected_effects"]].map(np.sum)
    shares = sums.div(sums["effects"], axis=0)
    ratios = shares.groupby(real["n"] >= HALVED).mean().T.assign(all=shares.mean())
    show(
        f"Effects over those in new patients, from {HALVED} samples on or not",
        ratios := ratios / ratios.loc["true_effects"],
    )
    planned = real["planned"].dropna()
    show("Confirmed by a study of samples_needed", planned.describe(percentiles=[0.1, 0.5, 0.9]))
    print(f"between 70 and 90%: {planned.between(0.7, 0.9).mean():.3f}")
    show(
        "Shuffled outcomes with a forecast under 0.1",
        (nulls["value"] < 0.1).groupby(nulls["n"] >= HALVED).agg(["mean", "size"]),
    )
    return {
        "bias within 0.03 for each family": families["bias"].abs().max() <= 0.03,
        "mean error at most 0.08": total["error"][True] <= 0.08,
        "intervals cover at least 85%": total["covered"][True] >= 0.85,
        "mean width under 0.4": total["width"][True] < 0.4,
        "small studies: mean error at most 0.15": total["error"][False] <= 0.15,
        "small studies: intervals cover at least 85%": total["covered"][False] >= 0.85,
        "genes' chances within 0.1 in each bin": (bins["chances"] - bins["true_chances"]).abs().max() <= 0.1,
        "expected effects within 10%": abs(ratios.loc["expected_effects", "all"] - 1) <= 0.1,
        "samples_needed confirms 70 to 90% on average": 0.7 <= planned.mean() <= 0.9,
        "under 0.1 for 95% of shuffled outcomes": (nulls["value"] < 0.1).mean() >= 0.95,
    }


def observed_contests(number: int, plug_ins: list[Any]) -> list[dict[str, Any]]:
    """Run the usual selectors and the shortlists together, on the two-class tasks of middling size."""
    rows: list[dict[str, Any]] = []
    for place, task in enumerate(TASKS):
        sizes = [n for n in task.sizes if 32 <= n <= 120]
        if sizes and len(population(task).outcome.classes) == 2 and task.genes <= 10_000:
            n, selectors = sizes[number % len(sizes)], RIVALS + plug_ins
            rows += observe(task, n, [place, number, 5], selectors, sizes=50, resampling={"folds": 10})
    return rows


def check_recommendations(rows: pd.DataFrame) -> dict[str, bool]:
    """Print what the recommended lists lose against the best of each run."""
    rows = rows.assign(loss=rows.groupby("draw")["truth"].transform("max") - rows["truth"])
    by_selector = rows.groupby("selector").agg({"truth": "mean", "loss": "mean", "recommended": "sum"})
    show(f"Of {rows['draw'].nunique()} runs", by_selector.sort_values("loss"))
    show("The recommended list's loss", (loss := rows["loss"][rows["recommended"]]).describe())
    return {"the recommended list confirms within 0.03 of the best": loss.mean() <= 0.03}


def main() -> int:
    parts = ["forecast", "recommendation", "laboratories"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--draws", type=int, default=4, help="studies drawn for each task and size")
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--plug-ins", nargs="+", default=SHORTLISTS, help="other selectors that try to win")
    parser.add_argument("--cache", help="a folder that keeps the observations, to try other formulas on them")
    options, targets = parser.parse_args(), {}
    memory, draws = joblib.Memory(options.cache, verbose=0), range(options.draws)
    if "forecast" in options.parts:
        rows = [row for number in draws for row in memory.cache(observed_draws)(number)]
        targets |= check_forecasts(pd.DataFrame(rows))
    if "recommendation" in options.parts:
        rows = [row for number in draws for row in memory.cache(observed_contests)(number, options.plug_ins)]
        targets |= check_recommendations(pd.DataFrame(rows))
    if "laboratories" in options.parts:
        show("Confirmed in another laboratory", shares := confirmed_elsewhere())
        show("Over all pairs", shares.mean())
    show("Targets", pd.Series(targets, dtype=bool).map({True: "met", False: "MISSED"}))
    return int(not all(targets.values()))


if __name__ == "__main__":
    sys.exit(main())
