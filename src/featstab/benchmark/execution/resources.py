"""The settings of a run that leave its numbers alone."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from featstab.support.errors import InputError


@dataclass(frozen=True)
class Resources:
    """Where and how a run executes. `scheduler` is an address or a Dask client."""

    jobs: int | None = None
    timeout: float | None = None
    scheduler: Any = None
    progress: bool = True

    @property
    def asks_for_workers(self) -> bool:
        return any(setting is not None for setting in (self.jobs, self.timeout, self.scheduler))

    def __post_init__(self) -> None:
        if self.jobs not in (None, -1) and not (isinstance(self.jobs, Integral) and self.jobs >= 1):
            raise InputError(f"jobs must be at least 1, or -1 for all cores, not {self.jobs!r}")
        if self.timeout is not None and not (isinstance(self.timeout, Real) and 0 < self.timeout <= 10**6):
            raise InputError(
                f"timeout must be a positive number of seconds, up to a million, not {self.timeout}"
            )
