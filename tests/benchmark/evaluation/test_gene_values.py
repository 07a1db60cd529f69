import numpy as np
import pytest

import featstab
from featstab.benchmark.evaluation import gene_values
from featstab.stats.outcome import Outcome

QUICK = {"halves": 0, "permutations": 0, "random_sets": 0, "progress": False, "jobs": 1}


@pytest.mark.parametrize(("outcome", "column"), [("classes", "label"), ("continuous", "value")])
def test_every_listed_gene_keeps_its_values_with_the_samples_in_the_outcomes_order(outcome, column):
    data = featstab.simulate(samples=24, features=60, outcome=outcome, seed=1)
    results = featstab.run(data, ["limma", "variance"], sizes=[5, 10, "all"], **QUICK)
    samples, genes = results.gene_samples, results.gene_values
    assert set(genes["feature"]) == set(results.signatures.query("k < 60")["feature"])
    assert samples[column].is_monotonic_increasing
    assert samples[column].tolist() == data.y[samples["sample"]].tolist()
    kept = np.array([line.split() for line in genes["values"]], dtype=float)
    np.testing.assert_allclose(kept.T, data.X.loc[samples["sample"], genes["feature"]], rtol=1e-3)


def test_past_the_limit_the_headline_lists_stay(monkeypatch):
    monkeypatch.setattr(gene_values, "MOST_VALUES", 24 * 10)
    data = featstab.simulate(samples=24, features=60, seed=1)
    results = featstab.run(data, ["limma", "variance"], sizes=[5, 30], headline_k=5, **QUICK)
    assert len(results.gene_values) == 10
    assert set(results.gene_values["feature"]) >= set(results.signatures.query("k == 5")["feature"])


def test_a_large_cohort_is_thinned_in_proportion_and_keeps_a_rare_class():
    outcome = Outcome.of(np.random.default_rng(0).permutation(np.repeat(["a", "b", "c"], [600, 398, 2])))
    rows = gene_values.spread(outcome, 100)
    assert len(set(rows)) == len(rows) and np.bincount(outcome.values[rows]).tolist() == [60, 39, 2]
