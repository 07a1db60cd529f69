"""The one name of each quantity, which every output uses, and what each warning means."""

import math
from typing import NamedTuple

from featstab.benchmark.tables.records import Caution


class QuantityWords(NamedTuple):
    """A quantity's name in full (`title`) and above a narrow column (`short`), and its `meaning`."""

    title: str
    short: str
    meaning: str


#: The figures of a list, by their column in summary.csv.
QUANTITY_WORDS = {
    "confirmed": QuantityWords(
        "Genes confirmed",
        "Confirmed",
        "A new study of the same size would find them changed in the same direction, with p below 0.05.",
    ),
    "replication": QuantityWords(
        "Genes that come back",
        "Come back",
        "A new study of the same size would put them in its own list too.",
    ),
    "earned": QuantityWords(
        "Genes that come back due to the outcome",
        "Due to the outcome",
        "The genes that come back, less those that would whatever the outcome, such as very variable ones.",
    ),
    "decoy": QuantityWords(
        "Genes that come back whatever the outcome",
        "Whatever the outcome",
        "They would come back even if the new study had a false outcome, tied to other genes.",
    ),
    "excess": QuantityWords(
        "Excess stability",
        "Excess",
        "The stability beyond that with a shuffled outcome, as a share of what is left to 1.",
    ),
    "performance": QuantityWords(
        "Prediction",
        "Prediction",
        "How well the genes predict held-out samples, which had no part in choosing them.",
    ),
    "random": QuantityWords(
        "Prediction by random genes", "Random genes", "The prediction from as many genes drawn at random."
    ),
    "stability": QuantityWords(
        "Stability",
        "Stability",
        "How alike the lists from the training sets are, from 0 (chance) to 1 (always the same).",
    ),
    "null": QuantityWords(
        "Stability with a shuffled outcome",
        "Shuffled",
        "The stability that is left when the outcome is shuffled among the samples.",
    ),
    "strength": QuantityWords(
        "Strength of the genes",
        "Strength",
        "The genes' mean correlation with the outcome, in samples that did not choose them.",
    ),
    "samples_needed": QuantityWords(
        "Samples needed", "Samples needed", "The size of a new study that would confirm 80% of the list."
    ),
}
#: What the first two mean where they were measured in cohorts that were left out.
MEASURED_MEANINGS = {
    "confirmed": "A left-out cohort finds them changed in the same direction, with p below 0.05.",
    "replication": "That cohort has them in its own list too.",
}
#: This follows the meaning of stability, if the training sets have samples in common.
SHARED_SAMPLES = "They share samples, so a new study would agree far less."
#: The figures of one gene, by their column in signatures.csv.
GENE_WORDS = {
    "confirmed": QuantityWords(
        "Chance of being confirmed", "Confirmed", "The chance that a new study of the same size confirms it."
    ),
    "replication": QuantityWords(
        "Chance of coming back", "Comes back", "The chance that a new study of the same size lists it too."
    ),
    "cohorts_confirming": QuantityWords(
        "Cohorts that confirm it",
        "Cohorts",
        "How many cohorts find it changed in the same direction, with p below 0.05.",
    ),
    "effect": QuantityWords(
        "Effect", "Effect", "The log fold change, log hazard ratio or slope in these samples."
    ),
    "expected_effect": QuantityWords(
        "Expected effect",
        "Expected effect",
        "The effect to expect in a new study: smaller, since luck helped the gene into the list.",
    ),
    "fdr": QuantityWords("False discovery rate", "FDR", "Benjamini and Hochberg's, over all genes."),
    "frequency": QuantityWords(
        "Share of resamples", "Resamples", "The share of the resamples whose list has the gene."
    ),
}
WARNING_MEANINGS = {
    Caution.FAILED: "a fit did not finish, so the figures that need it are missing.",
    Caution.SKIPPED: "it could not be used on this dataset.",
    Caution.BLIND: "it picks much the same genes whatever the outcome.",
    Caution.TIES: "most of its genes were drawn by lot from equal scores. Use a shorter list.",
    Caution.WORSE_THAN_RANDOM: "its genes predict held-out samples clearly worse than random ones.",
    Caution.WEAK: "in held-out samples, its genes follow the outcome clearly less than another selector's, "
    "and do not predict clearly better for it.",
    Caution.UNLEARNED: "the model that the genes come from did not learn the classes.",
}


def figure(quantity: str, value: float) -> str:
    """Write a judged quantity: a prediction in its own metric, the others as a share of the list."""
    if math.isnan(value):
        return ""
    return f"{value:z.2f}" if quantity == "performance" else f"{value:z.0%}"
