"""Selectors that score features without fitting a joint model."""
