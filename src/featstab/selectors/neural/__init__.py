"""Neural networks explained gene by gene, after Chereda, Leha and Beissbarth (2021)."""

from featstab.selectors.neural.methods import GLRP, MLPLRP, GCNNShap, MLPShap

__all__ = ["GLRP", "MLPLRP", "GCNNShap", "MLPShap"]
