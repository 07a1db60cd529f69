import numpy as np
import pandas as pd
import pytest

import featstab
from featstab import InputError, apply_panel
from featstab.stats.gene_test import gene_tests
from featstab.stats.study import Study


@pytest.mark.parametrize(
    "columns, options",
    [
        (["label"], {}),
        (["label"], {"positive": "normal"}),
        (["label", "age", "site"], {"covariates": "age", "batch": "site", "label_column": "label"}),
        (["size"], {}),
        (["time", "event"], {}),
    ],
)
def test_a_gene_is_confirmed_by_the_gene_test_in_its_direction(cohort, build, columns, options):
    (X, table), (new, truth) = cohort(), cohort(seed=1)
    rng = np.random.default_rng(0)
    table, truth = (t.assign(age=rng.normal(60, 9, 60), site=[*"aabb"] * 15)[columns] for t in (table, truth))
    panel = build(X, table, **options)
    ids = [gene.id for gene in panel.genes]
    new[ids[0]] = 2 * new[ids[0]].mean() - new[ids[0]]
    new[ids[1]] = new[ids[1]].mean() + new["g200"] - new["g200"].mean()
    calls = apply_panel(panel, pd.concat([new, X[:5]]), pd.concat([truth, table[:5]]))
    study = featstab.load_dataset(new, truth, **options)
    tests = gene_tests(study.X.to_numpy(), Study(study.outcome, np.arange(60), study.adjusted_for))
    at = new.columns.get_indexer(ids)
    np.testing.assert_allclose(calls.genes["p_value"], tests.p_value[at])
    np.testing.assert_allclose(calls.genes["effect"], tests.effect[at] * (-1 if "positive" in options else 1))
    assert list(calls.genes["confirmed"]) == [False, False] + [True] * 6
    assert "confirm 6 of the panel's 8 genes" in str(calls)


def test_only_genes_whose_class_is_present_are_tested(cohort, build):
    def three_classes(seed):
        X = cohort(seed=seed)[0].iloc[:, 10:].copy()
        X.iloc[:, :3] += 2 * (np.arange(60)[:, None] % 3 == np.arange(3))
        return X, pd.Series([*"abc"] * 20, X.index)

    panel, (new, labels) = build(*three_classes(0), k=3), three_classes(1)
    assert apply_panel(panel, new, labels).genes["confirmed"].all()
    genes = apply_panel(panel, new, labels[labels != "a"]).genes.set_index("highest").sort_index()
    assert list(genes["confirmed"]) == [False, True, True] and np.isnan(genes["p_value"]["a"])
    assert apply_panel(panel, new, labels[labels == "a"]).genes.empty


def test_absent_genes_lead_to_candidates_and_other_names_to_symbols(cohort, build, panel):
    (X, table), new = cohort(), cohort(seed=1)[0].drop(columns=panel.genes[0].id)
    for adapt in (False, True):
        with pytest.raises(InputError, match=r"lacks 1 of .*the option candidates") as refusal:
            apply_panel(panel, new, adapt=adapt)
        assert "the option features" not in str(refusal.value)
    with pytest.raises(InputError, match=r"lacks 8 of .*the option features"):
        apply_panel(panel, new.add_prefix("probe_"), adapt=True)
    assert len(apply_panel(build(X, table["label"], candidates=new), new).table) == 60


def test_a_single_sample_of_fpkm_does_not_pass_for_estimated_counts(cohort, build):
    X, table = cohort()
    rng = np.random.default_rng(0)
    counts = pd.DataFrame(rng.poisson(2 ** (X + 6)), X.index, X.columns) * np.resize([1, 0.987, 0.993], 300)
    panel, reads = build(counts[:50], table["label"], transform="tmm"), counts.iloc[50]
    assert len(apply_panel(panel, reads / 3).table) == 1
    with pytest.raises(InputError, match="perhaps TPM or FPKM"):
        apply_panel(panel, reads / reads.sum() * 1e6 / rng.lognormal(1, 0.3, 300))
