"""The page of the stability measures, from their catalogue."""

from collections.abc import Iterator

from featstab.benchmark.measures.catalogue import MEASURES
from tools.reference.markdown import table

NEEDS = {"sets": "", "scores": "A ranking", "similarity": "Expression values"}


def blocks() -> Iterator[str]:
    yield "# Measures"
    yield "Higher is more stable. [Stability](../understand/stability.md#measures) says how to choose one."
    yield table(
        ["Measure", "Meaning", "Range", "Corrects for chance", "Also needs"],
        [
            (
                f"`{name}`",
                measure.description,
                f"{measure.low:g} to {measure.high:g}".replace("inf", "∞"),
                "yes" if measure.corrects_for_chance else "no",
                NEEDS[measure.needs],
            )
            for name, measure in MEASURES.items()
        ],
    )
