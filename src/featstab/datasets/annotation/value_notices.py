"""What the user should know about a dataset's missing and constant values."""

import numpy as np

from featstab.datasets.dataset import Dataset
from featstab.datasets.preprocessing.split import find_gaps, varying
from featstab.stats.background import Background
from featstab.support.wording import count, examples

#: Chi-squared at p = 0.05 with two degrees of freedom. Three gaps against three values just exceed it.
TELLING = 5.99


def value_notices(dataset: Dataset) -> list[str]:
    """Name the missing values, the features whose gaps follow the outcome, and the constant features."""
    X, ids, notices = dataset.X.to_numpy(), dataset.X.columns, []
    if len(gapped := find_gaps(X)):
        gaps = np.isnan(X)[:, gapped]
        notices.append(
            f"{count(gaps.sum(), 'missing value')} ({gaps.sum() / X.size:.2%}) will be filled with the "
            "feature's median in each training split."
        )
        if len(telling := ids[gapped[_follow_outcome(gaps, dataset.outcome.regressors)]]):
            what = "classes" if dataset.outcome.classes else "outcome"
            notices.append(
                f"Whether a value is missing follows the {what} "
                f"in {count(len(telling), 'feature')}: {examples(telling, 10)}. Filling the gaps hides that; "
                "if they mean too low to detect, write a low value in their place."
            )
    constant = ~varying(X)
    if constant.any():
        notices.append(
            f"{count(constant.sum(), 'feature')} without variation will be ranked last: "
            f"{examples(ids[constant])}."
        )
    return notices


def _follow_outcome(gaps: np.ndarray, regressors: np.ndarray) -> np.ndarray:
    """List the columns whose gaps the outcome mostly explains, best first."""
    rates = gaps.mean(axis=0)
    along = np.einsum("ij,ik->jk", Background.of(regressors).axes, gaps)
    chi_squared = np.square(along).sum(axis=0) / np.maximum(rates * (1 - rates), 1e-12)
    telling = np.flatnonzero(chi_squared > max(TELLING, len(gaps) / 2))
    return telling[np.argsort(-chi_squared[telling], kind="stable")]
