"""How well a panel predicts, as values with intervals and in words."""

from collections.abc import Mapping

import numpy as np

from featstab.panel.model import Part
from featstab.stats.outcome import Kind
from featstab.stats.prediction.kinds import PREDICTIONS
from featstab.support.wording import listing


class Measured(Part):
    """A value with its 95% interval, and what as many random genes give. None is undefined."""

    value: float
    low: float | None = None
    high: float | None = None
    random: float | None = None

    @classmethod
    def of(cls, value: float, low: float, high: float, random: float = np.nan) -> "Measured":
        """Make one from numbers in which NaN is undefined."""
        others = {"low": low, "high": high, "random": random}
        return cls(value=value, **{name: number for name, number in others.items() if np.isfinite(number)})

    def __str__(self) -> str:
        interval = "" if self.low is None or self.high is None else f" ({self.low:.2f} to {self.high:.2f})"
        return f"{self.value:.2f}{interval}"


def in_words(kind: Kind, found: Mapping[str, Measured], batch: str | None, is_adapted: bool) -> str:
    """Name the headline metric and its companion, or else the plain accuracy, and what they allow for."""
    how = PREDICTIONS[kind]
    titles = dict([(how.headline, how.title), *filter(None, [how.companion])])
    shown = [name for name in titles if name in found] or list(found)
    text = ", ".join(f"{titles.get(name, name)} {found[name]}" for name in shown)
    level = "the cohort's mean outcome" if is_adapted and kind == "continuous" else None
    given = listing(filter(None, [batch, level]))
    return f"{text}, allowing for {given}" if text and given else text or "undefined"
