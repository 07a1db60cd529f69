"""The classical selectors' whole `fit` beside the fastest packages that compute the same thing."""

import subprocess
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from fast_select import ReliefF as FastReliefF
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import RFE
from sklearn.preprocessing import scale
from sklearn.svm import SVC
from skrebate import ReliefF as SkrebateReliefF

from featstab import get_selector
from featstab.datasets.load import load_dataset
from perf.harness import Row, cohort, cpu_seconds

# Starting R, loading packages and reading the data are outside the timed work.
R_PEERS = """
arguments <- commandArgs(trailingOnly = TRUE)
y <- factor(scan(file.path(arguments[1], "y"), quiet = TRUE))
values <- file.path(arguments[1], "x")
x <- matrix(readBin(values, "double", file.size(values) / 8), ncol = length(y))
X <- t(x)
colnames(X) <- paste0("f", seq_len(ncol(X)))
amount <- as.integer(arguments[3])

forest <- function(X) {
  ranger::ranger(x = X, y = y, num.trees = amount, importance = "impurity", num.threads = 1,
                 write.forest = FALSE, oob.error = FALSE, verbose = FALSE)$variable.importance
}
peers <- list(
  limma = function() limma::eBayes(limma::lmFit(x, model.matrix(~y))),
  samr = function() capture.output(invisible(samr::samr(
    list(x = x, y = as.integer(y), logged2 = TRUE), nperms = 1, random.seed = 1,
    resp.type = if (nlevels(y) == 2) "Two class unpaired" else "Multiclass"))),
  rank = function() {
    up <- down <- 0
    for (pair in seq_len(amount)) {
      ranks <- rank(x[, sample(which(y == "0"), 1)] - x[, sample(which(y != "0"), 1)])
      up <- up + log(ranks)
      down <- down + log(nrow(x) + 1 - ranks)
    }
  },
  ranger = function() forest(X),
  ranger_rfe = function() while (ncol(X) > 1) {
    weights <- forest(X)
    X <- X[, weights > sort(weights)[ncol(X) %/% 2], drop = FALSE]
  }
)
invisible(loadNamespace(c(limma = "limma", samr = "samr", rank = "stats", ranger = "ranger",
                          ranger_rfe = "ranger")[[arguments[2]]]))
times <- c()
while (length(times) < 5 && sum(times) < 1) times <- c(times, sum(system.time(peers[[arguments[2]]]())[1:2]))
cat(min(times))
"""
# R's ranking is timed on so many pairs, and scaled to those that `rankprod` ranks.
TIMED_PAIRS = 200


def r_seconds(peer: str, X: np.ndarray, y: np.ndarray, amount: int = 0) -> float:
    """The least CPU time of one of `R_PEERS`, with `amount` trees or pairs."""
    with tempfile.TemporaryDirectory() as folder:
        X.astype(np.float64, copy=False).tofile(Path(folder, "x"))
        np.savetxt(Path(folder, "y"), y, fmt="%d")
        Path(folder, "peers.R").write_text(R_PEERS)
        command = ["Rscript", str(Path(folder, "peers.R")), folder, peer, str(amount)]
        return float(subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout)


def rank_seconds(X: np.ndarray, y: np.ndarray) -> float:
    """R's time for as many pairs as `rankprod` ranks, each of them once for both directions."""
    counts, limit = np.bincount(y), get_selector("rankprod").get_params()["max_pairs"]
    per_class = counts * (len(y) - counts)
    sampled = np.minimum(per_class, limit)[: 1 if len(counts) == 2 else None].sum()
    pairs = sampled if per_class.max() > limit else per_class.sum() / 2
    return r_seconds("rank", X, y, TIMED_PAIRS) * float(pairs) / TIMED_PAIRS


def skrebate_seconds(X: np.ndarray, y: np.ndarray, width: int | None = None) -> float:
    return cpu_seconds(lambda: SkrebateReliefF(n_neighbors=10).fit(X[:, :width].copy(), y), 1)


def forest_seconds(X: np.ndarray, y: np.ndarray, n_trees: int) -> float:
    return cpu_seconds(lambda: RandomForestClassifier(n_trees).fit(X, y).feature_importances_, 1)


def svc_weights(Z: np.ndarray, positive: np.ndarray) -> np.ndarray:
    return np.abs(SVC(kernel="linear").fit(Z, positive).coef_[0])


def svc_elimination(Z: np.ndarray, positive: np.ndarray) -> None:
    """Refit after dropping a tenth of what remains, as `svm_rfe` does."""
    while Z.shape[1] > 1:
        Z = Z[:, np.argsort(svc_weights(Z, positive))[max(1, Z.shape[1] // 10) :]]


def rfe_seconds(X: np.ndarray, y: np.ndarray) -> float:
    """scikit-learn's time for dropping one feature at a time, by the midpoint rule over the widths."""
    seconds = 0.0
    for width in (np.arange(0.05, 1, 0.1) * X.shape[1]).astype(int):
        ten_fits = RFE(SVC(kernel="linear"), n_features_to_select=width - 9, step=1)
        seconds += cpu_seconds(partial(ten_fits.fit, scale(X[:, :width]), y), 1)
    return seconds / 100 * X.shape[1]


def peer_seconds(X: np.ndarray, y: np.ndarray) -> dict[str, float]:
    """The CPU seconds of each of the eight selectors' peers for one default fit on X and classes 0..K-1."""

    def each_class(fit: Callable[[np.ndarray, np.ndarray], object]) -> float:
        positives = [y == 1] if y.max() == 1 else [y == label for label in np.unique(y)]
        Z = scale(X)
        return cpu_seconds(lambda: [fit(Z, positive) for positive in positives])

    return {
        "limma": r_seconds("limma", X, y),
        "sam": r_seconds("samr", X, y),
        "rankprod": rank_seconds(X, y),
        "relieff": skrebate_seconds(X, y),
        "svm": each_class(svc_weights),
        "svm_rfe": each_class(svc_elimination),
        "rf_gini": r_seconds("ranger", X, y, 1000),
        "rfe_rf": r_seconds("ranger_rfe", X, y, 500),
    }


def extended(seconds: Callable[[int], float], few: int, more: int, full: int) -> float:
    """The time for `full` trees or features on the line through two timings, so set-up counts once."""
    first = seconds(few)
    return first + (seconds(more) - first) * (full - few) / (more - few)


def compare(data: str, X: np.ndarray, y: np.ndarray) -> Iterator[Row]:
    """The rows for one cohort. On a large one the slow peers are timed on a part."""
    large = len(X) > 200

    def ours(name: str, **params: float) -> float:
        get_selector(name, **params).fit(X[:, :20], y)  # Loads the kernels.
        repeats = 1 if large and name in ("rankprod", "rf_gini") else 3
        return cpu_seconds(lambda: get_selector(name, **params).fit(X, y), repeats)

    yield Row("limma", data, "R limma", ours("limma"), r_seconds("limma", X, y), 3)
    yield Row("sam", data, "R samr, one permutation", ours("sam"), r_seconds("samr", X, y), 20)
    note = f"peer timed on {TIMED_PAIRS} pairs and scaled"
    yield Row("rankprod", data, "R rank per pair", ours("rankprod"), rank_seconds(X, y), 5, note=note)

    relieff, fast = ours("relieff"), FastReliefF(n_neighbors=10, backend="cpu", n_jobs=1)
    fast.fit(X[:, :20].copy(), y)
    seconds = cpu_seconds(lambda: fast.fit(X, y), 1 if large else 3)
    yield Row("relieff", data, "fast-select, warm", relieff, seconds, 1)
    seconds = (
        extended(partial(skrebate_seconds, X, y), 10, 110, X.shape[1]) if large else skrebate_seconds(X, y)
    )
    note = "peer timed on 10 and 110 features and extended" if large else ""
    yield Row("relieff", data, "skrebate", relieff, seconds, 100, note=note)

    if not large:
        note = "peer timed on 10 fits at each of 10 evenly spaced widths and scaled"
        peer = "scikit-learn RFE(SVC)"
        yield Row("svm_rfe, step 1", data, peer, ours("svm_rfe", step=1), rfe_seconds(X, y), 20, note=note)

    forest, note = ours("rf_gini"), "peer timed on 1 and 120 trees and extended" if large else ""
    for peer, timer, target in (
        ("R ranger", partial(r_seconds, "ranger", X, y), 3),
        ("scikit-learn", partial(forest_seconds, X, y), 10),
    ):
        seconds = extended(timer, 1, 120, 1000) if large else timer(1000)
        yield Row("rf_gini, 1,000 trees", data, peer, forest, seconds, target, note=note)


def rows() -> Iterator[Row]:
    for data, folder in (("Golub", "golub"), ("TCGA", "tcga_brca")):
        dataset = load_dataset(cohort(folder))
        # With several classes, samr stops at a constant gene.
        X = np.array(dataset.X.loc[:, dataset.X.max() > dataset.X.min()], dtype=np.float64, order="C")
        yield from compare(data, X, np.unique(dataset.y, return_inverse=True)[1])
