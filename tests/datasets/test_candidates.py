import numpy as np
import pandas as pd
import pytest

import featstab
from featstab import InputError, load_dataset
from featstab.benchmark.suite import read_suite
from featstab.datasets.annotation.gene_index import GeneIndex
from featstab.datasets.load import load_spec


def test_a_name_means_its_id_or_else_its_symbol_and_case_only_tells_genes_apart():
    ids = ["p1", "p2", "ENSG00000141510.4", "Dl", "dl", "MYC", "MYC#2"]
    index = GeneIndex(ids, ["ESR1", "ESR1 /// X", "TP53", "", "", "", "p1"])
    expected = {"p1": [0], "esr1": [0, 1], "ENSG00000141510.9": [2], "dl": [4], "MYC": [5, 6], "MYC#2": [6]}
    assert {name: index.find(name) for name in expected} == expected
    assert index.find("X") == index.find("") == []


def test_candidates_are_a_list_a_file_or_another_dataset(X, y, write, tmp_path):
    other = pd.DataFrame(np.random.default_rng(0).normal(8, 1, (12, 4)), columns=["a1", "a2", "a3", "a4"])
    other = other.assign(a4=np.nan).rename(index="T{}".format)
    write("other/features.csv", "feature,symbol\na1,MYC\na2,Esr1\na3,GATA3\na4,TP53\n")
    write("other/expression.csv", other.T.to_csv())
    forms = [
        ["myc", "ESR1", "GATA3"],
        write("list.txt", "Gene\r\nMYC\r\nESR1\r\n"),
        write("results.csv", "gene,logFC,p\nMYC,1.5,0.01\nESR1,-2.1,0.02\n"),
        write("sets.gmt", "a\tna\tMYC\tGATA3\nb\tna\tESR1\n"),
        write("turned.csv", other.set_axis(["MYC", "ESR1", "GATA3", "TP53"], axis=1).T.to_csv()),
        tmp_path / "other",
        load_dataset(tmp_path / "other", ["a", "b"] * 6),
        X[["MYC", "ESR1"]],
    ]
    for candidates in forms:
        pd.testing.assert_frame_equal(
            load_dataset(X, y, candidates=candidates).X, load_dataset(X, y).X[["ESR1", "MYC"]]
        )
    assert "The data lack 1 candidate: GATA3." in load_dataset(X, y, candidates=forms[0]).notices
    with pytest.raises(InputError, match=r"fewer than two of its features.*the option features"):
        load_dataset(X, y, candidates=["7157", "2099"])


def test_a_suite_finds_the_candidates_beside_it(matrix, labels, write):
    write("list.txt", "MYC\nESR1\n")
    dataset = '[[datasets]]\ndata = "matrix.csv"\nlabels = "labels.csv"\ncandidates = '
    suite = read_suite(write("suite.toml", f'{dataset}"list.txt"\n{dataset}["MYC", "ESR1"]'))
    assert [list(load_spec(spec).X) for spec in suite.datasets] == [["ESR1", "MYC"]] * 2


def raised_counts(seed=0):
    """Make counts in which most of the first 20 genes are raised. A normalisation on those would hide it."""
    rng, y = np.random.default_rng(seed), np.arange(12) % 2
    means = rng.lognormal(5, 1, 400) * rng.uniform(0.5, 2, (12, 1))
    means[:, :16] *= 1 + 3 * y[:, None]
    counts = pd.DataFrame(rng.negative_binomial(50, 50 / (50 + means))).add_prefix("g")
    return counts.rename(index=lambda number: f"c{seed}s{number}"), y


@pytest.mark.parametrize("route", ["at once", "afterwards", "pooled"])
def test_a_network_leaves_vooms_library_sizes_to_all_genes(route):
    chain = pd.DataFrame({"from": [f"g{n}" for n in range(19)], "to": [f"g{n + 1}" for n in range(19)]})
    whole = load_dataset(*raised_counts())
    cut = load_dataset(*([whole] if route == "afterwards" else raised_counts()), network=chain)
    pd.testing.assert_frame_equal(cut.X, whole.X.iloc[:, :20])
    others = [load_dataset(*raised_counts(1), name="other")] if route == "pooled" else []
    design = "pooled" if others else "kfold,folds=2"
    quick = {"halves": 0, "permutations": 0, "random_sets": 0, "jobs": 1, "progress": False}
    results = featstab.run([cut, *others], "voom", sizes=16, resampling=design, **quick)
    assert set(results.signatures["feature"]) == set(whole.X.columns[:16])


def test_library_sizes_rest_on_all_genes():
    counts, y = raised_counts()
    whole = load_dataset(counts, y)
    cut = load_dataset(whole, candidates=list(counts)[:20])
    pd.testing.assert_frame_equal(cut.X, whole.X.iloc[:, :20])
    quick = {"resampling": {"scheme": "kfold", "folds": 2}, "halves": 0, "jobs": 1, "progress": False}
    panel = featstab.build_panel(load_dataset(cut, classes=[0, 1]), "voom", 16, **quick)
    scores = featstab.get_selector("voom").fit(counts, y).scores_[:20]
    assert [gene.id for gene in panel.genes] == [f"g{at}" for at in np.argsort(-scores)[:16]]
    assert len(panel.platform.landmarks) == 200
    with pytest.raises(InputError, match="cut to its candidates"):
        load_dataset(cut, transform="log_cpm")
