"""The list size that stands in for another."""

import math
from collections.abc import Iterable


def nearest_size(sizes: Iterable[int], k: int) -> int:
    """Choose the size whose ratio to k is nearest to 1, and of two the first."""
    return min(sizes, key=lambda size: abs(math.log(max(size, 0.5) / max(k, 0.5))))


def headline_size(sizes: Iterable[int], k: int, n_features: int) -> int:
    """Choose the size nearest to k. It is all of the `n_features` only if there is no other."""
    sizes = list(sizes)
    return nearest_size([size for size in sizes if size < n_features] or sizes, k)
