"""Whether new samples with known outcomes confirm each of a panel's genes."""

import numpy as np
import pandas as pd

from featstab.benchmark.confirmation.forecast import LEVEL
from featstab.datasets.preprocessing.split import filled, varying
from featstab.panel.stored import Panel
from featstab.panel.truth import KnownOutcomes
from featstab.stats.gene_test import gene_tests
from featstab.stats.outcome import Outcome
from featstab.stats.study import Study
from featstab.support.wording import count, examples

COLUMNS = ["feature", "symbol", "highest", "training_effect", "effect", "p_value", "confirmed"]


def confirm_genes(panel: Panel, X: np.ndarray, others: np.ndarray, truth: KnownOutcomes) -> pd.DataFrame:
    """Test the panel's genes as a run does. The table is empty if none can be tested.

    A gene is confirmed if it changes in the direction that it had in training, with a p-value below `LEVEL`.

    Args:
        panel: The panel, which knows each gene's effect in training.
        X: Samples x its genes, on a log scale.
        others: The same samples x their other features, from which the test learns how genes vary.
        truth: The samples to test on.
    """
    training = np.array(panel.effects, dtype=float)
    outcome, tested = _without_absent_classes(truth.outcome), np.isfinite(training)
    if outcome.classes:
        tested &= np.isin(panel.highest, outcome.classes)
    if not (tested.any() and outcome.regressors.any()):
        return pd.DataFrame(columns=COLUMNS)
    others = others[truth.rows]
    values = filled(np.hstack([X[truth.rows], others[:, varying(others)]]))
    highest, own = np.zeros(values.shape[1], dtype=np.intp), slice(len(panel.genes))
    if outcome.classes:
        highest[own] = pd.Index(outcome.classes).get_indexer(panel.highest).clip(0)
    study = Study(outcome, truth.groups, truth.adjusted_for, counts="counts" in panel.platform.raw_values)
    tests = gene_tests(values, study, highest)
    effect, p_value = (np.where(tested, each[own], np.nan) for each in (tests.effect, tests.p_value))
    if np.isnan(effect + p_value).all():
        return pd.DataFrame(columns=COLUMNS)
    if len(outcome.classes) == 2:
        effect *= np.where(highest[own] == 1, 1, -1)
    if outcome.classes:
        # So far it is the highest class less the others. Training may have subtracted the other way round.
        effect *= np.sign(training)
    ids, symbols = [gene.id for gene in panel.genes], [gene.symbol for gene in panel.genes]
    columns = (
        ids,
        symbols,
        panel.highest,
        training,
        effect,
        p_value,
        (effect * training > 0) & (p_value < LEVEL),
    )
    return pd.DataFrame(dict(zip(COLUMNS, columns, strict=True)))


def _without_absent_classes(outcome: Outcome) -> Outcome:
    if not outcome.classes:
        return outcome
    present, codes = np.unique(outcome.values, return_inverse=True)
    return Outcome(outcome.kind, codes, tuple(outcome.classes[code] for code in present))


def confirmation_in_words(genes: pd.DataFrame) -> str:
    """Say how many genes are confirmed, and name the others."""
    names, untested = genes["symbol"].where(genes["symbol"] != "", genes["feature"]), genes["p_value"].isna()
    kinds = {"Not confirmed": ~genes["confirmed"] & ~untested, "These samples cannot test": untested}
    others = "".join(f" {kind}: {examples(names[own], 20)}." for kind, own in kinds.items() if own.any())
    return (
        f"These samples confirm {genes['confirmed'].sum():,} of the panel's {count(len(genes), 'gene')} "
        f"(the same direction, with p < {LEVEL}).{others}"
    )
