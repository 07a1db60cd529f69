"""Every measure by name: its range, what it needs, its value and what random lists score."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Literal

import numpy as np

from featstab.benchmark.measures import adjusted, ranks
from featstab.benchmark.measures import sets as plain
from featstab.benchmark.measures.nogueira import nogueira
from featstab.benchmark.measures.selections import Selections, Statistic
from featstab.support.errors import unknown


@dataclass(frozen=True)
class Measure:
    """A measure. `needs` names the field of `Selections` that it reads besides the lists, if any."""

    name: str
    low: float
    high: float
    corrects_for_chance: bool
    description: str
    prepare: Callable[[Selections], Statistic] = field(repr=False)
    needs: Literal["sets", "scores", "similarity"] = "sets"
    formula: plain.PairFormula | None = field(default=None, repr=False)
    #: The measure that this one is, less its credit for co-expressed genes.
    twin: str = ""


def _pairs(name: str, formula: plain.PairFormula, low: float, description: str) -> Measure:
    return Measure(name, low, 1, low < 0, description, partial(plain.over_pairs, formula), formula=formula)


def _frequencies(name: str, formula: plain.FrequencyFormula, description: str) -> Measure:
    return Measure(name, 0, 1, False, description, partial(plain.over_blocks, formula))


_ALL = (
    Measure("nogueira", -1, 1, True, "Agreement beyond chance, for lists of any sizes", nogueira),
    _pairs("kuncheva", plain.kuncheva, -1, "Shared genes beyond chance, for lists of one size"),
    _pairs("overlap", plain.dice, 0, "Shared genes over k; Dice for unequal sizes"),
    _pairs("jaccard", plain.jaccard, 0, "Shared genes over the union"),
    _pairs("dice", plain.dice, 0, "Shared genes over the mean size"),
    _pairs("ochiai", plain.ochiai, 0, "Shared genes over the geometric mean size"),
    _pairs("hamming", plain.hamming, 0, "Share of all genes on which two lists agree"),
    _pairs("kappa", plain.kappa, -1, "Dice, corrected for chance"),
    _pairs("unadjusted", plain.unadjusted, -1, "Ochiai, corrected for chance"),
    _pairs("phi", plain.phi, -1, "Correlation of being listed"),
    _pairs("lustgarten", plain.lustgarten, -1, "Shared genes beyond chance, over their possible range"),
    _pairs("wald", plain.wald, -np.inf, "Shared genes beyond chance, relative to the shorter list"),
    _frequencies("davis", plain.davis, "Mean frequency of the genes that are ever chosen"),
    _frequencies("novovicova", plain.novovicova, "Entropy-based concentration of the choices"),
    _frequencies("somol", plain.somol, "Consistency, between the least and the most possible"),
    Measure(
        "zucknick",
        0,
        1,
        False,
        "Jaccard, with credit for co-expressed genes",
        adjusted.zucknick,
        "similarity",
        twin="jaccard",
    ),
    Measure(
        "sechidis",
        -np.inf,
        np.inf,
        True,
        "Nogueira, with credit for co-expressed genes",
        adjusted.sechidis,
        "similarity",
        twin="nogueira",
    ),
    Measure("spearman", -1, 1, True, "Correlation of the ranks of all genes", ranks.spearman, "scores"),
    Measure("pearson", -1, 1, True, "Correlation of the scores of all genes", ranks.pearson, "scores"),
    Measure("rbo", 0, 1, False, "Rank-biased overlap: the top of the list counts most", ranks.rbo, "scores"),
)
MEASURES = {measure.name: measure for measure in _ALL}


def get_measure(name: str) -> Measure:
    """Look up a measure by its name, or raise `InputError`."""
    if not isinstance(name, str) or name not in MEASURES:
        raise unknown("measure", name, MEASURES)
    return MEASURES[name]


def pair_formula(name: str) -> plain.PairFormula:
    """Look up the formula of a measure that is defined on two sets."""
    formulas = {measure.name: measure.formula for measure in _ALL if measure.formula}
    if name not in formulas:
        raise unknown("pairwise measure", name, formulas)
    return formulas[name]


def value(measure: str, selections: Selections) -> float:
    """Compute the measure over the compared fits; NaN where it is undefined."""
    return get_measure(measure).prepare(selections)(np.ones(len(selections.sets), dtype=bool))


def pairwise(measure: str, sets: Sequence[np.ndarray], n_features: int) -> np.ndarray:
    """Compute the square matrix of a pairwise measure between all the sets.

    Args:
        measure: Its name.
        sets: Arrays of distinct feature indices.
        n_features: The number of features that they were chosen from.
    """
    selections = Selections(sets, n_features)
    return pair_formula(measure)(selections.shared, selections.sizes[:, None], selections.sizes, n_features)


@lru_cache(maxsize=4096)
def chance(measure: str, k: int, n_features: int, other_k: int | None = None) -> float:
    """Give what random lists of size k score on average; NaN if that is undefined or depends on more.

    A pairwise measure may be given the size of the second list as `other_k`.
    """
    known, k = get_measure(measure), min(k, n_features)
    if known.formula is not None:
        mean = plain.expected(known.formula, k, k if other_k is None else other_k, n_features)
        return 0.0 if known.corrects_for_chance and not np.isnan(mean) else mean
    if measure == "rbo" and k > 0:
        return float(ranks.depth_weights(k) @ np.arange(1, k + 1) / n_features)
    defined = known.needs == "scores" or 0 < k < n_features
    return 0.0 if known.corrects_for_chance and defined else np.nan
