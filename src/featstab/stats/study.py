"""The one model of a study: who was measured, how often, and what must be allowed for."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from featstab.stats.background import Background, group_means
from featstab.stats.covariates import as_numbers
from featstab.stats.linear_model import LinearModel
from featstab.stats.outcome import Outcome


@dataclass(frozen=True, eq=False)
class Study:
    """What is known of some samples, apart from their expression values.

    Repeated samples of a subject are not independent, so every test is made on *observations*: a subject's
    samples with one outcome are averaged into one. If a continuous outcome is compared between subjects,
    each subject is one observation, with its mean outcome.

    Attributes:
        outcome: What the genes are to explain.
        groups: A label for each sample's subject.
        covariates: A row for each sample, with the batch among the columns, or None.
        counts: Whether the values are logs of read counts, whose variance depends on their level.
    """

    outcome: Outcome
    groups: np.ndarray
    covariates: pd.DataFrame | None = None
    counts: bool = False

    def take(self, rows: np.ndarray) -> Self:
        """Give the study of these samples, by position."""
        covariates = None if self.covariates is None else self.covariates.iloc[rows]
        return replace(self, outcome=self.outcome.take(rows), groups=self.groups[rows], covariates=covariates)

    @cached_property
    def pairs(self) -> np.ndarray | None:
        """Give each sample's subject if the outcome is compared within subjects, and None otherwise."""
        return find_pairs(self.outcome, self.groups)

    @cached_property
    def background(self) -> Background:
        """Give the background of the single samples."""
        return Background.of(as_numbers(self.covariates, len(self.outcome)), self.pairs)

    @cached_property
    def observation(self) -> np.ndarray:
        """Number the observations in the order in which they first occur, and give each sample's."""
        codes = pd.factorize(self.groups)[0]
        if self.outcome.kind == "continuous" and self.pairs is None:
            return codes
        values = np.unique(self.outcome.values, return_inverse=True)[1]
        return pd.factorize(codes * len(codes) + values)[0]

    @cached_property
    def first_samples(self) -> np.ndarray:
        """Give the position of each observation's first sample."""
        return np.unique(self.observation, return_index=True)[1]

    def averaged(self, X: np.ndarray) -> np.ndarray:
        """Turn samples x columns into observations x columns. A constant column stays exactly constant."""
        if len(self.first_samples) == len(X):
            return X
        first = X[self.first_samples]
        return first + group_means(X - first[self.observation], self.observation)

    @cached_property
    def observed_outcome(self) -> Outcome:
        """Give the outcome of each observation."""
        if self.outcome.kind == "continuous":
            return replace(self.outcome, values=self.averaged(self.outcome.values[:, None])[:, 0])
        return self.outcome.take(self.first_samples)

    @cached_property
    def model(self) -> LinearModel:
        """Give the linear model of the observations. For survival it is that of the martingale residuals."""
        covariates = self.averaged(as_numbers(self.covariates, len(self.outcome)))
        pairs = None if self.pairs is None else self.pairs[self.first_samples]
        return LinearModel.from_columns(self.observed_outcome.regressors, covariates, pairs)


def find_pairs(outcome: Outcome, groups: np.ndarray) -> np.ndarray | None:
    """Give each sample's subject as a code if the outcome is compared within subjects, and None otherwise.

    Classes are, as before and after a treatment, if most samples are of subjects with several classes and
    these subjects connect all classes. A continuous outcome is, as in a series of doses, if most of its
    variance lies within subjects. Survival never is.

    Args:
        outcome: The samples' outcome.
        groups: Each sample's subject.
    """
    subject = np.unique(groups, return_inverse=True)[1]
    if outcome.kind == "survival" or subject.max() + 1 == len(subject):
        return None
    own, levels = outcome.regressors, Background.of(np.empty((len(subject), 0)), subject)
    within = levels.residuals(own)
    varies = np.bincount(subject, within.any(axis=1)) > 0
    if outcome.kind == "classes":
        share = varies[subject].mean()
    else:
        share = np.square(within).sum() / max(np.square(own).sum(), np.finfo(float).tiny)
    paired = share > 0.5 and varies.sum() >= 2 and levels.axes_of(own).any(axis=0).all()
    return subject if paired else None
