"""The page of a real run, for each kind of study, on a desktop and on a phone."""

import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import featstab
from featstab.benchmark.verdict import add_verdict
from featstab.reports.results import Results

QUICK = {"halves": 2, "permutations": 0, "random_sets": 2, "jobs": 1, "progress": False}
QUICK |= {"sizes": [5, 10], "headline_k": 10, "resampling": {"scheme": "kfold", "folds": 3}}


def shows(reader, selector, sentences):
    """Whether the visible element has all these sentences, of which there must be some."""
    text = reader.page.inner_text(f"{selector}:visible")
    return bool(sentences) and all(sentence in text for sentence in sentences)


def test_a_comparison_of_classes_opens_with_its_own_answer_at_each_size_and_marks_its_selector(opened):
    data = featstab.simulate(samples=30, features=60, informative=10, effect=2, seed=1)
    results = featstab.compare("anova", data, against=["limma", "variance"], **QUICK)
    with opened(results, only=("overview", "inter", "heatmap")) as reader:
        tab = reader.tab
        for comparison in results.manifest.comparisons:
            reader.choose("#k", str(comparison.k))
            first = tab.locator("#verdict h2:visible").first
            assert first.inner_text() == f"► anova against its rivals: top {comparison.k} genes"
            assert shows(reader, ".comparison", comparison.sentences)
            assert tab.locator(".answer:visible").count() == 1
        assert tab.inner_text(".summary:visible .judged b") == "► anova"
        for figure in ("overview", "inter"):
            assert {"► anova", "variance (control)"} <= set(reader.texts(figure))
        assert "simulated: the list of anova, top 10 genes" in reader.texts("heatmap")
        assert (
            tab.inner_text("#listed th.judged") == tab.inner_text("#table_stability .judged td") == "► anova"
        )
        reader.on_a_phone()
        warning = tab.locator(".summary:visible mark").first.bounding_box()
        assert warning["x"] + warning["width"] < tab.viewport_size["width"] / 2


def test_survival_names_its_time_and_event_and_its_curves_follow_the_size(opened):
    data = featstab.simulate(samples=60, features=40, outcome="survival", informative=10, seed=1)
    labels = pd.DataFrame({"os_months": data.y["time"], "status": np.where(data.y["event"], "Dead", "Alive")})
    data = featstab.load_dataset(data.X, labels.assign(age=np.linspace(40, 80, 60)), covariates=["age"])
    results = featstab.run(data, "cox", **QUICK)
    with opened(results, only=("survival", "covariates")) as reader:
        for k, rows in ((10, results.predictions), (5, results.other_predictions)):
            reader.choose("#k", str(k))
            high = rows[rows["score"] > rows.groupby("run")["score"].transform("median")]
            assert {
                f"data: risk groups by cox, top {k} genes",
                f"High risk: {len(high)} samples, {high['event'].sum():.0f} events",
                "Time in months (os_months)",
                "Share without the event (status: Dead)",
            } <= set(reader.texts("survival"))
        assert "0.5 is a coin toss, 1 is perfect" in reader.texts("covariates")
        assert reader.tab.locator("#covariates .mark-rule line[aria-label*='low']").count() == 3
        reader.on_a_phone()
    with opened(
        replace(results, other_predictions=results.other_predictions[:0]), only=("survival",)
    ) as reader:
        reader.choose("#k", "5")
        assert "have it for the top 10 genes" in reader.tab.inner_text("#survival .said")
        assert not reader.texts("survival")


def test_a_continuous_outcome_is_named_and_each_size_has_its_own_predictions(opened):
    data = featstab.simulate(samples=30, features=40, outcome="continuous", informative=10, seed=1)
    column = r'dose \"+datum.x+"<b>'
    results = featstab.run(featstab.load_dataset(data.X, data.y.to_frame(column)), "correlation", **QUICK)
    with opened(results, only=("observed",)) as reader:
        for k, rows in ((10, results.predictions), (5, results.other_predictions)):
            reader.choose("#k", str(k))
            shown = reader.numbers("#observed .mark-symbol.role-mark path", "predicted")
            assert sorted(shown) == pytest.approx(sorted(rows["score"]), abs=1e-3)
        assert f"Observed outcome ({column})" in reader.texts("observed")
        reader.on_a_phone()


def test_a_run_with_no_signal_says_so_first_and_again_above_its_genes(opened):
    results = featstab.run(featstab.simulate(30, 60, effect=0.001, seed=3), ["limma", "random"], **QUICK)
    finding = results.manifest.findings[-1]
    with opened(results, only=()) as reader:
        assert finding.case == "no signal" and shows(reader, ".answer", finding.sentences)
        assert "No signal was detected" in reader.tab.inner_text("#cautions")
        reader.on_a_phone()


def test_tables_across_cohorts_follow_the_size_mark_the_best_say_who_is_missing_and_are_saved(
    opened, make_results
):
    widths = {f"c{number}": 80 for number in range(17)} | {"small": 30}
    results = make_results(
        widths, ("a", "b", "mine"), sizes=(10, 50), stochastic=(), splits=2, confirmed=True
    )
    results.manifest.headline_k = 10
    results = Results.of(add_verdict(results, "mine"))
    with opened(results, only=("critical_earned",)) as reader:
        tab = reader.tab
        reader.unfold("critical_earned")
        for comparison in results.manifest.comparisons:
            reader.choose("#k", str(comparison.k))
            assert shows(reader, ".comparison", comparison.sentences)
            assert shows(reader, ".account", comparison.by_dataset["c0"])
            earned = results.replication.query("k == @comparison.k and kind == 'forecast'")
            earned = earned.pivot(index="dataset", columns="selector", values="earned")
            headings, *rows, _, ranks = reader.table("#cohorts_earned table")
            assert headings[1] == "► mine" and {row[0]: row[1] for row in rows} == dict(
                earned["mine"].map("{:.2f}".format)
            )
            best = tab.locator("#cohorts_earned tr", has_text="c3").locator(".best").all_inner_texts()
            assert set(best) == {f"{earned.loc['c3'].max():.2f}"}
            assert tab.inner_text("#cohorts_earned tr:last-child .best") == min(ranks[1:])
            rank = earned.rank(axis=1, ascending=False)["mine"].mean()
            assert f"► mine: {rank:.1f}" in reader.texts("critical_earned")
        assert "small was left out, for having no more than 50 genes" in tab.inner_text("#cohorts_earned")
        assert tab.eval_on_selector("#cohorts_earned .scroll", "box => box.scrollHeight <= box.clientHeight")
        name, text = reader.save("#cohorts_earned [data-ending=csv]")
        saved = pd.read_csv(io.StringIO(text), index_col="cohort")
        assert name == "earned_k50.csv"
        pd.testing.assert_frame_equal(saved, earned, check_names=False, check_like=True)
        assert rf"\textbf{{{best[0]}}}" in reader.save("#cohorts_earned [data-ending=tex]")[1]
        reader.on_a_phone()


def test_pooled_cohorts_show_each_genes_effect_in_each_and_the_forest_plot_of_a_gene_in_no_list(opened):
    cohorts = [replace(featstab.simulate(20, 40, effect=2, cohort=n), name=f"c{n}") for n in range(3)]
    results = featstab.run(cohorts, "limma", **QUICK | {"resampling": "pooled"})
    effects = results.cohort_effects.set_index(["feature", "cohort"])
    unlisted = min(set(results.measured_genes["feature"]) - set(results.signatures["feature"]))
    with opened(results, only=("forest", "overview")) as reader:
        row = reader.genes().iloc[0]
        own = effects.loc[row["Gene"], "c1"]
        assert row["Effect in c1"] == f"{'✓ ' if own['confirms'] else ''}{own['effect']:+.2f}"
        assert "measured in left-out cohorts" in " ".join(reader.texts("overview"))
        assert reader.search(unlisted) == {"Measured, but not chosen": unlisted}
        shown = reader.numbers("#forest .mark-symbol path", "effect")
        assert sorted(shown) == pytest.approx(sorted(effects.loc[unlisted, "effect"]), abs=0.006)
    assert (
        "were cut to the genes that they share" in results.methods() and "forecast" not in results.methods()
    )
