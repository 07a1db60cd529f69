"""What the count selectors share: the check of their input, their linear model, and the filter."""

from typing import ClassVar

import numpy as np

from featstab.selectors.base import Selector
from featstab.stats.counts import MIN_COUNT, expressed
from featstab.stats.linear_model import LinearModel
from featstab.stats.outcome import Outcome
from featstab.support.errors import InputError

#: No logged value reaches this, and some gene of any sequenced library does.
HIGHEST_LOG = 40


def require_counts(X: np.ndarray, name: str) -> None:
    """Refuse what cannot be read counts, whole or estimated."""
    depths, whole = X.sum(axis=1), (np.rint(X) == X).all()
    if X.min() < 0:
        evidence = "some values are negative"
    elif not whole and X.max() < HIGHEST_LOG:
        evidence = f"these values are fractions no higher than {X.max():.3g}, as logged values are"
    elif not whole and np.allclose(depths, 1e6, rtol=1e-3):
        evidence = "each sample sums to a million, as CPM and TPM do"
    elif depths.min() == 0:
        raise InputError(f"{name}: row {depths.argmin() + 1} of X has no reads; leave that sample out")
    else:
        return
    raise InputError(f"{name} takes raw read counts, but {evidence}; give it the counts, or use limma")


def enough_reads(X: np.ndarray, outcome: Outcome) -> np.ndarray:
    """Mark the genes that `filterByExpr` keeps. Its smallest group is the inverse of the largest leverage."""
    if outcome.kind == "classes":
        smallest = np.unique(outcome.values, return_counts=True)[1].min()
    else:
        squares = outcome.regressors**2
        smallest = 1 / (1 / len(X) + squares.max() / squares.sum())
    kept = expressed(X, smallest)
    if kept.sum() < 2:
        raise InputError(
            f"fewer than two genes have about {MIN_COUNT} reads in enough samples; give the raw counts of "
            "all genes"
        )
    return kept


class CountSelector(Selector):
    """A test of raw counts, whole or estimated, with covariates and pairs in its model.

    Filtering, normalisation and dispersions are learned from the training samples. A run skips it where the
    data are not counts, and `fit` refuses values that are negative, logged or per million.
    """

    outcomes = ("classes", "continuous")
    takes_counts = True
    takes_covariates = True
    takes_pairs = True
    #: Genes without `enough_reads` are kept from the test, and rank last.
    filtered: ClassVar[bool] = True

    def test(self, counts: np.ndarray, model: LinearModel) -> np.ndarray:
        """Score each column of `counts` (samples x genes) under the study's linear model."""
        raise NotImplementedError

    def score_features(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        require_counts(X, type(self).__name__.lower())
        model = LinearModel.of(self.outcome_, self.covariates_, self.pairs_)
        if not model.df:
            raise InputError(
                f"{len(X)} samples leave no replicate from which to estimate the counts' variance; use more "
                f"samples{'' if self.covariates_ is None else ', or fewer covariates'}"
            )
        kept = enough_reads(X, self.outcome_) if self.filtered else X.any(axis=0)
        scores = np.full(X.shape[1], np.nan)
        scores[kept] = self.test(X.compress(kept, axis=1), model)
        return scores
