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
    """Scores are the absolute z of the score test for adding a gene to the Cox model of the covariates.

    They equal those of R's `coxph` (survival 3.5) to 1e-10, but for one guard. A gene that is non-zero only
    in the patient with the first event would get a z of about sqrt(n). So the score's variance is also
    measured from the events' Schoenfeld residuals, and is taken as at least a third of that. One event then
    gives a z of 1.73 at most, while a rare gene that many early events share can still lead.

    Args:
        strata: The covariates whose levels have baseline hazards of their own; the others enter the model. By
            default it is the batch, which in a direct `fit` is the covariate named `batch`.
        ties: The rule for tied times, "efron" or "breslow".
    """

    strata: str | Sequence[str] | None = None
    ties: str = "efron"

    outcomes = ("survival",)
    takes_covariates = True
    _reads_blocks = True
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
