"""The penalised paths beside R's glmnet, and a fully tuned glmgraph fit beside the time allowed for it."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from featstab.datasets.load import load_dataset
from featstab.selectors.models.linear.glmgraph import Glmgraph
from featstab.selectors.models.linear.regression import TUNING_TOLERANCE, PenalisedRegression, Penalty
from featstab.stats.outcome import Outcome
from perf.filters import read
from perf.harness import Row, cohort, cpu_seconds
from perf.models import beside_r, seconds

#: The outcome and its family, as glmnet takes them.
FAMILIES = {
    "classes": 'samples$y, family = "binomial"',
    "continuous": "samples$y",
    "survival": 'survival::Surv(samples$time, samples$event), family = "cox"',
}


def path_rows(data: str, X: np.ndarray, samples: pd.DataFrame, target: float | None) -> Iterator[Row]:
    """Both standardise the data and solve the same 100 problems."""
    X, outcome, penalty = np.array(X, order="C"), Outcome.of(samples), Penalty(X.shape[1])
    top = PenalisedRegression(X, outcome, penalty).lambda_max()

    def path() -> None:
        assert (
            len(
                PenalisedRegression(X, outcome, penalty).path(
                    top * np.geomspace(1, 0.01, 100), 0, TUNING_TOLERANCE
                )
            )
            == 100
        )

    call = f"glmnet::glmnet(X, {FAMILIES[outcome.kind]}, lambda = {top} * 0.01^(0:99 / 99))"
    yield from beside_r(
        f"lasso path, {outcome.kind}", data, call, cpu_seconds(path), X, samples, target=target
    )


def rows() -> Iterator[Row]:
    X, samples = read("golub")
    yield from path_rows("Golub", X, pd.DataFrame({"y": samples["label"]}), 0.5)
    X, samples = read("riboflavin")
    yield from path_rows("riboflavin", X, pd.DataFrame({"y": samples["value"]}), None)
    X, samples = read("nki_breast")
    y = samples[["event", "time"]]
    yield from path_rows("nki_breast", X, y, 1)
    call, ours = (
        f"glmnet::cv.glmnet(X, {FAMILIES['survival']}, alpha = 0.5, nfolds = 5)",
        seconds("elastic_net", X, y),
    )
    note = "ours stops once it is well past the least deviance"
    yield from beside_r("elastic_net, tuned, survival", "nki_breast", call, ours, X, y, note=note)

    tcga = load_dataset(cohort("tcga_brca"), network=cohort("networks/hprd.tsv.gz"))
    X, y = tcga.X.to_numpy(), (tcga.y == "LumA").to_numpy(dtype=int)
    yield from path_rows("TCGA", X, pd.DataFrame({"y": y}), None)
    model = Glmgraph(network=tcga.network, random_state=0)
    tuned = cpu_seconds(lambda: model.fit(X, y), repeats=1)
    note = f"LumA against the rest on HPRD; 9 paths in each of 5 folds; {model.details_['nonzero']:,} genes"
    yield Row("glmgraph, fully tuned", "TCGA", "a budget of one minute", tuned, 60.0, 1, note=note)
