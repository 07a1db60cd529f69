"""What a design is: which samples each fit trains on, and which fits are compared."""

from dataclasses import dataclass

import numpy as np

from featstab.benchmark.options import Resampling


@dataclass(frozen=True, eq=False)
class Split:
    """Row indices: `train` may repeat rows and `test` may be empty.

    Splits with one `unit` make one observation: the two sets of a pair, or one fold number in all the
    repeats of k-fold. Pass their means through `Design.restore_spread`, since a plain mean would let repeats
    narrow an interval.
    """

    name: str
    train: np.ndarray
    test: np.ndarray
    unit: int


@dataclass(frozen=True, eq=False)
class Design:
    """The splits, and the `pairs` of them whose lists are compared."""

    splits: tuple[Split, ...]
    pairs: tuple[tuple[int, int], ...]
    description: str
    notices: tuple[str, ...]
    shared_samples: float
    resampling: Resampling

    @property
    def units(self) -> np.ndarray:
        """The unit of each split."""
        return np.array([split.unit for split in self.splits])

    @property
    def retests(self) -> float:
        """How often a sample is held out, beyond what `restore_spread` allows for; at least 1.

        Testing the same samples again narrows an error over the units by the root of this, for nothing.
        """
        held_out = np.concatenate([split.test for split in self.splits])
        return (
            1.0
            if self.resampling.scheme == "kfold" or not len(held_out)
            else len(held_out) / len(set(held_out))
        )

    def restore_spread(self, means: np.ndarray) -> np.ndarray:
        """Give means over the repeats of k-fold the spread of a single round.

        Averaging r rounds divides the variance between folds by r, although no sample was added.
        """
        rounds = np.count_nonzero(self.units == 0) if self.resampling.scheme == "kfold" else 1
        if rounds == 1 or np.isnan(means).all():
            return means
        centre = np.nanmean(means)
        return centre + np.sqrt(rounds) * (means - centre)
