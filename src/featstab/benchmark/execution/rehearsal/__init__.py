"""Measuring time and memory on small copies of a dataset, and scaling them to the whole."""
