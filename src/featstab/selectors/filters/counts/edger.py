"""edgeR's quasi-likelihood F test (Robinson et al. 2010), through the R package itself."""

import numpy as np

from featstab.selectors.filters.counts.reads import CountSelector
from featstab.selectors.plugins.r.bridge import RSelector
from featstab.selectors.plugins.r.script import RScript
from featstab.stats.linear_model import LinearModel

EDGER = """
score <- function(X, y, design, tested) {
  design <- matrix(design, nrow = nrow(X))
  reads <- edgeR::calcNormFactors(edgeR::DGEList(t(X)))
  fit <- edgeR::glmQLFit(edgeR::estimateDisp(reads, design), design)
  edgeR::glmQLFTest(fit, coef = tail(seq_len(ncol(design)), tested))$table$F
}
"""


class EdgeR(CountSelector, RSelector):
    """Scores are the quasi-likelihood F.

    It runs `filterByExpr`, TMM, `estimateDisp`, `glmQLFit` and `glmQLFTest` in your edgeR, with that
    version's defaults. A fit takes seconds, and far longer with many pairs.
    """

    script = RScript("score", EDGER)
    optional = True
    cost = 4.0

    def test(self, counts: np.ndarray, model: LinearModel) -> np.ndarray:
        options = {"design": model.matrix.ravel(order="F"), "tested": model.tested.shape[1]}
        numbered = np.arange(counts.shape[1]).astype(str).astype(object)
        return self._call(counts, self.outcome_.values, 0, options, features=numbered)
