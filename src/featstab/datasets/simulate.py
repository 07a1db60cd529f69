"""Expression data with a known answer: correlated modules on a scale-free network."""

import math
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import ConfigDict, Field
from scipy import sparse

from featstab.datasets.dataset import Dataset
from featstab.datasets.limits import check_cells
from featstab.datasets.networks.graph import undirected
from featstab.stats.outcome import Kind
from featstab.support.errors import InputError
from featstab.support.options import Options, takes_options

#: Survival times are exponential, with this median in years for the average patient, and follow-up ends at a
#: uniform time up to the second. About six patients in ten have an event.
MEDIAN_SURVIVAL, LONGEST_FOLLOW_UP = 5, 20


class Simulation(Options):
    """The ranges of the arguments of `simulate`."""

    model_config = ConfigDict(allow_inf_nan=False)

    samples: int = Field(ge=4)
    features: int = Field(ge=3)
    classes: int = Field(ge=2)
    informative: Annotated[int, Field(ge=0)] | None
    effect: float = Field(ge=0)
    module_size: int = Field(ge=1)
    correlation: float = Field(ge=0, lt=1)
    seed: int = Field(ge=0)
    cohort: int = Field(ge=0)
    outcome: Kind


@takes_options()
def simulate(
    samples: int = 100,
    features: int = 1000,
    classes: int = 2,
    *,
    outcome: Kind = "classes",
    informative: int | None = None,
    effect: float = 1.5,
    module_size: int = 20,
    correlation: float = 0.3,
    seed: int = 0,
    cohort: int = 0,
) -> Dataset:
    """Simulate a log-scale dataset with its network, and the informative genes as `truth`.

    The network grows by preferential attachment (Barabasi and Albert 1999) and is divided into connected
    modules of correlated genes. The informative genes fill the first modules.

    Args:
        samples: The number of samples.
        features: The number of genes.
        classes: The number of classes, which are balanced. Each informative module is raised in one.
        outcome: "classes", "continuous" or "survival". For the last two each sample has a standard normal
            score, with which informative modules rise and fall in turn. That score is the continuous outcome,
            or the log of the relative hazard.
        informative: The number of genes that follow the outcome: 20, or a fifth of few features.
        effect: Their difference, in standard deviations, between classes or between the scores -1 and 1.
            With 0 the data have no signal.
        module_size: The most genes in a module.
        correlation: The correlation inside a module, at a given outcome.
        seed: Fixes the population and the samples.
        cohort: Another number draws other samples from the same population.

    Example:
        >>> known = featstab.simulate(samples=60, features=300, outcome="survival", informative=15)
        >>> known.X.shape, list(known.y.columns), len(known.truth)
        ((60, 300), ['event', 'time'], 15)
    """
    plan = Simulation.build(locals())
    if plan.outcome != "classes" and plan.classes != 2:
        raise InputError(f'simulate takes classes only with the outcome "classes", not "{plan.outcome}"')
    samples, features, classes = plan.samples, plan.features, plan.classes
    informative = min(20, math.ceil(features / 5)) if plan.informative is None else plan.informative
    if samples < 2 * classes or informative > features:
        raise InputError(
            "simulate needs two samples in each class, and no more informative genes than features"
        )
    check_cells("simulate", samples * features)

    population = np.random.default_rng([plan.seed, 0])
    network = _scale_free(features, population)
    planted_modules = max(classes - 1, math.ceil(informative / plan.module_size))
    module, planted = _modules(network, informative, planted_modules, plan.module_size, population)
    means, spreads = population.normal(8, 1, features), population.lognormal(-0.5, 0.25, features)

    rng = np.random.default_rng([plan.seed, 1, plan.cohort])
    y = rng.permutation(np.arange(samples) % classes)
    X = math.sqrt(1 - plan.correlation) * rng.normal(size=(samples, features))
    X += math.sqrt(plan.correlation) * rng.normal(size=(samples, module.max() + 1))[:, module]
    ids = pd.Index(_numbered("S", samples, start=plan.cohort * samples + 1), name="sample")
    observed: pd.Series | pd.DataFrame
    if plan.outcome == "classes":
        X[:, planted] += plan.effect * (y[:, None] == (module[planted] + 1) % classes)
        observed = pd.Series(np.array(_numbered("class", classes), dtype=object)[y], index=ids, name="label")
    else:
        score = pd.Series(rng.normal(size=samples), index=ids, name="value")
        X[:, planted] += plan.effect / 2 * np.outer(score, 1 - 2 * (module[planted] % 2))
        observed = score if plan.outcome == "continuous" else _survival(score, rng)

    genes = pd.Index(_numbered("G", features), name="feature")
    return Dataset(
        name=f"simulated_{plan.cohort}" if plan.cohort else "simulated",
        X=pd.DataFrame(means + spreads * X, index=ids, columns=genes, copy=False),
        y=observed,
        network=network,
        truth=frozenset(genes[planted]) if plan.effect and informative else None,
        source="simulated",
    )


def _survival(log_hazard: pd.Series, rng: np.random.Generator) -> pd.DataFrame:
    """Proportional hazards, with censoring that is independent of them."""
    times = rng.exponential(MEDIAN_SURVIVAL / math.log(2) / np.exp(log_hazard.to_numpy()))
    follow_up = rng.uniform(0, LONGEST_FOLLOW_UP, len(times))
    return pd.DataFrame({"event": times <= follow_up, "time": np.minimum(times, follow_up)}, log_hazard.index)


def _numbered(prefix: str, count: int, start: int = 1) -> list[str]:
    return [f"{prefix}{number:0{len(str(count))}d}" for number in range(start, start + count)]


def _scale_free(nodes: int, rng: np.random.Generator) -> sparse.csr_array:
    """Each new node joins up to two earlier ones, drawn in proportion to their degree."""
    ends = [0, 1]
    for node, draws in enumerate(rng.random((nodes - 2, 2)).tolist(), start=2):
        for target in sorted({ends[int(draw * len(ends))] for draw in draws}):
            ends += [node, target]
    # The shuffle keeps a column's position from telling its degree.
    edges = rng.permutation(nodes)[ends].reshape(-1, 2)
    return undirected(edges[:, 0], edges[:, 1], np.ones(len(edges)), nodes)


def _modules(
    network: sparse.csr_array, informative: int, planted_modules: int, size: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Each node's module, grown breadth first from random nodes, and the informative nodes."""
    module = np.full(network.shape[0], -1)
    planted: list[int] = []
    number = 0
    for start in rng.permutation(len(module)).tolist():
        if module[start] >= 0:
            continue
        wanted = informative - len(planted)
        limit = min(wanted, math.ceil(informative / planted_modules)) if wanted else size
        members = [start]
        module[start] = number
        for node in members:
            around = network.indices[network.indptr[node] : network.indptr[node + 1]]
            joining = around[module[around] < 0][: limit - len(members)]
            module[joining] = number
            members += joining.tolist()
        planted += members if wanted else []
        number += 1
    return module, np.array(planted, dtype=np.intp)
