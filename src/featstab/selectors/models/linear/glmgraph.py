"""Network-constrained sparse regression, after Chen et al. (2015)."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from featstab.selectors.base import parameters
from featstab.selectors.checks import require_choice, require_number
from featstab.selectors.graphs import normalised
from featstab.selectors.models.linear.penalised import Penalised, penalty_grid
from featstab.selectors.models.linear.regression import Penalty
from featstab.support.errors import InputError

DEFAULT_LAMBDA2 = (0, *(0.01 * 2**power for power in range(8)))


def graph_laplacian(network: Any, normalized: bool = False) -> sparse.csr_array:
    """Compute D - A, or D^-1/2 (D - A) D^-1/2, of the undirected graph without its self-loops."""
    A = sparse.csr_array(network, dtype=np.float64)
    if not (np.isfinite(A.data) & (A.data >= 0)).all():
        raise InputError("the network's weights must be finite and not negative")
    A = A.maximum(A.T) - sparse.diags_array(A.diagonal())
    degree = A.sum(axis=1)
    L = sparse.diags_array(degree) - A
    return normalised(L, degree) if normalized else sparse.csr_array(L)


@parameters
class Glmgraph(Penalised):
    """The lasso, plus `lambda2 / 2 b'Lb`, which draws the coefficients b of linked genes together.

    The defaults depart from the R package's on purpose. The penalty is the lasso, whose answer does not
    depend on the path. Tuning goes by deviance, since the package's "mse" rewards predicting one class for
    everyone. Fits without any gene keep their place in the grid, and coefficients below 0.001 are kept.

    Args:
        penalty: "lasso", or "mcp", the minimax concave penalty, which shrinks large coefficients less. MCP is
            not convex: its fit is the one that the path from 0 reaches, and may depend on the columns' order.
        gamma: MCP's concavity.
        lambda2: A number, or a list of candidates. By default 0 and 0.01, 0.02, ... 1.28.
        laplacian: L is the "combinatorial" or the "normalized" Laplacian of the network, with its weights.
    """

    penalty: str = "lasso"
    gamma: float = 8.0
    lambda2: float | Sequence[float] | None = None
    laplacian: str = "combinatorial"
    network: Any = None

    needs_network = True
    outcomes = ("classes", "continuous")
    cost = 5.0

    def check_parameters(self) -> None:
        super().check_parameters()
        require_choice("penalty", str(self.penalty).lower(), ("lasso", "mcp"))
        require_choice("laplacian", self.laplacian, ("combinatorial", "normalized"))
        require_number("gamma", self.gamma, above=1)
        self._lambda2()

    def _penalty(self, n_genes: int) -> Penalty:
        L = graph_laplacian(self.network, self.laplacian == "normalized")
        gamma = self.gamma if self.penalty.lower() == "mcp" else np.inf
        return Penalty(n_genes, laplacian=L, gamma=gamma, ddof=1)

    def _lambda2(self) -> np.ndarray:
        given = DEFAULT_LAMBDA2 if self.lambda2 is None else self.lambda2
        return penalty_grid("lambda2", given, at_least=0)
