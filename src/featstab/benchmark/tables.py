"""The result tables and the manifest: their columns, and how they are written and read back."""

import csv
import io
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import pandas as pd
from pydantic import BaseModel

from featstab.benchmark.folder import Folder
from featstab.errors import InputError

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
# The outputs that are made from the tables begin with these.
DERIVED = ("matrices/", "lists/", "subnetworks/", "figures/", "summary.", "report.html")

COLUMNS = {
    "stability": "dataset selector k measure value ci_low ci_high null null_sd excess tied chance own_size "
    "recall false_discoveries",
    "similarity": "dataset k kind measure selector_a selector_b run_a run_b value tied chance",
    "performance": "dataset selector k metric value se random random_sd random_margin",
    "signatures": "dataset selector k feature rank tied frequency symbol consensus",
    "fits": "dataset selector run status reason seconds cached step shuffling train_accuracy test_accuracy "
    "details",
    "datasets": "dataset samples features classes class_counts transform design splits shared_samples",
    "splits": "dataset run unit train test shared_samples",
    "replicates": "dataset selector k quantity shuffling unit value",
    "models": "dataset selector metric value se majority learned",
    "bias": "dataset selector k kind expression degree",
    "subnetworks": "dataset selector k sample label feature rank relevance",
    "edges": "dataset feature_a feature_b",
    "components": "dataset selector k sample label components",
    "importance": "dataset selector k genes condition metric value se",
    "comparison": "dataset k selector versus quantity value other difference ci_low ci_high p_value p_holm "
    "units headline finding",
}
ALWAYS_WRITTEN = ("stability", "similarity", "performance", "signatures", "fits")

_TEXT = (
    "dataset selector measure kind selector_a selector_b run_a run_b metric feature symbol run status reason "
    "step details class_counts transform design quantity sample label feature_a feature_b condition "
    "versus finding"
)
_WHOLE = "k rank shuffling unit samples features classes splits train test components genes"
_FLAGS = "own_size consensus cached learned headline"
_TYPES = {
    name: kind for names, kind in ((_TEXT, str), (_WHOLE, int), (_FLAGS, bool)) for name in names.split()
}


def _types(name: str) -> dict[str, type]:
    types: dict[str, type] = {column: _TYPES.get(column, float) for column in COLUMNS[name].split()}
    return types | {"tied": bool} if name == "signatures" else types


def table(name: str, rows: Iterable[Mapping[str, Any]] | pd.DataFrame = ()) -> pd.DataFrame:
    """The named table from rows, typed and in column order. What a row omits is NaN or empty text."""
    types = _types(name)
    frame = (rows if isinstance(rows, pd.DataFrame) else pd.DataFrame(list(rows))).reindex(
        columns=list(types)
    )
    for column in (column for column, kind in types.items() if kind is str):
        frame[column] = frame[column].astype(object).where(frame[column].notna(), "")
    return frame.astype(types).reset_index(drop=True)


def inert(text: str) -> str:
    """Text that a spreadsheet will not run as a formula: an apostrophe goes first where needed."""
    return "'" + text if text.lstrip(" ").startswith(("=", "+", "-", "@", "'", "\t", "\r", "\n")) else text


def csv_bytes(frame: pd.DataFrame, index: bool = False) -> bytes:
    """A frame as CSV in which all text, headers included, is inert."""
    safe = frame.rename(columns=inert, index=inert if index else None)
    for column in safe.columns:
        if pd.api.types.is_string_dtype(safe[column]):
            risky = {text: inert(text) for text in safe[column].unique() if inert(text) != text}
            if risky:
                safe[column] = safe[column].map(risky).fillna(safe[column])
    return safe.to_csv(index=index, quoting=csv.QUOTE_MINIMAL, lineterminator="\r\n").encode()


def _read_table(name: str, content: bytes) -> pd.DataFrame:
    types = _types(name)
    fractions = [column for column, kind in types.items() if kind is float]
    frame = pd.read_csv(
        io.BytesIO(content),
        # Fractions are read as text first, since the parser of pandas 2 can miss their last bit.
        dtype=types | dict.fromkeys(fractions, object),
        keep_default_na=False,
        na_values={column: [""] for column in fractions},
    ).astype(dict.fromkeys(fractions, float))
    for column in (column for column, kind in types.items() if kind is str):
        frame[column] = frame[column].str.removeprefix("'")
    return frame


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


def _empty(name: str) -> Any:
    return field(default_factory=lambda: table(name))


@dataclass(frozen=True, eq=False, repr=False)
class Tables:
    """Everything that a run found. A table that does not apply is empty."""

    manifest: Manifest
    stability: pd.DataFrame = _empty("stability")  # noqa: RUF009
    similarity: pd.DataFrame = _empty("similarity")  # noqa: RUF009
    performance: pd.DataFrame = _empty("performance")  # noqa: RUF009
    signatures: pd.DataFrame = _empty("signatures")  # noqa: RUF009
    fits: pd.DataFrame = _empty("fits")  # noqa: RUF009
    datasets: pd.DataFrame = _empty("datasets")  # noqa: RUF009
    splits: pd.DataFrame = _empty("splits")  # noqa: RUF009
    replicates: pd.DataFrame = _empty("replicates")  # noqa: RUF009
    models: pd.DataFrame = _empty("models")  # noqa: RUF009
    bias: pd.DataFrame = _empty("bias")  # noqa: RUF009
    subnetworks: pd.DataFrame = _empty("subnetworks")  # noqa: RUF009
    edges: pd.DataFrame = _empty("edges")  # noqa: RUF009
    components: pd.DataFrame = _empty("components")  # noqa: RUF009
    importance: pd.DataFrame = _empty("importance")  # noqa: RUF009
    comparison: pd.DataFrame = _empty("comparison")  # noqa: RUF009

    @property
    def failed(self) -> bool:
        """Whether any fit failed."""
        return bool((self.fits["status"] == "failed").any())

    def save_fits(self, folder: Folder) -> None:
        """Write the one table that a run changes when it finds everything stored."""
        folder.write({"fits.csv": csv_bytes(self.fits)})

    def save(self, folder: Folder) -> None:
        """Write the tables. The manifest goes first and returns last, so a mixed set never opens."""
        if (read_manifest(folder) or {}).get("results_id") != self.manifest.results_id:
            # Nothing made from other numbers may outlive them.
            folder.prune(DERIVED)
        folder.prune(MANIFEST)
        for name in COLUMNS:
            if name in ALWAYS_WRITTEN or len(getattr(self, name)):
                folder.write({f"{name}.csv": csv_bytes(getattr(self, name))})
            else:
                folder.prune(f"{name}.csv")
        written = [name for name in COLUMNS if name in ALWAYS_WRITTEN or len(getattr(self, name))]
        manifest = self.manifest.model_dump(mode="json") | {"tables": written}
        folder.write({MANIFEST: json.dumps(manifest, indent=1, ensure_ascii=False).encode()})

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read the tables of a results folder."""
        folder = Folder(path)
        manifest = read_manifest(folder)
        if manifest is None:
            raise InputError(
                f"{path} holds no finished featstab results (no {MANIFEST}); "
                "if a run was interrupted, run the same command again"
            )
        frames = {}
        for name in (name for name in COLUMNS if name in manifest["tables"]):
            file = folder.path / f"{name}.csv"
            try:
                frames[name] = _read_table(name, file.read_bytes())
            except (OSError, ValueError, KeyError) as error:
                raise InputError(
                    f"{file} cannot be read ({error}); run the suite again to rewrite it"
                ) from error
        return cls(Manifest.model_validate(manifest), **frames)


def read_manifest(folder: Folder) -> dict[str, Any] | None:
    """The folder's manifest if it has one, after checking that this release knows its format."""
    file = folder.path / MANIFEST
    if not file.is_file():
        return None
    try:
        manifest = json.loads(file.read_bytes())
        version = int(manifest["format_version"])
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{file} is not a featstab manifest; move it, or choose another folder") from error
    if version > FORMAT_VERSION:
        raise InputError(f"{folder.path} has format {version}, from a newer featstab; upgrade to open it")
    return manifest
