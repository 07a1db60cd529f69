"""Check the replication forecast and the verdict against independent patients; see its page of the manual.

    FEATSTAB_DATA=folder python studies/calibration.py [--draws 4] [--nulls 200]

The status is 1 if a target is missed.
"""

import argparse
import os
import sys
from dataclasses import asdict
from pathlib import Path

import constants
import numpy as np
import pandas as pd
import verdicts
from cohorts import TASKS
from draws import PAIRS, observe

from featstab.benchmark.replication.forecast import CALIBRATION


def scores(rows: pd.DataFrame) -> pd.Series:
    """How the forecasts of these rows stand to their truths."""
    error, covered = rows["value"] - rows["truth"], rows["truth"].between(rows["low"] - 1e-9, rows["high"])
    figures = {"truth": rows["truth"], "bias": error, "error": error.abs(), "covered": covered}
    return pd.Series(
        {"cases": len(rows)} | pd.DataFrame(figures).assign(width=rows["high"] - rows["low"]).mean().to_dict()
    )


def show(title: str, table: pd.DataFrame | pd.Series) -> None:
    print(f"\n{title}\n{table.to_string(float_format=lambda x: f'{x:.3f}'.removesuffix('.000'))}", flush=True)


def by(rows: pd.DataFrame, key: str | pd.Series) -> pd.DataFrame:
    return pd.DataFrame({name: scores(part) for name, part in rows.groupby(key, observed=True)}).T


def check_forecasts(observed: pd.DataFrame) -> dict[str, bool]:
    """Print the calibration, and say which targets it meets."""
    fitted = {"fitted to all cohorts": asdict(constants.fit(observed)), "in the product": asdict(CALIBRATION)}
    show("Constants", pd.DataFrame(fitted))
    print("\nEvery figure below is for cohorts that the constants were not fitted to.")
    every, grown = constants.held_out(observed)
    show("By the number of pairs of halves", by(every, "pairs"))
    rows, grown = (each[each["pairs"] == PAIRS[0]] for each in (every, grown))
    for key in ("task", "selector", "size"):
        show(f"By {key}", by(rows, key))
    show("By samples", by(rows, pd.cut(rows["n"], [0, 30, 60, 200])))
    show("Cohorts so many times as large", by(grown, "factor"))
    plain = np.clip(2 * rows["halves"] / (1 + rows["halves"]), 0, 1)
    show("Spearman and Brown's step, for comparison", scores(rows.assign(value=plain))[["bias", "error"]])
    show("Earned", (rows["value"] - rows["null"]).groupby(rows["selector"]).agg(["mean", "max"]))

    genes = pd.DataFrame({name: np.concatenate(rows[name].tolist()) for name in ("chances", "came_back")})
    bins = genes.groupby(pd.cut(genes["chances"], np.linspace(0, 1, 6)), observed=True)
    show("Single genes", bins.mean().assign(genes=bins.size()))
    total, gaps = scores(rows), bins["chances"].mean() - bins["came_back"].mean()
    return {
        "bias within 0.03": abs(total["bias"]) <= 0.03,
        "mean error at most 0.06": total["error"] <= 0.06,
        "intervals cover at least 85%": total["covered"] >= 0.85,
        "mean width under 0.3": total["width"] < 0.3,
        "genes' chances within 0.1 in each bin": gaps.abs().max() <= 0.1,
    }


def check_verdicts(folder: Path, count: int) -> dict[str, bool]:
    """Print how often a selector is recommended, and say which targets that meets."""
    nulls = verdicts.verdict(verdicts.null_datasets(folder, count))
    shares = {f"p <= {level}": (nulls["signal"] <= level).sum() for level in (0.01, 0.05, 0.5)}
    show(f"Of {count} shuffled outcomes", pd.Series({"recommended": nulls["recommended"].sum()} | shares))
    show("Real outcomes", real := verdicts.real_verdicts(folder))
    weak = real.index == verdicts.REAL[0][0]
    return {
        "a recommendation for at most 5% of shuffled outcomes": nulls["recommended"].mean() <= 0.05,
        "none for the cohort with almost no signal": not real["recommended"][weak].any(),
        "one for each of the others": real["recommended"][~weak].all(),
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--draws", type=int, default=4, help="cohorts drawn for each task and size, or 0")
    parser.add_argument("--nulls", type=int, default=200, help="datasets with a shuffled outcome, or 0")
    options, folder = parser.parse_args(), Path(os.environ.get("FEATSTAB_DATA", ""))
    if absent := sorted({task.cohort for task in TASKS if not (folder / task.cohort).is_dir()}):
        parser.error(f"set FEATSTAB_DATA to the folder that holds {', '.join(absent)}")
    targets, cases = {}, [(task, n) for task in TASKS for n in task.samples]
    if options.draws:
        observed = [
            row
            for place, (task, n) in enumerate(cases)
            for number in range(options.draws)
            for row in observe(task, task.dataset(folder), n, number, place + number)
        ]
        targets |= check_forecasts(pd.DataFrame(observed))
    if options.nulls:
        targets |= check_verdicts(folder, options.nulls)
    show("Targets", pd.Series(targets).map({True: "met", False: "MISSED"}))
    return int(not all(targets.values()))


if __name__ == "__main__":
    sys.exit(main())
