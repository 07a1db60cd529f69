"""What worker processes cost: a second run beside the first, and a plug-in's isolated fits."""

from collections.abc import Callable, Iterator

import numpy as np
import psutil

import featstab
from perf.harness import Row


def _cpu(work: Callable[[], object]) -> float:
    """CPU seconds of this process and its workers, which outlive a run."""

    def used() -> float:
        family = [psutil.Process(), *psutil.Process().children(recursive=True)]
        return sum(sum(member.cpu_times()[:4]) for member in family)

    before = used()
    work()
    return used() - before


def rows() -> Iterator[Row]:
    data = featstab.simulate(30, 100)

    def run(selector: object) -> Callable[[], object]:
        return lambda: featstab.run(data, [selector], sizes=[10], jobs=2)

    def variance(X: np.ndarray, y: np.ndarray) -> np.ndarray:
        return X.var(axis=0)

    first, second, plugin = _cpu(run("variance")), _cpu(run("variance")), _cpu(run(variance))
    yield Row("A second run in one process", "30 x 100", "the first run", second, first)
    yield Row("A plug-in, each fit in its own process", "30 x 100", "the same built-in", plugin, second)
