"""What a results folder says of its run, beside the tables."""

from typing import Any

from pydantic import BaseModel

FORMAT_VERSION = 2


class SelectorRecord(BaseModel):
    """A selector as it ran. `name` is its built-in name, or the plug-in's reference."""

    label: str
    name: str
    parameters: dict[str, Any]
    stochastic: bool
    permutations: int
    repeats: int


class Verdict(BaseModel):
    """The outcome of `compare`, in plain sentences."""

    selector: str
    k: int
    sentences: list[str]


class Manifest(BaseModel):
    """What was run, on what and with which versions.

    `results_id` changes exactly when a number in the tables does. `notices` maps a dataset's name, or ""
    for the whole suite, to sentences. `headline_k` is the size that summaries open at.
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
