"""The lasso (Tibshirani 1996) and the elastic net (Zou and Hastie 2005), for every kind of outcome."""

from featstab.selectors.base import parameters
from featstab.selectors.checks import require_number
from featstab.selectors.models.linear.penalised import Penalised
from featstab.selectors.models.linear.regression import Penalty


@parameters
class Lasso(Penalised):
    """Regression with an L1 penalty. It keeps fewer features than samples, so a long list ends in ties.

    For classes it is glmgraph without a network, on that package's grid; otherwise it is glmnet's lasso.
    """

    cost = 0.2

    def _penalty(self, n_genes: int) -> Penalty:
        return Penalty(n_genes, ddof=1 if self.outcome_.kind == "classes" else 0)

    def _searches(self) -> bool:
        return super()._searches() and self.outcome_.kind != "classes"


@parameters
class ElasticNet(Penalised):
    """glmnet's model, in which a ridge beside the L1 penalty lets co-expressed genes enter together.

    Args:
        l1_ratio: The L1 share of the penalty, glmnet's alpha. At 1 it is the lasso.
    """

    l1_ratio: float = 0.5

    cost = 0.2

    def check_parameters(self) -> None:
        super().check_parameters()
        require_number("l1_ratio", self.l1_ratio, above=0, at_most=1)

    def _penalty(self, n_genes: int) -> Penalty:
        return Penalty(n_genes, l1_ratio=float(self.l1_ratio))
