"""Prior networks: reading them, laying them over the features, and graph operations."""
