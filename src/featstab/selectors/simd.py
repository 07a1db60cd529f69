"""The vectors of `support.simd`, under the name by which some selectors import them."""

from featstab.support.simd import *  # noqa: F403
