"""glmgraph's path beside R's glmnet, and a fully tuned fit beside the time allowed for it."""

import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy import sparse

from featstab.datasets.load import load_dataset
from featstab.selectors.models.linear.glmgraph import Glmgraph
from featstab.selectors.models.linear.penalised import TUNING_TOLERANCE, Problem
from perf.harness import Row, cohort, cpu_seconds

GLMNET = """
suppressMessages(library(glmnet))
y <- scan("y", quiet = TRUE)
lambda <- scan("lambda", quiet = TRUE)
X <- matrix(readBin("X", "double", file.size("X") / 8), nrow = length(y), byrow = TRUE)
once <- function() system.time(fit <<- glmnet(X, y, family = "binomial", lambda = lambda))
cat(min(replicate(5, sum(once()[1:2]))), tail(fit$df, 1))
"""


def path_row(name: str, X: np.ndarray, y: np.ndarray, target: float | None) -> Row:
    """Both standardise the data and solve the same 100 problems."""
    no_network = sparse.csr_array((X.shape[1], X.shape[1]))
    grid = Problem(X, y, no_network).lambda_max() * np.geomspace(1, 0.01, 100)

    def path() -> np.ndarray:
        return Problem(X, y, no_network).path(grid, 0.0, TUNING_TOLERANCE)

    with tempfile.TemporaryDirectory() as folder:
        X.tofile(Path(folder, "X"))
        np.savetxt(Path(folder, "y"), y)
        # glmnet's standard deviation has the divisor n.
        np.savetxt(Path(folder, "lambda"), grid * np.sqrt(len(y) / (len(y) - 1)))
        Path(folder, "peer.R").write_text(GLMNET)
        seconds, genes = subprocess.check_output(["Rscript", "peer.R"], cwd=folder, text=True).split()
    note = f"100 penalties; the last fit has {np.count_nonzero(path()[-1, :-1])} genes, glmnet's {genes}"
    return Row(
        "glmgraph path, lambda2 = 0", name, "R glmnet", cpu_seconds(path), float(seconds), target, note=note
    )


def rows() -> Iterator[Row]:
    golub = load_dataset(cohort("golub"))
    yield path_row("Golub", golub.X.to_numpy(), (golub.y == "AML").to_numpy(dtype=int), target=0.5)

    tcga = load_dataset(cohort("tcga_brca"), network=cohort("networks/hprd.tsv.gz"))
    X, y = tcga.X.to_numpy(), (tcga.y == "LumA").to_numpy(dtype=int)
    yield path_row("TCGA", X, y, target=None)
    tuned = cpu_seconds(lambda: Glmgraph(network=tcga.network, random_state=0).fit(X, y), repeats=1)
    note = "LumA against the rest on HPRD; 9 paths in each of 5 folds"
    yield Row("glmgraph, fully tuned", "TCGA", "a budget of one minute", tuned, 60.0, 1, note=note)
