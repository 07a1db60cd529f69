"""Selectors that weigh a feature by its gaps between neighbouring samples."""
