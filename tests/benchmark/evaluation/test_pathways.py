import numpy as np
import pandas as pd
import pytest
from scipy import stats

import featstab
from featstab.benchmark.evaluation.pathways import leading
from featstab.datasets.pathways import Pathways, log_tails

QUICK = {"resampling": {"scheme": "kfold", "folds": 3}, "random_sets": 0, "jobs": 1, "progress": False}
#: 60 sets of 20 genes, side by side.
SETS = {f"set{n}": [f"G{20 * n + i}" for i in range(20)] for n in range(60)}


def study(shift, symbols=None):
    """The genes of the first ten sets differ between the classes, each as much as the next."""
    X = np.random.default_rng(0).normal(8, 1, (60, 1200))
    X[30:, :200] += shift
    X = 8 + stats.zscore(X)  # The decoy gives no credit for what the genes' variances give away.
    frame = pd.DataFrame(X, [f"s{i}" for i in range(60)], [f"G{i}" for i in range(1200)])
    if symbols is None:
        return featstab.load_dataset(frame, ["a"] * 30 + ["b"] * 30, name="study")
    frame = frame.add_prefix("probe_")
    features = pd.DataFrame({"id": frame.columns, "symbol": symbols})
    return featstab.load_dataset(frame, ["a"] * 30 + ["b"] * 30, name="study", features=features)


@pytest.fixture(scope="module")
def gmt(tmp_path_factory):
    file = tmp_path_factory.mktemp("sets") / "sets.gmt"
    file.write_text("".join("\t".join([name, "", *genes]) + "\n" for name, genes in SETS.items()))
    return file


@pytest.fixture(scope="module")
def results(gmt):
    return featstab.run(study(2), ["limma", "sam", "random"], sizes=[50, "all"], gene_sets=gmt, **QUICK)


@pytest.mark.parametrize(("total", "drawn"), [(20_000, 500), (600, 590), (600, 1), (600, 0)])
def test_tails_are_the_hypergeometric_ones(total, drawn):
    sizes = np.array([5, 37, 500])
    found = np.exp(log_tails(total, tuple(sizes), drawn))
    expected = stats.hypergeom.sf(np.arange(found.shape[1]) - 1, total, sizes[:, None], drawn)
    np.testing.assert_allclose(found, expected, rtol=1e-8, atol=1e-290)


def test_a_tail_is_that_of_r():
    # phyper(11, 120, 9880, 50, lower.tail = FALSE)
    assert np.exp(log_tails(10_000, (120,), 50)[0, 12]) == pytest.approx(4.21437323673e-13, rel=1e-9, abs=0)


def test_enrichment_is_fishers_test_with_the_fdr_over_all_sets(results):
    listed = set(results.signatures.query("selector == 'limma' and k == 50")["feature"])
    hits = [len(listed.intersection(genes)) for genes in SETS.values()]
    p = [stats.fisher_exact([[x, 50 - x], [20 - x, 1130 + x]], "greater").pvalue for x in hits]
    expected = pd.DataFrame({"hits": hits, "p_value": p, "fdr": stats.false_discovery_control(p)}, [*SETS])
    found = results.enrichment.query("selector == 'limma'").set_index("pathway")
    assert set(found.index) == set(expected.index[expected["hits"] > 0])
    np.testing.assert_allclose(found[expected.columns], expected.loc[found.index], rtol=1e-8)
    assert found["rank"].tolist() == stats.rankdata(found["p_value"], "min").tolist()
    assert set(found["genes"].iloc[0].split()) == listed.intersection(SETS[found.index[0]])


def test_lists_that_share_few_genes_share_their_pathways(results):
    found = results.pathway_stability.set_index(["selector", "kind"])
    limma, random = found.loc["limma", "halves"], found.loc["random", "halves"]
    assert limma["genes"] < 0.4 and limma["value"] > 0.9 and limma["earned"] > 0.6
    # Some 12 of the 60 sets hold two of 50 random genes.
    assert limma["chance"] == pytest.approx(12 / 60, abs=0.02)
    assert [limma["null"], random["value"]] == pytest.approx([limma["chance"]] * 2, abs=0.1)
    assert set(found["k"]) == {50}


def test_selectors_agree_on_noise_too_but_not_across_halves(gmt, results):
    noise = featstab.run(study(0), ["limma", "sam"], sizes=50, gene_sets=gmt, **QUICK)
    whole, halves = (noise.pathway_similarity.set_index("kind").loc[kind] for kind in ("whole", "halves"))
    assert min(whole["value"], whole["null"]) > 0.6 and halves["value"] < 0.3
    assert noise.pathway_stability.query("kind == 'halves'")["earned"].abs().max() < 0.15
    real = results.pathway_similarity.query("kind == 'halves' and selector_b == 'sam'").iloc[0]
    assert real["value"] > 0.9 and real["null"] < 0.3


def test_a_gene_counts_once_and_only_if_it_is_measured():
    symbols = ["g0"] * 4 + ["G1 /// G2", ""] + [f"G{i}" for i in range(6, 1200)]
    pathways = Pathways.match(SETS, study(0, symbols), np.arange(1200) < 104, "sets")
    assert len(pathways.genes) == 100 and pathways.sizes.tolist() == [16, 20, 20, 20, 20]
    genes = pathways.genes_of(np.array([4, 0, 1, 2, 3, 5, 500]))
    assert pathways.genes[genes].tolist() == ["G1", "g0"]
    assert np.exp(pathways.test(genes)[1][0]) == pytest.approx(16 / 100 * 15 / 99)


def test_pathways_that_tie_lead_together():
    assert leading(np.array([1] + [2] * 13), np.array([-9.0] + [-2.0] * 12 + [-1.0])) == set(range(1, 13))


def test_sets_that_name_other_genes_are_refused_before_any_fit(tmp_path):
    with pytest.raises(featstab.InputError, match=r"study: the gene sets of wikipathways .*\(G0, G1.*symbol"):
        featstab.run(study(0), "limma", gene_sets="wikipathways", out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_suites_sets_lie_beside_it_and_add_no_rows_elsewhere(tmp_path, small_data):
    (tmp_path / "mine.gmt").write_text("=planted\t\t" + "\t".join(f"g{i}" for i in range(10)))
    (tmp_path / "suite.toml").write_text('datasets = ["data"]\ngene_sets = "mine.gmt"')
    settings = QUICK | {"selectors": "limma", "sizes": 10, "halves": 2, "report": False, "tracking": False}
    featstab.run_suite(tmp_path / "suite.toml", out=tmp_path / "out", **settings)
    found, plain = featstab.load_results(tmp_path / "out"), featstab.run(small_data, **settings)
    assert found.enrichment["pathway"].tolist() == ["=planted"] and plain.enrichment.empty
    for name in ("stability", "similarity", "replicates"):
        pd.testing.assert_frame_equal(getattr(found, name), getattr(plain, name))
