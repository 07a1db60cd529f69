"""Decision trees on bootstrap samples, which the forest selectors and the held-out forest share."""
