"""Recognising the samples that a panel was built on, without storing their IDs or their values."""

import hashlib
from collections.abc import Iterable

import numpy as np

from featstab.panel.platform import Values

#: With fewer different values, as among mutations, two patients may agree in all of them.
FEWEST_VALUES = 5
#: With fewer, two patients may have their genes in the same order.
FEWEST_RANKS = 50


def fingerprints(samples: Iterable[str], found: Values) -> list[set[str]]:
    """Give each sample's digests. Two samples that share any are the same.

    One is of its ID and its values, and one of its ID and its reads, which need no other gene for the depth.
    Those of the values alone, and of the landmarks' order, survive a new ID, and the order also survives
    another transform or normalisation.
    """
    digests = []
    for row, name in enumerate(samples):
        values = _rounded(found.genes[row])
        levels, ranks = np.unique(found.landmarks[row], return_inverse=True)
        texts = [" ".join([name, *values])]
        if found.reads is not None:
            texts.append(" ".join([name, "reads", *_rounded(found.reads[row])]))
        if len(set(values)) >= FEWEST_VALUES:
            texts.append(" ".join(values))
        if len(levels) >= FEWEST_RANKS:
            texts.append(str(ranks.tolist()))
        digests.append({hashlib.sha256(text.encode()).hexdigest()[:12] for text in texts})
    return digests


def _rounded(values: np.ndarray) -> list[str]:
    # Adding 0 turns -0 into 0.
    return [f"{value:.5g}" for value in values + 0.0]
