import io
import re
from dataclasses import replace

import numpy as np
import pytest
from rich.console import Console

from featstab.benchmark.tables import scope
from featstab.benchmark.verdict import add_verdict
from featstab.reports.data import ReportData
from featstab.reports.overview import overviews
from featstab.reports.terminal import print_summary
from featstab.support.errors import InputError


def printed(results, width=80):
    text = io.StringIO()
    print_summary(results, Console(file=text, width=width, color_system=None))
    return text.getvalue()


def test_the_first_screen_is_the_verdict_and_then_the_genes_that_come_back(make_results):
    results = make_results(selectors=("a", "b", "broken"), failed=("broken",))
    best, text = results.summary().iloc[0], printed(results, 200)
    genes = round(50 * (best["replication"] + (1 - best["replication"]) * 50 / 200))
    assert best["recommended"] and f"Use {best['selector']}." in text and f"About {genes} (" in text
    assert text.index("Use ") < text.index("Accuracy") and "Stability" not in text
    assert re.search(rf"^{best['selector']} +{genes} \(", text, re.MULTILINE)
    assert "broken on golub failed in 1 of 4 fits: ValueError" in text


def test_without_halves_the_resamples_are_shown_and_nobody_is_recommended(make_results):
    results = make_results(halves=0)
    assert not results.summary()["recommended"].any() and results.summary()["excess"].is_monotonic_decreasing
    assert "without a count of the genes that come back" in printed(results, 200) and "Stability" in printed(
        results
    )


def test_rows_carry_the_tables_numbers_with_the_most_earned_first(make_results):
    results = make_results(selectors=("a", "b", "c", "broken"), failed=("broken",))
    rows = results.summary(10)
    expected = results.replication.query("k == 10 and samples == 40").nlargest(3, "earned")
    assert rows["selector"].tolist() == [*expected["selector"], "broken"]
    np.testing.assert_array_equal(rows["replication"], [*expected["value"], np.nan])
    accuracy = results.performance.query("k == 10 and metric == 'balanced_accuracy'").set_index("selector")
    np.testing.assert_array_equal(rows["balanced_accuracy"], accuracy["value"].reindex(rows["selector"]))


def test_a_selector_of_its_own_size_stands_beside_the_others_at_every_size(make_results):
    results = make_results(own_size=("sam",))
    assert scope.sizes(results) == {"golub": [10, 50, 200]}
    for k in (10, 50):
        assert results.summary(k).set_index("selector")["size"].to_dict() == {
            "limma": k,
            "rf_gini": k,
            "sam": 7,
        }
    assert "sam (own size, about 7)" in printed(results, 100)


def test_a_selector_that_the_suite_kept_off_a_dataset_has_no_row_there(make_results):
    results = make_results({"a": 100, "b": 100})
    results = add_verdict(
        replace(results, fits=results.fits.query("not (dataset == 'b' and selector == 'sam')"))
    )
    assert results.summary().groupby("dataset").size().to_dict() == {"a": 3, "b": 2}


def test_a_narrow_dataset_opens_at_its_nearest_size_that_selects_something(make_results):
    results = make_results({"wide": 200, "narrow": 45})
    assert scope.headline_sizes(results) == {"wide": 50, "narrow": 10}
    with pytest.raises(InputError, match="narrow was not run at k = 50; it has 10, 45"):
        results.summary(50)


def test_the_terminal_shows_names_as_text_and_every_figure_in_80_columns(hostile):
    assert "[bold red]x[/]\\x1b[2J" in printed(hostile, 200)
    text = printed(hostile)
    assert "\x1b" not in text and "…" not in text
    assert all(f"{value:.2f}" in text for value in hostile.summary()["random"].dropna())


def test_the_notebook_view_escapes_names(hostile):
    html = hostile._repr_html_()
    assert "&lt;/script&gt;" in html and not any(tag in html for tag in ("<script", "<img", "<b>broken"))
    assert "a_b%" in repr(hostile)


@pytest.mark.parametrize(("k", "halves"), [(50, 3), (500, 3), (50, 0), (2000, 0)])
def test_the_first_table_fits_80_columns_with_every_figure(make_results, k, halves):
    selectors = ("limma", "stability_selection", "broken")
    results = make_results({"d": 2500}, selectors, (k,), failed=("broken",), halves=halves, confirmed=True)
    text, row = printed(results), results.summary().set_index("selector").loc["limma"]
    assert "broken on d failed" in text and "90% interval" in text
    assert re.search(rf"^limma +{round(k * row['confirmed'])} .* 0\.70 *$", text, re.MULTILINE)
    assert f"({np.floor(k * row['confirmed_low']):.0f} to {np.ceil(k * row['confirmed_high']):.0f})" in text


def test_a_run_fits_one_screen_and_ends_with_the_leading_genes_by_class(make_results):
    results = make_results(selectors=tuple("abcdef"), confirmed=True)
    genes = results.signatures
    genes["highest"] = np.where(genes["effect"] > 1.5, "AML", "ALL")
    lines = [line.strip() for line in printed(results, 100).splitlines()]
    best = results.summary()["selector"].iloc[0]
    first = genes.query("k == 50 and selector == @best").head(10)
    assert len(lines) <= 30 and lines[-3] == f"The first 10 genes of {best}"
    for gene in first.itertuples():
        (line,) = (line for line in lines if line.startswith(f"- Higher in {gene.highest}: "))
        assert (gene.symbol or gene.feature) in re.split("[, ]", line)


def test_without_a_signal_no_genes_are_put_forward(make_results):
    results = make_results(halves=0, confirmed=True)
    assert "The first 10 genes" in printed(results)
    text = printed(add_verdict(replace(results, datasets=results.datasets.assign(signal=0.4))))
    assert "no detectable signal" in text and "The first" not in text and "would confirm" not in text


def test_a_list_of_all_genes_has_only_the_columns_of_its_prediction(make_results):
    (overview,) = overviews(ReportData.of(make_results(sizes=("all",))))
    assert [table.headings[1:-1] for table in overview.tables] == [["Accuracy (AUC)", "Random genes"]]


@pytest.mark.parametrize("judged", ["sam", None])
def test_many_cohorts_get_the_answer_and_one_table(make_results, judged):
    results = make_results({f"cohort{n}": 2000 for n in range(7)}, sizes=(50,), confirmed=True)
    results = add_verdict(results, judged)
    results.manifest.notices.clear()
    comparison, text = results.manifest.headline_comparison, printed(results, 200)
    assert len(text.splitlines()) <= 30 and text.count("Selector") == 1
    assert text.index(comparison.sentences[0]) < text.index("Selector")
    assert ("Where sam is furthest behind" if judged else "- cohort6: Use ") in text
    confirmed = results.confirmation.pivot(index="dataset", columns="selector", values="value")
    first, rival = comparison.order[:2]
    ahead = (confirmed[first] > confirmed[rival] + 0.005).sum()
    assert re.search(rf"^{rival} +{confirmed[rival].mean():.0%} \({ahead} of 7\)", text, re.MULTILINE)


def test_only_the_notices_of_the_standard_cohorts_are_kept_off_the_screen(make_results):
    results = make_results({"alon": 80, "mine": 80}, sizes=(50,))
    results.manifest.suite["datasets"][0]["collection"] = "alon"
    assert "mine: Values were" in printed(results) and "alon: Values were" not in printed(results)


@pytest.mark.parametrize("ran_on", [["b"], []])
def test_a_comparison_shows_no_dataset_on_which_the_judged_selector_has_no_result(make_results, ran_on):
    results = make_results({"a": 80, "b": 80, "c": 80}, sizes=(50,))
    stability = results.stability.query("selector != 'sam' or dataset in @ran_on")
    text = printed(add_verdict(replace(results, stability=stability), "sam"), 200)
    assert text.count("Selector") == text.count("► sam") == len(ran_on)
    assert "No verdict on a" in text and "0 cohorts" not in text
