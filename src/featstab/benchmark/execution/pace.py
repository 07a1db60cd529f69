"""The work that is left of a run's fits, from what each selector's fits have taken so far."""

from collections import defaultdict
from collections.abc import Iterable

from featstab.benchmark.planning.jobs import Job
from featstab.benchmark.planning.methods import Method

#: About what it takes to send and store a fit, however quick.
HANDLING_SECONDS = 0.005


class Pace:
    """Scales each selector's declared cost by how long its fits really take. That of a plug-in is a guess."""

    def __init__(self, jobs: Iterable[Job]) -> None:
        self.seconds_spent = 0.0
        self._fits_left = 0
        self._cost_left: dict[Method, float] = defaultdict(float)
        #: By selector: the seconds that its fits took, and their declared cost.
        self._timed: dict[Method, tuple[float, float]] = {}
        for job in jobs:
            self._fits_left += 1
            self._cost_left[job.method] += job.cost

    def finish(self, jobs: list[Job], seconds: float) -> None:
        """Note that these fits have ended, and took so long together. That is 0 if they were not made."""
        self.seconds_spent += seconds + HANDLING_SECONDS * len(jobs)
        self._fits_left -= len(jobs)
        for job in jobs:
            self._cost_left[job.method] -= job.cost
            if job.method not in self._timed:  # A first fit includes the compiling, so it is left out.
                self._timed[job.method] = HANDLING_SECONDS, HANDLING_SECONDS
            elif seconds:
                taken, cost = self._timed[job.method]
                self._timed[job.method] = taken + seconds / len(jobs), cost + job.cost

    @property
    def seconds_left(self) -> float:
        """Estimate how long one worker would take for the rest."""
        slowness = {method: taken / cost for method, (taken, cost) in self._timed.items()}
        fitting = sum(cost * slowness.get(method, 1) for method, cost in self._cost_left.items())
        return max(fitting, 0) + HANDLING_SECONDS * self._fits_left
