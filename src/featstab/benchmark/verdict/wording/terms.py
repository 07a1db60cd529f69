"""What the verdict and the reports call each quantity, and what each warning means."""

from typing import NamedTuple

from featstab.benchmark.tables.records import Caution


class QuantityWords(NamedTuple):
    """A quantity as the `title` of a table, the `short` one of a figure's panel, and a sentence's `phrase`.

    `meaning` stands below its table; {metric} there is the held-out metric.
    """

    title: str
    short: str
    phrase: str
    meaning: str


QUANTITY_WORDS = {
    "confirmed": QuantityWords(
        "Confirmed genes",
        "Confirmed",
        "the expected share of confirmed genes",
        "The share of a list that a new study of the cohort's size would find changed the same "
        "way, with p < 0.05.",
    ),
    "earned": QuantityWords(
        "Earned replication",
        "Earned",
        "the replication that the outcome earns",
        "The overlap, beyond the decoy control, of the lists of two studies of the cohort's size.",
    ),
    "excess": QuantityWords(
        "Excess stability",
        "Excess",
        "excess stability",
        "The stability beyond that under a shuffled outcome, as a share of what is left to 1.",
    ),
    "performance": QuantityWords(
        "Held-out performance", "Prediction", "held-out prediction", "The {metric} on held-out samples."
    ),
    "stability": QuantityWords(
        "Stability between resamples",
        "Stability",
        "stability",
        "Nogueira's index between training sets, which share samples.",
    ),
}
WARNING_MEANINGS = {
    Caution.FAILED: "a fit did not finish, so the figures that need it are missing.",
    Caution.SKIPPED: "the selector could not be used on this dataset.",
    Caution.BLIND: "it picks much the same genes whatever the outcome, so their coming back says little "
    "about yours.",
    Caution.TIES: "it could not tell most of the listed genes from unlisted ones, and they were drawn by "
    "lot. Use a shorter list.",
    Caution.WORSE_THAN_RANDOM: "its genes predict held-out samples clearly worse than as many genes drawn "
    "at random.",
    Caution.WEAK: "in samples that did not choose them, its genes follow the outcome clearly less than those "
    "of another selector, so fewer would be confirmed.",
    Caution.UNLEARNED: "the model that the genes come from did not learn the classes.",
}
