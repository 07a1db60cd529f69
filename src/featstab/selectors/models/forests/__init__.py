"""Selectors built on many trees: random forests, Boruta and boosting."""
