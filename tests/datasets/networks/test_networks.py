import gzip
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from featstab.datasets.load import load_dataset
from featstab.datasets.networks.coexpression import coexpression
from featstab.datasets.networks.graph import misplace, rewire
from featstab.datasets.pathways import Pathways
from featstab.datasets.simulate import simulate
from featstab.support.errors import InputError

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
    "two_headers.csv": "from,to,weight\ngene1,gene2,weight\n" + lines("{},{},1"),
    "numbered.csv": ",from,to\n" + lines("7,{},{}"),
    "r.txt": '"from" "to"\n' + lines('"7" "{}" "{}"'),
    "cytoscape.csv": "source,interaction,target\n" + lines("{},pp,{}"),
    "blanks.sif": lines("{} pp {}") + "EGFR\n",
    "tabs.sif": "ESR1\tinteracts with\tTP53\tMYC\nPTEN\tpp\tKRAS\n",
    "hprd.txt": lines("{}\t02761\tNP_1.1\t{}\t00007\tNP_2.1\tin vitro;in vivo\t1,2")
    + "-\t1\tx\tMYC\t2\tx\tx\t1\n",
    "pubmed.csv": "a,b,pubmed_id\n" + lines("{},{},9362513"),
    "references.tsv": lines("{}\t{}\t12052877"),
    "pvalues.csv": "gene1,gene2,p_value\n" + lines("{},{},0.01"),
    "reactome_fi.txt": "Gene1\tGene2\tAnnotation\tDirection\tScore\n"
    + lines("{}\t{}\tcomplex; input\t<-\t1.00"),
    "commons.txt": "PARTICIPANT_A\tINTERACTION_TYPE\tPARTICIPANT_B\n" + lines("{}\tinteracts-with\t{}"),
    "sif.txt": lines("{}\tin-complex-with\t{}"),
    "omnipath.tsv": "source\ttarget\tsource_genesymbol\ttarget_genesymbol\tis_directed\n"
    + lines("P{0}\tP{1}\t{0}\t{1}\t1"),
    "bioplex.tsv": "GeneA\tGeneB\tSymbolA\tSymbolB\tpW\tpInt\n" + lines('"1"\t"2"\t"{}"\t"{}"\t0.1\t0.9'),
    "adjacency.csv": adjacency().to_csv(),
    "reordered.csv": adjacency()[::-1].to_csv(),
    "unindexed.csv": adjacency().to_csv(index=False),
}


@pytest.mark.parametrize("name", FILES)
def test_every_form_of_a_network_gives_its_main_component(name, X, y, write, check):
    dataset = load_dataset(X, y, network=write(name, FILES[name]))
    assert "the 3 in its main component, which has 2 edges" in check(dataset, X[["TP53", "ESR1", "MYC"]])
    np.testing.assert_array_equal(dataset.network.toarray(), PATH)


ENTREZ = {"TP53": 7157, "ESR1": 2099, "MYC": 4609, "PTEN": 5728, "KRAS": 3845, "XYZ": 9, "EGFR": 1956}
ENSEMBL = {gene: f"ENSG{number:011d}" for gene, number in ENTREZ.items()}
# The last two must not count: one is between mouse genes, and the other crosses species.
RECORDS = [*((a, b, 9606, 9606) for a, b in EDGES), ("MYC", "EGFR", 10090, 10090), ("MYC", "PTEN", 9606, 1)]


def biogrid():
    kinds = ("Entrez Gene", "BioGRID ID", "Official Symbol", "Synonyms", "Organism ID")
    header = ["#BioGRID Interaction ID", *(f"{k} Interactor {end}" for k in kinds for end in "AB"), "Score"]
    rows = [(1, ENTREZ[a], ENTREZ[b], 5, 6, a, b, '"p53|KRAS', "-", *taxa, "-") for a, b, *taxa in RECORDS]
    return [header, *rows]


def mitab(ids, others, aliases, score):
    def row(a, b, taxon_a, taxon_b, negative="false"):
        names = [form.format(g, ENTREZ[g]) for form in (ids, others, aliases) for g in (a, b)]
        about = [
            'psi-mi:"MI:0018"(two hybrid)',
            "Li (2004)",
            "pubmed:1",
            f"taxid:{taxon_a}",
            f"taxid:{taxon_b}",
        ]
        return [*names, *about, "-", "-", "-", score, *"-" * 20, negative]

    header = ["#ID(s) interactor A", "ID(s) interactor B", "Alt. ID(s) interactor A"]
    return [header, *(row(*record) for record in RECORDS), row("TP53", "KRAS", 9606, 9606, "true")]


LOCUS = "entrez gene/locuslink:"
DATABASES = {
    "biogrid": biogrid(),
    "biogrid_mitab": mitab(LOCUS + "{1}", f"biogrid:5|{LOCUS}{{0}}", LOCUS + "p53(gene name synonym)", "-"),
    "intact": mitab(
        "uniprotkb:P{1}",
        "intact:EBI-1|entrezgene/locuslink:{1}",
        "psi-mi:x_human(display_long)|uniprotkb:p53(gene name synonym)|uniprotkb:{0}(gene name)",
        "author score:high|intact-miscore:0.5",
    ),
}


@pytest.mark.parametrize("database", DATABASES)
@pytest.mark.parametrize("ids", [{}, ENTREZ], ids=["symbols", "entrez"])
def test_a_database_gives_the_interactions_of_one_organism_by_any_of_its_ids(database, ids, X, y, write):
    path = write("all.txt", "".join("\t".join(map(str, row)) + "\n" for row in DATABASES[database]))
    dataset = load_dataset(X.rename(columns=ids), y, network=path)
    assert list(dataset.X) == [str(ids.get(gene, gene)) for gene in ("TP53", "ESR1", "MYC")]
    np.testing.assert_array_equal(
        dataset.network.toarray(), np.multiply(PATH, 0.5 if database == "intact" else 1)
    )
    assert "Left out 2 interactions of other organisms" in " ".join(dataset.notices)


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("", "{ensembl[0]}\t{ensembl[1]}"),
        ("", "A_HUMAN\t{entrez[0]}\tB_HUMAN\t{entrez[1]}\t1\texperiments:in vivo;pmids:1"),
        (
            "# Interactor 1 uniprot id\tInteractor 1 Ensembl gene id\tInteractor 2 uniprot id"
            "\tInteractor 2 Ensembl gene id\tPubmed references\n",
            "uniprotkb:P{entrez[0]}\tENST1|ENSEMBL:{ensembl[0]}\tuniprotkb:P{entrez[1]}\t{ensembl[1]}\t123",
        ),
    ],
    ids=["huri", "hippie", "reactome"],
)
def test_a_database_without_symbols_is_matched_by_other_ids(header, row, X, y, write):
    X = X[list(ENTREZ.keys() & set(X))].sort_index(axis=1)
    rows = [
        row.format(ensembl=[ENSEMBL[g] for g in edge], entrez=[ENTREZ[g] for g in edge]) for edge in EDGES
    ]
    features = pd.DataFrame({"entrez_id": ENTREZ}).rename(index=ENSEMBL)
    X = X.rename(columns=lambda gene: f"{ENSEMBL[gene]}.7")
    dataset = load_dataset(X, y, features=features, network=write("n.txt", header + "\n".join(rows)))
    assert list(dataset.X) == [f"{ENSEMBL[gene]}.7" for gene in ("ESR1", "MYC", "TP53")]


def test_a_probe_of_several_genes_counts_for_the_first_everywhere(X, y):
    symbols = ["TP53 /// WRAP53", "TP53", "ESR1///ESR2", "MYC; MYCN", "PIP1;2", "PIP1;3", "KRAS,NRAS", ""]
    X, genes = (
        X.set_axis([f"{n}_at" for n in range(8)], axis=1),
        ["TP53", "ESR1", "MYC", "PIP1;2", "PIP1;3", "KRAS"],
    )
    features = pd.DataFrame({"symbol": symbols}, X.columns)
    chain = list(pairwise(genes))
    assert load_dataset(X, y, features=features, network=chain).network.nnz == 2 * len(chain)
    dataset = load_dataset(X, y, features=features)
    assert list(Pathways.match({"set": genes[:5]}, dataset, np.ones(8, bool), "sets").genes) == genes


def test_genes_that_are_named_like_a_header_are_an_edge(X, y, write):
    X = X.set_axis([f"GENE{n}" for n in range(8)], axis=1)
    dataset = load_dataset(X, y, network=write("n.csv", "GENE5,GENE1\nGENE1,GENE2\nGENE6,GENE5\n"))
    assert dataset.network.nnz == 6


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
        ("TP53,MYC\n", {"network_threshold": 1}, "named weight or score"),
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
    X = np.random.default_rng(0).normal(size=(15, 600))
    X[:, 7] = 0.1
    varying = np.delete(np.arange(600), 7)
    correlations = np.corrcoef(X[:, varying].T) - 3 * np.eye(599)
    expected = np.zeros((600, 600))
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


def test_the_control_of_a_coexpression_graph_is_as_steady_as_the_graph():
    X = simulate(samples=60, features=400).X.to_numpy()
    first, second = (coexpression(X[rows]) > 0 for rows in (slice(6, None), slice(-6)))
    controls = [misplace(graph, seed=1) for graph in (first, second)]
    assert (controls[0] * controls[1]).sum() == (first * second).sum() > 0.3 * first.sum()
    assert (controls[0] * first).sum() < 0.1 * first.sum()


def test_a_filtered_gene_hardly_changes_that_control():
    graph, genes = coexpression(simulate(samples=60, features=400).X.to_numpy()) > 0, np.arange(1, 400)
    whole, filtered = misplace(graph, 1)[genes][:, genes], misplace(graph[genes][:, genes], 1, genes)
    assert (whole * filtered).sum() > 0.95 * whole.sum()
