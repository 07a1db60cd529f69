"""The score test of Cox's model for each gene, adjusted and stratified."""

from collections.abc import Sequence

import numpy as np

from featstab.selectors.base import Selector, parameters
from featstab.selectors.checks import require_choice
from featstab.stats.cox import cox_terms, score
from featstab.stats.risk_sets import RiskSets
from featstab.support.errors import InputError


@parameters
class Cox(Selector):
    """Scores are the absolute z of the score test. `strata` names covariates with hazards of their own."""

    strata: str | Sequence[str] | None = None
    ties: str = "efron"

    outcomes = ("survival",)
    takes_covariates = True
    cost = 0.01

    def check_parameters(self) -> None:
        require_choice("ties", self.ties, ("efron", "breslow"))
        names = () if self.strata is None else self.strata
        if not isinstance(names, Sequence) or not all(isinstance(name, str) for name in names):
            raise InputError(f"strata must be the names of covariates, not {self.strata!r}")

    def score_features(self, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        names = [self.strata] if isinstance(self.strata, str) else self.strata
        strata, Z = cox_terms(self.covariates_, names)
        z = score(X, RiskSets(y, strata, efron=self.ties == "efron"), Z).z
        if np.isnan(z).all() and not self.constant_.all():
            raise InputError(
                "no event can be compared with another sample at risk, once the covariates and strata are "
                "allowed for; use fewer of them"
            )
        return np.abs(z)
