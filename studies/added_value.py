"""How often the genes are said to add to a covariate, when they do and when they do not.

    python studies/added_value.py [STUDIES]

Each simulated study has 120 patients and 200 genes. The outcome follows age, and so do 50 genes. Another 20
follow a hidden factor, which bears on the outcome only if the genes are to add.
"""

import sys

import numpy as np
import pandas as pd

import featstab

SAMPLES, GENES = 120, 200
#: The hidden factor's effect on each outcome, if it has one. That of age is 1.5 times as large.
EFFECTS = {"classes": 1.3, "continuous": 0.55, "survival": 0.6}
QUICK = {"sizes": 20, "halves": 0, "permutations": 0, "random_sets": 0, "jobs": 1, "progress": False}


def simulate(kind: str, adds: bool, seed: int) -> featstab.Dataset:
    """Draw one study."""
    rng = np.random.default_rng(seed)
    age, hidden = rng.normal(size=(2, SAMPLES))
    X = rng.normal(8, 1, (SAMPLES, GENES))
    X[:, :20] += hidden[:, None]
    X[:, -50:] += age[:, None]
    risk = EFFECTS[kind] * (1.5 * age + adds * hidden)
    event, censoring = rng.exponential(np.exp(-risk)), rng.exponential(2, SAMPLES)
    y = {
        "classes": pd.Series(np.where(risk + rng.logistic(size=SAMPLES) > 0, "case", "control")),
        "continuous": pd.Series(risk + rng.normal(size=SAMPLES)),
        "survival": pd.DataFrame({"event": event < censoring, "time": np.minimum(event, censoring)}),
    }[kind]
    values, y, samples = (part.rename(index=str) for part in (pd.DataFrame(X), y, pd.DataFrame({"age": age})))
    return featstab.Dataset(f"study{seed}", values.add_prefix("g"), y, samples=samples, covariates=("age",))


def main(studies: int) -> None:
    """Print the share of studies in which the test, or else the headline metric's margin, shows a gain."""
    for kind, metric in {
        "classes": "balanced_accuracy",
        "continuous": "pearson",
        "survival": "c_index",
    }.items():
        for adds in False, True:
            datasets = [simulate(kind, adds, seed) for seed in range(studies if not adds else studies // 2)]
            selector = "cox" if kind == "survival" else "limma"
            rows = pd.concat(featstab.run(each, selector, **QUICK).performance for each in datasets)
            own = rows[rows["metric"] == metric]
            by_margin = own.eval("with_covariates - covariates_alone > added_margin").mean()
            means = rows.groupby("metric")[["covariates_alone", "with_covariates"]].mean().round(2)
            by_test = (own["added_p"] < 0.05).mean()
            print(f"{kind}, genes add: {adds}. Test: {by_test:.1%}. Margin: {by_margin:.1%}.")
            print(means, end="\n\n", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 200)
