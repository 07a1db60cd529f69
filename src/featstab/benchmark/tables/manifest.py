"""What a results folder says of its run, beside the tables."""

from typing import Any, Literal

from pydantic import BaseModel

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
    scores_from_model: bool = True
    #: For one of a grid's variants, the label of the grid and its own values of the parameters.
    family: str = ""
    variant: dict[str, Any] = {}


class Verdict(BaseModel):
    """The outcome of `compare`, in plain sentences."""

    selector: str
    k: int
    sentences: list[str]


Case = Literal["not measured", "too few samples", "no signal", "one of many", "comes back", "easy"]


class Finding(BaseModel):
    """The verdict on one dataset at one list size.

    `ranked` has the selectors in the order of merit. `tied` are as good as the one that is `recommended`, if
    one is. `warnings` gives the selectors that raised each.
    """

    dataset: str
    k: int
    case: Case
    recommended: str | None = None
    tied: list[str] = []
    ranked: list[str] = []
    sentences: list[str] = []
    warnings: dict[str, list[str]] = {}


class Manifest(BaseModel):
    """What was run, on what and with which versions.

    `results_id` changes exactly when a number in the tables does. `notices` maps a dataset's name, or ""
    for the whole suite, to sentences. `headline_k` is the size that summaries open at. `across`
    says what several datasets show together. `classifiers` describes each held-out model.
    """

    format_version: int = FORMAT_VERSION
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
    across: list[str] = []
    metrics: dict[str, str] = {}
    classifiers: dict[str, str] = {}

    def metric(self, dataset: str) -> str:
        """The held-out metric that summaries of this dataset show."""
        return self.metrics.get(dataset, "balanced_accuracy")
