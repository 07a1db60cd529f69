"""Bytes to a table, one module per format. They decide nothing about meaning."""
