"""Selectors that model raw read counts."""
