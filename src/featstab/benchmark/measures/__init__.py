"""Stability measures, their chance levels and their intervals."""

from featstab.benchmark.measures.catalogue import MEASURES, Measure, chance, get_measure, pairwise, value
from featstab.benchmark.measures.intervals import StabilityEstimate, estimate, excess
from featstab.benchmark.measures.lists import nogueira_estimate, stability
from featstab.benchmark.measures.nogueira import NogueiraEstimate
from featstab.benchmark.measures.selections import Selections

__all__ = [
    "MEASURES",
    "Measure",
    "NogueiraEstimate",
    "Selections",
    "StabilityEstimate",
    "chance",
    "estimate",
    "excess",
    "get_measure",
    "nogueira_estimate",
    "pairwise",
    "stability",
    "value",
]
