"""The one test of each gene's link to the outcome, on the observations of a `Study`.

For classes and a continuous outcome it is limma's moderated t or F, with a variance trend for counts. For
survival it is the score test of Cox's model.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import special

from featstab.stats.background import lengths, quotient
from featstab.stats.blocks import BLOCK_VALUES, Matrix, by_blocks, column_means, lazy
from featstab.stats.cox import cox_terms, fit_cox, score
from featstab.stats.linear_model import LinearModel
from featstab.stats.moderation import moderated_variance
from featstab.stats.moments import signal_to_noise
from featstab.stats.risk_sets import RiskSets
from featstab.stats.study import Study

#: The samples that carry a gene's effect may vary this many times more than all samples do before their own
#: variance counts. Normally distributed genes seldom reach it.
#: With 3, null runs of 5 against 25 samples have a discovery too often.
TOLERATED_VARIANCE = 2.5
#: The same for the events of a survival study, which are often few. Their risk sets give the usual variance.
TOLERATED_AMONG_EVENTS = 2
#: A gene is a discovery if its false discovery rate is below this.
FDR = 0.05
#: Smaller p-values would underflow. Its z is 37.
SMALLEST_P_VALUE = 1e-300


@dataclass(frozen=True, eq=False)
class GeneTests:
    """One value for each gene, with NaN where it is undefined.

    Attributes:
        effect: The later of two classes less the earlier; the highest of more classes less the mean of the
            others; the gene's slope on a continuous outcome; or the first-order log hazard ratio per unit.
        se: The standard error of `effect`.
        p_value: The two-sided p-value. With more than two classes, that for any difference among them.
        correlation: The size of the gene's correlation with the outcome, beyond the covariates and pairs.
        class_means: Classes x genes, as differences from the first class. It has no rows for other outcomes.
        df: The degrees of freedom of `se`.
    """

    effect: np.ndarray
    se: np.ndarray
    p_value: np.ndarray
    correlation: np.ndarray
    class_means: np.ndarray
    df: float = np.inf

    @cached_property
    def fdr(self) -> np.ndarray:
        """Give Benjamini and Hochberg's false discovery rate, among the genes that have a p-value."""
        from scipy.stats import false_discovery_control  # It takes a second to load.

        fdr, defined = np.full(len(self.p_value), np.nan), ~np.isnan(self.p_value)
        fdr[defined] = false_discovery_control(self.p_value[defined])
        return fdr

    @property
    def z(self) -> np.ndarray:
        """Give the size of the normal score that has each gene's p-value, and 0 for a gene without one."""
        return np.abs(special.ndtri(np.nan_to_num(self.p_value, nan=1).clip(SMALLEST_P_VALUE) / 2))

    def direction_in(self, other: Self) -> np.ndarray:
        """Give 1 for a gene that goes the same way in another study, -1 for the opposite way, and else 0.

        With more than two classes, the way is that of its highest class here against the others.
        """
        if len(self.class_means) > 2 and len(other.class_means) == len(self.class_means):
            weights = one_against_rest(self.class_means.argmax(axis=0), len(self.class_means))
            return np.sign((weights * other.class_means).sum(axis=0))
        return np.nan_to_num(np.sign(self.effect) * np.sign(other.effect))

    @property
    def discoveries(self) -> int:
        """Count the genes with a false discovery rate below `FDR`."""
        return int((self.fdr < FDR).sum())


def gene_tests(X: Matrix, study: Study, highest: np.ndarray | None = None) -> GeneTests:
    """Test each gene against the study's outcome.

    Args:
        X: Samples x genes, on a log scale and complete.
        study: The outcome, subjects and covariates of those samples.
        highest: With more than two classes, the one that each gene's effect sets against the others. By
            default it is the gene's highest here.
    """
    X = lazy(X) if len(study.first_samples) == len(X) else by_blocks(study.averaged, lazy(X))
    if study.outcome.kind == "survival":
        return _cox_tests(X, study)
    model, undefined, no_classes = study.model, np.full(X.shape[1], np.nan), np.empty((0, X.shape[1]))
    if not model.tested.size:  # The covariates determine the outcome.
        return GeneTests(undefined, undefined, undefined, np.zeros(X.shape[1]), no_classes)
    squares = model.squares(X)
    variance, df = moderated_variance(squares, column_means(X) if study.counts else None)
    variance = variance * outlier_inflation(X, model) if model.df else undefined
    if squares.tested == 1:  # limma gives a t no more degrees of freedom than all genes have together.
        df = min(df, squares.df * X.shape[1])
    f = signal_to_noise(squares.explained / squares.tested, variance) if model.df else undefined
    if np.isfinite(df):
        p_value = special.fdtrc(squares.tested, df, f)
    else:
        p_value = special.chdtrc(squares.tested, squares.tested * f)
    correlation = np.sqrt(quotient(squares.explained, squares.explained + squares.residual))
    if squares.tested < model.outcome.shape[1]:  # One class coincides with a covariate.
        return GeneTests(undefined, undefined, p_value, correlation, no_classes)

    coefficients = model.contrasts @ squares.along
    class_means = np.vstack([np.zeros(X.shape[1]), coefficients]) if study.outcome.classes else no_classes
    weights = np.ones((1, 1))
    if len(class_means) > 2:
        chosen = class_means.argmax(axis=0) if highest is None else highest
        weights = one_against_rest(chosen, len(class_means))[1:]
    effect = (weights * coefficients).sum(axis=0)
    se = np.sqrt(variance) * lengths(model.contrasts.T @ weights)
    return GeneTests(effect, se, p_value, correlation, class_means, df)


def one_against_rest(chosen: np.ndarray, n_classes: int) -> np.ndarray:
    """Give classes x genes: the weights that set each gene's chosen class against the mean of the others."""
    return np.where(np.arange(n_classes)[:, None] == chosen, 1, -1 / (n_classes - 1))


def outlier_inflation(X: Matrix, model: LinearModel) -> np.ndarray:
    """Give the factor, 1 or more, by which each gene's variance must grow because a few samples carry it.

    A gene that is high in only a few samples gets a huge t if these happen to fall into a small class, or at
    an end of a continuous outcome. White's (1980) variance under the null hypothesis shows that. Its ratio
    to the usual one is at most that of two classes' sizes, so nearly equal classes keep limma's test.
    """
    background = model.background
    free = 1 - background.leverage
    if model.tested.shape[1] == 1:
        weights = np.square(model.tested[:, 0])
        if weights.max() * background.df <= TOLERATED_VARIANCE * (free @ weights):
            return np.ones(X.shape[1])  # No sample weighs enough for any gene to get there.

    def ratios(block: np.ndarray) -> np.ndarray:
        residuals = background.residuals(block)
        weights, squares = np.square(model.tested.dot(model.tested.T @ residuals)), np.square(residuals)
        expected = (free @ weights) * squares.sum(axis=0) / background.df
        return quotient(np.einsum("ij,ij->j", weights, squares), expected)

    return np.maximum(by_blocks(ratios, X) / TOLERATED_VARIANCE, 1)


def _cox_model(study: Study) -> tuple[RiskSets, np.ndarray | None]:
    """Give the observations' risk sets within batches, and their other covariates as numbers."""
    strata, Z = cox_terms(study.take(study.first_samples).covariates)
    return RiskSets(study.observed_outcome.values, strata), Z


def _cox_tests(X: Matrix, study: Study) -> GeneTests:
    test = score(X, *_cox_model(study))
    variance = np.maximum(test.information, test.observed / TOLERATED_AMONG_EVENTS)
    se = 1 / np.sqrt(np.where(test.information > 0, variance, np.nan))
    z = np.abs(test.u * se)
    # The score test is nearly that of a correlation with the martingale residuals.
    correlation = np.minimum(np.nan_to_num(z) / np.sqrt(len(X)), 1)
    return GeneTests(test.u * se**2, se, 2 * special.ndtr(-z), correlation, np.empty((0, len(z))))


def log_hazard_ratios(X: np.ndarray, study: Study) -> np.ndarray:
    """Fit Cox's model to each gene, beside the covariates, and give its coefficient or NaN.

    This is the exact form of `GeneTests.effect`. Each gene takes a fit of its own, so pass few.

    Args:
        X: Samples x genes, complete.
        study: The survival times and covariates of those samples.
    """
    X, (risk, Z) = study.averaged(X), _cox_model(study)
    ratios, informed = np.full(X.shape[1], np.nan), np.flatnonzero(score(X, risk, Z).information)
    Z = X[:, :0] if Z is None else Z
    block = max(1, BLOCK_VALUES // (len(X) * (1 + Z.shape[1])))
    for start in range(0, len(informed), block):
        genes = informed[start : start + block]
        beta, finite = fit_cox(risk, np.dstack([X[:, genes], np.repeat(Z[:, None], len(genes), axis=1)]))
        ratios[genes] = np.where(finite[:, 0], beta[:, 0], np.nan)
    return ratios
