from featstab.api import compare, load_results, run, run_suite
from featstab.benchmark.measures import nogueira_estimate, stability
from featstab.benchmark.measures.similarity import similarity
from featstab.datasets.dataset import Dataset
from featstab.datasets.load import load_dataset
from featstab.datasets.simulate import simulate
from featstab.panel.applying import Calls, apply_panel
from featstab.panel.building import build_panel
from featstab.panel.stored import Panel, load_panel
from featstab.reports.results import Results
from featstab.selectors.base import Selector
from featstab.selectors.conformance import check
from featstab.selectors.registry import get_selector
from featstab.support.errors import InputError

__version__: str
__all__ = [
    "Calls",
    "Dataset",
    "InputError",
    "Panel",
    "Results",
    "Selector",
    "apply_panel",
    "build_panel",
    "check",
    "compare",
    "get_selector",
    "load_dataset",
    "load_panel",
    "load_results",
    "nogueira_estimate",
    "run",
    "run_suite",
    "similarity",
    "simulate",
    "stability",
]
