import base64
import gzip
import json
from dataclasses import replace
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import vl_convert
from scipy import stats

from featstab.benchmark.tables.files import DERIVED
from featstab.benchmark.tables.schema import table
from featstab.benchmark.verdict import add_verdict
from featstab.reports import figures
from featstab.reports.data import ReportData
from featstab.reports.figures import layout, style
from featstab.reports.figures.renderer import render
from featstab.reports.html import page, payload
from featstab.reports.html.report import write_report
from featstab.reports.results import Results
from featstab.support.errors import InputError

ALL = {"overview", "tradeoff", "replication", "stability", "accuracy", "inter", "pair", "intra", "seed"}
EVERY = ("limma", "sam", "rf_gini")


def chart(results, name, k=None, dataset=None, **view):
    return figures.named_chart(results, name, k, dataset, view)


def drawn(spec):
    return pd.DataFrame(spec["datasets"]["rows"])


@pytest.mark.parametrize(
    ("options", "absent"),
    [
        ({"selectors": ("sam",), "sizes": (10,)}, {"inter", "pair", "seed"}),
        ({"sizes": ("all",)}, {"overview", "tradeoff", "replication", "stability"}),
        ({"halves": 0}, {"replication"}),
        (
            {"halves": 0, "permutations": 0, "repeats": 0, "selectors": ("rf_gini",)},
            {"tradeoff", "replication", "inter", "pair", "seed"},
        ),
        ({"own_size": ("sam",), "selectors": ("sam",), "disjoint": True}, {"inter", "pair", "seed"}),
        ({"failed": EVERY}, ALL),
    ],
    ids=[
        "one selector and size",
        "all genes",
        "no halves",
        "no control or list",
        "own size in pairs",
        "all failed",
    ],
)
def test_a_missing_piece_takes_only_its_own_figures_away(make_results, options, absent):
    data = ReportData.of(make_results(**options))
    rows = figures.all_rows(data)
    charts = dict(figures.headline_charts(data, rows))
    assert {stem.split("/")[-1] for stem in charts} == ALL - absent
    for spec in charts.values():
        assert b"NaN" not in render(spec, ("svg",))["svg"]
    assert "40 samples" in page.report_html(data, rows)


def test_without_performance_or_a_chance_level_no_note_speaks_of_them(make_results):
    results = replace(make_results(permutations=0), performance=table("performance"))
    results.stability["chance"] = results.similarity["chance"] = np.nan
    assert set(figures.all_rows(ReportData.of(results))) - {"heatmap", "gene"} == ALL - {
        "accuracy",
        "tradeoff",
    }
    assert chart(results, "stability")["title"]["subtitle"] == ["Band: 95% interval."]
    assert not any("Random" in line for line in chart(results, "inter")["title"]["subtitle"])


def test_the_report_saves_each_figure_three_ways_and_clears_only_its_own_files(make_results, folder):
    results = make_results(selectors=("sam",), sizes=(10,))
    write_report(results, folder)
    names = ALL - {"inter", "pair", "seed"}
    pictures = {f"figures/golub/{name}.{ending}" for name in names for ending in ("svg", "png", "pdf")}
    assert folder.owned() == pictures | {f"tables/selectors.{ending}" for ending in ("csv", "md", "tex")} | {
        "report.html",
        "summary.csv",
        "summary.md",
        "summary.tex",
    }
    excess = f"{results.summary()['excess'][0]:.2f}"
    assert all(excess in (folder.path / name).read_text() for name in ("summary.md", "summary.tex"))
    (folder.path / "summary.docx").touch()
    folder.prune(DERIVED)
    left = {path.name for path in folder.path.rglob("*.*") if folder.store not in path.parents}
    assert left == {"summary.docx", "featstab-outputs.json"}
    write_report(results, folder)
    assert (folder.path / "report.html").exists()


def test_results_give_every_figure_as_a_valid_altair_chart(make_results):
    results = make_results({"a": 60, "b": 60}, patients=("sam",))
    for name in figures.all_rows(ReportData.of(results)):
        assert results.chart(name, k=10, dataset="b").datasets["rows"]
    assert set(drawn(chart(results, "intra", dataset="a", selector="sam"))["selector"]) == {"sam"}
    with pytest.raises(InputError, match='unknown measure "dice"'):
        results.chart("inter", dataset="a", measure="dice")
    with pytest.raises(InputError, match='option of the figure "overview"'):
        results.chart("overview", dataset="a", selector="sam")


def test_the_heatmap_shows_the_tables_values_with_chance_ties_and_consensus(make_results):
    results = make_results()
    results.similarity.loc[
        results.similarity.eval("selector_a == 'limma' and selector_b == 'sam'"), "tied"
    ] = 0.6
    matrix = results.matrix(k=10).rename(index={"rf_gini": "rf_gini †"}, columns={"rf_gini": "rf_gini †"})
    spec = chart(results, "inter", 10)
    assert all(
        cell.value == pytest.approx(matrix.loc[cell.row, cell.column]) for cell in drawn(spec).itertuples()
    )
    shown = set(ElementTree.fromstring(render(spec, ("svg",))["svg"]).itertext())
    assert {f"{matrix.loc['limma', 'sam']:.2f}*", "rf_gini †"} <= shown
    assert "Random lists would score 0.05. * Mostly ties. † Consensus of repeated fits." in shown


@pytest.mark.parametrize("name", ["overview", "tradeoff", "replication", "stability", "accuracy"])
def test_the_axes_hold_intervals_and_chance_lines_far_from_the_points(make_results, name):
    def shares(group):
        """The position of each point and rule, as a share of its plot's width and height."""
        for mark in group["items"]:
            for item in mark["items"]:
                if mark["marktype"] == "group":
                    yield from shares(item)
                elif mark["role"] == "mark" and mark["marktype"] in ("symbol", "rule"):
                    for key, side in (("x", "width"), ("x2", "width"), ("y", "height"), ("y2", "height")):
                        yield item.get(key, 0) / group[side]

    results = make_results()
    results.performance["random"], results.stability["ci_low"] = 0.3, -0.4
    results.replication["low"] = -0.4
    (root,) = vl_convert.vegalite_to_scenegraph(chart(results, name))["scenegraph"]["items"]
    positions = list(shares(root))
    assert min(positions) >= 0 and 0.9 < max(positions) <= 1


def test_selectors_that_agree_are_drawn_side_by_side(make_results):
    results, family = make_results(selectors=tuple("abcde"), sizes=(50,)), np.array([0, 1, 0, 1, 0])
    pairs = results.similarity
    is_akin = pairs["selector_a"].isin(list("bd")) == pairs["selector_b"].isin(list("bd"))
    pairs["value"] = np.where(is_akin, 0.9, 0.1)
    order = drawn(chart(results, "inter")).groupby("row")["y"].first().to_numpy()
    assert np.count_nonzero(np.diff(family[np.argsort(order)])) == 1


def test_many_resamples_are_cut_with_a_note_while_the_mean_covers_all(make_results):
    results = make_results(selectors=("sam",), sizes=(10,), splits=14)
    spec = chart(results, "intra")
    mean = results.similarity.query("measure == 'overlap'")["value"].mean()
    assert len(drawn(spec)) == 45 and set(drawn(spec)["panel"]) == {f"sam (mean {mean:.2f})"}
    assert "The first 10 of 14 fits" in " ".join(spec["title"]["subtitle"])
    in_pairs = drawn(chart(make_results(splits=6, disjoint=True), "intra"))
    assert in_pairs.pivot(index="row", columns="column", values="value").notna().to_numpy().sum() == 3 * 3


def test_mean_ranks_leave_out_a_selector_that_a_dataset_lacks(make_results):
    results = make_results({"x": 60, "y": 60}, selectors=tuple("abcd"), sizes=(10,))
    merit = {"xa": 0.9, "xb": 0.5, "xc": 0.5, "xd": 1, "ya": 0.3, "yb": 0.8, "yc": 0.1, "yd": np.nan}
    rows = results.replication
    rows["earned"] = (rows["dataset"] + rows["selector"]).map(merit)
    spec = chart(Results.of(add_verdict(results)), "critical_earned", 10)
    assert drawn(spec).set_index("selector")["rank"].dropna().to_dict() == {"a": 1.5, "b": 1.75, "c": 2.75}
    assert spec["title"]["subtitle"][-1].endswith(": d.")


def test_a_chart_is_resized_and_recoloured_and_the_next_one_is_as_before(make_results):
    def picture(name, **style):
        svg = render(figures.named_chart(results, name, None, None, {}, **style), ("svg",))["svg"].decode()
        size = ElementTree.fromstring(svg).attrib
        return svg, np.array([float(size["width"]), float(size["height"])])

    results = Results.of(add_verdict(make_results(), "sam"))
    changed, size = picture("overview", width=270, height=157, colours={"sam": "crimson"})
    usual, usual_size = picture("overview")
    # It has two panels of 170 x 57 pixels.
    np.testing.assert_allclose(size - usual_size, [200, 100], atol=6)
    assert "crimson" in changed and style.COLOURS[0] in changed and style.COLOURS[1] not in changed
    assert "crimson" not in usual and style.COLOURS[1] in usual
    assert "teal" in picture("stability", colours=["teal"])[0]
    assert 'fill="rgb(255, 0, 0)"' in picture("heatmap", colours=["lime", "black", "red"], height=300)[0]
    for name, wrong, message in [
        ("overview", {"colours": {"lima": "red"}}, 'did you mean "limma"'),
        ("inter", {"colours": {"sam": "red"}}, "give colours a list"),
        ("overview", {"colours": {"sam": "crimsn"}}, 'did you mean "crimson"'),
        ("inter", {"colours": ["#fff", "#12345"]}, 'colour "#12345"'),
        ("inter", {"width": 0}, "above 0"),
    ]:
        with pytest.raises(InputError, match=message):
            picture(name, **wrong)


def test_a_gene_is_drawn_by_its_symbol_as_its_best_probe(make_results):
    results = make_results(sizes=(10,))
    best = results.signatures.query(
        f"selector == '{results.summary()['selector'][0]}' and symbol != ''"
    ).iloc[0]
    assert drawn(chart(results, "gene", gene=best["symbol"].lower()))["gene"].tolist() == [best["feature"]]


@pytest.mark.parametrize(
    ("halves", "value", "low", "control", "merit", "interval"),
    [
        (3, "replication", "replication_low", "decoy", "earned", "90%"),
        (0, "stability", "ci_low", "null", "excess", "95%"),
    ],
)
def test_the_overview_and_the_tradeoff_go_by_replication_where_there_is_any(
    make_results, halves, value, low, control, merit, interval
):
    results = make_results(halves=halves)
    summary, overview, tradeoff = results.summary(), chart(results, "overview"), chart(results, "tradeoff")
    np.testing.assert_allclose(drawn(overview)[["value", "low", "control"]], summary[[value, low, control]])
    np.testing.assert_allclose(drawn(tradeoff)["merit"], summary[merit])
    note = " ".join(overview["title"]["subtitle"] + tradeoff["title"]["subtitle"])
    assert note.count("Bars") == 1 and f"Bars: {interval} interval" in note
    assert "Dotted: random genes" in note and "error" not in note


def test_each_datasets_axes_name_its_own_metric(make_results):
    results = make_results({"a": 60, "b": 60}, sizes=(10,))
    results.manifest.metrics["b"] = "c_index"
    results.performance.loc[results.performance.eval("dataset == 'b' and metric == 'auc'"), "metric"] = (
        "c_index"
    )
    for name in ("overview", "tradeoff", "accuracy"):
        a, b = (str(chart(results, name, dataset=dataset)) for dataset in "ab")
        assert "Prediction: balanced accuracy" in a and "Prediction: concordance" in b and "balanced" not in b


def test_the_heatmap_scales_each_gene_of_the_recommended_list_and_a_gene_shows_each_sample(make_results):
    def items(kind, group):
        for mark in group["items"]:
            if mark["marktype"] == "group":
                yield from (found for item in mark["items"] for found in items(kind, item))
            elif (mark["marktype"], mark["role"]) == (kind, "mark"):
                yield pd.DataFrame(mark["items"])

    def scene(name, **view):
        return vl_convert.vegalite_to_scenegraph(chart(results, name, **view))["scenegraph"]["items"][0]

    results = make_results(sizes=(10,))
    listed = results.signatures.query(f"selector == '{results.summary()['selector'][0]}' and not tied")
    lines = results.gene_values.set_index("feature")["values"]
    # The genes that go down come first, each group by rank.
    genes = listed.assign(up=listed["effect"] > 0).sort_values(["up", "rank"])["feature"]
    values = np.array([line.split() for line in lines[genes]], dtype=float)
    classes, cells = items("rect", scene("heatmap"))
    assert (classes.sort_values("x")["fill"] == classes["fill"][0]).tolist() == [True] * 25 + [False] * 15
    rgb = cells["fill"].str.extractall(r"(\d+)")[0].astype(int).unstack()
    redness = cells.assign(red=rgb[0] - rgb[2]).pivot(index="y", columns="x", values="red").to_numpy()
    assert np.corrcoef(redness.ravel(), stats.zscore(values, axis=1).ravel())[0, 1] > 0.98
    (points,) = items("symbol", scene("gene", gene=genes.iloc[3]))
    assert np.corrcoef(points["y"], values[3])[0, 1] == pytest.approx(-1)
    assert points["x"][:25].max() < points["x"][25:].min()


def test_many_datasets_get_only_their_overviews_saved_unless_every_figure_is_asked_for(make_results):
    data = ReportData.of(make_results(dict.fromkeys("abcdef", 60), ("sam", "limma"), sizes=(50,)))
    rows = figures.all_rows(data)
    across = {f"figures/{name}" for name in ("pair", "critical_earned", "critical_performance", "families")}
    assert {*dict(figures.headline_charts(data, rows))} == across | {
        f"figures/{name}/overview" for name in "abcdef"
    }
    assert {"figures/f/intra", "figures/f/heatmap"} < {*dict(figures.headline_charts(data, rows, True))}


def test_a_path_is_laid_out_as_a_straight_line_of_equal_steps():
    position = layout.layout(6, np.array([(node, node + 1) for node in range(5)]))
    np.testing.assert_allclose(np.linalg.norm(position - position[0], axis=1), np.arange(6), atol=0.1)


def test_a_patient_is_found_with_or_without_their_class(make_results):
    results = make_results(patients=("sam",))
    for name in ("patient g1", "patient g1 (AML)"):
        assert set(drawn(chart(results, "subnetwork", patient=name))["patient"]) == {"patient g1 (AML)"}


def test_a_patient_without_any_edge_is_still_drawn(make_results):
    spec = chart(replace(make_results(patients=("sam",)), edges=table("edges")), "subnetwork")
    assert len(drawn(spec)) == 10 and "No two are neighbours." in " ".join(spec["title"]["subtitle"])


def test_twenty_selectors_each_have_their_own_mark_and_line(make_results):
    marks = style.selector_marks(
        ReportData.of(make_results(selectors=[f"s{n}" for n in range(20)], sizes=(10,)))
    )
    colours, shapes, dashes = (
        marks[channel]["scale"]["range"] for channel in ("color", "shape", "strokeDash")
    )
    assert (
        len(set(zip(colours, shapes, strict=True)))
        == len(set(zip(colours, map(tuple, dashes), strict=True)))
        == 20
    )


@pytest.mark.parametrize(
    "vision",  # Viénot, Brettel and Mollon's (1999) projections of linear RGB
    [
        [[0.11238, 0.88762, 0], [0.11238, 0.88762, 0], [0.00401, -0.00401, 1]],
        [[0.29275, 0.70725, 0], [0.29275, 0.70725, 0], [-0.02234, 0.02234, 1]],
    ],
    ids=["protanopia", "deuteranopia"],
)
def test_without_red_or_green_vision_the_colours_lie_as_far_apart_as_okabe_and_itos(vision):
    def closest(colours):
        rgb = np.array([list(bytes.fromhex(colour[1:])) for colour in colours]) / 255
        seen = (rgb**2.2 @ np.transpose(vision)).clip(0) ** (1 / 2.2)
        return min(np.linalg.norm(a - b) for a, b in combinations(seen, 2))

    usual = ("#1f77b4", "#ff7f0e", "#2ca02c", "#d62728", "#9467bd", "#8c564b", "#e377c2", "#7f7f7f")
    okabe_ito = ("#000000", "#E69F00", "#56B4E9", "#009E73", "#F0E442", "#0072B2", "#D55E00", "#CC79A7")
    assert closest(style.COLOURS) >= closest(okabe_ito) > closest(usual)


def test_the_gene_table_drops_the_longest_lists_first_but_keeps_the_headline(make_results, monkeypatch):
    monkeypatch.setattr(payload, "GENE_ROWS", 3 * (50 + 10 + 19))
    rows = payload.gene_rows(ReportData.of(make_results(sizes=(10, 20, 50, 100, "all"))))
    assert rows.groupby("k").size().to_dict() == {10: 30, 50: 150}


def test_confirmation_opens_the_overview_and_has_a_diagram_but_old_results_say_nothing_of_it(make_results):
    new, old = (make_results({"a": 80, "b": 80}, sizes=(50,), confirmed=each) for each in (True, False))
    spec = figures.named_chart(new, "overview", 50, "a", {})
    assert len(spec["hconcat"]) == 3 and "Genes confirmed" in str(spec["hconcat"][0])
    assert drawn(spec)["confirmed"].tolist() == pytest.approx(new.summary(50, "a")["confirmed"].tolist())
    ranks = new.confirmation.pivot(index="dataset", columns="selector", values="value").rank(
        axis=1, ascending=False
    )
    rows = drawn(figures.named_chart(new, "critical_confirmed", None, None, {})).dropna(subset="rank")
    assert rows.set_index("selector")["rank"].to_dict() == ranks.mean().to_dict()
    assert len(figures.named_chart(old, "overview", 50, "a", {})["hconcat"]) == 2
    assert "counted as confirmed" in new.methods() and "confirm" not in old.methods() + repr(old)


@pytest.mark.parametrize(("sign", "words"), [(1, "AML less that of ALL"), (-1, "ALL less that of AML")])
def test_the_gene_table_says_which_way_the_effects_run(make_results, sign, words):
    results = make_results(sizes=(10,))
    results.signatures["highest"] = np.where(sign * results.signatures["effect"] > 0, "AML", "ALL")
    content = json.loads(gzip.decompress(base64.b64decode(payload.payload(ReportData.of(results), {}, {}))))
    assert words in content["datasets"][0]["effect"]
