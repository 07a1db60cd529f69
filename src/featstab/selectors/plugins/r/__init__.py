"""Selectors written in R."""
