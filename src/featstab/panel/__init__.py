"""A locked panel: genes, preprocessing and a linear model, built once and applied to new samples."""
