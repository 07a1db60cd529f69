"""How time and memory grow with the numbers of samples and features, from ever larger copies of a dataset."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from featstab.benchmark.execution.rehearsal.usage import PATIENCE_SECONDS, RehearsalError
from featstab.benchmark.planning.dataset_plan import DatasetPlan
from featstab.datasets.dataset import Dataset
from featstab.datasets.limits import memory_at_hand
from featstab.datasets.networks.cutting import keep_features
from featstab.support.errors import InputError

#: Samples and features.
Shape = tuple[int, int]

#: Each copy has this many times the samples, or the features, of the one before it.
STEP = 4
FEWEST_SAMPLES, FEWEST_OF_A_CLASS, FEWEST_FEATURES = 30, 8, 100
#: Measuring starts among the copies that should take less than the first time, and ends before the second.
QUICK_SECONDS, MOST_SECONDS = 0.15, 2.5
#: Less memory, and less time, are lost in the noise.
LEAST_BYTES, LEAST_SECONDS = 8e6, 0.003
#: Solving a system of equations is the steepest work that is expected.
STEEPEST_POWER = 3


@dataclass(frozen=True, eq=False)
class Growth:
    """What the largest copy took, and how that grew in the last step of each axis.

    Attributes:
        usage: The bytes beyond `idle_bytes`, and then the seconds of each part of the work.
        idle_bytes: What a worker takes with the work's libraries.
        ratios: By axis, the usage after its last step over that before.
    """

    shape: Shape
    usage: np.ndarray
    idle_bytes: float
    ratios: dict[int, np.ndarray] = field(default_factory=dict)

    def at(self, shape: Shape) -> np.ndarray:
        """Scale the usage to another shape: by a power if it grew faster than the data, or else by a line."""
        usage = self.usage
        for axis in (0, 1):
            times, ratio = shape[axis] / self.shape[axis], self.ratios.get(axis, STEP)
            power = np.minimum(np.log(ratio) / np.log(STEP), STEEPEST_POWER)
            growing_share = (1 - 1 / ratio) / (1 - 1 / STEP)
            usage = usage * np.where(power > 1, times**power, 1 + growing_share * (times - 1))
        return usage

    def after(self, shape: Shape, usage: np.ndarray) -> "Growth":
        """Add the next copy. What was too small to measure is taken to grow as the data do."""
        least = np.array([LEAST_BYTES, *[LEAST_SECONDS] * (len(usage) - 1)])
        ratio = np.where(self.usage < least, STEP, np.maximum(usage / np.maximum(self.usage, least), 1))
        axis = int(shape[1] > self.shape[1])
        return replace(self, shape=shape, usage=usage, ratios=self.ratios | {axis: ratio})

    def is_worth(self, shape: Shape, whole: Shape) -> bool:
        """Tell whether the next copy is quick and small enough to be measured too."""
        size, *seconds = self.at(shape)
        # Without a step on an axis, its growth is only a guess, which is worth a longer wait to avoid.
        is_known = all(axis in self.ratios or self.shape[axis] == whole[axis] for axis in (0, 1))
        return max(seconds) < MOST_SECONDS * (1 if is_known else STEP**2) and size < memory_at_hand() / 2


def _shapes(data: DatasetPlan, fewest_features: int) -> list[Shape]:
    """List the shapes of the copies, up to the dataset's own. The axes grow by turns."""
    fewest = max(FEWEST_SAMPLES, FEWEST_OF_A_CLASS * len(data.outcome.classes)), fewest_features
    axes = [[size] for size in data.X.shape]
    for sizes, least in zip(axes, fewest, strict=True):
        while sizes[0] // STEP >= least:
            sizes.insert(0, sizes[0] // STEP)
    samples, features = axes
    shapes = [(samples[0], features[0])]
    while len(samples) + len(features) > 2:
        turns = axes if len(shapes) % 2 else axes[::-1]
        next(sizes for sizes in turns if len(sizes) > 1).pop(0)
        shapes.append((samples[0], features[0]))
    return shapes


def measure_growth(
    data: DatasetPlan, measure: Callable[[Shape, bool], np.ndarray], cost: float, fewest_features: int = 0
) -> Growth:
    """Measure some work on ever larger copies of a dataset, while that is quick.

    A small copy may lack what the work needs, so `RehearsalError` is raised only if it fails on all of them.

    Args:
        data: The whole dataset.
        measure: Gives the usage on a copy. It is first asked for a warm-up, to load and compile its code.
        cost: A guess of the seconds for a million values, which spares the smallest copies.
        fewest_features: Those that the work needs.
    """
    shapes = _shapes(data, max(fewest_features, FEWEST_FEATURES))
    n_quick = sum(cost * n * p / 1e6 < QUICK_SECONDS for n, p in shapes)
    # The whole dataset needs no scaling. Otherwise, three copies give a step on each axis.
    n_spared = n_quick - (1 if n_quick == len(shapes) else 3)
    growth, idle_bytes, failure = None, 0.0, RehearsalError()
    for number, shape in enumerate(shapes):
        if growth is not None and not growth.is_worth(shape, shapes[-1]):
            break
        start = time.monotonic()
        try:
            idle_bytes = idle_bytes or measure(shape, True)[0]
            if number >= n_spared:
                usage = measure(shape, False)
                usage[0] = max(usage[0] - idle_bytes, 0)
                growth = growth.after(shape, usage) if growth else Growth(shape, usage, idle_bytes)
        except (RehearsalError, InputError) as error:
            failure = RehearsalError(str(error))
            if growth is not None or time.monotonic() - start > PATIENCE_SECONDS:
                break
    if growth is None:
        raise failure
    return growth


def small_copy(data: DatasetPlan, shape: Shape) -> Dataset:
    """Draw about so many samples and features. Subjects stay whole, and each class keeps its share."""
    dataset, rng = data.dataset, np.random.default_rng(0)
    if shape[1] < data.n_features:
        columns = np.sort(rng.choice(data.n_features, shape[1], replace=False))
        dataset = keep_features(dataset, columns)
    if shape[0] == len(data.X):
        return dataset
    subjects = pd.Series(data.outcome.strata).groupby(data.groups).first().sample(frac=1, random_state=rng)
    by_class = subjects.groupby(subjects)
    wanted = np.maximum(by_class.transform("size") * shape[0] / len(data.X), FEWEST_OF_A_CLASS / 2)
    return dataset.take(np.flatnonzero(np.isin(data.groups, subjects.index[by_class.cumcount() < wanted])))


def by_kind(datasets: Iterable[DatasetPlan]) -> list[list[DatasetPlan]]:
    """Group the datasets whose work differs only by their shape. The largest of a group is its first."""
    groups = defaultdict(list)
    for data in sorted(datasets, key=lambda data: -data.X.size):
        outcome = data.outcome.kind, len(data.outcome.classes) > 2
        groups[outcome, data.counts is None, data.adjusted_for is None].append(data)
    return list(groups.values())
