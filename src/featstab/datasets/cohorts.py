"""Two independent cohorts, brought to the same genes."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from featstab.datasets.annotation.features import highest_mean
from featstab.datasets.dataset import Dataset
from featstab.datasets.networks.graph import main_component, subgraph
from featstab.errors import InputError
from featstab.wording import count, examples

# Different samples of one tissue stay below this rank correlation, if there are enough genes to tell.
SAME_SAMPLE = 0.9999
ENOUGH_GENES = 100


def shared_genes(a: Dataset, b: Dataset) -> tuple[Dataset, Dataset]:
    """Both datasets cut to the features that they share, by ID or else by symbol, in the order of `a`.

    If either has a network, both get its main component among those features. A sample of `b` that is
    also in `a` is left out.
    """
    b = _same_classes(a, b)
    names, columns_a, columns_b, key = _shared_columns(a, b)
    said = f"{a.name} and {b.name} share {count(len(names), 'feature')}, matched by {key}"
    network = a.network if a.network is not None else b.network
    if isinstance(network, sparse.csr_array):
        network = subgraph(network, columns_a if network is a.network else columns_b)
        kept = main_component(network)
        if len(kept) < 2:
            raise InputError(f"{said}, but the network joins none of them; leave the network out")
        names, columns_a, columns_b = names[kept], columns_a[kept], columns_b[kept]
        network = subgraph(network, kept)
        said += f"; the {len(kept):,} in the network's main component are used"

    def cut(dataset: Dataset, columns: np.ndarray) -> Dataset:
        X = pd.DataFrame(dataset.X.to_numpy().take(columns, axis=1), dataset.X.index, names, copy=False)
        symbols = None if dataset.symbols is None else dataset.symbols.iloc[columns].set_axis(names)
        truth = dataset.truth and frozenset(names[dataset.X.columns[columns].isin(dataset.truth)])
        notices = (*dataset.notices, f"{said}.")
        return replace(dataset, X=X, symbols=symbols, truth=truth, network=network, notices=notices)

    a, b = cut(a, columns_a), cut(b, columns_b)
    b = _without_copies(a, b)
    if len(namesakes := b.X.index.intersection(a.X.index)):
        said = f"{a.name} and {b.name} both have the sample IDs {examples(namesakes, 3)}"
        b = replace(
            b,
            notices=(*b.notices, f"{said}. If those are the same patients, the cohorts are not independent."),
        )
    return a, b


def _same_classes(a: Dataset, b: Dataset) -> Dataset:
    """`b` with its classes spelled as in `a`."""
    spelling = {label.casefold(): label for label in a.y.unique()}
    if set(spelling) != {label.casefold() for label in b.y.unique()}:
        raise InputError(
            f"{a.name} has the classes {examples(sorted(set(a.y)), 10)} and {b.name} has "
            f"{examples(sorted(set(b.y)), 10)}; keep the same ones in both with the option classes"
        )
    return replace(b, y=b.y.map(lambda label: spelling[label.casefold()]))


def _shared_columns(a: Dataset, b: Dataset) -> tuple[pd.Index, np.ndarray, np.ndarray, str]:
    """The shared names and their columns in each dataset, by the key that finds more."""
    matches = []
    for key in ("ID", "symbol"):
        in_a, in_b = _columns_by(key, a), _columns_by(key, b)
        names = in_a.index[in_a.index.isin(in_b.index)].rename("feature")
        matches.append((names, in_a[names].to_numpy(), in_b[names].to_numpy(), key))
    best = max(matches, key=lambda match: len(match[0]))
    if len(best[0]) < 2:
        raise InputError(
            f"{a.name} ({examples(a.X.columns, 3)}) and {b.name} ({examples(b.X.columns, 3)}) share "
            "fewer than two features; give each a table of symbols with the option features"
        )
    return best


def _columns_by(key: str, dataset: Dataset) -> pd.Series:
    if key == "ID" or dataset.symbols is None:
        return pd.Series(np.arange(dataset.X.shape[1]), index=dataset.X.columns)
    return highest_mean(dataset.X.to_numpy(), dataset.symbols.fillna("").to_numpy())


def _without_copies(a: Dataset, b: Dataset) -> Dataset:
    """`b` without the samples of `a`. Ranks find them even if the cohorts were transformed differently."""
    genes = slice(None, None, max(1, a.X.shape[1] // 1000))
    if a.X.shape[1] < ENOUGH_GENES:
        seen = {row.tobytes() for row in a.X.to_numpy()}
        copies = np.array([row.tobytes() in seen for row in b.X.to_numpy()])
    else:
        copies = (_unit_ranks(b.X.iloc[:, genes]) @ _unit_ranks(a.X.iloc[:, genes]).T).max(
            axis=1
        ) > SAME_SAMPLE
    if not copies.any():
        return b
    said = f"{b.name} repeats {count(copies.sum(), 'sample')} of {a.name} ({examples(b.X.index[copies])})"
    if b.y[~copies].value_counts().reindex(b.y.unique(), fill_value=0).min() < 2:
        raise InputError(f"{said}; a comparison across cohorts needs two independent ones")
    groups = None if b.groups is None else b.groups[~copies]
    notices = (*b.notices, f"{said}, left out of {b.name}.")
    return replace(b, X=b.X[~copies], y=b.y[~copies], groups=groups, notices=notices)


def _unit_ranks(X: pd.DataFrame) -> np.ndarray:
    ranks = X.rank(axis=1, na_option="bottom").to_numpy() - (X.shape[1] + 1) / 2
    return ranks / np.maximum(np.linalg.norm(ranks, axis=1, keepdims=True), 1e-12)
