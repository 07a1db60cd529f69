"""Where `t_test` used to be."""

from featstab.stats.significance import t_test

__all__ = ["t_test"]
