"""The `Selector` contract, the registry, and one module per method or family."""
