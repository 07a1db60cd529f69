import json

import numpy as np
import pytest
from scipy import stats

from featstab.benchmark.tables.manifest import Manifest
from featstab.benchmark.verdict.wording.comparisons import weakest_cohorts
from featstab.support.errors import InputError

HIGHER, LOWER, UNCLEAR = "higher on these samples", "lower on these samples", "no clear difference"


def rows_of(tables, quantity, selector="mine"):
    rows = tables.comparison
    return rows[rows["headline"] & (rows["quantity"] == quantity) & (rows["selector"] == selector)].set_index(
        "versus"
    )


def findings(tables, quantity):
    return rows_of(tables, quantity)["finding"].to_dict()


def answer(tables):
    return "\n".join(tables.manifest.headline_comparison.sentences)


def text(tables):
    return "\n".join(tables.manifest.verdict.sentences)


def test_one_dataset_gets_a_full_account_that_never_says_better(made):
    tables = made().add("mine", 0.5, 0.9).add("twin", 0.501, 0.99).add("weak", 0.2, 0.7)
    tables.rows["fits"] = []
    tables.fit("mine", seconds=0.02).fit("twin", seconds=3).fit("weak")
    pair = {"dataset": "d", "k": 50, "kind": "inter", "measure": "overlap", "chance": 0.01}
    tables.rows["similarity"] = [
        pair | {"selector_a": "twin", "selector_b": "mine", "value": 0.9},
        pair | {"selector_a": "mine", "selector_b": "weak", "value": 0.2},
    ]
    found = tables.decide("mine")
    assert findings(found, "earned") == {"twin": UNCLEAR, "weak": HIGHER}
    assert findings(found, "performance") == {"twin": LOWER, "weak": HIGHER}
    assert findings(found, "random_genes") == {"": HIGHER}
    assert findings(found, "pareto") == {"mine": "dominated", "twin": "on the front", "weak": "dominated"}
    assert found.manifest.headline_comparison.sentences[:3] == [
        "Genes confirmed: not measured.",
        "Genes that come back due to the outcome: 50% for mine, higher than weak; "
        "not shown to differ from twin.",
        "Prediction (balanced accuracy): 0.90 for mine, higher than weak; lower than twin.",
    ]
    assert "nearest to that of twin (overlap 90%)" in text(found)
    assert "A fit takes 20 ms, against under 1 ms for weak to 3.0 s for twin." in text(found)
    assert "better" not in " ".join(found.manifest.verdict.sentences[:3]) + " ".join(
        found.comparison["finding"]
    )


def test_differences_are_paired_by_unit_and_corrected_over_the_rivals(made):
    shared, own, weak = np.random.default_rng(0).normal(
        [[0.4], [0.04], [0.039]], [[0.3], [0.03], [0.03]], (3, 10)
    )
    tables = made().add("mine", 0.5, shared + own).add("twin", 0.5, shared).add("weak", 0.5, shared + weak)
    tables.rows["replicates"].sort(key=lambda row: row["value"])
    row, expected = (
        rows_of(tables.decide("mine"), "performance").loc["twin"],
        stats.ttest_rel(shared + own, shared),
    )
    assert (row["ci_low"], row["ci_high"]) == pytest.approx(expected.confidence_interval())
    assert (row["p_value"], row["p_holm"]) == pytest.approx((expected.pvalue, 2 * expected.pvalue))


def test_one_cohort_gives_earned_no_p_value_and_shows_only_a_difference_beyond_its_luck(made):
    found = made().add("mine", 0.5).add("near", 0.42).add("far", 0.38).decide("mine")
    assert findings(found, "earned") == {"near": UNCLEAR, "far": HIGHER}
    assert rows_of(found, "earned")[["p_value", "p_holm", "ci_low", "ci_high"]].isna().all(axis=None)


def test_the_comparison_and_the_finding_agree_on_random_genes(made):
    found = made().add("mine", 0.5, 1.0, random=0.92).decide("mine")
    assert findings(found, "random_genes") == {"": "too easy to tell"}
    assert found.manifest.findings[0].case == "easy" and "Almost any genes" in text(found)


def test_failed_and_skipped_selectors_are_named(made):
    tables = made().add("mine", 0.5).fit("broken", "failed", "boom").fit("twin", "skipped", "no network")
    assert "Left out: broken failed (boom); twin was skipped (no network)." in text(tables.decide("mine"))
    found = made().add("twin", 0.5).fit("mine", "failed", "boom").decide("mine")
    assert found.comparison.empty and text(found) == "No verdict on d: mine failed (boom)."
    with pytest.raises(InputError, match="unknown selector"):
        tables.decide("nobody")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("own", "other", "finding"),
    [
        (np.ones(10), np.ones(10), "equal"),
        (np.ones(10), np.full(10, 0.5), HIGHER),
        (np.ones(3), np.full(3, 0.5), UNCLEAR),
        ([0.9], [0.1], "not tested"),
        (np.full(10, np.nan), np.ones(10), "undefined"),
    ],
)
def test_degenerate_results(made, own, other, finding):
    found = made().add("mine", own).add("twin", other).decide("mine")
    assert findings(found, "earned") == {"twin": finding}
    assert rows_of(found, "earned")["ci_low"].isna().all() and "nan" not in text(found)


def test_other_sizes_are_in_the_table_and_a_size_above_the_width_gives_way(made):
    tables = made()
    for k, earned in ((5, 0.2), (10, 0.6), (40, np.nan)):
        tables.add("mine", earned, k=k, stability=earned).add("twin", 0.4, k=k)
    found = tables.decide("mine", k=500)
    rows = found.comparison[found.comparison["quantity"] == "earned"]
    assert rows["finding"].tolist() == [LOWER, HIGHER, "undefined"]
    assert rows["headline"].tolist() == [False, True, False]
    assert "no result for 500 genes, so the top 10 are compared" in text(found)


def test_a_selector_that_yields_a_set_is_compared_at_its_size(made):
    tables = made().add("mine", 0.6, k=23, own_size=True).add("weak", 0.3, k=7, own_size=True)
    found = tables.add("twin", 0.2, k=10).add("twin", 0.9, k=23).decide("mine", k=10)
    assert findings(found, "earned") == {"twin": LOWER, "weak": HIGHER}
    assert "its own list size, 23 on average" in text(found) and "weak (7)" in text(found)


def test_an_overlap_at_chance_is_no_nearest_method(made):
    tables = made().add("mine", 0.5).add("twin", 0.5)
    pair = {"dataset": "d", "k": 50, "kind": "inter", "measure": "overlap", "chance": 0.1}
    tables.rows["similarity"] = [pair | {"selector_a": "twin", "selector_b": "mine", "value": 0.1}]
    assert "like no other (overlap 10% at most, and 10% by chance)" in text(tables.decide("mine"))


def cohorts(made, count, **bystanders):
    tables, rng = made(), np.random.default_rng(1)
    for name in map(str, range(count)):
        level, (twin, weak, accuracy) = rng.uniform(0.3, 0.6), rng.normal(0, 0.02, 3)
        tables.add("mine", level, 0.7, dataset=name).add("twin", level + twin, 0.8 + accuracy, dataset=name)
        tables.add("weak", level - 0.1 + weak, 0.7, dataset=name, stability=0.2)
        for label, gap in bystanders.items():
            tables.add(label, level + gap, dataset=name)
    return tables


def test_better_needs_the_paired_test_across_cohorts(made):
    found = cohorts(made, 8).decide("mine")
    assert findings(found, "rank_earned") == {"twin": UNCLEAR, "weak": "better"}
    assert findings(found, "rank_performance") == {"twin": "worse", "weak": UNCLEAR}
    assert set(findings(found, "rank_stability").values()) == {"not tested"}
    earned = found.replication.pivot(index="dataset", columns="selector", values="earned")
    row = rows_of(found, "mean_earned").loc["weak"]
    assert row["p_value"] == pytest.approx(stats.ttest_rel(earned["mine"], earned["weak"]).pvalue)
    assert row[["wins", "ties", "losses"]].tolist() == [8, 0, 0]
    overall = rows_of(found, "friedman_earned")["p_value"].item()
    assert overall == pytest.approx(stats.friedmanchisquare(*earned.to_numpy().T).pvalue)
    assert found.manifest.verdict.sentences[:2] == [
        f"Genes that come back due to the outcome (mean of 8 cohorts): {earned['mine'].mean():.0%} for mine, "
        "better than weak; not shown to differ from twin.",
        "Prediction (mean of 8 cohorts): 0.70 for mine, worse than twin; not shown to differ from weak.",
    ]


def test_bystanders_change_neither_the_test_of_a_pair_nor_its_finding(made):
    alone, joined = (
        rows_of(cohorts(made, 6, **others).decide("mine"), "mean_earned").loc[["twin", "weak"]]
        for others in ({}, {f"other{i}": gap for i, gap in enumerate(np.linspace(-0.2, 0.2, 12))})
    )
    assert alone["finding"].tolist() == joined["finding"].tolist() == [UNCLEAR, "better"]
    assert alone["p_value"].to_numpy() == pytest.approx(joined["p_value"].to_numpy())


def test_few_cohorts_copies_of_one_or_pairs_of_cohorts_get_no_test(made):
    copies, pairs = cohorts(made, 7), cohorts(made, 6)
    copies.dataset("5", same_as="0").dataset("6", same_as="0")
    pairs.scheme = "cross_cohort"
    for tables in (cohorts(made, 5), copies, pairs):
        found = tables.decide("mine")
        assert set(findings(found, "rank_earned").values()) == {"not tested"} and "better" not in answer(
            found
        )
        assert "for mine, higher than weak" in answer(found)
    assert "count as one cohort: 5 with 0 and 6 with 0" in text(copies.decide("mine"))


def test_a_run_compares_all_its_selectors_across_cohorts(made):
    found = cohorts(made, 6, top=0.2, variance=0.3).decide()
    assert rows_of(found, "rank_earned", "weak").loc["mine", "finding"] == "worse"
    assert found.manifest.across[0].startswith("On average, top has the most genes that come back")


def test_two_selectors_are_alike_even_if_they_are_no_neighbours(made):
    tables, noise = made(), np.random.default_rng(0).normal(0, 0.001, (8, 2))
    for cohort, erratic in enumerate(np.resize([0.9, 0.1, 0.1, 0.1], 8)):
        for selector, earned in zip("abc", [*(noise[cohort] + [0.5, 0.4]), erratic], strict=True):
            tables.add(selector, earned, dataset=str(cohort))
    standings = tables.decide().manifest.headline_comparison.standings["earned"]
    assert list(standings.ranking.ranks) == ["a", "b", "c"] and standings.alike == [["a", "c"], ["b", "c"]]


@pytest.fixture
def two_sizes(made):
    """Seven cohorts, in which mine leads at 10 genes and trails at 50. The last was not run at 50."""
    tables, rng = made(), np.random.default_rng(2)
    for cohort in range(7):
        for k, lead in ((10, 0.2), (50, -0.2))[: 1 if cohort == 6 else 2]:
            tables.add("mine", rng.normal(0.5 + lead, 0.02), k=k, dataset=str(cohort))
            tables.add("twin", rng.normal(0.5, 0.02), k=k, dataset=str(cohort))
    return tables


def test_every_size_has_its_own_test_across_cohorts(two_sizes):
    found = two_sizes.decide("mine", k=10)
    rows = found.comparison.query("quantity == 'mean_earned'")
    assert rows[["k", "headline", "units", "finding"]].to_numpy().tolist() == [
        [10, True, 7, "better"],
        [50, False, 6, "worse"],
    ]
    earned = found.replication.query("k == 50").pivot(index="dataset", columns="selector", values="earned")
    assert rows["p_value"].iloc[1] == pytest.approx(stats.ttest_rel(earned["mine"], earned["twin"]).pvalue)
    short, long = found.manifest.comparisons
    assert "mine, better than twin" in short.sentences[0] and "mine, worse than twin" in long.sentences[0]
    assert list(long.by_dataset) == list("012345")
    assert long.sentences[-1] == "No verdict on 6: no list of 50 genes was chosen there."
    assert [each.leader for each in two_sizes.decide().manifest.comparisons] == ["mine", "twin"]


def test_only_at_the_headline_size_does_a_dataset_enter_at_another_size(two_sizes):
    headline = two_sizes.decide("mine", k=50).manifest.headline_comparison
    assert headline.standings["earned"].ranking.cohorts == 7
    assert "There is no result for 50 genes, so the top 10 are compared." in headline.by_dataset["6"]


def test_the_records_are_strict_json_and_come_back_as_they_were(made):
    manifest = cohorts(made, 3).add("rare", 0.4, dataset="0").decide("mine").manifest
    text = json.dumps(manifest.model_dump(mode="json"), allow_nan=False)
    loaded = Manifest.model_validate(json.loads(text))
    assert loaded.model_dump() == manifest.model_dump()
    assert np.isnan(loaded.headline_comparison.standings["earned"].values["rare"]["1"])


def test_a_selector_whose_name_is_part_of_a_sentence_is_named_as_it_is(made):
    tables = cohorts(made, 6, **{"so it is not": 0.2})
    assert "for so it is not, better than" in tables.decide().manifest.across[1]


@pytest.mark.parametrize(("weak_in", "leader"), [(2, "shortlist"), (3, "sound")])
def test_a_selector_whose_genes_are_weaker_on_half_of_the_datasets_does_not_lead(made, weak_in, leader):
    tables, rng = made(), np.random.default_rng(0)
    for cohort in range(6):
        name = str(cohort)
        for selector, earned in (("shortlist", 0.5), ("sound", 0.4), ("plain", 0.2)):
            strength = 0.2 if selector == "shortlist" and cohort < weak_in else 0.5
            tables.add(selector, rng.normal(earned, 0.01), np.full(10, 0.8), dataset=name)
            tables.confirm(selector, 0.8 - earned / 10, strength, dataset=name)
    manifest = tables.decide().manifest
    assert manifest.headline_comparison.leader == manifest.headline_comparison.order[0] == leader
    assert ("apart from shortlist, whose genes are weaker" in manifest.across[0]) == (leader == "sound")
    assert all(f"for {leader}, " in line for line in manifest.across[1:4])


def test_the_answer_says_why_a_cohort_is_missing(made):
    tables = cohorts(made, 3).add("mine", np.full(10, np.nan), dataset="small")
    tables.rows["replication"][-1]["reason"] = "it is too small to halve"
    for name in "ab":
        tables.add("twin", 0.4, dataset=name).fit("mine", "skipped", "takes classes", dataset=name)
    lines = answer(tables.decide("mine")).splitlines()
    assert "(mean of 3 cohorts)" in lines[0] and "(mean of 4 cohorts)" in lines[1]
    assert lines[2:] == [
        "No count of the genes that come back on small: it is too small to halve.",
        "No verdict on a, b: mine was skipped (takes classes).",
    ]


def test_the_weakest_cohorts_are_those_furthest_behind_a_rival_that_is_no_control(made):
    tables = made()
    for name, own in zip("abcde", (0.45, 0.1, 0.6, 0.3, 0.4), strict=True):
        tables.add("mine", own, dataset=name).add("twin", 0.5, dataset=name).add(
            "variance", 0.9, dataset=name
        )
    assert list(weakest_cohorts(tables.decide("mine").manifest.headline_comparison, ["variance"])) == [
        "Genes that come back due to the outcome: b (10%, against 50% for twin), "
        "d (30%, against 50% for twin) and e (40%, against 50% for twin)."
    ]
