"""Penalised regression: the lasso, the elastic net, glmgraph and stability selection."""
