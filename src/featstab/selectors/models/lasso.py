"""The logistic lasso."""

from featstab.selectors.base import parameters
from featstab.selectors.models.penalised import PenalisedLogistic


@parameters
class Lasso(PenalisedLogistic):
    """Logistic regression with an L1 penalty: glmgraph without a network.

    It keeps fewer features than there are samples, so a long list ends in ties.
    """

    cost = 0.3
