"""Giving results of an earlier format the records that today's reports show."""

from dataclasses import replace

from featstab.benchmark.planning.methods import described
from featstab.benchmark.tables.results import Tables
from featstab.benchmark.verdict import findings


def upgraded(tables: Tables) -> Tables:
    """Add, in memory, what the tables' format lacked. What was written stays as it is."""
    if tables.manifest.format_version > 1:
        return tables
    update = {"selectors": [*map(described, tables.manifest.selectors)], "findings": findings(tables)}
    return replace(tables, manifest=tables.manifest.model_copy(update=update))
