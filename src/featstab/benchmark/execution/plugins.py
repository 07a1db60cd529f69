"""What only a fit reveals of a plug-in: that it has changed, or that it is random without saying so."""

import uuid
from dataclasses import replace

import numpy as np

from featstab.benchmark.execution.executor import Executor
from featstab.benchmark.execution.fits import StoredFits
from featstab.benchmark.planning.methods import Method
from featstab.benchmark.planning.plan import SelectorRun
from featstab.benchmark.storage.entry import Entry
from featstab.benchmark.storage.store import Store
from featstab.support.keys import digest


def drop_stale_fits(runs: list[SelectorRun], executor: Executor) -> list[SelectorRun]:
    """Repeat one stored fit of each plug-in on each dataset, and drop all its fits if the scores differ.

    No look at its code sees all that a plug-in depends on, such as files and the environment.
    """
    fits = executor.fits
    runs = [in_current_generation(run, fits.store) for run in runs]
    stored = (next(filter(fits.stored, run.jobs), None) for run in runs if run.method.is_plugin)
    changed = {job.method for job in executor.disagreeing([job for job in stored if job])}
    for method in changed:
        executor.say(
            f"{method.label} no longer gives the scores that are stored, so all its fits are made again."
        )
        fits.store.put(_generation_key(method), Entry({}, {"generation": uuid.uuid4().hex}).to_bytes())
    return [in_current_generation(run, fits.store) for run in runs] if changed else runs


def _generation_key(method: Method) -> str:
    """Name the entry whose random text is in the keys of a plug-in's fits. A new text drops them all."""
    return digest("generation", method.fingerprint, method.label)


def in_current_generation(run: SelectorRun, store: Store) -> SelectorRun:
    """Give the run with the generation that the store has for its selector."""
    entry = store.get(_generation_key(run.method))
    return replace(run, generation=entry.facts["generation"]) if entry else run


def with_randomness_found(run: SelectorRun, fits: StoredFits) -> SelectorRun:
    """Mark a plug-in as stochastic if a fit with a second seed gave another ranking."""
    if run.probe is None:
        return run
    both = run.probe, run.whole[0]
    if not (fits.complete(both) and all(map(fits.stored, both))):
        return run
    same = np.array_equal(fits.fit(both[0]).ranks, fits.fit(both[1]).ranks)
    return run if same else replace(run, stochastic=True, undeclared_random=True)
