"""The filters for covariates, counts and survival, and the usual rivals, beside their reference packages."""

import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.feature_selection import mutual_info_classif
from skrebate import MultiSURF

from featstab import get_selector
from featstab.stats.counts import expressed
from perf.harness import Row, cohort, cpu_seconds

# Starting R, loading packages and reading the data are outside the timed work.
R_PEERS = """
arguments <- commandArgs(trailingOnly = TRUE)
samples <- read.csv(file.path(arguments[1], "samples"), stringsAsFactors = TRUE)
values <- file.path(arguments[1], "x")
x <- matrix(readBin(values, "double", file.size(values) / 8), ncol = nrow(samples))
if (!requireNamespace(arguments[3], quietly = TRUE)) quit()
genes <- as.data.frame(t(x))
depth <- as.integer(arguments[4])
peers <- list(
  limma = function() limma::eBayes(limma::lmFit(x, model.matrix(~ label + batch, samples))),
  voom = function() {
    design <- model.matrix(~ label + batch, samples)
    y <- edgeR::calcNormFactors(edgeR::DGEList(x[edgeR::filterByExpr(x, group = samples$label), ]))
    limma::eBayes(limma::lmFit(limma::voom(y, design), design))
  },
  cox = function() {
    y <- survival::Surv(samples$time, samples$event)
    control <- survival::coxph.control(iter.max = 0)
    for (gene in genes) survival::coxph.fit(cbind(gene), y, NULL, NULL, 0, control, NULL, "efron", NULL,
                                            resid = FALSE)$score
  },
  fold_change = function() limma::lmFit(x, model.matrix(~label, samples))$coefficients,
  mutual_info = function() praznik::miScores(genes, samples$label, threads = 1),
  mrmr = function() praznik::MRMR(genes, samples$label, depth, threads = 1),
  jmi = function() praznik::JMI(genes, samples$label, depth, threads = 1)
)
times <- c()
while (length(times) < 5 && sum(times) < 2) times <- c(times, sum(system.time(peers[[arguments[2]]]())[1:2]))
cat(min(times))
"""
DEPTH = 200
# The peers that take seconds for a thousand genes are timed on so many, and scaled.
TIMED_GENES = 500


def read(name: str) -> tuple[np.ndarray, pd.DataFrame]:
    """A cohort's values as they are stored, without the genes that have gaps, and its sample table."""
    samples = pd.read_csv(cohort(name) / "labels.csv", index_col=0)
    genes = pd.read_csv(cohort(name) / "expression.csv.gz", index_col=0)[samples.index].dropna()
    return np.array(genes.T, dtype=np.float64, order="C"), samples


def ours(name: str, X: np.ndarray, y: Any, covariates: pd.DataFrame | None = None) -> float:
    return cpu_seconds(lambda: get_selector(name, k=DEPTH).fit(X, y, covariates=covariates), 5)


def beside_r(
    name: str, data: str, peer: str, seconds: float, X: np.ndarray, samples: pd.DataFrame, target: float
) -> Iterator[Row]:
    """The row for one of `R_PEERS`, unless R lacks the package with which `peer` begins."""
    with tempfile.TemporaryDirectory() as folder:
        X.tofile(Path(folder, "x"))
        samples.to_csv(Path(folder, "samples"))
        Path(folder, "peers.R").write_text(R_PEERS)
        arguments = [folder, name.split(",")[0], peer.split()[0], str(DEPTH)]
        command = ["Rscript", str(Path(folder, "peers.R")), *arguments]
        if answer := subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout:
            yield Row(name, data, f"R {peer}", seconds, float(answer), target)


def designs() -> Iterator[Row]:
    counts, samples = read("montpick_counts")
    y, batch = samples["label"], samples[["batch"]]
    X = np.log2(1 + counts.compress(expressed(counts, y.value_counts().min()), axis=1))
    yield from beside_r("limma, adjusted", "montpick", "limma", ours("limma", X, y, batch), X, samples, 5)
    peer, seconds = "edgeR and limma: filter, TMM, voom", ours("voom", counts, y, batch)
    yield from beside_r("voom, adjusted", "montpick", peer, seconds, counts, samples, 5)
    X, samples = read("nki_breast")
    seconds = ours("cox", X, samples[["event", "time"]])
    yield from beside_r("cox", "NKI", "survival coxph.fit, score only", seconds, X, samples, 20)


def rivals(data: str, X: np.ndarray, samples: pd.DataFrame) -> Iterator[Row]:
    y = np.unique(samples["label"], return_inverse=True)[1]
    part, note = X[:, :TIMED_GENES].copy(), f"peer timed on {TIMED_GENES} genes and scaled"

    def scaled(work: Callable[[], object]) -> float:
        return cpu_seconds(work, 1) * X.shape[1] / TIMED_GENES

    yield from beside_r("fold_change", data, "limma lmFit", ours("fold_change", X, y), X, samples, 10)
    seconds = cpu_seconds(lambda: stats.kruskal(*(X[y == c] for c in np.unique(y))))
    yield Row("wilcoxon", data, "SciPy kruskal, all genes at once", ours("wilcoxon", X, y), seconds, 10)
    information, seconds = ours("mutual_info", X, y), scaled(lambda: mutual_info_classif(part, y))
    yield Row("mutual_info", data, "scikit-learn, by neighbours", information, seconds, 10, note=note)
    yield from beside_r("mutual_info", data, "praznik", information, X, samples, 10)
    for name in ("mrmr", "jmi"):
        yield from beside_r(f"{name}, {DEPTH} picks", data, "praznik", ours(name, X, y), X, samples, 10)
    if len(X) < 200:
        seconds = scaled(lambda: MultiSURF(categorical_features=[]).fit(part, y))
        yield Row("multisurf", data, "skrebate", ours("multisurf", X, y), seconds, 50, note=note)


def rows() -> Iterator[Row]:
    yield from designs()
    yield from rivals("Golub", *read("golub"))
    X, samples = read("tcga_brca")
    yield from rivals("TCGA, first 2,000 genes", X[:, :2000].copy(), samples)
