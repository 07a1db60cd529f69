"""What was understood of a dataset, for `featstab inspect`."""

import numpy as np

from featstab.datasets.dataset import Dataset
from featstab.wording import count


def describe(dataset: Dataset) -> list[tuple[str, str]]:
    """Headings with their text. "Notice" comes once for each notice, and empty rows are left out."""
    X = dataset.X.to_numpy()
    low, median, high = np.nanquantile(X, [0, 0.5, 1])
    done = "as given" if dataset.transform == "none" else f"after {dataset.transform}"
    symbols = 0 if dataset.symbols is None else int((dataset.symbols != "").sum())
    rows = [
        ("Dataset", dataset.name),
        ("Source", dataset.source),
        ("Layout", dataset.layout),
        ("Shape", f"{count(X.shape[0], 'sample')} x {count(X.shape[1], 'feature')}"),
        ("Samples", _ends(list(dataset.X.index))),
        ("Features", _ends(list(dataset.X.columns)) + (f" ({symbols:,} with a symbol)" if symbols else "")),
        ("Classes" if dataset.outcome.kind == "classes" else "Outcome", dataset.outcome.description),
        ("Groups", "" if dataset.groups is None else count(dataset.groups.nunique(), "group")),
        ("Scale", f"{low:.4g} to {high:.4g}, median {median:.4g}, {done}"),
        ("Network", _network(dataset)),
        (
            "Filter",
            f"the {dataset.variance_filter:,} most variable features of each split"
            if dataset.variance_filter
            else "",
        ),
        ("Truth", count(len(dataset.truth), "informative feature") if dataset.truth else ""),
        *(("Notice", notice) for notice in dataset.notices),
    ]
    return [(heading, text) for heading, text in rows if text]


def _ends(names: list[str]) -> str:
    """The first and the last names, since that is where annotation would hide."""
    return ", ".join(names if len(names) <= 6 else [*names[:3], "...", *names[-2:]])


def _network(dataset: Dataset) -> str:
    if dataset.network is None:
        return "none"
    if isinstance(dataset.network, str):
        return "co-expression, built inside each training split"
    return f"{count(dataset.network.shape[0], 'gene')}, {count(dataset.network.nnz // 2, 'edge')}"
