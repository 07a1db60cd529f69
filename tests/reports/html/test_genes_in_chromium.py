import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import featstab


def test_golubs_top_gene_is_found_by_name_with_its_direction_and_drawn(opened):
    results = featstab.run(
        "golub_train",
        ["limma", "variance"],
        sizes=20,
        halves=3,
        permutations=0,
        random_sets=0,
        jobs=1,
        progress=False,
    )
    gene = results.signatures.query("selector == 'limma' and feature == 'M27891_at'").iloc[0]
    with opened(results, only=("heatmap", "gene")) as reader:
        tab = reader.tab
        assert "golub_train: the list of limma, top 20 genes" in reader.texts("heatmap")
        assert "the mean of AML less that of ALL" in tab.inner_text("#columns")
        assert "no gene symbols" in tab.inner_text("#cautions")
        assert reader.search("cst3 NOTHING") == {
            "No gene's full name, but part of a name or description": "cst3 (1 measured, 1 chosen)",
            "Not found; without gene symbols, a gene may hide behind its ID": "NOTHING",
        }
        (row,) = reader.genes().to_dict("records")
        assert row["Gene"] == "M27891_at" and row["Effect"] == f"+{gene['effect']:.2f}"
        assert (
            row["limma"] == ">99%"
            and gene["confirmed"] > 0.995
            and 0.9 < float(row["FDR"]) / gene["fdr"] < 1.1
        )
        assert float(row["Expected effect"]) == pytest.approx(gene["expected_effect"], abs=0.01)

        tab.fill("#search", "zyxin")
        tab.click("#listed td button")
        reader.wait()
        assert "golub_train: Zyxin (X95735_at)" in reader.texts("gene") and "gene=X95735_at" in tab.url
        assert tab.locator("#gene .mark-symbol.role-mark path").count() == 38


def test_the_table_sorts_filters_keeps_names_in_view_and_saves_a_list(opened, make_results):
    results = make_results(
        {"d": 900}, [*"abcde"], sizes=(150,), stochastic=(), confirmed=True, gene='={},"x"'
    )
    genes = results.signatures
    with opened(results, only=("heatmap",)) as reader:
        tab, first = reader.tab, results.summary()["selector"][0]
        best = genes[(genes["selector"] == first) & ~genes["tied"]]
        assert (
            len(reader.genes()) == 200
            and reader.genes()["ID"][: len(best)].tolist() == best["feature"].tolist()
        )
        assert tab.locator("#listed tbody tr:visible").count() == 20
        tab.click("#more")
        votes = (~genes["tied"]).groupby(genes["feature"]).sum()
        assert reader.genes().set_index("ID")["Lists"].astype(int).to_dict() == votes.to_dict()

        by_effect = genes.drop_duplicates("feature").sort_values("effect")["feature"].tolist()
        for expected in (by_effect[::-1], by_effect):
            tab.click("#listed th button[value=effect]")
            assert reader.genes()["ID"].tolist() == expected

        tab.set_viewport_size({"width": 420, "height": 768})
        assert tab.eval_on_selector("#genes .scroll", "box => (box.scrollLeft = 999, box.scrollLeft)") > 100
        assert 0 < tab.locator("#listed td").first.bounding_box()["x"] < 30

        reader.choose("#list", "c")
        assert "d: the list of c, top 150 genes" in reader.texts("heatmap")
        tab.click("#listed th button[value=rank]")
        name, text = reader.save("#csv")
    saved, own = pd.read_csv(io.StringIO(text)), genes.query("selector == 'c' and not tied")
    assert name == "genes_d_k150_c.csv" and saved["feature"].tolist() == ("'" + own["feature"]).tolist()
    assert saved["description"].tolist() == own["description"].tolist()
    np.testing.assert_allclose(
        saved[["effect", "mean", "fdr", "rank"]], own[["effect", "mean", "fdr", "rank"]], 1e-5
    )
    chances = ["confirmed", "replication"]
    np.testing.assert_allclose(saved[chances], own[chances], atol=1e-3)
    np.testing.assert_allclose(saved["expected_effect"], own["expected_effect"], rtol=2e-3)


def test_a_search_for_several_genes_tells_chosen_from_measured_from_absent_and_names_its_file(opened):
    # Each gene follows the classes less than the one before it, and the last one varies most.
    symbols = ["ABL1", "FYN /// YES1", "CABLES1", "TP53BP1", "MKI67", "ACTB", "XIST"]
    y = pd.Series(["a", "b"] * 12)
    noise = np.random.default_rng(0).normal(size=(24, 7)) * [1, 1, 1, 1, 1, 1, 9]
    X = pd.DataFrame(noise + np.outer(y == "b", [9, 6, 3, 0, 0, 0, 0]), columns=[f"{n}_at" for n in range(7)])
    data = featstab.load_dataset(X, y, transform="none")
    data = replace(data, symbols=pd.Series(symbols, data.X.columns))
    quick = {"halves": 0, "permutations": 0, "random_sets": 0, "jobs": 1, "progress": False}
    results = featstab.run(data, ["anova", "variance"], sizes=[2, 3], headline_k=2, **quick)
    results.signatures.loc[results.signatures.eval("selector == 'variance' and symbol == 'ABL1'"), "tied"] = (
        True
    )
    with opened(results, only=("gene",)) as reader:
        assert not reader.tab.inner_text("#cautions")
        assert reader.search("abl1, YES1 MKI67;CABLES1 XIST TP53 ESR1") == {
            "Chosen": "abl1, YES1",
            "Measured, but not chosen": "MKI67, CABLES1 (in the top 3), "
            "XIST (listed only by a control, a given list or a tie-break)",
            "No gene's full name, but part of a name or description": "TP53 (1 measured, 0 chosen)",
            "Not measured by this name, or left out when the data were loaded": "ESR1",
        }
        genes = reader.genes().set_index("Gene")
        assert genes["Lists"].to_dict() == {"ABL1": "1", "FYN /// YES1": "1", "XIST": "0"}
        assert genes.at["ABL1", "variance (control)"] == "tie"

        reader.search("XIST ABL1")
        reader.tab.reload()
        reader.wait()
        name, text = reader.save("#csv")
    saved = pd.read_csv(io.StringIO(text), index_col="symbol")
    assert name == "genes_data_k2_all_search_XIST-ABL1.csv" and saved.index.tolist() == ["ABL1", "XIST"]
    assert saved.at["ABL1", "variance (control) confirmed"] == "tie"
