"""The rows of a fixed gene list. The data did not choose it, so they can test it, and nothing is forecast."""

import numpy as np

from featstab.benchmark.confirmation.forecast import LEVEL
from featstab.benchmark.dataset_statistics import DatasetStatistics
from featstab.benchmark.execution.lists import SelectorLists
from featstab.benchmark.planning.gene_lists import MOST_NAMED
from featstab.benchmark.tables.rows import Rows
from featstab.support.wording import count, examples

NO_STABILITY = "a fixed list is the same in every resample"


def add_fixed_list_rows(
    lists: SelectorLists, statistics: DatasetStatistics, facts: dict[str, np.ndarray], rows: Rows
) -> list[str]:
    """Add a fixed list to `confirmation`, `signatures` and `stability`, and give its notices.

    A list names no directions, so the data confirm a gene by a p-value below `LEVEL` in either. As for any
    list, a gene that the filters leave out is not tested, and counts as unconfirmed.

    Args:
        lists: Its lists.
        statistics: The dataset's gene tests.
        facts: The columns of `signatures` that all selectors share.
        rows: The tables to add to.
    """
    data, method = lists.run.data, lists.run.method
    if not lists.whole:
        return []
    [k], kept = lists.sizes, statistics.kept
    genes, confirmed = lists.whole[k].features, np.zeros(data.n_features)
    confirmed[kept] = statistics.gene_tests.p_value < LEVEL
    rows.add(
        "confirmation",
        k=k,
        samples=len(data.whole.train),
        kind="measured",
        value=confirmed[genes].mean(),
        random=confirmed[kept].mean(),
    )
    known = {name: values[genes] for name, values in facts.items()}
    rows.add("signatures", k=k, **known, rank=np.arange(1, k + 1), confirmed=confirmed[genes])
    rows.add("stability", k=k, measure="nogueira", own_size=True, reason=NO_STABILITY)
    notices = list(method.notices)
    if len(untested := data.features[genes[~kept[genes]]]):
        notices.append(
            f"{method.label} keeps {count(len(untested), 'gene')} that the filters leave out for the "
            f"selectors, and that count as unconfirmed: {examples(untested, MOST_NAMED)}."
        )
    return notices
