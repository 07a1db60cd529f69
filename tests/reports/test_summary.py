import io
from dataclasses import replace

import numpy as np
import pytest
from rich.console import Console

from featstab.benchmark.tables.schema import table
from featstab.errors import InputError
from featstab.reports import scope, summary
from featstab.reports.terminal import print_summary


def warnings_of(results, k=None):
    return results.summary(k).set_index("selector")["warnings"].to_dict()


def findings_of(results):
    (overview,) = summary.overviews(results, results.summary())
    return " ".join(overview.findings)


def printed(results, width=80):
    text = io.StringIO()
    print_summary(results, Console(file=text, width=width, color_system=None))
    return text.getvalue()


def test_each_trap_raises_its_own_warning_and_keeps_the_selector_out_of_the_finding(make_results, change):
    names = ("good", "blind", "tied", "lucky", "dull", "broken", "absent")
    results = make_results(selectors=names, failed=("broken",), skipped=("absent",), patients=("dull",))
    change(results.stability, "good", null=0.8, tied=0.5)
    change(results.stability, "blind", null=0.81)
    change(results.stability, "tied", tied=0.51)
    change(results.performance, "good", value=0.79)
    change(results.performance, "lucky", value=0.78)  # random genes: 0.70, with a margin of 0.082
    change(results.models, "dull", learned=False)
    assert warnings_of(results) == {
        "good": "",
        "blind": "stable without the labels",
        "tied": "mostly ties",
        "lucky": "no better than random genes",
        "dull": "model did not learn",
        "broken": "failed",
        "absent": "skipped",
    }
    assert findings_of(results).endswith("more predictive than random genes: good.")
    for selector, warning in warnings_of(results).items():
        assert (f"! {warning}: {selector}\n" in printed(results)) == bool(warning)
    assert "broken on golub failed in 1 of 4 fits: ValueError: broken broke" in printed(results)


def test_an_excess_within_noise_is_not_called_stable(make_results):
    results = make_results()
    results.stability["excess"] = 0.19
    assert findings_of(results).startswith("No selector is both")


def test_on_a_task_too_easy_for_any_list_to_win_nobody_is_called_predictive(make_results, change):
    results = make_results()
    results.performance[["value", "random", "random_margin"]] = 1.0, 0.95, 0.06
    change(results.performance, "sam", value=0.9)
    assert warnings_of(results) == {"limma": "", "rf_gini": "", "sam": "no better than random genes"}
    assert "Random genes reach an accuracy of 0.95, which leaves too little room" in findings_of(results)
    assert "more predictive" not in findings_of(results)


def test_keeping_all_genes_is_not_blamed_for_equalling_random_genes(make_results):
    results = make_results()
    results.performance["value"] = results.performance["random"]
    assert set(warnings_of(results, "all").values()) == {""}
    assert set(warnings_of(results, 10).values()) == {"no better than random genes"}


def test_a_missing_control_is_said_and_never_counted_as_passed(make_results):
    assert findings_of(make_results(permutations=0)).startswith("No shuffled-label control:")
    untested = replace(make_results(), performance=table("performance"))
    assert findings_of(untested).startswith("No held-out comparison with random genes:")


def test_rows_carry_the_tables_numbers_with_the_highest_excess_first(make_results):
    results = make_results(selectors=("a", "b", "c", "broken"), failed=("broken",))
    rows = results.summary(10)
    expected = results.stability.query("k == 10 and measure == 'nogueira'").nlargest(3, "excess")
    assert rows["selector"].tolist() == [*expected["selector"], "broken"]
    np.testing.assert_array_equal(rows["stability"], [*expected["value"], np.nan])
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
    assert "sam (own size, about 7)" in printed(results)


def test_a_selector_that_the_suite_kept_off_a_dataset_has_no_row_there(make_results):
    results = make_results({"a": 100, "b": 100})
    results = replace(results, fits=results.fits.query("not (dataset == 'b' and selector == 'sam')"))
    assert results.summary().groupby("dataset").size().to_dict() == {"a": 3, "b": 2}


def test_a_narrow_dataset_opens_at_its_nearest_size_that_selects_something(make_results):
    results = make_results({"wide": 200, "narrow": 45})
    assert scope.headline_sizes(results) == {"wide": 50, "narrow": 10}
    with pytest.raises(InputError, match="narrow was not run at k = 50; it has 10, 45"):
        results.summary(50)


def test_datasets_are_tallied(make_results):
    results = make_results({"a": 100, "b": 100}, failed=("sam",))
    results.stability.loc[results.stability.eval("dataset == 'a' and selector == 'limma'"), "null"] = 0.9
    assert summary.across_datasets(results.summary()).endswith("rf_gini on 2; limma on 1; sam on none.")


def test_the_terminal_shows_names_as_text_and_every_figure_in_80_columns(hostile):
    assert "[bold red]x[/]\\x1b[2J" in printed(hostile, 200)
    text = printed(hostile)
    assert "\x1b" not in text and "…" not in text
    assert all(f"{value:.2f}" in text for value in hostile.summary()["excess"].dropna())
    assert "not what a new cohort would give" in " ".join(text.split())


def test_the_notebook_view_escapes_names(hostile):
    html = hostile._repr_html_()
    assert "&lt;/script&gt;" in html and not any(tag in html for tag in ("<script", "<img", "<b>broken"))
    assert "a_b%" in repr(hostile)
