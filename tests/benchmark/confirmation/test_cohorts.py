"""Several cohorts: what a left-out one shows, and one list from all of them."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import featstab
from featstab.benchmark.confirmation.forecast import CRITICAL_Z, subjects_needed_elsewhere
from featstab.support.errors import InputError

QUICK = {"sizes": [10], "halves": 0, "permutations": 1, "repeats": 1, "random_sets": 2, "jobs": 1}
GENES = [f"G{number}" for number in range(200)]


def cohort(name, n=60, *, effect=1.5, share=0.5, real=range(10), outcome="classes", **options):
    """Plant genes, on a platform with a scale and gene offsets of its own."""
    rng = np.random.default_rng([*name.encode()])
    ids, X = [f"{name}{number}" for number in range(n)], rng.normal(size=(n, len(GENES)))
    cause = (np.arange(n) < share * n).astype(float) if outcome == "classes" else rng.normal(size=n)
    X[:, real] += effect * cause[:, None]
    X = pd.DataFrame(X * rng.uniform(0.3, 2) + rng.normal(8, 1, len(GENES)), ids, GENES)
    y = {
        "classes": pd.Series(np.where(cause, "ill", "healthy"), ids),
        "continuous": pd.Series(cause + rng.normal(0, 2), ids),
        "survival": pd.DataFrame(
            {"event": rng.random(n) < 0.8, "time": rng.exponential(np.exp(-cause))}, ids
        ),
    }[outcome]
    return featstab.Dataset(name, X, y, **options)


def run(cohorts, selectors="limma", scheme="pooled", **options):
    return featstab.run(cohorts, selectors, resampling=scheme, progress=False, **QUICK | options)


def t_tests(dataset):
    ill = dataset.y == "ill"
    return stats.ttest_ind(dataset.X[ill], dataset.X[~ill])


def test_the_second_cohort_gives_the_headline():
    a, b = cohort("a", effect=3), cohort("b", 80, effect=3, real=range(4, 14))
    results = run([a, b], scheme="cross_cohort", halves=3)
    row, [finding] = results.summary().iloc[0], results.manifest.findings
    # Six of the first cohort's ten genes are real in the second, and its own halves would promise all ten.
    assert results.confirmation.query("kind == 'forecast'")["value"].item() > 0.95
    assert row["confirmed"] == pytest.approx(0.6)
    assert row["replication"] == pytest.approx((6 - 0.5) / (10 - 0.5))
    assert finding.measured_in == ["b"] and np.isnan(row["samples_needed"])
    confirming = results.signatures.set_index("feature")["cohorts_confirming"]
    assert confirming[GENES[:10]].tolist() == [1] * 4 + [2] * 6


def test_the_recommendation_goes_by_the_second_cohort():
    def late_genes(X, y, features):
        is_early = np.isin(features, [f"G{n}" for n in range(10)])
        return np.abs(stats.ttest_ind(X[y == 0], X[y == 1]).statistic) * ~is_early

    # The first cohort's ten strongest genes are its own, and its halves favour them.
    a = cohort("a", effect=np.repeat([5, 1.5], 10), real=range(20))
    b = cohort("b", effect=3, real=range(10, 20))
    assert run(a, ["limma", late_genes], "kfold", halves=3).manifest.findings[0].warnings == {
        "weaker genes": ["late_genes"]
    }
    [finding] = run([a, b], ["limma", late_genes], "cross_cohort", halves=3).manifest.findings
    assert (finding.recommended, finding.warnings) == ("late_genes", {"weaker genes": ["limma"]})


def test_genes_that_turn_round_are_not_said_to_come_back():
    results = run([cohort("a", effect=3), cohort("b", effect=-3)], scheme="cross_cohort")
    [finding] = results.manifest.findings
    assert results.summary()["replication"].item() == 1
    assert (finding.case, finding.recommended, finding.disagreeing) == ("not confirmed", None, ["a", "b"])


@pytest.mark.parametrize("outcome", ["classes", "continuous", "survival"])
def test_pooled_cohorts_give_one_list_whatever_their_scales(outcome):
    cohorts = [
        cohort(name, outcome=outcome, share=share) for name, share in zip("abc", (0.2, 0.5, 0.8), strict=True)
    ]
    selector = "cox" if outcome == "survival" else "limma"
    results = run(cohorts, selector)
    assert set(results.signatures["feature"]) == set(GENES[:10])
    assert results.signatures["cohorts_confirming"].eq(3).all() and not results.cohorts["disagrees"].any()
    assert results.splits[["run", "train", "test"]].values.tolist() == [
        [f"without {n}", 120, 60] for n in "abc"
    ]
    assert results.summary()["confirmed"].item() == 1 and results.summary()["performance"].item() > 0.7

    rescaled = replace(cohorts[1], X=cohorts[1].X * 10 - np.arange(len(GENES)))
    again = run([cohorts[0], rescaled, cohorts[2]], selector)
    columns = ["feature", "effect", "fdr"]
    pd.testing.assert_frame_equal(again.signatures[columns], results.signatures[columns])


def test_the_unit_of_a_pooled_cohorts_times_changes_nothing_but_the_times_shown():
    a, b = (cohort(name, outcome="survival", effect=0.3) for name in "ab")
    in_days = replace(b, y=b.y.assign(time=b.y["time"] * 365))
    years, days = (run([a, each], "cox", halves=1) for each in (b, in_days))
    for name in ("confirmation", "replication", "performance", "signatures", "datasets", "gene_values"):
        pd.testing.assert_frame_equal(getattr(days, name), getattr(years, name))
    for table in (days.predictions, days.gene_samples):
        assert table["time"].max() == in_days.y["time"].max()
    assert days.gene_samples["cohort"].tolist() == ["a"] * 60 + ["b"] * 60


def test_a_left_out_cohort_has_no_part_in_the_list_that_it_tests():
    a, b = cohort("a", effect=0), cohort("b", effect=0)
    selectors = ["limma", "fold_change", "variance"]
    lists = [
        run([third, a, b], selectors).selections.query("run == 'without c'")["feature"].tolist()
        for third in (cohort("c", effect=0), cohort("c", effect=5))
    ]
    assert lists[0] == lists[1]


def test_cohorts_that_differ_in_their_mix_make_no_signal():
    results = run(
        [cohort(n, effect=0, share=s) for n, s in zip("abc", (0.1, 0.5, 0.9), strict=True)], sizes=[30]
    )
    [finding] = results.manifest.findings
    assert (finding.case, finding.disagreeing) == ("no signal", [])
    assert results.summary()["confirmed"].item() < 0.1


@pytest.mark.parametrize(
    ("third", "named"),
    [
        ({"effect": -2}, ["c"]),
        ({"effect": 0}, ["c"]),
        ({"n": 8}, []),
        ({"share": 0.05}, []),
        ({"effect": 1.2}, []),
    ],
)
def test_a_cohort_is_named_if_it_disagrees_and_not_if_it_is_small(third, named):
    cohorts = [
        cohort(name, **{"effect": 2, "real": range(20)} | own)
        for name, own in zip("abc", ({}, {}, third), strict=True)
    ]
    [finding] = run(cohorts).manifest.findings
    assert finding.disagreeing == named
    assert any("weak or reversed in c." in sentence for sentence in finding.sentences) == bool(named)


def test_each_genes_effect_in_each_cohort_is_that_of_a_t_test():
    a, b = cohort("a", 200), cohort("b", 200)
    effects = run([a, b], scheme="cross_cohort").cohort_effects.query("cohort == 'b'")
    test, interval = t_tests(b), t_tests(b).confidence_interval()
    assert effects["effect"].to_numpy() == pytest.approx((interval.low + interval.high) / 2)
    # The gene test borrows its variance from all genes, which here have the same.
    assert (effects["ci_high"] - effects["ci_low"]).mean() == pytest.approx(
        np.mean(interval.high - interval.low), 0.02
    )
    assert ((effects["ci_low"] > 0) | (effects["ci_high"] < 0)).eq(effects["p_value"] < 0.05).all()
    assert effects["confirms"].to_numpy()[:10].all() and (test.pvalue[:10] < 0.05).all()


def test_missing_values_do_not_shrink_a_cohorts_effect():
    a, b = cohort("a"), cohort("b", 400)
    gappy = replace(b, X=b.X.mask(np.arange(400)[:, None] % 2 + np.zeros(len(GENES)) > 0))
    whole, halved = (
        run([a, each], scheme="cross_cohort").cohort_effects.query("cohort == 'b'")["effect"][:10].mean()
        for each in (b, gappy)
    )
    assert halved == pytest.approx(whole, rel=0.1)


def test_cohorts_are_matched_by_id_and_by_symbol_at_once():
    probes = {gene: f"{gene}_at" for gene in GENES}
    symbols = pd.Series(GENES, [*probes.values()])
    a, b = (replace(each, X=each.X.rename(columns=probes), symbols=symbols) for each in map(cohort, "ab"))
    c = replace(cohort("c"), X=cohort("c").X[GENES[:50][::-1]])
    results = run([a, b, c])
    assert set(results.signatures["feature"]) == set(GENES[:10])
    assert "Without c they would share 200." in results.manifest.notices["a + b + c"][0]


def test_symbols_in_another_case_and_classes_with_other_names_give_the_same_list():
    a, b = (
        featstab.load_dataset(each.X, each.y, name=each.name, positive="ill") for each in map(cohort, "ab")
    )
    mouse = featstab.load_dataset(
        b.X.rename(columns=str.lower), b.y.replace("ill", "sick"), name="b", positive="sick"
    )
    pd.testing.assert_frame_equal(run([a, mouse]).cohort_effects, run([a, b]).cohort_effects)


def test_a_reversed_cohort_leaves_no_recommendation_and_is_named_by_a_panel():
    cohorts = [cohort("a", effect=2), cohort("b", effect=-2), cohort("c", 120, effect=2)]
    [finding] = run(cohorts).manifest.findings
    assert (finding.case, finding.recommended, finding.disagreeing) == ("not confirmed", None, ["b"])
    assert not any("too weak" in sentence or "too small" in sentence for sentence in finding.sentences)
    panel = featstab.build_panel(cohorts, k=10, resampling="pooled", halves=0, jobs=1, progress=False)
    assert "reversed in b." in panel.notices[0]


def test_a_column_divides_one_dataset_into_the_cohorts():
    parts = [cohort(name) for name in "abc"]
    X, y = (pd.concat([getattr(each, side) for each in parts]) for side in "Xy")
    whole = featstab.Dataset("all", X, y, samples=pd.DataFrame({"series": X.index.str[0]}, X.index))
    divided = run(whole, scheme={"scheme": "pooled", "column": "series"})
    assert divided.signatures["effect"].tolist() == pytest.approx(run(parts).signatures["effect"].tolist())


def test_a_cohort_that_would_count_for_nothing_or_everything_is_refused():
    a, b = cohort("a", outcome="continuous"), cohort("b", outcome="continuous")
    with pytest.raises(InputError, match="in the same unit"):
        run([a, replace(b, y=b.y * 12)])
    paired = cohort("a")
    paired = replace(paired, groups=pd.Series([f"P{n % 30}" for n in range(60)], paired.X.index))
    with pytest.raises(InputError, match="those of b are not"):
        run([paired, cohort("b", 20)])
    with pytest.raises(InputError, match="two or more datasets"):
        run([paired])


def test_the_samples_needed_follow_from_the_power_in_the_other_cohort():
    # A true z of 2.8 has a power of 80%, and z grows with the root of the samples.
    z = 2 * (CRITICAL_Z + stats.norm.ppf(0.8)) + np.random.default_rng(0).normal(size=5000)
    assert subjects_needed_elsewhere([z], [400], 6) == pytest.approx(100, rel=0.04)
    assert np.isnan(subjects_needed_elsewhere([z - z.mean()], [400], 6))


def test_a_pooled_panel_calls_samples_of_the_first_platform_and_knows_all_its_own():
    first = cohort("a", 260, effect=0.9, share=0.5)
    train, test = first.take(np.r_[:10, 130:210]), first.take(np.r_[10:130, 210:260])
    others = [cohort(name, 100, effect=0.9, share=0.9) for name in "bc"]
    probes = pd.concat([others[0].X.add_suffix("_at"), (others[0].X / 2).add_suffix("_x_at")], axis=1)
    others[0] = replace(others[0], X=probes, symbols=pd.Series(GENES * 2, probes.columns))
    panel = featstab.build_panel(
        [train, *others], k=10, resampling="pooled", halves=0, jobs=1, progress=False
    )
    assert panel.cohorts == ("a", "b", "c")
    calls = featstab.apply_panel(panel, test).table
    assert calls["predicted"].eq(calls["label"]).groupby(calls["label"]).mean().min() > 0.8
    assert "that the panel was built on" in str(featstab.apply_panel(panel, others[0], adapt=True))
    shifted = test.X + 9 * (np.arange(len(test.X)) < 20)[:, None]
    with pytest.raises(InputError, match="no strays") as refusal:
        featstab.apply_panel(panel, shifted)
    assert "ignore" not in str(refusal.value)


def test_a_pooled_panel_expects_what_all_left_out_cohorts_showed():
    cohorts = [cohort("a", effect=0.4), cohort("b", effect=0.4), cohort("c", effect=3)]
    panel = featstab.build_panel(cohorts, k=10, resampling="pooled", halves=0, jobs=1, progress=False)
    found = run(cohorts).performance.query("metric == 'balanced_accuracy'").set_index("trained_on")["value"]
    expected = panel.expected.performance["balanced_accuracy"].value
    assert expected == pytest.approx(found.drop("").mean()) and expected < found["all but c"] - 0.1


def test_a_hazard_ratios_interval_leaves_out_0_where_its_test_does():
    a, b = (cohort(name, effect=0.5, outcome="survival") for name in "ab")
    effects = run([a, replace(b, X=np.exp(b.X / b.X.std() - 4))], "cox").cohort_effects.dropna()
    assert ((effects["ci_low"] > 0) | (effects["ci_high"] < 0)).eq(effects["p_value"] < 0.05).all()
    of_noise = effects[~effects["feature"].isin(GENES[:10])]
    assert of_noise.eval("ci_low < 0 < ci_high").mean() == pytest.approx(0.95, abs=0.03)


def test_the_genes_that_come_back_stand_beside_chance_if_few_are_shared():
    [finding] = run([cohort(name) for name in "abc"], sizes=[100]).manifest.findings
    assert any(each.endswith("own top 100, against 50 by chance.") for each in finding.sentences)


def test_the_verdict_on_two_cohorts_says_that_its_prediction_is_of_both_directions():
    results = run([cohort("a"), cohort("b", effect=0.7)], scheme="cross_cohort")
    verdict = " ".join(results.manifest.findings[0].sentences)
    both = results.performance.query("metric == 'balanced_accuracy' and trained_on == ''")["value"].item()
    assert (
        f"With each cohort predicting the other, its genes reach a balanced accuracy of {both:.2f}" in verdict
    )


def test_a_listed_gene_that_one_cohort_lacks_is_not_called_absent_from_all():
    a, b = cohort("a"), cohort("b")
    listed = featstab.get_selector("gene_list", genes=["G0", "G1", "G199", "GONE"])
    [notices] = run([a, replace(b, X=b.X[GENES[:-1]])], ["limma", listed]).manifest.notices.values()
    assert any(each.endswith("is not in b: G199.") for each in notices)
    assert any(each.endswith("by this name: GONE.") for each in notices)


def moved(dataset, by):
    return replace(dataset, y=dataset.y + by - dataset.y.mean())


def test_a_pooled_panel_predicts_values_at_the_level_of_its_platform():
    first = moved(cohort("a", 200, outcome="continuous"), 50)
    cohorts = [first.take(range(100)), *(moved(cohort(name, outcome="continuous"), 70) for name in "bc")]
    panel = featstab.build_panel(cohorts, k=10, resampling="pooled", halves=0, jobs=1, progress=False)
    calls = featstab.apply_panel(panel, first.take(range(100, 200))).table
    assert calls["predicted"].mean() == pytest.approx(calls["value"].mean(), abs=0.1)
    assert "allowing for the cohort's mean outcome" in panel.promise

    at_50, at_90 = (
        featstab.apply_panel(panel, moved(cohort("d", outcome="continuous"), level), adapt=True)
        for level in (50, 90)
    )
    pd.testing.assert_frame_equal(at_90.performance, at_50.performance)
    assert at_90.performance.set_index("metric")["value"]["r2"] > 0.8


@pytest.mark.parametrize("scheme", ["cross_cohort", "pooled"])
def test_r_squared_in_another_cohort_does_not_depend_on_its_mean_outcome(scheme):
    a, b = (moved(cohort(name, outcome="continuous"), 50) for name in "ab")
    same, apart = (run([a, each], scheme=scheme).performance for each in (b, moved(b, 70)))
    pd.testing.assert_frame_equal(apart, same)
    assert (same.query("metric == 'r2'")["value"] > 0.8).all()


def test_a_large_reversed_cohort_is_named_beside_small_ones():
    small = [cohort(name, 30, effect=0.5, real=range(20)) for name in "ab"]
    cohorts = [*small, cohort("c", 400, effect=-0.5, real=range(20))]
    assert run(cohorts).manifest.findings[0].disagreeing == ["c"]


def test_cohorts_that_cancel_out_are_not_told_to_get_more_samples():
    [finding] = run([cohort("a", effect=2), cohort("b", effect=-2)]).manifest.findings
    assert finding.case == "no signal"
    assert finding.sentences[0] == "No selector is recommended: the cohorts disagree."
    assert not any("More samples" in sentence for sentence in finding.sentences)


def test_a_list_beats_random_genes_if_it_does_in_each_of_two_cohorts():
    cohorts = [cohort(name, 200, effect=3, real=range(20)) for name in "ab"]
    results = run(cohorts, scheme="cross_cohort", random_sets=10)
    rows = results.performance.query("metric == 'balanced_accuracy'")
    assert rows.eval("value - random > random_margin").tolist() == [False, True, True]
    assert results.manifest.findings[0].against_random == "higher on these samples"


def test_a_new_study_is_counted_like_the_cohort_that_tested_the_list():
    a, b = cohort("a"), cohort("b")
    paired = replace(a, groups=pd.Series([f"P{n % 30}" for n in range(60)], a.X.index))
    plans = {}
    for first, second in ((paired, b), (b, paired)):
        results = run([first, second], scheme="cross_cohort")
        [plans[second.name]] = [each for each in results.manifest.findings[0].sentences if "plan for" in each]
    needed = results.summary()["samples_needed"].item()
    assert plans["a"].endswith(f"about {needed / 2:.0f} subjects ({needed:.0f} samples).")
    assert "subjects" not in plans["b"]


def test_pooled_survival_times_are_drawn_in_order():
    samples = run([cohort(name, outcome="survival") for name in "abc"], "cox").gene_samples
    assert samples.groupby(["cohort", "event"])["time"].is_monotonic_increasing.all()
