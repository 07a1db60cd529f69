"""Single fits of the slowest selectors beside the last release. Each version fits in a process of its own."""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import featstab
from perf.harness import Row, cohort, cpu_seconds
from perf.process import python
from perf.released import RELEASE, install
from perf.simulation import simulated

TARGET = 3
#: On all of TCGA one tuned MCP takes minutes, so it gets this many of the first samples and genes.
TCGA_SAMPLES, TCGA_GENES = 500, 8000
#: For each row the selector, its parameters, and a cohort's name or the shape of a simulated study.
FITS: dict[str, tuple[str, dict[str, Any], Any]] = {
    "stability": ("stability_selection", {}, "nki_breast"),
    "stability_wide": ("stability_selection", {}, ("survival", 200, 20_000)),
    "boruta": ("boruta", {}, ("2 classes", 2000, 200)),
    "boruta_survival": ("boruta", {"max_rounds": 2}, ("survival", 5000, 50)),
    "mcp": ("glmgraph", {"penalty": "mcp"}, "tcga_brca"),
}


def load(data: Any) -> tuple[np.ndarray, Any, Any]:
    """Give the values, the outcome and any network. A part of TCGA is luminal A or not, on HPRD."""
    if isinstance(data, tuple):
        X, y = simulated(*data)
        return X, y.squeeze(), None
    if data == "tcga_brca":
        tcga = featstab.load_dataset(cohort(data), network=cohort("networks/hprd.tsv.gz"))
        samples, genes = slice(TCGA_SAMPLES), slice(TCGA_GENES)
        return tcga.X.to_numpy()[samples, genes], (tcga.y == "LumA")[samples], tcga.network[genes, genes]
    dataset = featstab.load_dataset(cohort(data))
    return np.nan_to_num(dataset.X.to_numpy()), dataset.y, None


def seconds(name: str) -> float:
    """Time one fit with the featstab on the path, after one on a corner of the data has compiled it."""
    selector, parameters, data = FITS[name]
    X, y, network = load(data)

    def fit(samples: slice, genes: slice) -> None:
        graph = {} if network is None else {"network": network[genes, genes]}
        featstab.get_selector(selector, random_state=0, **parameters, **graph).fit(
            X[samples, genes], y[samples]
        )

    fit(slice(60), slice(12))
    return cpu_seconds(lambda: fit(slice(None), slice(None)), repeats=1)


def rows(*names: str) -> Iterator[Row]:
    """Run the fits of these names, or all of them."""
    with tempfile.TemporaryDirectory() as scratch:
        sources = install(Path(scratch))
        for name in names or FITS:
            ours, theirs = (
                float(python("-m", "perf.fits", name, PYTHONPATH=source).output) for source in sources
            )
            selector, parameters, data = FITS[name]
            about = "{}, {:,} x {:,}".format(*data) if isinstance(data, tuple) else f"`{data}`"
            note = ", ".join(f"{key} = {value}" for key, value in parameters.items())
            yield Row(f"One fit of `{selector}`", about, RELEASE, ours, theirs, TARGET, note=note)


if __name__ == "__main__":
    print(seconds(sys.argv[1]))
