import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from featstab.benchmark.measures import Selections, excess, value
from featstab.benchmark.options import Resampling
from featstab.benchmark.resampling.drawing import make_design
from featstab.benchmark.resampling.shuffling import make_shuffling
from featstab.stats.outcome import Outcome
from featstab.support.errors import InputError

SCHEMES = ["kfold", "bootstrap", "subsample", "halves", "fixed_overlap"]


def labels(*sizes):
    return np.repeat(np.arange(len(sizes)), sizes)


def design_of(y, groups=None, seed=0, **table):
    return make_design(
        Outcome.of(y), np.arange(len(y)) if groups is None else groups, Resampling(**table), seed
    )


def shuffle_labels(y, groups, design, number, seed, cohorts=None):
    shuffling = make_shuffling(Outcome.of(y), groups, design, number, seed, cohorts, cohorts)
    return y[shuffling.source], shuffling.design


def f_statistic(X, y):
    """Increases with ANOVA's F."""
    centred = X - X.mean(axis=0)
    between = sum(centred[y == c].sum(axis=0) ** 2 / (y == c).sum() for c in np.unique(y))
    return between / np.maximum((centred**2).sum(axis=0), 1e-12)


def value_and_null(score, X, y, design, k, shufflings=3, seed=0):
    def measure(y, design):
        sets = [np.argpartition(-score(X[s.train], y[s.train]), k)[:k] for s in design.splits]
        return value("nogueira", Selections(sets, X.shape[1], design.pairs))

    controls = [shuffle_labels(y, np.arange(len(y)), design, i + 1, seed) for i in range(shufflings)]
    return measure(y, design), np.mean([measure(*control) for control in controls])


@pytest.mark.parametrize("scheme", SCHEMES)
@given(
    sizes=st.lists(st.integers(2, 9), min_size=2, max_size=4),
    paired=st.integers(0, 4),
    copies=st.integers(1, 2),
    seed=st.integers(0, 99),
)
def test_groups_stay_whole_and_every_training_set_holds_every_class(scheme, sizes, paired, copies, seed):
    y = np.concatenate([np.repeat(labels(*sizes), copies), np.tile([0, 1], paired)])
    groups = np.concatenate([np.repeat(np.arange(sum(sizes)), copies), np.repeat(100 + np.arange(paired), 2)])
    design = design_of(y, groups, seed, scheme=scheme)
    for y_used, used in ((y, design), shuffle_labels(y, groups, design, 1, seed)):
        assert sorted(y_used) == sorted(y)
        assert len({split.name for split in used.splits}) == len(used.splits)
        for split in used.splits:
            assert set(y_used[split.train]) == set(y)
            assert not set(groups[split.train]) & set(groups[split.test])
            assert set(split.train) | set(split.test) == set(range(len(y)))


def test_kfold_tests_each_sample_once_in_stratified_folds():
    y = labels(9, 7)
    design = design_of(y)
    assert sorted(np.concatenate([split.test for split in design.splits])) == list(range(16))
    assert all(np.bincount(y[split.test]).max() == 1 for split in design.splits)
    assert len(design.pairs) == 45
    assert design_of(labels(50, 50)).shared_samples == pytest.approx(8 / 9)


def test_folds_are_capped_at_the_number_of_groups_with_a_notice():
    design = design_of(np.tile([0, 1], 6), np.repeat(np.arange(6), 2))
    assert len(design.splits) == 6
    assert design.description == "stratified 6-fold"
    assert "capped from 10 to 6" in design.notices[0]


def test_repeats_of_kfold_are_compared_within_a_round_and_add_no_units():
    design = design_of(labels(20, 20), folds=5, repeats=3)
    assert design.units.tolist() == [0, 1, 2, 3, 4] * 3
    assert len(design.pairs) == 30
    assert all(a // 5 == b // 5 for a, b in design.pairs)


def test_repeats_of_kfold_do_not_shrink_the_spread_between_units():
    design, rng = design_of(labels(20, 20), repeats=9), np.random.default_rng(0)
    values = rng.normal(size=(200, 90))
    merged = np.array([design.restore_spread(np.bincount(design.units, row) / 9) for row in values])
    assert merged.mean(axis=1) == pytest.approx(values.mean(axis=1))
    assert merged.var(axis=1, ddof=1).mean() == pytest.approx(1, abs=0.1)


def test_halves_compares_only_disjoint_pairs():
    y = labels(47, 25)
    design = design_of(y, scheme="halves")
    assert design.shared_samples == 0
    assert len(design.pairs) == 10
    for a, b in design.pairs:
        one, other = design.splits[a], design.splits[b]
        assert np.array_equal(one.test, other.train)
        assert one.unit == other.unit
        assert np.abs(np.bincount(y[one.train]) - np.bincount(y[other.train])).max() == 1


@pytest.mark.parametrize("overlap", [0, 0.25, 0.5, 1])
def test_fixed_overlap_shares_what_was_asked(overlap):
    y = labels(40, 24)
    design = design_of(y, scheme="fixed_overlap", overlap=overlap)
    assert design.shared_samples == overlap
    assert all(np.bincount(y[split.train]).tolist() == [20, 12] for split in design.splits)


def test_bootstrap_and_subsample_keep_the_class_proportions():
    y = labels(40, 10)
    for split in design_of(y, scheme="bootstrap").splits:
        assert np.bincount(y[split.train]).tolist() == [40, 10]
        assert len(set(split.train)) < 50
    for split in design_of(y, scheme="subsample", fraction=0.7).splits:
        assert np.bincount(y[split.train]).tolist() == [28, 7]


def test_splits_follow_the_seed_and_more_repeats_keep_the_earlier_ones():
    def trains(**options):
        return [s.train.tolist() for s in design_of(labels(20, 20), scheme="bootstrap", **options).splits]

    assert trains(repeats=9)[:4] == trains(repeats=4) != trains(repeats=4, seed=1)


def test_cross_cohort_tests_each_cohort_on_the_other_and_shuffles_within_them():
    y, cohorts, groups = np.concatenate([labels(3, 9), labels(8, 2)]), labels(12, 10), np.arange(22)
    design = make_design(Outcome.of(y), groups, Resampling(scheme="cross_cohort"), 0, cohorts)
    assert design.pairs == ((0, 1),)
    assert design.splits[0].train.tolist() == design.splits[1].test.tolist() == list(range(12))
    shuffled, same = shuffle_labels(y, groups, design, 1, 0, cohorts)
    assert same is design
    assert (shuffled[:12].sum(), shuffled[12:].sum()) == (9, 2)
    assert not np.array_equal(shuffled, y)


@pytest.mark.parametrize(
    ("scheme", "y", "groups", "cohorts", "message"),
    [
        ("kfold", [0, 0, 0, 1], [0, 1, 2, 3], None, 'class "b" has fewer than two'),
        ("halves", [0, 0, 1, 1], [0, 1, 2, 2], None, 'class "b" has fewer than two'),
        ("halves", [0, 1, 1, 2, 2, 0], [0, 0, 1, 1, 2, 2], None, "finds no splits"),
        ("cross_cohort", [0, 1, 0, 0], [0, 1, 2, 3], [*"xxyy"], 'y has no sample of class "b"'),
        ("cross_cohort", [0, 1, 0, 1], [0, 1, 1, 3], [0, 0, 1, 1], "share samples"),
    ],
)
def test_an_impossible_design_is_refused(scheme, y, groups, cohorts, message):
    cohorts = cohorts and np.array(cohorts)
    with pytest.raises(InputError, match=message):
        make_design(
            Outcome.of(np.array([*"abc"])[y]), np.array(groups), Resampling(scheme=scheme), 0, cohorts
        )


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"scheme": "halves", "folds": 5}, "halves has no folds"),
        ({"scheme": "bootstrap", "repeats": 1}, "2 or more repeats"),
        ({"scheme": "fixed_overlap", "fraction": 0.8, "overlap": 0.5}, "lower fraction to 0.66"),
        ({"folds": 1}, "greater than or equal to 2"),
    ],
)
def test_senseless_parameters_are_refused(table, message):
    with pytest.raises(ValidationError, match=message):
        Resampling(**table)


def test_pure_groups_exchange_labels_and_mixed_groups_shuffle_within():
    y = np.concatenate([np.tile([0, 1], 10), np.repeat(labels(6, 6), 3)])
    groups = np.concatenate([np.repeat(np.arange(10), 2), np.repeat(np.arange(10, 22), 3)])
    design = design_of(y, groups)
    shuffled = shuffle_labels(y, groups, design, 1, 0)[0]
    assert (shuffled[:20].reshape(10, 2).sum(axis=1) == 1).all()
    assert not np.ptp(shuffled[20:].reshape(12, 3), axis=1).any()
    assert (shuffled[:20] != y[:20]).any() and (shuffled[20:] != y[20:]).any()
    assert np.array_equal(shuffled, shuffle_labels(y, groups, design, 1, 0)[0])
    assert not np.array_equal(shuffled, shuffle_labels(y, groups, design, 2, 0)[0])


def test_folds_stay_stratified_under_shuffled_labels():
    y = labels(50, 20)
    design = design_of(y)
    shuffled = shuffle_labels(y, np.arange(70), design, 1, 0)[0]
    assert all(np.bincount(shuffled[split.test]).tolist() == [5, 2] for split in design.splits)


@pytest.mark.parametrize("scheme", SCHEMES)
def test_repaired_shufflings_do_not_drift_back_to_the_true_labels(scheme):
    y, groups = labels(27, 3), np.arange(30)
    kept = [shuffle_labels(y, groups, design_of(y, seed=s, scheme=scheme), 1, s)[0][27:] for s in range(60)]
    assert np.mean(kept) == pytest.approx(3 / 30, abs=0.07)


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("sizes", [(9, 7), (13, 3), (14, 2), (70, 2), (8, 3, 3, 2)])
def test_a_label_blind_selector_has_an_excess_of_exactly_zero(scheme, sizes):
    y = labels(*sizes)
    X = np.random.default_rng(0).normal(size=(len(y), 100))
    found, null = value_and_null(lambda X, y: X.var(axis=0), X, y, design_of(y, scheme=scheme), 10)
    assert excess(found, null) == 0


def test_repeats_are_capped_where_a_class_of_two_could_not_be_shuffled():
    design = design_of(labels(14, 2), scheme="halves")
    assert len(design.pairs) == 3
    assert "capped from 10 to 3" in design.notices[0]


def test_shuffled_labels_get_their_own_splits_with_a_notice_as_a_last_resort(monkeypatch):
    monkeypatch.setattr("featstab.benchmark.resampling.shuffling.SPARE_SWAPS", -1000)
    y = labels(*[2] * 12)
    design = design_of(y, scheme="halves")
    shuffled, other = shuffle_labels(y, np.arange(24), design, 1, 0)
    assert "their own splits" in other.notices[-1]
    assert all(set(shuffled[split.train]) == set(y) for split in other.splits)


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("sizes", [(9, 7), (13, 3)])
def test_excess_is_near_zero_on_noise(scheme, sizes):
    y, found = labels(*sizes), []
    for seed in range(30):
        X = np.random.default_rng(seed).normal(size=(16, 400))
        design = design_of(y, seed=seed, scheme=scheme)
        found.append(excess(*value_and_null(f_statistic, X, y, design, 40, shufflings=2, seed=seed)))
    assert abs(np.mean(found)) < 0.06


def test_on_golub_halves_have_a_null_near_zero_and_ten_folds_near_a_half(data_dir):
    values = pd.read_csv(data_dir / "golub" / "expression.csv.gz", index_col=0)
    classes = pd.read_csv(data_dir / "golub" / "labels.csv", index_col=0).iloc[:, 0]
    X = np.log2(values[classes.index].T.to_numpy().clip(100, 16000))
    y = pd.factorize(classes)[0]
    _, folds = value_and_null(f_statistic, X, y, design_of(y), 140)
    found, halves = value_and_null(f_statistic, X, y, design_of(y, scheme="halves"), 140)
    assert folds == pytest.approx(0.5, abs=0.1)
    assert abs(halves) < 0.03
    assert found > 0.3


@pytest.mark.parametrize(("scheme", "splits"), [("bootstrap", 20), ("halves", 20), ("fixed_overlap", 20)])
def test_paired_samples_keep_all_their_repeats(scheme, splits):
    design = design_of(np.tile([0, 1], 12), np.repeat(np.arange(12), 2), scheme=scheme)
    assert len(design.splits) == splits and not design.notices
