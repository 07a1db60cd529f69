import gzip

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from featstab.datasets.load import load_dataset
from featstab.datasets.networks.graph import coexpression, rewire
from featstab.datasets.simulate import simulate
from featstab.errors import InputError

# A path of three genes, a smaller component, a loop, a repeat, and a gene that is not measured.
EDGES = [
    ("TP53", "ESR1"),
    ("MYC", "ESR1"),
    ("PTEN", "KRAS"),
    ("MYC", "MYC"),
    ("ESR1", "TP53"),
    ("MYC", "XYZ"),
]
PATH = [[0, 1, 0], [1, 0, 1], [0, 1, 0]]


def lines(template):
    return "".join(template.format(*edge) + "\n" for edge in EDGES)


def adjacency():
    genes = sorted({gene for edge in EDGES for gene in edge})
    return pd.DataFrame([[int((a, b) in EDGES) for b in genes] for a in genes], genes, genes)


FILES = {
    "bare.tsv": lines("{}\t{}"),
    "header.csv": "# a comment\ngene_a,gene_b\n" + lines("{},{}"),
    "titled.csv": "My network\n\nfirst;second\n" + lines("{};{}"),
    "numbered.csv": ",from,to\n" + lines("7,{},{}"),
    "r.txt": '"from" "to"\n' + lines('"7" "{}" "{}"'),
    "cytoscape.csv": "source,interaction,target\n" + lines("{},pp,{}"),
    "blanks.sif": lines("{} pp {}") + "EGFR\n",
    "tabs.sif": "ESR1\tinteracts with\tTP53\tMYC\nPTEN\tpp\tKRAS\n",
    "hprd.txt": lines("{}\t02761\tNP_1.1\t{}\t00007\tNP_2.1\tin vitro;in vivo\t1,2")
    + "-\t1\tx\tMYC\t2\tx\tx\t1\n",
    "adjacency.csv": adjacency().to_csv(),
    "reordered.csv": adjacency()[::-1].to_csv(),
    "unindexed.csv": adjacency().to_csv(index=False),
}


@pytest.mark.parametrize("name", FILES)
def test_every_form_of_a_network_gives_its_main_component(name, X, y, write, check):
    dataset = load_dataset(X, y, network=write(name, FILES[name]))
    assert "the 3 in its main component, which has 2 edges" in check(dataset, X[["TP53", "ESR1", "MYC"]])
    np.testing.assert_array_equal(dataset.network.toarray(), PATH)


def test_networks_from_python(X, y):
    in_order = adjacency().reindex(index=X.columns, columns=X.columns, fill_value=0).to_numpy()
    for network in (EDGES, pd.DataFrame(EDGES), adjacency(), in_order, sparse.csr_array(in_order)):
        np.testing.assert_array_equal(load_dataset(X, y, network=network).network.toarray(), PATH)
    assert load_dataset(X, y, network="coexpression").network == "coexpression"


def test_numbered_genes_in_an_edge_list(X, y, write):
    entrez = X.set_axis([str(n) for n in range(11, 19)], axis=1)
    for content in ("11\t12\n15\t12\n", "11\t12\t1\n15\t12\t1\n13\t14\t1\n"):
        assert list(load_dataset(entrez, y, network=write("n.tsv", content)).X) == ["11", "12", "15"]


@pytest.mark.parametrize("header", ["", "a;b;strength\n", "from;to;weight\n"])
def test_weights_are_kept_and_the_highest_counts(header, X, y, write):
    path = write("n.csv", header + "TP53;ESR1;0,25\nESR1;TP53;0,5\nMYC;ESR1;2\nMYC;KRAS;0\n")
    np.testing.assert_array_equal(
        load_dataset(X, y, network=path).network.toarray(), [[0, 0.5, 0], [0.5, 0, 2], [0, 2, 0]]
    )


@pytest.mark.parametrize("threshold", [700, 0.7])
def test_string_in_both_its_forms(threshold, X, y, write):
    scores = [("TP53", "ESR1", 700), ("ESR1", "MYC", 950), ("MYC", "KRAS", 699)]
    web = write(
        "web.tsv",
        "#node1\tnode2\thomology\tcombined_score\n"
        + "".join(f"{a}\t{b}\t0\t{s / 1000}\n" for a, b, s in scores),
    )
    content = "protein1 protein2 combined_score\n" + "".join(
        f"9606.P{a} 9606.P{b} {s}\n" for a, b, s in scores
    )
    links = write("9606.protein.links.v12.0.txt.gz", gzip.compress(content.encode()))
    with pytest.raises(InputError, match=r"9606.PTP53.*TP53.*protein.info"):
        load_dataset(X, y, network=links)
    write(
        "9606.protein.info.v12.0.txt",
        "#string_protein_id\tpreferred_name\n" + "".join(f"9606.P{g}\t{g}\n" for g in X),
    )
    for path in (web, links):
        network = load_dataset(X, y, network=path, network_threshold=threshold).network
        np.testing.assert_array_equal(network.toarray(), [[0, 0.7, 0], [0.7, 0, 0.95], [0, 0.95, 0]])


def test_probes_are_mapped_by_symbol_through_the_one_of_highest_mean(X, y, write, check):
    X = X.set_axis([f"p{n}" for n in range(8)], axis=1)
    X["p1"] += 10
    write("study/expression.csv", X.T.to_csv())
    write("study/labels.csv", y.to_csv())
    folder = write("study/features.csv", "feature,symbol\np0,TP53\np1,TP53\np2,\np3,ESR1\np4,MYC\n").parent
    dataset = load_dataset(folder, network=EDGES, transform="none")
    check(dataset, X[["p1", "p3", "p4"]])
    assert (dataset.name, list(dataset.symbols)) == ("study", ["TP53", "ESR1", "MYC"])


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("A,B\nB,C\n", {}, r"none of its genes \(A, B, C\).*\(TP53, ESR1, BRCA1"),
        ("TP53,B\nMYC,C\n", {}, "no edge joins two of the 2 genes"),
        ("TP53,MYC\n", {"network_threshold": 1}, "no column of scores"),
        ("TP53,MYC,-1\n", {}, "negative"),
        ("from,to,weight\nTP53,MYC,high\n", {}, 'line 2: the weight "high"'),
        ("TP53\nMYC\n", {}, "holds no edges"),
        ("a,b,c,d,e\n0,1,0,0,0\n1,0,0,0,0\n", {}, "square"),
    ],
)
def test_a_network_that_cannot_be_used(content, options, message, X, y, write):
    with pytest.raises(InputError, match=message):
        load_dataset(X, y, network=write("n.csv", content), **options)


def test_coexpression_joins_each_gene_to_its_nearest_and_keeps_every_node():
    X = np.random.default_rng(0).normal(size=(15, 300))
    X[:, 7] = 0.1
    varying = np.delete(np.arange(300), 7)
    correlations = np.corrcoef(X[:, varying].T) - 3 * np.eye(299)
    expected = np.zeros((300, 300))
    for gene, row in zip(varying, correlations, strict=True):
        nearest = varying[np.argsort(-row)[:8]]
        expected[gene, nearest] = expected[nearest, gene] = 1
    np.testing.assert_array_equal(coexpression(X).toarray(), expected)
    assert coexpression(np.ones((4, 3))).nnz == 0
    assert coexpression(X[:, :3]).nnz == 6


def test_rewiring_keeps_every_degree_and_little_else():
    network = simulate(features=400).network
    rewired = rewire(network, seed=1)
    np.testing.assert_array_equal(np.diff(rewired.indptr), np.diff(network.indptr))
    assert (rewired != rewired.T).nnz == 0
    assert not rewired.diagonal().any()
    assert rewired.multiply(network).nnz < 0.1 * network.nnz
    assert (rewire(network, seed=1) != rewired).nnz == 0
    assert (rewire(network, seed=2) != rewired).nnz > 0
