"""Selectors that read a fitted model, each beside its solver or kernel."""
