import csv
import io
import re
import shutil
import subprocess
import sys
import zipfile
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from featstab.benchmark.tables.files import load_tables, save_tables
from featstab.benchmark.tables.schema import table
from featstab.benchmark.verdict import add_verdict
from featstab.reports.data import ReportData
from featstab.reports.exports import typeset
from featstab.reports.exports.lists import write_lists
from featstab.reports.exports.matrices import write_matrices
from featstab.reports.exports.similarity import write_list_similarity
from featstab.reports.overview import overviews
from featstab.reports.results import Results
from featstab.reports.text import printable
from featstab.support.errors import InputError


def times(folder):
    return {name: (folder.path / name).stat().st_mtime_ns for name in folder.owned()}


def test_a_matrix_holds_each_pair_on_both_sides_and_names_the_consensus_lists(make_results, folder):
    results = make_results()
    write_matrices(results, folder)
    saved = pd.read_csv(folder.path / "matrices/golub/inter_jaccard_k10.csv", index_col=0)
    assert saved.index.name == "selector (consensus lists: rf_gini)"
    assert saved.index.tolist() == saved.columns.tolist() == ["limma", "sam", "rf_gini"]
    assert np.diag(saved).tolist() == [1, 1, 1]
    for pair in results.similarity.query("kind == 'inter' and k == 10 and measure == 'jaccard'").itertuples():
        assert saved.loc[pair.selector_a, pair.selector_b] == pytest.approx(pair.value)
        assert saved.loc[pair.selector_b, pair.selector_a] == pytest.approx(pair.value)
    pd.testing.assert_frame_equal(results.matrix(k=10, measure="jaccard"), saved)
    assert {
        "matrices/golub/sam/intra_overlap_k50.csv",
        "matrices/golub/rf_gini/seed_overlap_k50.csv",
    } < folder.owned()


def test_splits_keep_their_order_and_pairs_that_were_not_compared_are_empty(make_results):
    matrix = make_results(splits=12, disjoint=True).matrix("intra", selector="sam")
    assert matrix.index.tolist() == [f"fold{number}" for number in range(1, 13)]
    np.testing.assert_array_equal(matrix.notna(), np.kron(np.eye(6), np.ones((2, 2))))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "several datasets; pass dataset= one of a, b"),
        ({"dataset": "a", "kind": "intra"}, "several selectors"),
        ({"dataset": "a", "kind": "seed", "selector": "sam"}, "needs a stochastic selector"),
        ({"dataset": "a", "measure": "jacard"}, 'did you mean "jaccard"'),
        ({"dataset": "a", "kind": "outer"}, "unknown kind of matrix"),
    ],
)
def test_a_matrix_that_cannot_be_given_is_explained(make_results, arguments, message):
    with pytest.raises(InputError, match=message):
        make_results({"a": 60, "b": 60}).matrix(**arguments)


def test_lists_are_in_rank_order_without_genes_that_a_tie_break_chose(make_results, folder):
    results = make_results(own_size=("sam",))
    write_lists(replace(results, signatures=results.signatures[::-1]), folder)
    genes = results.signatures.query("selector == 'limma' and k == 50")
    assert genes["tied"].sum() == 5
    saved = pd.read_csv(folder.path / "lists/golub/top50.csv")
    assert saved.columns.tolist() == ["limma", "rf_gini (consensus)"]
    assert saved["limma"].tolist() == genes["feature"].tolist()[:45]
    symbols = pd.read_csv(folder.path / "lists/golub/top50_symbols.csv")["limma"].dropna()
    assert symbols.is_unique and set(symbols) == set(genes["symbol"][:45]) - {""}
    assert pd.read_csv(folder.path / "lists/golub/own_size.csv").shape == (7, 1)
    assert "lists/golub/top200.csv" not in folder.owned()


def test_each_patients_graphml_has_their_genes_and_the_edges_among_them(hostile, folder):
    write_lists(hostile, folder)
    (archive,) = (zipfile.ZipFile(path) for path in folder.path.glob("subnetworks/*/*.zip"))
    edges = {frozenset(map(printable, pair)) for pair in hostile.edges[["feature_a", "feature_b"]].to_numpy()}
    found = {}
    for name in archive.namelist():
        assert re.fullmatch(r"[\w~-]+\.graphml", name)
        graph = ElementTree.fromstring(archive.read(name)).find("{*}graph")
        nodes = {node.get("id"): node.findtext("{*}data[@key='name']") for node in graph.iterfind("{*}node")}
        drawn = {
            frozenset(nodes[edge.get(end)] for end in ("source", "target"))
            for edge in graph.iterfind("{*}edge")
        }
        assert drawn and drawn == {edge for edge in edges if edge <= set(nodes.values())}
        found[graph.findtext("{*}data[@key='sample']")] = list(nodes.values())
    patients = hostile.subnetworks.groupby("sample")["feature"]
    assert found == {printable(sample): list(map(printable, genes)) for sample, genes in patients}


def test_unchanged_files_are_left_alone_and_damaged_ones_return(make_results, folder):
    results = make_results()
    write_matrices(results, folder)
    before, file = times(folder), folder.path / "matrices/golub/inter_overlap_k10.csv"
    write_matrices(results, folder)
    assert times(folder) == before
    content = file.read_bytes()
    for damage in (file.unlink, lambda: file.write_text("edited")):
        damage()
        write_matrices(results, folder)
        assert file.read_bytes() == content


def test_files_of_earlier_results_go_and_the_users_own_stay(make_results, folder):
    for results in (make_results(patients=("sam",)), make_results(sizes=(20,))):
        write_matrices(results, folder)
        write_lists(results, folder)
        (folder.path / "lists/mine.txt").touch()
    left = {path.name for path in folder.path.glob("[lms]*/**/*.*")}
    assert "mine.txt" in left and all("20" in name for name in left - {"mine.txt"})


def test_names_stay_inside_the_folder_are_inert_in_a_spreadsheet_and_load_unchanged(hostile, folder):
    save_tables(hostile, folder)
    write_matrices(hostile, folder)
    write_lists(hostile, folder)
    assert all(re.fullmatch(r"([\w~-]+/)*[\w~-]+\.\w+", name, re.ASCII) for name in folder.owned())
    cells = [
        cell
        for file in folder.path.rglob("*.csv")
        for row in csv.reader(io.StringIO(file.read_text("utf-8")))
        for cell in row
    ]
    assert "'=1+1" in cells and not any(cell.startswith(("=", "+", "@")) for cell in cells)
    loaded = Results.of(load_tables(folder.path))
    pd.testing.assert_frame_equal(loaded.summary(), hostile.summary())
    pd.testing.assert_frame_equal(loaded.signatures, hostile.signatures)


@given(st.lists(st.sampled_from([*"ab1 \\`*_[]()<>|#&~!:;/.-", "&amp;", "<b>", "http://"])).map("".join))
def test_markdown_shows_any_name_as_it_is(name):
    parser = MarkdownIt().enable(["table", "strikethrough"])
    cell = parser.parse(f"| x{typeset.markdown_text(name)}x |\n|--|")[4]
    assert [(token.type, token.content) for token in cell.children] == [("text", f"x{name}x")]


def test_latex_finds_no_command_in_a_name_and_as_many_cells_in_each_row(hostile):
    assert typeset.latex_text(r"[a_b%]\input{x}$&#") == r"{[}a\_b\%{]}\textbackslash{}input\{x\}\$\&\#"
    source = typeset.latex(*overviews(ReportData.of(hostile))[0].tables).split("\n", 1)[1]
    rows = [line for line in source.splitlines() if line.endswith(r"\\")]
    assert [len(re.split(r"(?<!\\)&", row)) for row in rows] == [6] * 11 + [5] * 11
    assert not re.search(r"(?<!\\)[_%$#]|[<>|^~]", source.replace(r"\ifdim\width>", ""))


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_compiles_with_greek_names_and_fits_the_page(make_results, tmp_path):
    results = make_results(selectors=("TGF-β ≥ 1 Δλ", "[a_b%]\\x{", "a selector with a very long name"))
    source = typeset.latex(*overviews(ReportData.of(results))[0].tables)
    (tmp_path / "t.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{booktabs,graphicx}}\begin{{document}}{source}\end{{document}}"
    )
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "t.tex"], cwd=tmp_path, capture_output=True, input=b""
    )
    assert done.returncode == 0 and b"Overfull" not in done.stdout


def test_latex_spells_out_what_pdflatex_does_not_know():
    assert typeset.latex_text("λΔ≥") == r"\ensuremath{\lambda}\ensuremath{\Delta}\ensuremath{\geq}"


def test_gene_lists_from_elsewhere_get_a_matrix_its_chance_level_and_a_heatmap(folder):
    names = ["=a", "<b>"]
    matrix, chance = (pd.DataFrame([[1, value], [value, 1]], names, names) for value in (0.42, 0.07))
    written = write_list_similarity(matrix, chance, "jaccard", folder)
    files = {name: (folder.path / name).read_bytes() for name in written}
    assert files["jaccard.csv"].decode().splitlines()[1] == "'=a,1.0,0.42"
    shown = set(ElementTree.fromstring(files["jaccard.svg"]).itertext())
    assert {"<b>", "0.42", "Random lists would score 0.07."} <= shown
    assert files["jaccard.png"].startswith(b"\x89PNG") and files["jaccard.pdf"].startswith(b"%PDF")


def test_methods_cite_what_ran_and_nothing_else(make_results):
    results = make_results(selectors=("limma", "rf_gini", "glrp", "mine"), skipped=("glrp",))
    results.manifest.selectors[1].permutations = 1
    results.manifest.versions["torch"] = "2.13"
    paragraph, _, *references = results.methods().splitlines()
    assert [reference.split()[0] for reference in references] == [
        "Breiman",
        "Kuncheva",
        "Mungloo-Dilmohamud",
        "Nogueira",
        "Smyth",
    ]
    for said in (
        "featstab 0.1.0",
        "table of selectors",
        "3 shufflings (1 for rf_gini)",
        "consensus of 3 fits",
        "top 10, 50 and all genes",
        "logistic regression",
        "Not run: glrp on golub",
    ):
        assert said in paragraph
    assert "torch" not in paragraph and "n_trees" not in paragraph

    bare = replace(
        make_results(selectors=("sam",), permutations=0, halves=0), performance=table("performance")
    )
    assert "Tusher" in bare.methods()
    assert not re.search("shuffl|held-out|consensus|overlap and|patient|failed", bare.methods())


def test_methods_say_how_each_dataset_was_prepared(make_results):
    results = make_results({"a": 100, "b": 100})
    first = results.manifest.suite["datasets"][0]
    first["transform"] = "log_cpm"
    first |= {"floor": 100.0, "collapse": "highest_mean", "network": "nets/hprd.tsv", "variance_filter": 2000}
    said = (
        "For a, values below 100 were set to 100; values were transformed to log2(CPM + 1); probes were "
        "collapsed to genes by their highest mean; only genes in the main component of the network hprd.tsv "
        "were kept; each training set was cut to its 2,000 most variable features."
    )
    assert said in results.methods() and "For b," not in results.methods()
    results.manifest.suite["datasets"][1]["transform"] = "tmm"
    assert said + " For b, values were transformed to log2(CPM + 1) with TMM factors." in results.methods()


def test_what_every_run_needs_imports_no_drawing_or_tracking_library():
    code = "import sys, featstab.reports.results, featstab.reports.exports.lists; print(*sys.modules)"
    modules = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert "featstab.reports.exports.matrices" in modules and not {"altair", "mlflow", "vl_convert"} & set(
        modules
    )


def test_a_list_from_several_cohorts_is_written_with_each_genes_effect_in_each(make_results, folder):
    results = make_results(selectors=("sam",), sizes=(10,))
    genes = results.signatures.query("not tied")
    effects = pd.concat(
        genes[["dataset", "feature"]].assign(cohort=cohort, effect=factor * genes["effect"])
        for cohort, factor in (("", 1), ("early", 2), ("late", -1))
    )
    write_lists(replace(results, cohort_effects=table("cohort_effects", effects)), folder)
    saved = pd.read_csv(folder.path / "lists/golub/top10_cohorts.csv")
    assert saved["feature"].tolist() == genes["feature"].tolist()
    np.testing.assert_allclose(saved.filter(like="effect"), np.outer(genes["effect"], [1, 2, -1]))


def test_the_summary_of_a_comparison_opens_with_its_answer(make_results):
    data = ReportData.of(add_verdict(make_results(sizes=(50,)), "sam"))
    title, _, first, *_ = typeset.summary_markdown(data, overviews(data)).splitlines()
    assert title == "## sam against its rivals: top 50 genes" and first == f"- {data.headline.sentences[0]}"
