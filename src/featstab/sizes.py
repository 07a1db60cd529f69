"""The list size that stands in for another."""

import math
from collections.abc import Iterable


def nearest_size(sizes: Iterable[int], k: int) -> int:
    """The size whose ratio to k is nearest to 1. Of two, the first."""
    return min(sizes, key=lambda size: abs(math.log(max(size, 0.5) / max(k, 0.5))))
