"""Recognising the samples that a panel was built on, without storing their IDs or their values."""

import hashlib
from collections.abc import Iterable

import numpy as np

#: With fewer different values, as among mutations, two patients may agree in all of them.
FEWEST_VALUES = 5
#: With fewer, two patients may have their genes in the same order.
FEWEST_RANKS = 50


def fingerprints(samples: Iterable[str], genes: np.ndarray, landmarks: np.ndarray) -> list[set[str]]:
    """Give each sample's digests. Two samples that share any are the same.

    One is of its ID and its values. Those of the values alone, and of the landmarks' order, survive a new ID,
    and the order also survives another transform or normalisation.

    Args:
        samples: The IDs.
        genes: Samples x the panel's genes, on its log scale.
        landmarks: Samples x its landmarks.
    """
    found = []
    for name, row, marks in zip(samples, genes + 0.0, landmarks, strict=True):
        values = [f"{value:.5g}" for value in row]
        levels, ranks = np.unique(marks, return_inverse=True)
        texts = [" ".join([name, *values])]
        if len(set(values)) >= FEWEST_VALUES:
            texts.append(" ".join(values))
        if len(levels) >= FEWEST_RANKS:
            texts.append(str(ranks.tolist()))
        found.append({hashlib.sha256(text.encode()).hexdigest()[:12] for text in texts})
    return found
