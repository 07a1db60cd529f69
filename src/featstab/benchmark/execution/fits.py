"""Reading a run's fits from the store."""

from collections.abc import Iterable
from functools import cache

from featstab.benchmark.execution.keys import DataKeys, fit_key
from featstab.benchmark.planning.jobs import Job
from featstab.benchmark.storage.entry import Entry
from featstab.benchmark.storage.store import Store
from featstab.selectors.fit import Fit

#: The entries read last stay in memory with their ranks, since each table asks for them.
RECENT_BYTES, MOST_RECENT = 20 * 2**20, 150


class StoredFits:
    """The store, as seen by job.

    Attributes:
        made: The keys of the fits that this run made anew.
        failures: The reasons, by key, for the fits that failed.
    """

    def __init__(self, store: Store) -> None:
        self.store = store
        self.made: set[str] = set()
        self.failures: dict[str, str] = {}
        self.keys_of = cache(DataKeys)
        self._keys: dict[Job, str] = {}
        self._recent: dict[str, tuple[Entry, dict[int, Fit]]] = {}

    def key(self, job: Job) -> str:
        """Give the key of the job's entry."""
        if job not in self._keys:
            self._keys[job] = fit_key(job, self.keys_of(job.data))
        return self._keys[job]

    def stored(self, job: Job) -> bool:
        """Tell whether the store has the fit, with as much of it as the job needs."""
        if (entry := self.store.get(self.key(job))) is None:
            return False
        has_model = not job.keeps_model or entry.facts["model"] in self.store
        return has_model and entry.facts.get("depth", job.depth) >= job.depth

    def complete(self, jobs: Iterable[Job]) -> bool:
        """Tell whether there are jobs here and none of them failed."""
        keys = [self.key(job) for job in jobs]
        return bool(keys) and self.failures.keys().isdisjoint(keys)

    def entry(self, job: Job) -> Entry:
        """Read all that was kept of the job."""
        return self._read(job)[0]

    def fit(self, job: Job) -> Fit:
        """Read the job's scores."""
        entry, fits = self._read(job)
        if job.tie_seed not in fits:
            fits[job.tie_seed] = entry.fit(job.tie_seed)
        return fits[job.tie_seed]

    def of(self, jobs: list[Job]) -> list[Fit]:
        """Read the scores of all the jobs, or none if any failed, since nothing rests on a part of them."""
        return [self.fit(job) for job in jobs] if self.complete(jobs) else []

    def _read(self, job: Job) -> tuple[Entry, dict[int, Fit]]:
        key = self.key(job)
        if key not in self._recent:
            entry = self.store[key]
            size = max(sum(array.nbytes for array in entry.arrays.values()), 8 * job.data.n_features)
            while len(self._recent) >= min(RECENT_BYTES / size, MOST_RECENT):
                del self._recent[next(iter(self._recent))]
            self._recent[key] = entry, {}
        return self._recent[key]
