"""Would new patients give the same genes? Disjoint halves, their decoys, and the forecast from them."""
