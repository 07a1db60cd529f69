"""The forests, Boruta, stability selection and boosting beside their reference packages."""

import subprocess
import tempfile
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import GradientBoostingClassifier

from featstab import get_selector
from perf.filters import read
from perf.harness import Row, cpu_seconds

# Starting R, loading the package and reading the data are outside the timed work.
R_CLOCK = """
if (!requireNamespace("{package}", quietly = TRUE)) quit()
samples <- read.csv("samples", stringsAsFactors = TRUE)
X <- matrix(readBin("X", "double", file.size("X") / 8), nrow = nrow(samples), byrow = TRUE)
colnames(X) <- paste0("g", seq_len(ncol(X)))
times <- c()
while (length(times) < 5 && sum(times) < 2) times <- c(times, sum(system.time({call})[1:2]))
cat(min(times))
"""


def beside_r(
    work: str, data: str, call: str, ours: float, X: np.ndarray, samples: pd.DataFrame, **more: Any
) -> Iterator[Row]:
    """The row for an R call `package::function(...)` on X and `samples`, unless R lacks that package."""
    package = call.partition("::")[0]
    with tempfile.TemporaryDirectory() as folder:
        X.tofile(Path(folder, "X"))
        samples.to_csv(Path(folder, "samples"))
        Path(folder, "peer.R").write_text(R_CLOCK.format(package=package, call=call))
        if answer := subprocess.check_output(["Rscript", "peer.R"], cwd=folder, text=True):
            yield Row(work, data, f"R {package}", ours, float(answer), **more)


def seconds(name: str, X: np.ndarray, y: Any, **params: Any) -> float:
    return cpu_seconds(lambda: get_selector(name, random_state=0, **params).fit(X, y), 2)


def forests() -> Iterator[Row]:
    X, samples = read("riboflavin")
    call = (
        'ranger::ranger(x = X, y = samples$value, num.trees = 1000, importance = "impurity", num.threads = 1)'
    )
    ours = seconds("rf_gini", X, samples["value"])
    yield from beside_r("regression forest, 1,000 trees", "riboflavin", call, ours, X, samples, target=5)

    X, samples = read("nki_breast")
    call = (
        "ranger::ranger(x = X, y = survival::Surv(samples$time, samples$event), num.trees = 20, "
        'importance = "permutation", num.threads = 1)'
    )
    ours = seconds("rf_gini", X, samples[["event", "time"]], n_trees=20)
    note = "log-rank splits and permutation importance"
    yield from beside_r(
        "survival forest, 20 trees", "nki_breast", call, ours, X, samples, target=5, note=note
    )


def rivals() -> Iterator[Row]:
    X, samples = read("golub")
    y = samples["label"]
    call = "Boruta::Boruta(X, samples$label, getImp = Boruta::getImpRfGini, num.threads = 1)"
    yield from beside_r("boruta", "Golub", call, seconds("boruta", X, y), X, samples, target=10)
    call = (
        "stabs::stabsel(X, samples$label, fitfun = stabs::glmnet.lasso, "
        'args.fitfun = list(family = "binomial"), cutoff = 0.75, PFER = 1, '
        'assumption = "none", papply = lapply)'
    )
    ours = seconds("stability_selection", X, y)
    yield from beside_r("stability_selection", "Golub", call, ours, X, samples, target=10)

    ours = seconds("boosting", X, y)
    theirs = cpu_seconds(lambda: GradientBoostingClassifier(random_state=0).fit(X, y), 1)
    yield Row("boosting", "Golub", "scikit-learn", ours, theirs, 10)
    if find_spec("lightgbm"):
        from lightgbm import LGBMClassifier

        peer = LGBMClassifier(max_depth=3, min_child_samples=1, n_jobs=1, verbose=-1)
        yield Row("boosting", "Golub", "LightGBM", ours, cpu_seconds(lambda: peer.fit(X, y), 1), 1)


def rows() -> Iterator[Row]:
    yield from forests()
    yield from rivals()
