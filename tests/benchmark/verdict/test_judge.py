from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from featstab.benchmark.measures import Selections, estimate, excess
from featstab.benchmark.planning.resampling import Resampling, make_design, shuffle_labels
from featstab.benchmark.tables.manifest import Manifest, SelectorRecord
from featstab.benchmark.tables.results import Tables
from featstab.benchmark.tables.schema import table
from featstab.benchmark.verdict import judge
from featstab.errors import InputError

HIGHER, LOWER = "higher on these samples", "lower on these samples"
RECORDS = [
    SelectorRecord(label=label, name=label, parameters={}, stochastic=True, permutations=3, repeats=0)
    for label in ("mine", "twin", "weak", "broken")
]
EMPTY = Tables(
    Manifest(
        name="",
        results_id="",
        suite={},
        selectors=RECORDS,
        headline_k=10,
        versions={},
        data_hashes={},
        notices={},
    )
)


class Bench:
    """Builds the tables from values and replicates."""

    def __init__(self):
        self.rows = {name: [] for name in ("stability", "performance", "replicates", "similarity", "fits")}

    def replicates(self, place, quantity, values, shuffling=0):
        units = dict(enumerate(values)) | ({-1: np.mean(values)} if quantity == "nogueira" else {})
        place = place | {"quantity": quantity, "shuffling": shuffling}
        self.rows["replicates"] += [place | {"unit": unit, "value": value} for unit, value in units.items()]

    def add(self, selector, stability, nulls=(), accuracy=None, dataset="d", k=10, own_size=False):
        place = {"dataset": dataset, "selector": selector, "k": k}
        value, null = np.mean(stability), np.mean(nulls) if len(nulls) else np.nan
        row = {"value": value, "null": null, "excess": excess(value, null), "own_size": own_size}
        self.rows["stability"].append(place | row | {"measure": "nogueira"})
        for shuffling, values in enumerate([stability, *nulls]):
            self.replicates(place, "nogueira", values, shuffling)
        if accuracy is not None:
            self.rows["performance"].append(
                place | {"metric": "balanced_accuracy", "value": np.mean(accuracy)}
            )
            self.replicates(place, "balanced_accuracy", accuracy)
        return self

    def typical(self, selector, stability, accuracy, **place):
        nulls = [around(0.3, seed) for seed in range(3)]
        return self.add(selector, around(stability, len(selector)), nulls, around(accuracy, 9), **place)

    def random_genes(self, accuracy):
        place = {"dataset": "d", "selector": "", "k": 10}
        self.replicates(place, "balanced_accuracy", around(accuracy, 5))
        self.replicates(place, "random_sets", around(accuracy, 6))
        return self

    def fit(self, selector, status="ok", reason="", seconds=0.0):
        row = {"status": status, "reason": reason, "seconds": seconds, "step": "resample", "shuffling": 0}
        self.rows["fits"].append(row | {"dataset": "d", "selector": selector})
        return self

    def judge(self, k=10, base=EMPTY):
        frames = {name: table(name, rows) for name, rows in self.rows.items() if rows}
        comparison, sentences = judge(replace(base, **frames), "mine", k)
        return comparison, "\n".join(sentences)


def around(mean, seed=0, units=10):
    noise = np.random.default_rng([seed, round(1000 * mean)]).normal(0, 0.03, units)
    return mean + noise - noise.mean()


def findings(comparison, quantity):
    rows = comparison[comparison["headline"] & (comparison["quantity"] == quantity)]
    return dict(zip(rows["versus"], rows["finding"], strict=True))


def test_one_dataset_gets_a_full_account_that_never_says_better():
    bench = Bench().typical("mine", 0.8, 0.9).typical("twin", 0.801, 0.97).typical("weak", 0.5, 0.7)
    bench.random_genes(0.6).fit("mine", seconds=0.02).fit("twin", seconds=3).fit("weak")
    pair = {"dataset": "d", "k": 10, "kind": "inter", "measure": "overlap"}
    bench.rows["similarity"] = [
        pair | {"selector_a": "twin", "selector_b": "mine", "value": 0.9},
        pair | {"selector_a": "mine", "selector_b": "weak", "value": 0.2},
        pair | {"selector_a": "twin", "selector_b": "weak", "value": 1.0},
    ]
    comparison, text = bench.judge()
    for quantity in ("stability", "excess"):
        assert findings(comparison, quantity) == {"twin": "no clear difference", "weak": HIGHER}
    assert findings(comparison, "performance") == {"twin": LOWER, "weak": HIGHER}
    assert findings(comparison, "random_genes") == {"": HIGHER}
    assert "Stability at k = 10 is 0.80: higher on these samples than weak (+0.30 ± 0.0" in text
    assert "not on the Pareto front of excess against performance, which holds twin." in text
    assert "nearest to that of twin (overlap 90%)" in text
    assert "A fit takes 20 ms, against under 1 ms for weak to 3.0 s for twin." in text
    assert "not a new cohort" in text
    assert "better" not in text.lower() + " ".join(comparison["finding"])


def test_differences_are_paired_by_unit_and_corrected_over_the_comparators():
    shared = 10 * around(0.06)
    own, twin, weak = shared + around(0.03, 1), shared, shared + around(0.02, 2)
    bench = Bench().add("mine", own).add("twin", twin).add("weak", weak)
    bench.rows["replicates"].sort(key=lambda row: row["value"])
    row = bench.judge()[0].set_index(["quantity", "versus"]).loc["stability", "twin"]
    expected = stats.ttest_rel(own, twin)
    assert (row["ci_low"], row["ci_high"]) == pytest.approx(expected.confidence_interval())
    assert (row["p_value"], row["p_holm"]) == pytest.approx((expected.pvalue, 2 * expected.pvalue))


def test_variance_between_shufflings_widens_the_interval_of_excess():
    def finding(*nulls):
        bench = Bench().add("mine", around(0.8), [around(null) for null in nulls])
        return findings(bench.add("twin", around(0.7), [around(0.4)] * 3).judge()[0], "excess")["twin"]

    assert finding(0.4, 0.4, 0.4) == HIGHER
    assert finding(0.1, 0.4, 0.7) == "no clear difference"
    assert finding(0.4) == "not tested"


def test_a_task_that_random_genes_solve_is_too_easy_to_tell():
    assert "too easy to tell" in Bench().typical("mine", 0.8, 0.945).random_genes(0.94).judge()[1]
    hard = Bench().typical("mine", 0.8, 0.605).random_genes(0.6).judge()[1]
    assert "not clearly different from the mean of random sets" in hard


@pytest.mark.parametrize(("best", "finding"), [(1.0, "too easy to tell"), (0.97, HIGHER)])
def test_beating_the_mean_of_an_easy_task_counts_only_if_random_sets_seldom_do_as_well(best, finding):
    bench, place = (
        Bench().add("mine", around(0.8), accuracy=np.ones(10)),
        {"dataset": "d", "selector": "", "k": 10},
    )
    sets = np.linspace(0.88, best, 20)
    bench.replicates(place, "balanced_accuracy", around(sets.mean()))
    bench.replicates(place, "random_sets", sets)
    assert findings(bench.judge()[0], "random_genes") == {"": finding}


def test_a_label_blind_selector_is_flagged():
    blind = Bench().add("mine", around(0.92), [around(0.92)] * 3).typical("twin", 0.7, 0.9)
    comparison, text = blind.judge()
    assert (findings(comparison, "stability"), findings(comparison, "excess")) == (
        {"twin": HIGHER},
        {"twin": LOWER},
    )
    assert "With shuffled labels its stability is still 0.92" in text


def test_failed_and_skipped_selectors_are_named():
    bench = (
        Bench().typical("mine", 0.8, 0.9).fit("broken", "failed", "boom").fit("twin", "skipped", "no network")
    )
    assert "Left out: broken failed (boom); twin was skipped (no network)." in bench.judge()[1]
    comparison, text = Bench().typical("twin", 0.8, 0.9).fit("mine", "failed", "boom").judge()
    assert comparison.empty
    assert text == "d: No verdict, since mine failed (boom)."
    with pytest.raises(InputError, match="unknown selector"):
        judge(EMPTY, "nobody", 10)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("own", "other", "finding"),
    [
        (np.ones(10), np.ones(10), "equal"),
        (np.ones(10), np.full(10, 0.5), HIGHER),
        (np.ones(3), np.full(3, 0.5), "no clear difference"),
        ([0.9], [0.1], "not tested"),
        (np.full(10, np.nan), np.ones(10), "undefined"),
    ],
)
def test_degenerate_results_without_shufflings_or_performance(own, other, finding):
    comparison, text = Bench().add("mine", own).add("twin", other).judge()
    assert findings(comparison, "stability") == {"twin": finding}
    assert findings(comparison, "excess") == findings(comparison, "performance") == {"twin": "undefined"}
    assert comparison["ci_low"].isna().all()
    assert "Excess is not known" in text and "was not measured" in text and "nan" not in text


def test_other_sizes_are_in_the_table_and_a_size_above_the_width_gives_way():
    bench = Bench()
    for k, stability in ((5, 0.6), (10, 0.8), (40, np.nan)):
        bench.add("mine", np.full(10, stability), k=k).add("twin", around(0.7), k=k)
    comparison, text = bench.judge(k=500)
    rows = comparison[comparison["quantity"] == "stability"]
    assert rows["finding"].tolist() == [LOWER, HIGHER, "undefined"]
    assert rows["headline"].tolist() == [False, True, False]
    assert "no result at k = 500, so k = 10 is used" in text


def test_a_selector_that_yields_a_set_is_compared_at_its_size():
    bench = (
        Bench().typical("mine", 0.6, 0.9, k=23, own_size=True).typical("weak", 0.3, 0.9, k=7, own_size=True)
    )
    comparison, text = bench.typical("twin", 0.2, 0.9, k=10).typical("twin", 0.9, 0.9, k=23).judge(k=10)
    assert findings(comparison, "stability") == {"twin": LOWER, "weak": HIGHER}
    assert "its own list size, 23 on average" in text and "weak (k = 7)" in text


def many(datasets):
    bench = Bench()
    for name in map(str, range(datasets)):
        for selector, stability, accuracy in (("mine", 0.8, 0.7), ("twin", 0.7, 0.8), ("weak", 0.5, 0.9)):
            bench.typical(selector, stability, accuracy, dataset=name)
    return bench.typical("broken", 0.9, 0.9, dataset="0")


def test_better_needs_the_test_across_datasets():
    comparison, text = many(8).judge()
    assert findings(comparison, "rank_stability") == {"twin": "no clear difference", "weak": "better"}
    assert findings(comparison, "rank_performance")["weak"] == "worse"
    overall = comparison.loc[comparison["quantity"] == "friedman_excess", "p_value"]
    assert overall.item() == pytest.approx(stats.chi2.sf(16, 2))
    assert "mean rank in stability is 1.0 of 3" in text and "better than weak (3.0)" in text
    assert "not ranked for lack of results: broken" in text
    assert len(text.splitlines()) == 2 * 8 + 4


def test_few_datasets_or_pairs_of_cohorts_get_mean_ranks_but_no_test():
    suite = {"resampling": {"scheme": "cross_cohort"}}
    pairs = replace(EMPTY, manifest=EMPTY.manifest.model_copy(update={"suite": suite}))
    for comparison, text in (many(5).judge(), many(6).judge(base=pairs)):
        assert set(findings(comparison, "rank_stability").values()) == {"not tested"}
        assert "mean rank" in text and "better" not in text


def simulated_trial(resampling, seed, shufflings=3, k=15):
    """A mean difference with seeded noise added: little for `mine` and `twin`, much for `weak`."""
    rng, y, groups = np.random.default_rng(seed), np.arange(40) % 2, np.arange(40)
    X = rng.normal(size=(40, 150)) + np.outer(y, np.linspace(1.2, -4, 150).clip(0))
    design = make_design(y, groups, resampling, seed)
    runs = [(y, design), *(shuffle_labels(y, groups, design, i + 1, seed) for i in range(shufflings))]
    means = np.array(
        [
            [[X[s.train][labels[s.train] == c].mean(0) for s in used.splits] for c in (0, 1)]
            for labels, used in runs
        ]
    )
    gaps, middle, bench = means[:, 1] - means[:, 0], means[0].mean(axis=0), Bench()
    for selector, noise in (("mine", 0.2), ("twin", 0.2), ("weak", 0.8)):
        lists = np.argsort(-np.abs(gaps) + rng.normal(0, noise, gaps.shape))[..., :k]
        found = [
            estimate("nogueira", Selections(sets, 150, design.pairs), design).replicates for sets in lists
        ]
        right = [
            np.mean(((X[split.test] - centre)[:, genes] @ gap[genes] > 0) == y[split.test])
            for split, genes, gap, centre in zip(design.splits, lists[0], gaps[0], middle, strict=True)
        ]
        per_unit = design.restore_spread(np.bincount(design.units, right) / np.bincount(design.units))
        bench.add(selector, found[0], found[1:], per_unit, k=k)
    return bench.judge(k)[0]


@pytest.mark.parametrize("resampling", [Resampling(), Resampling(scheme="halves")], ids=["kfold", "halves"])
def test_two_seeds_of_one_selector_are_seldom_called_different_and_a_stabler_one_is_found(resampling):
    rows = pd.concat([simulated_trial(resampling, seed) for seed in range(200)])
    # The p-value before Holm's correction is what a comparison with one other selector would go by.
    false_alarms = (rows["p_value"] < 0.05).groupby([rows["versus"], rows["quantity"]]).mean()["twin"]
    detected = (rows["finding"] == HIGHER).groupby([rows["versus"], rows["quantity"]]).mean()["weak"]
    assert (false_alarms[["stability", "excess", "performance"]] <= 0.1).all()
    assert (detected[["stability", "excess"]] > 0.5).all()


def test_a_place_on_the_front_that_rests_on_noise_says_so():
    ahead = Bench().typical("mine", 0.801, 0.901).typical("twin", 0.8, 0.9).typical("weak", 0.5, 0.7)
    assert "against performance, but in neither does it clearly differ from twin." in ahead.judge()[1]
    behind = Bench().typical("mine", 0.8, 0.9).typical("twin", 0.801, 0.901)
    assert "which holds twin, but in neither does it clearly differ from twin." in behind.judge()[1]
    clear = Bench().typical("mine", 0.8, 0.9).typical("weak", 0.5, 0.7)
    assert "alone on the Pareto front of excess against performance." in clear.judge()[1]


def test_a_rival_padded_by_tie_breaks_is_named():
    bench = Bench().typical("mine", 0.8, 0.9).typical("weak", 0.2, 0.9)
    assert "tie-breaks" not in bench.judge()[1]
    bench.rows["stability"][1]["tied"] = 0.76
    assert "tie-breaks fill much of the lists of weak (76%)" in bench.judge()[1]


def test_an_overlap_at_chance_is_no_nearest_method():
    bench = Bench().typical("mine", 0.8, 0.9).typical("twin", 0.8, 0.9)
    pair = {"dataset": "d", "k": 10, "kind": "inter", "measure": "overlap", "chance": 0.1}
    bench.rows["similarity"] = [pair | {"selector_a": "twin", "selector_b": "mine", "value": 0.1}]
    text = bench.judge()[1]
    assert "like no other (overlap 10% at most, and 10% by chance)" in text and "nearest" not in text
