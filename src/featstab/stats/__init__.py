"""The statistics of a study: its outcome, its design, the gene test and the held-out models."""
