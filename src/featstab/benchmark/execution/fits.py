"""What has become of a run's jobs."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from featstab.benchmark.planning.jobs import Job
from featstab.benchmark.storage.store import Entry, Store
from featstab.selectors.fit import Fit


@dataclass(frozen=True, eq=False)
class Fits:
    """The store, with the keys of the fits that this run made anew and the reasons for those that failed."""

    store: Store
    made: set[str] = field(default_factory=set)
    failures: dict[str, str] = field(default_factory=dict)

    def stored(self, job: Job) -> bool:
        if job.key not in self.store:
            return False
        return not job.request.keep_model or self.entry(job).facts["model"] in self.store

    def complete(self, jobs: Iterable[Job]) -> bool:
        """Whether there are jobs here and none of them failed."""
        keys = [job.key for job in jobs]
        return bool(keys) and self.failures.keys().isdisjoint(keys)

    def entry(self, job: Job) -> Entry:
        return self.store[job.key]

    def fit(self, job: Job) -> Fit:
        return self.entry(job).fit(job.tie_seed)
