"""Run a suite into a folder, or find that the folder already holds its results."""

import json
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from featstab.benchmark.execution.resources import Resources
from featstab.benchmark.planning.study import make_studies
from featstab.benchmark.storage.folder import Folder
from featstab.benchmark.storage.store import Store
from featstab.benchmark.suite import Suite
from featstab.benchmark.tables.files import MANIFEST, load_tables, save_fits, save_tables
from featstab.benchmark.tables.results import Tables
from featstab.benchmark.tables.schema import SCHEMAS
from featstab.keys import code_digest, digest, versions

if TYPE_CHECKING:
    from featstab.benchmark.sweep import Sweep

RECEIPT = "receipt.json"


class Benchmark:
    """A suite with its data loaded. With `judged`, its first selector gets a verdict.

    A complete run of built-in selectors leaves a receipt: a key for all its inputs, and what it wrote.
    While that holds, running again needs neither the selectors nor the libraries under them.
    """

    def __init__(self, suite: Suite, judged: bool = False) -> None:
        self.suite, self._judged = suite, judged
        self.studies = make_studies(suite)
        self._key = self._inputs_key()

    @cached_property
    def sweep(self) -> "Sweep":
        from featstab.benchmark.sweep import Sweep

        return Sweep(self.suite, self.studies, self._judged)

    def check(self, folder: Folder) -> None:
        """Raise `InputError` for a bad selector, unless this very run has already succeeded in `folder`."""
        if self._receipt(folder) is None:
            _ = self.sweep

    def outlook(self, folder: Folder) -> pd.DataFrame:
        """For each dataset and selector, how many fits are stored and how many are to do."""
        return self.sweep.outlook(Store(folder))

    def run(self, folder: Folder, resources: Resources) -> Tables:
        """Bring the folder's tables up to date and return them. The caller holds its lock."""
        store, receipt = Store(folder), self._receipt(folder)
        if (
            receipt
            and receipt["tables"] == _tables_key(folder)
            and all(key in store for key in receipt["entries"])
        ):
            tables = load_tables(folder.path)
            tables = replace(tables, fits=tables.fits.assign(cached=tables.fits["status"] == "ok"))
            save_fits(tables, folder)
        else:
            tables = self.sweep.run(store, resources)
            save_tables(tables, folder)
            if not (self._key and self.sweep.self_contained) or tables.failed:
                return tables
        written = {"inputs": self._key, "tables": _tables_key(folder), "entries": sorted(store.used)}
        folder.replace(folder.store / RECEIPT, json.dumps(written).encode())
        return tables

    def _inputs_key(self) -> str | None:
        """A key for the suite, its data and all our code; None if the suite holds Python objects."""
        try:
            settings = json.dumps([self.suite.model_dump(exclude={"datasets"}), self.suite.dataset_tables])
        except TypeError:
            return None
        data = []
        for study in self.studies:
            dataset = study.dataset
            symbols = None if dataset.symbols is None else dataset.symbols.tolist()
            data += [study.name, study.payload.key, study.notices, dataset.transform, symbols]
            data.append(sorted(dataset.truth or ()))
        chosen = sorted(self.suite.model_fields_set)
        return digest(code_digest("**/*.py"), versions(), self._judged, settings, chosen, *data)

    def _receipt(self, folder: Folder) -> dict | None:
        try:
            receipt = json.loads((folder.store / RECEIPT).read_bytes())
            return receipt if self._key and receipt["inputs"] == self._key else None
        except (OSError, ValueError):
            return None


def _tables_key(folder: Folder) -> str:
    files = [folder.path / name for name in (MANIFEST, *(f"{table}.csv" for table in SCHEMAS))]
    return digest(*(np.fromfile(file, dtype=np.uint8) if file.is_file() else None for file in files))
