"""The R packages limma and samr themselves, as a cross-check on `limma` and `sam`."""

import numpy as np

from featstab.selectors.plugins.r.bridge import RSelector
from featstab.selectors.plugins.r.script import RScript
from featstab.stats.linear_model import without_subjects
from featstab.stats.outcome import KINDS

LIMMA = """
score <- function(X, y, covariates, pairs) {
  outcome <- model.matrix(~ y, list(y = if (is.integer(y)) factor(y) else y))
  filled <- function(column) replace(column, is.na(column), mean(column, na.rm = TRUE))
  others <- lapply(c(covariates, if (!is.null(pairs)) list(factor(pairs))), function(column) {
    if (is.factor(column)) outer(column, levels(column)[-1], "==") + 0 else filled(column)
  })
  design <- unname(do.call(cbind, c(list(outcome), others)))
  design <- design[, with(qr(design), sort(pivot[seq_len(rank)])), drop = FALSE]
  fit <- limma::lmFit(t(X), design)
  fit <- limma::eBayes(limma::contrasts.fit(fit, coefficients = 2:ncol(outcome)))
  if (ncol(outcome) == 2) abs(fit$t[, 1]) else fit$F
}
"""

# d does not depend on the permutations. Where several s0 tie, samr cycles them over the features by
# position; the smallest is used for all.
SAM = """
score <- function(X, y, pairs) {
  data <- list(x = t(X), y = y, logged2 = TRUE)
  if (inherits(y, "Surv")) {
    type <- "Survival"
    data$y <- y[, "time"]
    data$censoring.status <- y[, "status"]
  } else if (!is.integer(y)) {
    type <- "Quantitative"
  } else if (!is.null(pairs)) {
    type <- "Two class paired"
    # A pair that a bootstrap drew twice is two pairs.
    data$y <- as.integer(factor(paste(pairs, ave(y, pairs, y, FUN = seq_along)))) * (2 * y - 1)
  } else {
    type <- if (max(y) == 1) "Two class unpaired" else "Multiclass"
    data$y <- y + 1
  }
  run <- function(s0) {
    utils::capture.output(fit <- samr::samr(data, resp.type = type, nperms = 2, s0 = s0))
    fit
  }
  # samr fails on 0 / 0 if it chooses s0 = 0 and a gene is constant.
  nearly_zero <- function(e) if (any(apply(X, 2, sd) == 0)) run(1e-100) else stop(e)
  fit <- suppressWarnings(tryCatch(run(NULL), error = nearly_zero))
  if (length(fit$s0) > 1) fit <- run(min(fit$s0))
  abs(fit$tt)
}
"""


class RLimma(RSelector):
    """Scores are limma's absolute moderated t, or its F."""

    script = RScript("score", LIMMA)
    outcomes = ("classes", "continuous")
    takes_covariates = True
    takes_pairs = True
    cost = 0.3


class RSAM(RSelector):
    """Scores are samr's absolute d."""

    script = RScript("score", SAM)
    outcomes = KINDS
    takes_pairs = True
    cost = 2.0

    def score_features(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        if self.pairs_ is not None and (y.max() > 1 or np.bincount(self.pairs_, weights=2 * y - 1).any()):
            # samr's paired form needs every subject equally often in each of two classes.
            X, self.pairs_ = without_subjects(X, self.outcome_, self.pairs_), None
        return super().score_features(X, y)
