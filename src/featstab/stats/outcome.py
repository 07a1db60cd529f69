"""What is known about each sample and is to be explained: a class, a quantity or a survival time."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self, get_args

import numpy as np

from featstab.stats.risk_sets import cumulative_hazard
from featstab.support.errors import InputError
from featstab.support.keys import digest

Kind = Literal["classes", "continuous", "survival"]
KINDS: tuple[Kind, ...] = get_args(Kind)
#: The form of scikit-survival.
SURVIVAL = np.dtype([("event", "?"), ("time", "f8")])
#: A quantity is split into this many bins of equal size, which resampling keeps in proportion.
BINS = 4
#: Floats with at most this many different values, all whole, are taken for the numbers of classes.
MOST_NUMBERED_CLASSES = 10


@dataclass(frozen=True, eq=False)
class Outcome:
    """One value for each sample.

    `values` holds codes from 0 into `classes`, or floats, or a structured array with the fields `event`
    and `time`.
    """

    kind: Kind
    values: np.ndarray
    classes: tuple[Any, ...] = ()

    @classmethod
    def of(cls, y: Any, kinds: Collection[Kind] = KINDS) -> "Outcome":
        """Read an outcome from labels, numbers, or a table or structured array with `event` and `time`.

        Whole numbers could be classes or a quantity; `kinds` are the readings that the caller can use.
        """
        if isinstance(y, Outcome):
            return y
        fields = getattr(y, "columns", None)
        if fields is None:
            fields = (y := np.asarray(y)).dtype.names or ()
        if len(fields) > 1:
            return cls._survival(y, list(fields))
        values = np.asarray(y).reshape(len(y), -1)
        if values.shape[1] != 1:
            raise InputError("y must hold one value for each sample, or the two fields event and time")
        values = values[:, 0]
        if _is_quantity(values, kinds):
            if not np.isfinite(values).all():
                raise InputError("y has missing or infinite values; leave those samples out")
            return cls("continuous", values.astype(np.float64))
        try:
            classes, codes = np.unique(values, return_inverse=True)
        except TypeError:
            raise InputError(
                "y mixes text with numbers or missing values; give each sample a label"
            ) from None
        return cls("classes", codes.astype(np.int64), tuple(classes.tolist()))

    @classmethod
    def _survival(cls, y: Any, fields: list[Any]) -> "Outcome":
        # scikit-survival lets the two fields have any names, with the boolean event first.
        named = {"event", "time"} <= set(fields)
        if not named and not (len(fields) == 2 and np.asarray(y[fields[0]]).dtype == bool):
            raise InputError(f"a survival outcome has the fields event and time, not {fields}")
        event, time = (np.asarray(y[field]) for field in (("event", "time") if named else fields))
        if not np.isin(event, (0, 1)).all():
            raise InputError("event must be true or 1 for an event, and false or 0 for a censored time")
        values = np.empty(len(time), dtype=SURVIVAL)
        values["event"], values["time"] = event, time
        if not (np.isfinite(values["time"]) & (values["time"] >= 0)).all():
            raise InputError("time has negative or missing values; leave those samples out")
        return cls("survival", values)

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: np.ndarray) -> Self:
        """Give the outcome of these samples, in this order."""
        return replace(self, values=self.values[rows])

    def digest(self) -> str:
        """Make a key that changes with any value."""
        return digest(self.kind, self.values)

    @cached_property
    def strata(self) -> np.ndarray:
        """Codes from 0 for what splits keep in proportion: the class, a quantile bin or the event."""
        if self.kind == "classes":
            return self.values
        if self.kind == "survival":
            coarse = self.values["event"]
        else:
            coarse = np.searchsorted(np.quantile(self.values, np.arange(1, BINS) / BINS), self.values)
        return np.unique(coarse, return_inverse=True)[1]

    @cached_property
    def required(self) -> np.ndarray:
        """Codes for what every training set must hold: each class. For other outcomes all are 0."""
        return self.values if self.kind == "classes" else np.zeros(len(self), dtype=np.int64)

    @cached_property
    def regressors(self) -> np.ndarray:
        """Samples x columns, centred, along which a gene that follows the outcome varies.

        They are the indicators of all classes but the first, the quantity, or the martingale residuals:
        each sample's events less those expected by its time.
        """
        if self.kind == "classes":
            columns = (self.values[:, None] == np.unique(self.values)[1:]).astype(np.float64)
        elif self.kind == "survival":
            columns = (self.values["event"] - cumulative_hazard(self.values))[:, None]
        else:
            columns = self.values[:, None]
        return columns - columns.mean(axis=0)

    @property
    def description(self) -> str:
        """The outcome in a few words, such as "ALL 27, AML 11"."""
        if self.kind == "classes":
            counts = Counter(self.values.tolist()).most_common()
            gap = ": " if any(str(name)[-1:].isdigit() for name in self.classes) else " "
            return ", ".join(f"{self.classes[code]}{gap}{count}" for code, count in counts)
        if self.kind == "survival":
            return f"survival times, {self.values['event'].sum():,} with an event"
        return f"values from {self.values.min():.3g} to {self.values.max():.3g}"


def _is_quantity(values: np.ndarray, kinds: Collection[Kind]) -> bool:
    if values.dtype.kind not in "fiu":
        return False
    if "classes" not in kinds or not (values % 1 == 0).all():
        return True
    numbered = values.dtype.kind != "f" or len(np.unique(values)) <= MOST_NUMBERED_CLASSES
    return "continuous" in kinds and not numbered
