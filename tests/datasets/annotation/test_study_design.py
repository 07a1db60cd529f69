import re

import numpy as np
import pandas as pd
import pytest

from featstab.datasets.annotation.variation import effect
from featstab.datasets.describe import describe
from featstab.datasets.load import load_dataset
from featstab.support.errors import InputError

N = 48
LABELS = np.repeat(["ill", "well"], N // 2)


def blocks(size):
    return np.arange(N) // size


def turns(levels):
    return np.arange(N) % levels


def study(*effects, labels=LABELS, columns=None, seed=0, **options):
    """Noise, plus an effect of the given size for each level of each set of codes."""
    rng = np.random.default_rng(seed)
    values = rng.normal(8, 1, (N, 200))
    for codes, size in effects:
        values += size * rng.normal(size=(N, 200))[codes]
    ids = [f"S{n}" for n in range(N)]
    table = pd.DataFrame({"label": labels, **(columns or {})}, ids)
    return load_dataset(pd.DataFrame(values / 4, ids).add_prefix("G"), table, label_column="label", **options)


def codes(dataset):
    return None if dataset.groups is None else list(pd.factorize(dataset.groups)[0])


@pytest.mark.parametrize("name", ["mouse", "pid", "Characteristics[individual]", "fermenter", "run", "x"])
@pytest.mark.parametrize("text", [True, False])
def test_repeated_subjects_are_found_whatever_their_column_is_called(name, text):
    subjects = [f"m{n}" for n in blocks(3)] if text else blocks(3)
    dataset = study((blocks(3), 0.5), columns={"replicate": turns(3), "kit_no": turns(8), name: subjects})
    assert codes(dataset) == list(blocks(3))
    assert f'same "{name}" are far more alike' in " ".join(dataset.notices)
    assert dataset.batch is None


def test_subjects_seen_before_and_after_are_found_under_a_strong_treatment():
    labels = np.where(turns(2), "after", "before")
    dataset = study((blocks(2), 0.6), (turns(2), 3), labels=labels, columns={"who": blocks(2)})
    assert codes(dataset) == list(blocks(2))


def test_a_few_groups_within_the_classes_are_refused_unless_their_name_says_subject():
    assert codes(study((blocks(8), 0.5), columns={"animal_id": blocks(8)})) == list(blocks(8))
    lineage = {"columns": {"lineage": blocks(8)}}
    with pytest.raises(InputError, match=r'"lineage" \(0, 1, .* option groups; .* groups to "none"'):
        study((blocks(8), 0.5), **lineage)
    assert codes(study((blocks(8), 0.5), **lineage, groups="lineage")) == list(blocks(8))
    assert codes(study((blocks(8), 0.5), **lineage, groups="none")) is None
    assert codes(study(**lineage)) is None


@pytest.mark.parametrize("name", ["orig.ident", "cluster", "library"])
def test_the_cells_of_eight_donors_are_grouped_though_donors_differ_little(name):
    rng, donor = np.random.default_rng(0), np.repeat(np.arange(8), [20, 35, 25, 40, 30, 15, 45, 30])
    counts = rng.poisson(rng.lognormal(0.5, 1.5, 150) * rng.lognormal(0, 0.15, (8, 150))[donor])
    table = pd.DataFrame({"label": np.where(donor < 4, "a", "b"), name: [f"lib{n}" for n in donor]})
    dataset = load_dataset(counts, table)
    assert (codes(dataset), dataset.transform) == (list(donor), "log_cpm")


def test_donors_are_found_though_one_gave_both_classes():
    donor = np.roll(blocks(6), 3)
    donor[:3] = 0
    assert codes(study((donor, 0.5), columns={"x": donor})) == list(donor)


def test_conditions_that_a_covariate_explains_are_no_subjects():
    columns = {"sex": np.where(turns(2), "F", "M"), "arm": LABELS + turns(2).astype(str)}
    with pytest.raises(InputError, match='"arm"'):
        study((turns(2), 1), columns=columns)
    assert study((turns(2), 1), columns=columns, covariates="sex").groups is None


def test_tight_clusters_are_held_to_the_rule_for_columns():
    assert codes(study((blocks(6), 0.9), transform="none")) == list(blocks(6))
    with pytest.raises(InputError, match=r'6 tight clusters \(S0 = S1 .* groups to "none"'):
        study((blocks(8), 1), transform="none")
    assert codes(study((blocks(8), 1), transform="none", groups="none")) is None


def test_small_tables_of_noise_have_no_clusters():
    for seed in range(40):
        assert (
            load_dataset(np.random.default_rng(seed).normal(8, 1, (8, 30)), list("aaaabbbb")).groups is None
        )


@pytest.mark.parametrize("repeats", [1, 3])
def test_patients_numbered_anew_in_each_class_are_no_pairs(repeats):
    own, numbers = blocks(repeats), blocks(repeats) % (24 // repeats)
    columns = {"patient": [f"P{n + 1}" for n in numbers]}
    apart = study((own, 1), columns=columns)
    assert codes(apart) == (None if repeats == 1 else list(own))
    assert "taken for different subjects" in " ".join(apart.notices)
    assert codes(study((own, 1), (numbers, 0.7), columns=columns)) == list(numbers)
    assert codes(study((own, 1), columns=columns, groups="patient")) == list(numbers)


def test_a_measurement_that_only_one_site_took_is_no_subject():
    tau = np.where(turns(2), 40 + np.arange(N) // 4, np.nan)
    assert study((turns(2), 1), columns={"tau": tau}).groups is None


@pytest.mark.parametrize(
    ("name", "levels", "size"),
    [("mouse", blocks(3), 0), ("subtype", turns(8), 0.7), ("region", turns(4), 3), ("plate", turns(12), 3)],
)
def test_chance_a_subtype_or_a_batch_is_no_subject(name, levels, size):
    assert study((levels, size), columns={name: levels}).groups is None


def test_many_subjects_are_found_even_if_they_differ_little():
    assert codes(study((blocks(3), 0.35), columns={"x": blocks(3)})) == list(blocks(3))


def test_noise_is_never_grouped_or_adjusted():
    for seed in range(10):
        dataset = study(columns={"mouse": turns(12), "x": blocks(2), "batch": turns(3)}, seed=seed)
        assert (dataset.groups, dataset.batch) == (None, None)


@pytest.mark.parametrize(("copies", "size"), [(2, 10), (2, 1), (3, 1), (4, 2), (6, 2)])
def test_near_copies_are_found_without_a_column(copies, size):
    dataset = study((blocks(copies), size), transform="none")
    assert codes(dataset) == list(blocks(copies))
    assert "S0 = S1" in dataset.notices[-1]
    assert study((blocks(copies), size), transform="none", groups="none").groups is None


@pytest.mark.parametrize("seed", range(3))
def test_most_subjects_measured_four_times_are_found_through_much_noise(seed):
    groups = study((blocks(4), 0.9), transform="none", seed=seed).groups
    assert groups.groupby(blocks(4)).nunique().eq(1).sum() >= 11
    assert pd.Series(blocks(4)).groupby(groups.to_numpy()).nunique().eq(1).all()


def test_the_replicates_of_a_few_conditions_are_no_copies():
    dataset = study((blocks(3), 2), columns={"kept": blocks(6) % 4}, where={"kept": 0}, transform="none")
    assert (len(dataset.X), dataset.groups) == (12, None)


def test_a_single_near_copy_is_found_but_a_tight_class_is_none():
    twice = np.where(np.arange(N) == 30, 2, np.arange(N))
    assert "S2 = S30 (labelled differently)." in study((twice, 10), transform="none").notices[-1]
    assert study((blocks(3), 10), labels=[f"c{n}" for n in blocks(3)], transform="none").groups is None


@pytest.mark.parametrize(
    "name",
    [
        "batch",
        "Plate ID",
        "seq_run",
        "Centre",
        "batch_rna",
        "batch:ch1",
        "TMT plex",
        "StudySite",
        "library_prep_date",
    ],
)
def test_a_batch_is_used_if_it_is_named_so_and_shows_in_the_data(name):
    columns = {name: turns(3) + 1, "er": turns(2)}
    dataset = study((turns(3), 0.3), (turns(2), 1), columns=columns)
    assert (dataset.batch, dataset.covariates) == (name, ())
    assert list(dataset.adjusted_for[name][:4]) == ["1", "2", "3", "1"]
    assert f'Adjusted for the batch "{name}" (3 levels)' in dataset.notices[0]
    assert study(columns=columns).batch is None
    assert study(columns=columns, batch=name.lower()).batch == name
    assert study((turns(3), 1), columns=columns, batch="none").adjusted_for is None


@pytest.mark.parametrize(
    "name", ["tumour_site", "site", "germinal_center", "diagnosis_date", "died_in_hospital"]
)
def test_what_may_be_biology_is_no_batch(name):
    assert study((turns(3), 1), columns={name: turns(3)}).batch is None


def test_a_batch_that_mostly_agrees_with_the_class_is_told_from_it():
    batch = blocks(24) ^ (turns(5) == 0)
    assert study((batch, 0.5), columns={"batch": batch}).batch == "batch"
    assert study((blocks(24), 0.5), columns={"batch": batch}).batch is None


def test_the_batch_that_explains_most_is_used_and_the_other_named():
    dataset = study((turns(2), 0.4), (turns(3), 1), columns={"batch": turns(2), "plate": turns(3)})
    assert dataset.batch == "plate"
    assert "Other batches show in the data too: batch." in dataset.notices[1]


@pytest.mark.parametrize("batch", [blocks(24), blocks(8)])
def test_a_batch_that_determines_the_classes_is_refused(batch):
    with pytest.raises(
        InputError, match=r'"plate" determines the classes \(0 holds only ill.*batch to "none"'
    ):
        study(columns={"plate": batch})
    assert study(columns={"plate": batch}, batch="none").batch is None


def test_a_column_of_groups_or_of_run_ids_is_no_batch():
    assert study((blocks(6), 1), columns={"run": blocks(6)}, groups="run").batch is None
    assert study(columns={"Run": [f"SRR{n}" for n in range(N)]}).batch is None


def test_covariates_are_resolved_and_their_gaps_named():
    ages = np.where(np.arange(N) == 5, np.nan, 40 + turns(17))
    columns = {"Age": ages, "sex": np.where(turns(2), "F", "M"), "organism": "mouse", "plate": turns(3)}
    dataset = study(columns=columns, covariates=["age", "sex", "organism", "plate"], batch="none")
    assert dataset.covariates == ("Age", "sex", "plate")
    np.testing.assert_array_equal(dataset.adjusted_for["Age"], ages)
    assert set(dataset.adjusted_for["plate"]) == {"0", "1", "2"}
    said = " ".join(dataset.notices)
    assert '"Age" is missing for 1 sample' in said
    assert '"organism" does not vary' in said


def test_a_few_repeated_whole_numbers_are_a_factor():
    columns = {"extraction": turns(3) + 1, "dose": turns(3) / 2, "age": 30 + turns(20)}
    table = study(columns=columns, covariates=list(columns)).adjusted_for
    assert list(table["extraction"][:3]) == ["1", "2", "3"]
    assert list(table.select_dtypes(float)) == ["dose", "age"]


@pytest.mark.parametrize(
    ("covariates", "message"),
    [
        (["label"], '"label" is the outcome'),
        (["code"], 'follows from "code", so'),
        (["stage"], 'follows from "stage", so'),
        (["part", "rest"], 'follows from "part" and "rest"'),
        (["age"], 'holds numbers, but S47 has ">89"'),
        (["title"], "differs in nearly every sample"),
        (["weight"], 'no column "weight"'),
    ],
)
def test_covariates_that_cannot_be_adjusted_for(covariates, message):
    columns = {
        "code": blocks(24),
        "stage": [f"T{n}" for n in blocks(12)],
        "part": turns(5),
        "rest": blocks(24) - turns(5),
        "age": [*map(str, range(30, 77)), ">89"],
        "title": [f"tumour {n}" for n in range(N)],
    }
    with pytest.raises(InputError, match=message):
        study(columns=columns, covariates=covariates)


def test_each_column_is_set_against_the_outcome_and_the_data():
    columns = {"er": np.where(turns(2), "+", "-"), "code": blocks(24), "title": [f"t{n}" for n in range(N)]}
    shown = [text for heading, text in describe(study((turns(2), 1), columns=columns)) if heading == "Column"]
    assert re.fullmatch(r"er: 2 values; explains 0% of the outcome and [23]\d% of the data", shown[0])
    assert shown[1:] == ["code: numbers; explains 100% of the outcome and 0% of the data"]


@pytest.mark.parametrize("correlation", [0, 0.5])
def test_the_pooled_test_keeps_its_level_and_agrees_with_that_of_groups(correlation):
    rng, groups = np.random.default_rng(0), np.arange(20) % 4
    p_values = []
    for _ in range(300):
        values = rng.normal(size=(20, 50)) + np.sqrt(correlation / (1 - correlation)) * rng.normal(
            size=(20, 1)
        )
        p_values.append(effect(values, groups).p_value)
    assert np.mean(np.array(p_values) < 0.1) == pytest.approx(0.1, abs=0.05)
    assert effect(values, groups) == pytest.approx(effect(values, np.eye(4)[groups]))


@pytest.mark.parametrize("column", ["os_time", "dead"])
def test_a_covariate_that_repeats_the_time_or_the_event_is_refused(column):
    data = load_dataset("nki_breast_500")
    assert (data.X.shape, data.y["event"].sum(), data.groups, data.batch) == ((319, 500), 109, None, None)
    table = data.y.assign(
        os_time=(365 * data.y["time"]).round(), dead=data.y["event"].map({True: "y", False: "n"})
    )
    with pytest.raises(InputError, match=f'follows from "{column}"'):
        load_dataset(data.X, table, time_column="time", event_column="event", covariates=[column])


@pytest.mark.parametrize(
    ("name", "batch", "groups"),
    [
        ("bottomly_counts", "batch", None),
        ("montpick_counts", "batch", None),
        ("riboflavin", None, 28),
        ("hatzis_breast", None, None),
        ("vdx_breast", None, None),
        ("lgrc_lung", None, None),
        ("chiaretti_all", None, None),
        ("golub", None, None),
    ],
)
def test_real_cohorts_get_their_batch_and_subjects_and_no_others(name, batch, groups, data_dir):
    dataset = load_dataset(data_dir / name)
    assert (dataset.batch, None if dataset.groups is None else dataset.groups.nunique()) == (batch, groups)


def test_the_standard_chowdary_cohort_has_its_tumours_as_groups(data_dir):
    dataset = load_dataset("standard:chowdary")
    values = dataset.X.loc[:, dataset.X.mean() > dataset.X.mean().median()]
    likeness = np.corrcoef(values - values.mean()) - np.eye(104)
    groups = dataset.groups.to_numpy()
    assert dataset.groups.nunique() == 50
    assert np.mean(groups[likeness.argmax(axis=1)] == groups) > 0.8
