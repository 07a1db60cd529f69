import io

import numpy as np
import pandas as pd
import pytest

import featstab


def listed(reader):
    headings, *rows = reader.table("#listed")
    return pd.DataFrame(rows, columns=headings)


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
        assert "golub_train: the genes of limma, k = 20" in reader.texts("heatmap")
        assert "the mean of AML less that of ALL" in tab.inner_text("#columns")
        tab.fill("#search", "cst3")
        (row,) = listed(reader).to_dict("records")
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
            len(listed(reader)) == 200
            and listed(reader)["ID"][: len(best)].tolist() == best["feature"].tolist()
        )
        tab.click("#more")
        votes = (~genes["tied"]).groupby(genes["feature"]).sum()
        assert listed(reader).set_index("ID")["Lists"].astype(int).to_dict() == votes.to_dict()

        by_effect = genes.drop_duplicates("feature").sort_values("effect")["feature"].tolist()
        for expected in (by_effect[::-1], by_effect):
            tab.click("#listed th button[value=effect]")
            assert listed(reader)["ID"].tolist() == expected

        tab.set_viewport_size({"width": 420, "height": 768})
        assert tab.eval_on_selector("#genes .scroll", "box => (box.scrollLeft = 999, box.scrollLeft)") > 100
        assert 0 < tab.locator("#listed td").first.bounding_box()["x"] < 30

        reader.choose("#list", "c")
        assert "d: the genes of c, k = 150" in reader.texts("heatmap")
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
