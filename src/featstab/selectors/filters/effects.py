"""How far and in which direction each gene goes with the outcome, by that outcome's standard test."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from featstab.selectors.filters.cox import cox_terms
from featstab.selectors.filters.design import Design
from featstab.selectors.filters.hazards import RiskSets, fit_cox, score
from featstab.selectors.filters.limma import moderated_f
from featstab.stats.outcome import Outcome

#: Cox models are fitted in batches of about this many numbers.
BATCH_VALUES = 2**19


@dataclass(frozen=True, eq=False)
class GeneEffects:
    """One value for each gene, and NaN where it is undefined.

    `effect` is the later of two classes less the earlier, the highest of more classes less the mean of the
    others, the slope of the gene on a quantity, or the log hazard ratio per unit. `highest` is the code of
    the class with the highest mean, and -1 for other outcomes. `fdr` is Benjamini and Hochberg's, from the
    moderated t or F, or from Cox's score test. All but `mean` allow for covariates and pairs.
    """

    effect: np.ndarray
    mean: np.ndarray
    fdr: np.ndarray
    highest: np.ndarray


def gene_effects(
    X: np.ndarray,
    outcome: Outcome,
    covariates: pd.DataFrame | None = None,
    pairs: np.ndarray | None = None,
    columns: np.ndarray | None = None,
) -> GeneEffects:
    """The effects of all columns of X (samples x genes, logged and complete).

    A hazard ratio takes a fit of its own. Given `columns`, as indices or a mask, only those get one.
    """
    X = np.asarray(X, dtype=np.float64)
    highest = np.full(X.shape[1], -1)
    if outcome.kind == "survival":
        wanted = np.arange(X.shape[1])[slice(None) if columns is None else columns]
        effect, p = _hazards(X, outcome, covariates, wanted)
    else:
        design = Design.of(outcome, covariates, pairs)
        coefficients, p = design.coefficients(X), _moderated_p(X, design)
        effect = coefficients[0]
        if outcome.kind == "classes":
            means = np.vstack([np.zeros(X.shape[1]), coefficients])
            highest = np.unique(outcome.values)[means.argmax(axis=0)]
            if len(means) > 2:
                effect = (means.max(axis=0) - means.mean(axis=0)) * len(means) / (len(means) - 1)
            if design.tested.shape[1] < len(coefficients):  # A class coincides with a covariate.
                effect, highest = np.full(X.shape[1], np.nan), np.full(X.shape[1], -1)
    fdr, defined = np.full(X.shape[1], np.nan), ~np.isnan(p)
    fdr[defined] = stats.false_discovery_control(p[defined])
    return GeneEffects(effect, X.mean(axis=0), fdr, highest)


def _moderated_p(X: np.ndarray, design: Design) -> np.ndarray:
    squares = design.squares(X)
    f, df = moderated_f(squares)
    if squares.tested == 1:  # limma gives a t no more degrees of freedom than all genes have together.
        df = min(df, squares.df * X.shape[1])
    if np.isinf(df):
        return stats.chi2.sf(f * squares.tested, squares.tested)
    return stats.f.sf(f, squares.tested, df)


def _hazards(
    X: np.ndarray, outcome: Outcome, covariates: pd.DataFrame | None, columns: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Log hazard ratios, where they are finite, and the p-values of the score test."""
    strata, Z = cox_terms(covariates)
    risk = RiskSets(outcome.values, strata)
    z, effect = score(X, risk, Z).z, np.full(X.shape[1], np.nan)
    columns, Z = columns[~np.isnan(z[columns])], X[:, :0] if Z is None else Z
    width = max(1, BATCH_VALUES // (len(X) * (1 + Z.shape[1])))
    for start in range(0, len(columns), width):
        genes = columns[start : start + width]
        beta, finite = fit_cox(risk, np.dstack([X[:, genes], np.repeat(Z[:, None], len(genes), axis=1)]))
        effect[genes] = np.where(finite[:, 0], beta[:, 0], np.nan)
    return effect, 2 * stats.norm.sf(np.abs(z))
