"""The R packages limma and samr themselves, as a cross-check on `limma` and `sam`."""

from featstab.selectors.plugins.r.bridge import RSelector
from featstab.selectors.plugins.r.script import RScript

LIMMA = """
score <- function(X, y) {
  fit <- limma::lmFit(t(X), model.matrix(~ factor(y)))
  fit <- limma::eBayes(limma::contrasts.fit(fit, coefficients = seq_len(max(y)) + 1))
  if (max(y) == 1) abs(fit$t[, 1]) else fit$F
}
"""

# d does not depend on the permutations. Where several s0 tie, samr cycles them over the features by
# position; the smallest is used for all.
SAM = """
score <- function(X, y) {
  data <- list(x = t(X), y = y + 1, logged2 = TRUE)
  type <- if (max(y) == 1) "Two class unpaired" else "Multiclass"
  run <- function(s0) {
    utils::capture.output(fit <- samr::samr(data, resp.type = type, nperms = 2, s0 = s0))
    fit
  }
  fit <- suppressWarnings(run(NULL))
  if (length(fit$s0) > 1) fit <- run(min(fit$s0))
  abs(fit$tt)
}
"""


class RLimma(RSelector):
    """Scores are limma's absolute moderated t, or its F."""

    cost = 0.3

    def r_script(self) -> RScript:
        return RScript("score", LIMMA)


class RSAM(RSelector):
    """Scores are samr's absolute d."""

    cost = 2.0

    def r_script(self) -> RScript:
        return RScript("score", SAM)
