import numpy as np
import pandas as pd
import pytest

import featstab
from featstab import InputError
from featstab.benchmark.planning.plan import make_plan
from featstab.benchmark.suite import Suite, read_suite
from featstab.stats.gene_test import gene_tests
from featstab.stats.study import Study

QUICK = {"resampling": {"scheme": "kfold", "folds": 3}, "halves": 2, "jobs": 1, "progress": False}
RUN = QUICK | {"sizes": [5, 10], "permutations": 1, "out": None}
MINE = {"name": "gene_list", "label": "mine", "genes": ["sym3", "p0", "SYM1", "SYM40", "SYM50", "GONE", "p3"]}
FEATURES = ["p3", "p0", "p2", "p40", "p50"]


@pytest.fixture(scope="module")
def dataset(planted):
    """p1 and p2 are probes of one gene, p40 hardly varies, and p0 to p9 differ between the classes."""
    X, y = planted(features=60)
    X[:, 2] += 3
    X[:, 40] /= 100
    table = pd.DataFrame({"id": [f"p{n}" for n in range(60)], "symbol": [f"SYM{n}" for n in range(60)]})
    X = pd.DataFrame(X, [f"s{n}" for n in range(40)], table["id"])
    return featstab.load_dataset(X, y, features=table.replace("SYM2", "SYM1"), variance_filter=59)


@pytest.fixture(scope="module")
def results(dataset):
    return featstab.run(dataset, selectors=["limma", MINE], **RUN)


def test_a_list_is_one_feature_for_each_gene_whatever_the_filters(results):
    assert list(results.signatures.query("selector == 'mine'")["feature"]) == FEATURES
    notices = " ".join(results.manifest.notices["data"])
    for said in ("by this name: GONE.", "highest mean is used: SYM1.", "name: p3.", "unconfirmed: p40."):
        assert said in notices


def test_its_genes_are_tested_in_these_samples_and_nothing_is_forecast(dataset, results):
    X = dataset.X.drop(columns="p40")
    passed = pd.Series(
        gene_tests(X.to_numpy(), Study(dataset.outcome, np.arange(40))).p_value < 0.05, X.columns
    )
    [row] = results.confirmation.query("selector == 'mine'").itertuples()
    assert (row.kind, row.samples, row.k) == ("measured", 40, 5)
    assert (row.value, row.random) == pytest.approx((passed.filter(FEATURES).sum() / 5, passed.mean()))
    summary = results.summary().set_index("selector").loc["mine"]
    assert summary["confirmed"] == row.value and not summary["recommended"]
    assert summary[["stability", "replication", "earned", "samples_needed"]].isna().all()


def test_it_stands_beside_as_many_random_genes_and_in_the_similarity_matrix(results):
    random = results.performance.query("metric == 'auc'").set_index(["selector", "k"])["random"]
    assert random["mine", 5] == random["limma", 5] != random["limma", 10]
    own = results.similarity.query("selector_b == 'mine' and measure == 'jaccard'").set_index("k")
    top = set(results.signatures.query("selector == 'limma' and k == 10")["feature"])
    assert set(own["kind"]) == {"inter"}
    assert own["value"][10] == pytest.approx(len(top & {*FEATURES}) / len(top | {*FEATURES}))


def test_it_is_no_rival_and_no_member(dataset):
    comparison = featstab.compare("sam", dataset, against=["limma", MINE], **RUN).comparison
    assert "limma" in set(comparison["versus"]) and "mine" not in set(comparison["versus"])
    with pytest.raises(InputError, match="a gene list selects nothing"):
        featstab.compare(MINE, dataset, **RUN)
    with pytest.raises(InputError, match="cannot be merged or tuned"):
        featstab.get_selector("ensemble", selectors=["limma", "gene_list:mine.txt"])


def test_files_beside_a_suite_give_a_selector_for_each_list_keyed_by_content(small_data, tmp_path):
    (tmp_path / "sets.csv").write_text("early,late\ng1,g20\ng2,g21\ng3,\n")
    (tmp_path / "suite.toml").write_text(
        'selectors = ["gene_list:sets.csv", "gene_list:one.txt", { name = "gene_list", genes = "one.txt" }]\n'
        'datasets = [{ data = "data" }]'
    )
    keys = []
    for content in ("g5\ng6\n", "g5\ng7\n"):
        (tmp_path / "one.txt").write_text(content)
        methods = {
            run.method.label: run.method for run in make_plan(read_suite(tmp_path / "suite.toml")).runs
        }
        keys.append({label: method.fingerprint for label, method in methods.items()})
    assert list(methods) == ["early", "late", "one", "gene_list"]
    assert methods["late"].selector.genes == ["g20", "g21"]
    assert keys[0]["early"] == keys[1]["early"] and keys[0]["one"] != keys[1]["one"]


def test_a_list_without_genes_of_the_data_says_so(dataset):
    [run] = make_plan(Suite.build({"datasets": [dataset], "selectors": [MINE | {"genes": [7157]}]})).runs
    assert "none of its genes (7157) is among the features" in run.skipped
    for genes, message in ((None, "say which genes"), ([], "is empty"), (dataset.X.mean(), "not scores")):
        with pytest.raises(InputError, match=message):
            make_plan(Suite.build({"datasets": [dataset], "selectors": [MINE | {"genes": genes}]}))


def test_a_panel_locks_the_whole_list(dataset):
    panel = featstab.build_panel(dataset, MINE, k=2, **QUICK)
    assert [gene.id for gene in panel.genes] == FEATURES and panel.expected.genes_back is None
    assert "honest only if the list was not chosen on these samples" in str(panel)


def test_outside_a_run_it_keeps_the_named_columns(dataset):
    selector = featstab.get_selector("gene_list", genes=["p7", "p2", "GONE"]).fit(dataset.X, dataset.y)
    assert list(selector.get_feature_names_out()) == ["p2", "p7"]
    assert "GONE" in selector.notices_[0]
