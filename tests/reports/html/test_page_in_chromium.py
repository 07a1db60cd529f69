import re
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import pandas as pd
import pytest

import featstab
from featstab.benchmark.tables import scope
from featstab.benchmark.tables.schema import table
from featstab.benchmark.verdict import add_verdict
from featstab.reports.text import printable

# A4 less its margins of 12 mm, in CSS pixels.
PAPER = round((210 - 24) / 25.4 * 96)


def test_the_page_reads_verdict_genes_selectors_details_and_has_contents(opened, make_results):
    results = make_results(selectors=("limma", "sam", "z"), failed=("z",))
    with opened(results, only=("overview",)) as reader:
        tab = reader.tab
        order = ["verdict", "genes", "selectors", "details", "notices", "methods"]
        assert tab.eval_on_selector_all("main > section", "all => all.map(each => each.id)") == order
        assert tab.eval_on_selector_all("nav a", "all => all.map(each => each.hash.slice(1))") == order
        finding = next(each for each in results.manifest.findings if each.k == 50)
        sentence, rows = tab.locator(".finding strong:visible"), tab.locator(".overview:visible table")
        assert sentence.inner_text() == finding.sentences[0] and sentence.inner_text().startswith("Use ")
        assert (
            sentence.bounding_box()["y"]
            < rows.bounding_box()["y"]
            < tab.locator("#listed").bounding_box()["y"]
            < 768
        )
        assert "moderated t" in rows.inner_text() and rows.locator("mark").inner_text() == "failed"

        tab.click("nav a[href='#methods']")
        assert tab.locator("#copy").bounding_box()["y"] < 768 and "#" not in tab.url
        tab.keyboard.press("Tab")
        tab.keyboard.press("Enter")
        tab.focus("#search")
        tab.keyboard.press("Control+V")
        assert tab.input_value("#search").startswith("Feature selection was benchmarked")
        assert "Smyth" in tab.input_value("#search") and tab.inner_text("#methods .said") == "Copied."


def test_the_controls_change_what_is_drawn_and_live_in_the_address(opened, make_results):
    results = add_verdict(
        make_results({"a": 200, "a: b": 40}, (*"wxy",), stochastic=("x",), confirmed=True), "w"
    )

    def shows_matrix(**view):
        matrix = results.matrix(**view).to_numpy()
        return {f"{value:.2f}" for value in matrix[matrix < 1]} <= set(reader.texts("inter"))

    def state():
        return [tab.input_value(menu) for menu in ("#dataset", "#k", "#measure")]

    def shows_stability(dataset, k, measure):
        rows = results.stability.query("dataset == @dataset and k == @k and measure == @measure")
        return {row[1] for row in reader.table("#table_stability table")[1:]} == {
            f"{v:.2f}" for v in rows["value"]
        }

    with opened(results, only=("overview", "inter", "stability", "pair", "intra", "families")) as reader:
        tab = reader.tab
        assert tab.locator(".overview:visible h2").all_inner_texts() == ["a: top 50 genes"]
        assert shows_matrix(dataset="a", k=50) and shows_stability("a", 50, "nogueira")
        assert not tab.locator("details svg").count(), "a folded figure is not drawn"

        reader.choose("#dataset", "a: b")
        assert tab.locator("#k option").all_inner_texts() == ["10", "all (40)"]
        assert tab.locator(".overview:visible h2").all_inner_texts() == ["a: b: top 10 genes"]
        reader.unfold("stability", "pair", "intra", "families")
        reader.choose("#measure", "kuncheva")
        assert "Stability (Kuncheva)" in reader.texts("stability") and shows_stability("a: b", 10, "kuncheva")
        assert "shows overlap" in tab.inner_text("#inter .said") and tab.is_visible("#other-measure")
        assert "shows Nogueira" in tab.text_content("#cohorts_excess .said")
        reader.choose("#measure", "jaccard")
        assert shows_matrix(dataset="a: b", k=10, measure="jaccard")
        assert not shows_matrix(dataset="a: b", k=10)
        for figure in ("stability", "pair", "intra", "families"):
            assert "Jaccard" in " ".join(reader.texts(figure)), figure
        reader.choose("#pair [data-key=other]", "y")
        reader.choose("#intra [data-key=selector]", "x")

        tab.reload()
        reader.wait()
        assert state() == ["a: b", "10", "jaccard"] and shows_matrix(dataset="a: b", k=10, measure="jaccard")
        assert {"Agreement of ► w with y", "a: b (40 / 40 / 2)"} <= set(reader.texts("pair"))
        name, picture = reader.save("#intra [data-ending=svg]")
        assert name == "intra_a-b_k10_jaccard_x.svg" and re.findall(r">(\w) \(mean", picture) == ["x"]
        for _ in range(5):
            tab.go_back()
            reader.wait()
        assert state() == ["a", "50", "nogueira"] and shows_matrix(dataset="a", k=50)

        tab.goto(tab.url + "#dataset=gone&k=7&measure=none&list=nobody&gene=nothing&open=no")
        reader.wait()
        assert state() == ["a", "50", "nogueira"]
        reader.choose("#k", "200")
        assert "These results have it for the top 10, 50 genes" in tab.inner_text("#overview")
        listed = results.signatures.query("dataset == 'a' and k == 10")["feature"].iloc[0]
        assert list(reader.search(listed)) == [
            "Measured; signatures.csv says whether it was chosen at this size"
        ]


def test_the_headers_menus_and_a_click_on_a_gene_keep_the_readers_place_and_focus(opened, make_results):
    results = make_results({"a": 200, "b": 200}, sizes=(10, 50))
    with opened(results, only=("gene", "heatmap", "overview")) as reader:
        tab = reader.tab
        tab.click("nav a[href='#selectors']")
        place = tab.locator("#selectors").bounding_box()["y"]
        assert place == pytest.approx(tab.locator("header").bounding_box()["height"], abs=2)
        # At the shorter size, the gene table and the heatmap above are some 600 pixels shorter.
        for menu, key in (("#k", "ArrowUp"), ("#dataset", "ArrowDown"), ("#k", "ArrowDown")):
            tab.focus(menu)
            tab.keyboard.press(key)
            reader.wait()
            assert tab.locator("#selectors").bounding_box()["y"] == pytest.approx(place, abs=2)
        assert tab.inner_text(".overview:visible h2") == "b: top 50 genes"

        gene = tab.locator("#listed td button").nth(3)
        gene.press("Enter")
        reader.wait()
        assert gene.get_attribute("value") == tab.evaluate("document.activeElement.value")
        assert gene.get_attribute("value") in " ".join(reader.texts("gene"))


def test_on_a4_nothing_is_cut_off(opened, make_results):
    labels = [f"selector_with_a_name_{number}" for number in range(16)]
    results = make_results({"a": 60, "b": 60}, labels, sizes=(10,), splits=10, patients=labels[:1])
    with opened(results) as reader:
        tab = reader.tab
        reader.unfold("cohorts_tests_earned", "critical_earned", "intra", "subnetwork")
        tab.set_viewport_size({"width": PAPER, "height": 1000})
        assert reader.cut_off(PAPER), "on a screen this narrow, the wide tables scroll"
        sheets = re.findall(rb"/MediaBox \[0 0 (\d+)\.?\d* (\d+)", tab.pdf(prefer_css_page_size=True))
        assert len(sheets) > 5 and all(abs(int(w) - 595) < 2 and abs(int(h) - 842) < 2 for w, h in sheets)
        tab.emulate_media(media="print")
        tab.wait_for_selector("body.paper")
        assert not reader.cut_off(PAPER)
        script = "all => all.filter(box => box.scrollHeight > box.clientHeight + 1).length"
        assert tab.eval_on_selector_all(".scroll", script) == 0
        assert all(
            figure.bounding_box()["height"] < (297 - 24) / 25.4 * 96
            for figure in tab.locator("figure:visible").all()
        )
        assert tab.is_visible("#cohorts_tests_earned table")
        assert reader.table("#listed")[0][-16:] == results.summary(dataset="a")["selector"].tolist()


def test_in_a_frame_like_mlflows_nothing_is_clipped_and_saving_says_where_the_files_are(opened, make_results):
    results = make_results(selectors=("limma", "sam", "svm", "rf_gini", "x"), failed=("x",), splits=10)
    with opened(results, frame=640) as reader:
        frame = reader.page
        assert not {each for each in reader.cut_off(640) if not each.endswith(("listed", "genes"))}
        assert frame.evaluate("document.documentElement.scrollWidth <= innerWidth")
        reader.choose("#k", "10")
        assert "top 10 genes" in frame.inner_text(".overview:visible h2")
        frame.click("#inter [data-ending=png]")
        frame.click("#csv")
        assert "figures/" in frame.inner_text("#inter .said") and "signatures.csv" in frame.inner_text(
            "#genes .said"
        )


def test_names_stay_text(opened, hostile):
    with opened(hostile, frame=1300) as reader:
        frame = reader.page
        names = {printable(label) for label in scope.selectors(hostile)}
        assert set(frame.locator(".summary td b").all_text_contents()) == names
        short = {name for name in names - {"<b>broken"} if len(name) < 20}
        reader.unfold("tradeoff", "replication", "subnetwork", "table_seconds")
        assert short <= set(reader.table("#table_seconds table")[0])
        for figure in ("overview", "tradeoff", "replication"):
            assert short <= set(reader.texts(figure)), figure
        assert frame.locator("#inter .mark-rect path").count() >= 9 * 8
        assert reader.table("#listed")[1][1].endswith("</i>&\\x07")
        assert any("</i>&" in text for text in reader.texts("heatmap"))
        frame.locator("#subnetwork .mark-symbol path").first.hover(force=True)
        assert "=<i>" in frame.inner_text("#vg-tooltip-element")
        assert frame.locator("img, i, u, li b").count() == 0 and frame.evaluate("window.hacked") is None


def test_the_labels_of_a_dense_subnetwork_do_not_overprint(opened, make_results):
    genes = [f"{'WMG'[number % 3]}{number * 37}_at" for number in range(140)]
    rows = pd.DataFrame({"feature": genes, "rank": range(1, 141)})
    rows = rows.assign(dataset="golub", selector="sam", k=140, sample="p", label="ALL", relevance=1.0)
    edges = [
        {"dataset": "golub", "feature_a": genes[a], "feature_b": genes[b]}
        for a, b in combinations(range(140), 2)
        if a == b // 12 or (a < 40 and b < 40 and (a + b) % 3 == 0)
    ]
    results = replace(make_results(), subnetworks=table("subnetworks", rows), edges=table("edges", edges))
    with opened(results, only=("subnetwork",)) as reader:
        reader.unfold("subnetwork")
        script = "all => all.map(text => text.getBoundingClientRect().toJSON())"
        boxes = reader.tab.eval_on_selector_all("#subnetwork .mark-text.role-mark text", script)
    assert len(boxes) > 125
    for a, b in combinations(boxes, 2):
        assert (
            a["right"] <= b["left"]
            or b["right"] <= a["left"]
            or a["bottom"] <= b["top"]
            or b["bottom"] <= a["top"]
        )


def test_results_of_the_first_format_get_a_page_with_what_they_have(opened):
    results = featstab.load_results(Path(__file__).parents[2] / "released" / "format1")
    with opened(results) as reader:
        said = reader.tab.inner_text(".finding:visible")
        assert any(finding.sentences[0] in said for finding in results.manifest.findings)
        assert "do not record which genes were measured" in str(reader.search("NOTHING"))
        reader.search("")
        reader.unfold("tradeoff")
        assert "Stability (Nogueira)" in reader.texts("overview") and "Excess stability" in reader.texts(
            "tradeoff"
        )
        assert "(frequency)" in reader.tab.inner_text("#columns")
        headings, *rows = reader.table("#listed")
        assert rows and not {"Effect", "FDR"} & set(headings) and not reader.tab.locator("#gene").count()


def test_a_comparison_of_the_second_format_opens_with_its_answer_and_says_that_it_has_only_one_size(opened):
    results = featstab.load_results(Path(__file__).parents[2] / "released" / "format2")
    (answer,) = results.manifest.headline_comparison.by_dataset.values()
    with opened(results, only=()) as reader:
        assert reader.tab.inner_text(".comparison:visible").startswith(answer[0])
        reader.choose("#k", "5")
        assert "They have one for the top 10 genes" in reader.tab.inner_text(".comparison:visible")
        assert answer[0] not in reader.tab.inner_text("#verdict")


def test_a_run_in_which_every_fit_failed_still_has_a_page_that_says_so(opened, make_results):
    with opened(make_results(selectors=("sam",), failed=("sam",))) as reader:
        assert "ValueError: sam broke" in reader.tab.inner_text(".problems")
        assert not reader.tab.locator("figure").count()
