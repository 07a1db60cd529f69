"""What was understood of a dataset, for `featstab inspect`."""

import numpy as np

from featstab.datasets.annotation.batches import is_batch
from featstab.datasets.annotation.variation import codes_of, effect, profiles
from featstab.datasets.dataset import Dataset
from featstab.stats.background import Background
from featstab.stats.covariates import as_numbers, is_quantity
from featstab.support.wording import count

OUTCOME_OPTIONS = {
    "classes": "(--label-column, --classes, --positive, --outcome)",
    "continuous": "(--label-column, --outcome)",
    "survival": "(--time-column, --event-column, --event-value)",
}


def describe(dataset: Dataset) -> list[tuple[str, str]]:
    """List headings with their text, and in brackets the flags that decide otherwise.

    "Column" comes once for each column of the sample table that varies, and "Notice" once for each notice.
    """
    X, outcome = dataset.X.to_numpy(), dataset.outcome
    low, median, high = np.nanquantile(X, [0, 0.5, 1])
    done = "as given" if dataset.transform == "none" else f"after {dataset.transform}"
    symbols = 0 if dataset.symbols is None else int((dataset.symbols != "").sum())
    named = f"; {symbols:,} with a symbol" if symbols else ""
    groups = "none" if dataset.groups is None else count(dataset.groups.nunique(), "group")
    top = dataset.variance_filter
    rows = [
        ("Dataset", dataset.name, ""),
        ("Source", dataset.source, ""),
        ("Layout", dataset.layout, "(--samples-in, --id-column)"),
        ("Shape", f"{count(X.shape[0], 'sample')} x {count(X.shape[1], 'feature')}", ""),
        ("Samples", _ends(list(dataset.X.index)), "(--where, --ignore)"),
        ("Features", _ends(list(dataset.X.columns)) + named, "(--ignore, --keep, --features)"),
        ("Classes" if outcome.classes else "Outcome", outcome.description, OUTCOME_OPTIONS[outcome.kind]),
        ("Groups", groups, "(--groups)"),
        ("Batch", dataset.batch or "none", "(--batch)"),
        ("Covariates", ", ".join(dataset.covariates) or "none", "(--covariates)"),
        ("Scale", f"{low:.4g} to {high:.4g}, median {median:.4g}, {done}", "(--transform, --missing)"),
        ("Network", _network(dataset), "(--network)"),
        ("Filter", f"the {top:,} most variable features of each split" if top else "", "(--variance-filter)"),
        ("Truth", count(len(dataset.truth), "informative feature") if dataset.truth else "", ""),
        *(("Column", text, "") for text in _columns(dataset)),
        *(("Notice", notice, "") for notice in dataset.notices),
    ]
    return [(heading, f"{text} {flags}".rstrip()) for heading, text, flags in rows if text]


def _columns(dataset: Dataset) -> list[str]:
    """Say how much each column of the sample table explains of the outcome, and of the data beyond it."""
    known, values, lines = dataset.outcome.regressors, profiles(dataset.X.to_numpy()), []
    for name, column in dataset.sample_table.items():
        factor, levels = not is_quantity(column) or is_batch(column), column.nunique()
        if name in dataset.outcome_columns or levels < 2 or (factor and levels > 0.75 * column.count()):
            continue
        coded = codes_of(column) if factor else as_numbers(column.to_frame(), len(column))
        outcome, data = effect(Background.of(known).axes, coded), effect(values, coded, known)
        lines.append(
            f"{name}: {count(levels, 'value') if factor else 'numbers'}; explains {outcome.share:.0%} of the "
            f"outcome and {data.share:.0%} of the data"
        )
    return lines


def _ends(names: list[str]) -> str:
    """List the first and the last names, since that is where annotation would hide."""
    return ", ".join(names if len(names) <= 6 else [*names[:3], "...", *names[-2:]])


def _network(dataset: Dataset) -> str:
    if dataset.network is None:
        return "none"
    if isinstance(dataset.network, str):
        return "co-expression, built inside each training split"
    return f"{count(dataset.network.shape[0], 'gene')}, {count(dataset.network.nnz // 2, 'edge')}"
