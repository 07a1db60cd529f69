"""What a results folder says of its run, beside the tables."""

from typing import Any

from pydantic import BaseModel

from featstab.benchmark.tables.records import Comparison, Finding, Verdict

FORMAT_VERSION = 3


class SelectorRecord(BaseModel):
    """A selector as it ran. `name` is its built-in name, or the plug-in's reference."""

    label: str
    name: str
    parameters: dict[str, Any]
    stochastic: bool
    permutations: int
    repeats: int
    description: str = ""
    #: The papers to cite, from the short form to the full reference.
    papers: dict[str, str] = {}
    libraries: list[str] = []
    control: bool = False
    #: A gene list that was given. It is a control too, and no rival in any comparison.
    fixed: bool = False
    scores_from_model: bool = True
    #: For one of a grid's variants, the label of the grid and its own values of the parameters.
    family: str = ""
    variant: dict[str, Any] = {}


class Manifest(BaseModel):
    """What was run, on what and with which versions.

    `results_id` changes exactly when a number in the tables does. `notices` maps a dataset's name, or ""
    for the whole suite, to sentences. `headline_k` is the size that summaries open at. `findings` has the
    verdict on each dataset at each size, and `comparisons` the comparison of the selectors at each size.
    The headline comparison's sentences are also in `verdict` after `compare`, and in `across` after `run`.
    `classifiers` describes each held-out model.
    """

    format_version: int = FORMAT_VERSION
    #: The format whose methods gave the numbers. It stays when older results are saved anew.
    computed_in_format: int = FORMAT_VERSION
    name: str
    results_id: str
    suite: dict[str, Any]
    selectors: list[SelectorRecord]
    headline_k: int
    versions: dict[str, str]
    data_hashes: dict[str, str]
    notices: dict[str, list[str]]
    verdict: Verdict | None = None
    findings: list[Finding] = []
    comparisons: list[Comparison] = []
    across: list[str] = []
    metrics: dict[str, str] = {}
    classifiers: dict[str, str] = {}

    def metric(self, dataset: str) -> str:
        """Name the held-out metric that summaries of this dataset show."""
        return self.metrics.get(dataset, "balanced_accuracy")

    @property
    def headline_comparison(self) -> Comparison:
        """The comparison at the headline size."""
        return next(comparison for comparison in self.comparisons if comparison.headline)
