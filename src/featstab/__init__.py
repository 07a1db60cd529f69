"""Benchmark how stable feature selectors are on gene-expression data."""

from importlib import import_module
from typing import Any

from featstab.support.imports import collection_paused

__version__ = "0.2.0"

# Names resolve on first use, so that `featstab --help` loads no numerical library.
_HOMES = {
    "Calls": "panel.applying",
    "Dataset": "datasets.dataset",
    "InputError": "support.errors",
    "Panel": "panel.stored",
    "Results": "reports.results",
    "Selector": "selectors.base",
    "apply_panel": "panel.applying",
    "build_panel": "panel.building",
    "check": "selectors.conformance",
    "compare": "api",
    "get_selector": "selectors.registry",
    "load_dataset": "datasets.load",
    "load_panel": "panel.stored",
    "load_results": "api",
    "nogueira_estimate": "benchmark.measures",
    "run": "api",
    "run_suite": "api",
    "similarity": "benchmark.measures.similarity",
    "simulate": "datasets.simulate",
    "stability": "benchmark.measures",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'featstab' has no attribute {name!r}")
    with collection_paused():
        return getattr(import_module(f"featstab.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
