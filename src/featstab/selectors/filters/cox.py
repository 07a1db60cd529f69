"""The score test of Cox's model for each gene, adjusted and stratified."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from featstab.selectors.base import Selector, parameters
from featstab.selectors.filters.hazards import RiskSets, score
from featstab.stats.covariates import Coding, as_levels
from featstab.support.errors import InputError, unknown

#: The covariate that is stratified by, unless others are named.
BATCH = "batch"


def cox_terms(
    covariates: pd.DataFrame | None, strata: Sequence[str] | None = None
) -> tuple[np.ndarray | None, np.ndarray | None]:
    """Each sample's stratum, and the other covariates as numbers. `strata` defaults to the batch."""
    table = pd.DataFrame() if covariates is None else covariates.rename(columns=str)
    names = [name for name in table if name.lower() == BATCH] if strata is None else list(strata)
    for name in names:
        if table.empty:
            raise InputError(f'strata names "{name}", but there are no covariates; give it as a covariate')
        if name not in table:
            raise unknown("covariate in strata", name, table.columns)
    codes = pd.MultiIndex.from_arrays([as_levels(table[n]) for n in names]).factorize()[0] if names else None
    rest = table.drop(columns=names)
    return codes, None if rest.empty else Coding.learn(rest).matrix(rest)


@parameters
class Cox(Selector):
    """Scores are the absolute z of the score test. `strata` names covariates with hazards of their own."""

    strata: str | Sequence[str] | None = None
    ties: str = "efron"

    outcomes = ("survival",)
    takes_covariates = True
    cost = 0.01

    def check_parameters(self) -> None:
        if self.ties not in ("efron", "breslow"):
            raise InputError(f'ties must be "efron" or "breslow", not {self.ties!r}')
        names = () if self.strata is None else self.strata
        if not isinstance(names, Sequence) or not all(isinstance(name, str) for name in names):
            raise InputError(f"strata must be the names of covariates, not {self.strata!r}")

    def score_features(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        strata, Z = cox_terms(
            self.covariates_, [self.strata] if isinstance(self.strata, str) else self.strata
        )
        z = score(X, RiskSets(y, strata, self.ties == "efron"), Z).z
        if np.isnan(z).all() and not self.constant_.all():
            raise InputError(
                "no event can be compared with another sample at risk, once the covariates and strata are "
                "allowed for; use fewer of them"
            )
        return np.abs(z)
