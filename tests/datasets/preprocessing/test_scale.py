import json

import numpy as np
import pandas as pd
import pytest

from featstab.datasets.load import load_dataset
from featstab.datasets.preprocessing.distribution import Distribution
from featstab.datasets.preprocessing.scale import Scale
from featstab.support.errors import InputError

RNG = np.random.default_rng(0)
NOISE = RNG.normal(size=(12, 300))
LOGS = RNG.normal(8, 2, 300) + 0.4 * NOISE
UNRELATED = RNG.normal(7, 2, (12, 300))
DEPTHS = RNG.uniform(0.5, 2, (12, 1))
COUNTS = RNG.poisson(2 ** (LOGS - 3) * DEPTHS).astype(float)
SHARES = COUNTS / COUNTS.sum(axis=1, keepdims=True)
METHYLATED = RNG.binomial(40, RNG.choice([0.03, 0.5, 0.95], 300, p=[0.6, 0.1, 0.3]), (12, 300)) / 40
GAPS = RNG.random((12, 300)) < 0.1
COPY_NUMBERS = np.where(NOISE > 2.7, (20 * UNRELATED).round(), 2 + np.rint(NOISE / 2))
# Each rank of a taxonomy sums to 100: the kingdom, 3 phyla, 30 genera and 300 species.
RANKS = 100 * np.hstack([SHARES.reshape(12, n, -1).sum(axis=2) for n in (1, 3, 30, 300)])

MEASUREMENTS = {
    "logs": [
        LOGS,
        LOGS + 20,
        LOGS - 8,
        LOGS - 45,
        np.minimum(38 - LOGS, 40),
        np.log10(2**LOGS),
        np.log2(2 ** (2 * LOGS - 17) + 1),
        np.log1p(COUNTS // 50),
        np.maximum(UNRELATED - 8, 0),
        np.c_[LOGS[:, :20], np.arange(150, 162)],
        np.c_[np.maximum(LOGS - 8, 0), np.arange(50, 62)],
        np.c_[LOGS[:, :20], (LOGS[:, :4] * 10).round()],
        np.c_[NOISE[:, :-1], 50 * NOISE[:, -1]],
    ],
    "discrete": [UNRELATED.round() % 3, (NOISE > 2) * 1.0, COPY_NUMBERS],
    "bounded": [
        METHYLATED,
        100 * METHYLATED,
        (100 * METHYLATED).round(),
        RNG.beta(1, 4, (12, 300)),
        (100 * SHARES**0.2).round(),
    ],
    "composition": [SHARES, 100 * SHARES, SHARES[:, 20:], RANKS, RANKS / 100],
    "counts": [
        COUNTS,
        COUNTS + 1,
        COUNTS * 0.93,
        COUNTS + RNG.random(COUNTS.shape),
        COUNTS[:, COUNTS.min(axis=0) > 20],
        np.where(GAPS, np.nan, COUNTS),
        np.c_[COUNTS, LOGS[:, 0]],
    ],
    "linear": [
        2**LOGS,
        2**UNRELATED,
        2 ** (UNRELATED - 7),
        2 ** (LOGS / 2 - 4),
        2 ** (LOGS - 30),
        1e6 * SHARES,
        COUNTS / 200,
        np.clip(2**UNRELATED, 20, 16000).round(),
        (2 ** (LOGS + 15) * ~GAPS).round(),
        1000 + 50 * NOISE,
    ],
    "signed": [(2**LOGS - 100).round()],
}


def loaded(values, **options):
    return load_dataset(values, ["a", "b"] * (len(values) // 2), **options)


@pytest.mark.parametrize(
    ("expected", "number"), [(kind, n) for kind, cases in MEASUREMENTS.items() for n in range(len(cases))]
)
def test_the_kind_of_measurement_is_read_from_the_distribution(expected, number):
    assert Distribution(MEASUREMENTS[expected][number]).measurement == expected


@pytest.mark.parametrize("values", [LOGS + 20, 38 - LOGS, NOISE, METHYLATED, (100 * METHYLATED).round()])
def test_logs_at_any_height_and_bounded_values_stay_as_they_are(values):
    dataset = loaded(values)
    np.testing.assert_array_equal(dataset.X, values)
    assert dataset.counts is None


def test_a_composition_gets_an_offset_below_its_smallest_shares_in_any_unit():
    fractions, percentages = loaded(SHARES), loaded(100 * SHARES)
    assert 0 < fractions.scale.offset < np.quantile(SHARES[SHARES > 0], 0.01)
    np.testing.assert_allclose(fractions.X, np.log2(SHARES + fractions.scale.offset))
    np.testing.assert_allclose(percentages.X - fractions.X, np.log2(100))


@pytest.mark.parametrize("values", [LOGS + 17, 2 ** (LOGS + 17)])
def test_zeros_far_below_the_measurements_are_missing(values):
    dataset = loaded(values * ~GAPS)
    np.testing.assert_allclose(dataset.X, np.where(GAPS, np.nan, LOGS + 17))
    assert "taken to mean missing" in dataset.notices[0]
    assert not loaded(values * ~GAPS, transform=dataset.transform).X.isna().any(axis=None)


def test_zeros_among_logged_counts_are_values():
    assert not loaded(np.log2(COUNTS + 1)).X.isna().any(axis=None)
    sparse = RNG.poisson(0.3, (12, 3000))
    assert not loaded(np.log2(1e6 * sparse / sparse.sum(axis=1, keepdims=True) + 1)).X.isna().any(axis=None)


@pytest.mark.parametrize(
    ("usual", "other"),
    [
        (LOGS, 2**LOGS),
        (2**LOGS, LOGS),
        (LOGS, LOGS / np.log2(10)),
        (LOGS, NOISE),
        (NOISE, LOGS),
        (COUNTS, np.log2(COUNTS + 1)),
        (METHYLATED, 100 * METHYLATED),
        (100 * METHYLATED, METHYLATED),
    ],
)
def test_a_sample_on_another_scale_is_refused_by_name_in_a_dataset_and_later(usual, other):
    ids = [f"S{n}" for n in range(12)]
    mixed = pd.DataFrame(np.r_[usual[:11], other[11:]], ids).rename(columns="G{}".format)
    labels = pd.Series(["a", "b"] * 6, ids)
    with pytest.raises(InputError, match="values of S11 are on another scale"):
        load_dataset(mixed, labels)
    assert len(load_dataset(mixed, labels, transform="none").X) == 12
    scale = load_dataset(mixed[:10], labels[:10]).scale
    assert len(scale.apply(mixed[10:11])) == len(scale.apply(mixed.iloc[10:11, :40])) == 1
    with pytest.raises(InputError, match=r"new\.csv: the values of S11 are on another scale"):
        scale.apply(mixed[11:], "new.csv")


def test_two_halves_on_different_scales_are_refused_but_a_shallow_library_is_not():
    with pytest.raises(InputError, match="another scale"):
        loaded(np.r_[LOGS[:6], 2 ** LOGS[6:]])
    assert loaded(np.r_[COUNTS[:11], COUNTS[11:] // 100]).counts is not None


@pytest.mark.parametrize(
    ("values", "options"),
    [
        (LOGS, {}),
        ((LOGS + 17) * ~GAPS, {}),
        (SHARES, {}),
        (2**LOGS - 100, {}),
        (2**LOGS - 100, {"floor": 20, "ceiling": 1600}),
        (COUNTS, {}),
        (COUNTS, {"transform": "tmm"}),
        (COUNTS, {"transform": "getmm"}),
    ],
)
def test_a_saved_scale_gives_each_sample_alone_the_values_that_it_has_in_the_dataset(values, options):
    raw = pd.DataFrame(values).rename(index="S{}".format, columns="G{}".format)
    lengths = pd.DataFrame({"length": np.arange(500, 800)}, raw.columns)
    dataset = load_dataset(raw, pd.Series(["a", "b"] * 6, raw.index), features=lengths, **options)
    scale = Scale(**json.loads(json.dumps(dataset.scale.model_dump(), allow_nan=False)))
    for sample in raw.index:
        alone = scale.apply(raw.loc[[sample]].iloc[:, ::-1].assign(unknown=1e9))
        np.testing.assert_allclose(alone, dataset.X.loc[[sample]], rtol=1e-12)


def test_a_sample_that_lacks_genes_keeps_its_depth():
    dataset = loaded(COUNTS)
    part = dataset.scale.apply(dataset.counts.iloc[:1, :150])
    np.testing.assert_allclose(part, dataset.X.iloc[:1, :150], atol=0.2)


@pytest.mark.parametrize("estimated", [False, True])
def test_depth_does_not_separate_the_classes(estimated):
    rng = np.random.default_rng(1)
    deeper = np.arange(40) % 2 == 1
    means = rng.lognormal(4, 1.5, 1000) * np.where(deeper, 1.15, 1)[:, None]
    counts = rng.negative_binomial(20, 20 / (20 + means)) * (
        rng.uniform(0.9, 1.1, means.shape) if estimated else 1
    )
    dataset = loaded(counts)
    np.testing.assert_array_equal(dataset.counts, counts)
    assert (dataset.X[deeper].mean() > dataset.X[~deeper].mean()).mean() == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize(("samples", "genes"), [(8, 500), (40, 500)])
def test_depth_that_follows_the_classes_is_corrected_in_values_that_may_be_intensities(samples, genes):
    rng = np.random.default_rng(1)
    deeper = np.arange(samples) % 2 == 1
    values = rng.gamma(20, rng.uniform(50, 100, genes) * np.where(deeper, 1.15, 1)[:, None])
    dataset = loaded(values)
    assert (dataset.transform, dataset.counts) == ("tmm", None)
    assert "rise and fall together" in dataset.notices[0]
    assert dataset.X[deeper].mean(axis=None) == pytest.approx(dataset.X[~deeper].mean(axis=None), abs=0.04)
    np.testing.assert_allclose(loaded(values, transform="log2").X, np.log2(values))


def test_loading_is_corrected_in_many_samples_with_undetected_proteins():
    rng = np.random.default_rng(1)
    values = 2 ** rng.normal(25, 0.5, (402, 120)) * np.repeat([1, 1.5], 201)[:, None]
    undetected = rng.random(values.shape) < 0.1
    dataset = load_dataset(values * ~undetected, np.repeat(["a", "b"], 201))
    np.testing.assert_array_equal(dataset.X.isna(), undetected)
    assert dataset.X[:201].mean(axis=None) == pytest.approx(dataset.X[201:].mean(axis=None), abs=0.04)


@pytest.mark.parametrize("raised", [100, 250])
def test_many_genes_that_rise_in_one_class_are_not_taken_for_depth(raised):
    rng = np.random.default_rng(1)
    logs = rng.normal(12, 2, 500) + rng.normal(0, 0.5, (30, 500))
    logs[::2, :raised] += 2
    np.testing.assert_allclose(loaded(2**logs).X, logs)


@pytest.mark.parametrize("seed", range(10))
def test_uniform_noise_with_raised_genes_and_a_dozen_fractions_load_as_they_are(seed):
    rng = np.random.default_rng(seed)
    raised = rng.random((40, 50))
    raised[::2, :2] += 5
    for values in (raised, rng.beta(0.5, 0.5, (20, 12))):
        np.testing.assert_array_equal(loaded(values).X, values)


def test_counts_get_tmm_whatever_their_mix():
    counts = COUNTS.copy()
    counts[::2, :3] = 2 * counts[::2].sum(axis=1, keepdims=True) // 3
    assert (loaded(COUNTS).transform, loaded(counts).transform) == ("tmm", "tmm")
    pd.testing.assert_frame_equal(loaded(counts).X, loaded(counts, transform="tmm").X)


@pytest.mark.parametrize("collapse", ["highest_mean", "mean"])
def test_the_counts_follow_their_genes_through_a_collapse_and_a_network(collapse):
    raw = pd.DataFrame(COUNTS).rename(index="S{}".format, columns="P{}".format)
    symbols = pd.Series([f"G{n % 150}" for n in range(300)], raw.columns)
    network = [("G7", "G3"), ("G3", "G100")]
    labels = pd.Series(["a", "b"] * 6, raw.index)
    dataset = load_dataset(raw, labels, features=symbols, collapse=collapse, network=network, floor=0)
    assert list(dataset.counts) == list(dataset.X)
    for gene, counts in dataset.counts.items():
        probes = raw.loc[:, symbols == gene]
        best = np.log2(1e6 * probes.div(raw.sum(axis=1), axis=0) + 1).mean().idxmax()
        np.testing.assert_array_equal(counts, probes.sum(axis=1) if collapse == "mean" else probes[best])
    assert (dataset.options.collapse, dataset.options.network, dataset.options.floor) == (
        collapse,
        "given",
        0,
    )


def test_a_feature_that_is_missing_in_one_class_is_named():
    values = pd.DataFrame(np.where(GAPS & (np.arange(12) < 2)[:, None], np.nan, LOGS)).add_prefix("G")
    assert "follows" not in " ".join(loaded(values).notices)
    values.iloc[::2, 7] = np.nan
    assert "missing follows the classes in 1 feature: G7." in " ".join(loaded(values).notices)


def test_salmons_estimated_counts_get_tmm(data_dir):
    table = next((data_dir / "formats/nfcore_salmon").glob("*.tsv"))
    dataset = load_dataset(table, list("aaabbb"), samples_in="columns")
    assert (dataset.transform, dataset.counts.shape) == ("tmm", (6, 1000))


@pytest.mark.parametrize(
    ("values", "code"), [(38 - LOGS, 999), (LOGS, -888), (LOGS + 17, -1), (2**LOGS + 9, -1)]
)
def test_a_code_far_from_all_other_values_is_missing(values, code):
    dataset = loaded(np.where(GAPS, code, values))
    pd.testing.assert_frame_equal(dataset.X, loaded(np.where(GAPS, np.nan, values)).X)
    assert f"The value {code} lies far" in dataset.notices[0]


@pytest.mark.parametrize("values", [np.log2(COUNTS + 0.5), np.minimum(COUNTS * 9, 999), np.sign(NOISE)])
def test_such_a_number_among_others_near_it_is_a_value(values):
    assert not loaded(values).X.isna().any(axis=None)


@pytest.mark.parametrize("total", [1, 100, 1e6])
def test_a_sample_that_one_species_dominates_is_on_the_same_scale(total):
    shares = np.random.default_rng(0).dirichlet(np.full(40, 0.3), 12)
    shares[3] = np.r_[0.999, 0.00098, np.full(2, 1e-5), np.zeros(36)]
    assert loaded(total * shares).transform == "log2"
    if total > 1:
        shares[5] /= 100
        with pytest.raises(InputError, match="another scale"):
            loaded(total * shares)


@pytest.mark.parametrize("rise", [0.5, 1.5, 4])
def test_analytes_that_only_rise_are_never_normalised(rise):
    rng = np.random.default_rng(2)
    logs = rng.normal(10, 1.5, 40) + rng.normal(size=(60, 40))
    logs[::2, :32] += rise
    if rise > 1:
        with pytest.raises(InputError, match=r'transform to "tmm" if .* "log2" if it is biology'):
            loaded(2**logs)
    np.testing.assert_allclose(loaded(2**logs, transform="log2" if rise > 1 else "auto").X, logs)


@pytest.mark.parametrize("kind", list(MEASUREMENTS))
def test_the_same_matrix_loads_the_same_under_any_labels(kind):
    rng, labels = np.random.default_rng(0), np.array(["a", "b"] * 6)
    deeper = np.where(labels == "a", 1.3, 1)[:, None]
    cases = MEASUREMENTS[kind][:3]
    for values in [*cases, *(case * deeper for case in cases if kind in ("linear", "counts"))]:
        first = load_dataset(values, labels)
        for other in (rng.permutation(labels), rng.permutation(list("aabbbbbbbccc")), rng.normal(size=12)):
            again = load_dataset(values, other)
            assert again.X.shape == values.shape
            pd.testing.assert_frame_equal(again.X, first.X, check_exact=True)
            assert again.scale == first.scale


def test_unrelated_patients_with_few_mutations_stay_apart_and_a_defining_one_is_not_removed_unasked():
    mutated = pd.DataFrame(np.random.default_rng(0).random((100, 30)) < 0.03, dtype=float).add_prefix("G")
    dataset = loaded(mutated)
    assert mutated.duplicated().any() and dataset.groups is None
    np.testing.assert_array_equal(dataset.X, mutated)
    mutated["G7"] = [1, 0] * 50
    with pytest.raises(InputError, match=r"determines G7, .* option keep or the option ignore"):
        loaded(mutated)
    assert "G7" in loaded(mutated, keep="G7").X
    assert "G7" not in loaded(mutated, ignore="G7").X


def test_any_part_of_a_study_of_counts_gets_the_same_transform(data_dir):
    whole = load_dataset(data_dir / "tcga_brca_paired_counts")
    tumours = np.flatnonzero(whole.y == "tumor")
    for rows in (np.arange(20), np.arange(204, 224), tumours[:20]):
        assert loaded(whole.counts.iloc[rows]).transform == whole.transform == "tmm"
