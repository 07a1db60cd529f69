"""What has become of a run's jobs."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from featstab.benchmark.planning.jobs import Job
from featstab.benchmark.storage.entry import Entry
from featstab.benchmark.storage.store import Store
from featstab.selectors.fit import Fit

RECENT_BYTES, MOST_RECENT = 20 * 2**20, 150


@dataclass(frozen=True, eq=False)
class StoredFits:
    """The store, with the keys of the fits that this run made anew and the reasons for those that failed."""

    store: Store
    made: set[str] = field(default_factory=set)
    failures: dict[str, str] = field(default_factory=dict)
    _recent: dict[str, tuple[Entry, dict[int, Fit]]] = field(default_factory=dict)

    def stored(self, job: Job) -> bool:
        if (entry := self.store.get(job.key)) is None:
            return False
        has_model = not job.request.keep_model or entry.facts["model"] in self.store
        return has_model and entry.facts.get("depth", job.depth) >= job.depth

    def complete(self, jobs: Iterable[Job]) -> bool:
        """Whether there are jobs here and none of them failed."""
        keys = [job.key for job in jobs]
        return bool(keys) and self.failures.keys().isdisjoint(keys)

    def entry(self, job: Job) -> Entry:
        return self._read(job)[0]

    def fit(self, job: Job) -> Fit:
        entry, fits = self._read(job)
        return fits.get(job.tie_seed) or fits.setdefault(job.tie_seed, entry.fit(job.tie_seed))

    def _read(self, job: Job) -> tuple[Entry, dict[int, Fit]]:
        """Read an entry. The last few stay in memory with their ranks, since each table asks for them."""
        if job.key not in self._recent:
            entry = self.store[job.key]
            size = max(sum(array.nbytes for array in entry.arrays.values()), 8 * job.data.n_features)
            while len(self._recent) >= min(RECENT_BYTES / size, MOST_RECENT):
                del self._recent[next(iter(self._recent))]
            self._recent[job.key] = entry, {}
        return self._recent[job.key]
