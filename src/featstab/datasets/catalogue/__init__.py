"""Datasets and networks by name, and their downloads."""
