"""What a design is: which samples each fit trains on, and which fits are compared."""

from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

from featstab.support.errors import InputError

Scheme = Literal["kfold", "bootstrap", "subsample", "halves", "fixed_overlap", "leave_out", "cross_cohort"]

# Each scheme's parameters, with their defaults.
PARAMETERS: dict[str, dict[str, Any]] = {
    "kfold": {"folds": 10, "repeats": 1},
    "bootstrap": {"repeats": 20},
    "subsample": {"repeats": 20, "fraction": 0.8},
    "halves": {"repeats": 10},
    "fixed_overlap": {"repeats": 10, "fraction": 0.5, "overlap": 0.5},
    "leave_out": {"column": None},
    "cross_cohort": {"column": None},
}
MOST_SPLITS = 2000


class Resampling(BaseModel):
    """A suite's `[resampling]` table. A parameter that is left out takes its scheme's default."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    scheme: Scheme = "kfold"
    folds: int | None = Field(default=None, ge=2, description="Number of folds")
    repeats: int | None = Field(
        default=None, ge=1, description="Rounds of k-fold, resamples, or pairs of sets"
    )
    fraction: float | None = Field(
        default=None, gt=0, lt=1, description="Share of the samples in a training set"
    )
    overlap: float | None = Field(
        default=None, ge=0, le=1, description="Share of a training set in its partner"
    )
    column: str | None = Field(
        default=None, description="The sample table's column whose levels are left out, or are the cohorts"
    )

    @property
    def parameters(self) -> dict[str, Any]:
        """The scheme's parameters, with the defaults filled in."""
        return PARAMETERS[self.scheme] | self.model_dump(exclude={"scheme"}, exclude_none=True)

    @model_validator(mode="after")
    def _check(self) -> Self:
        given, known = self.parameters, PARAMETERS[self.scheme]
        if extra := [name for name in given if name not in known]:
            raise InputError(f"{self.scheme} has no {extra[0]}; it takes {', '.join(known) or 'nothing'}")
        if self.scheme == "leave_out" and self.column is None:
            raise InputError("leave_out needs the column whose levels it holds out, as in column=centre")
        if given.get("repeats", 1) * given.get("folds", 1) > MOST_SPLITS:
            raise InputError(f"a design has at most {MOST_SPLITS:,} repeats, or folds times repeats")
        if self.scheme in ("bootstrap", "subsample") and given["repeats"] < 2:
            raise InputError(f"{self.scheme} needs 2 or more repeats to have lists to compare")
        if self.scheme == "fixed_overlap" and given["fraction"] * (2 - given["overlap"]) > 1 + 1e-9:
            raise InputError(
                f"two training sets with overlap {given['overlap']:g} do not fit into the samples; "
                f"lower fraction to {int(100 / (2 - given['overlap'])) / 100:g} or less"
            )
        return self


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
