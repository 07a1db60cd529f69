"""The signature of `load_dataset`, loading a Dataset again, and what `inspect` shows."""

import inspect
import json
import pickle

import numpy as np
import pandas as pd
import pytest

from featstab.datasets.describe import describe
from featstab.datasets.load import load_dataset
from featstab.datasets.spec import DatasetSpec
from featstab.support.errors import InputError


@pytest.fixture
def study():
    """Counts of 24 samples of 12 patients on 2 plates, and their sample table."""
    rng = np.random.default_rng(0)
    ids = pd.Index([f"S{n}" for n in range(24)], name="sample")
    plate = np.tile([0, 0, 1, 1], 6)
    counts = rng.poisson(rng.lognormal(4, 1.5, 80) * rng.lognormal(0, 0.5, (2, 80))[plate])
    table = {
        "subtype": np.repeat(["a", "b", "Unknown"], 8),
        "patient": np.repeat([f"{n:03}" for n in range(12)], 2),
        "plate": plate,
        "age": rng.integers(30, 80, 24),
        "time": rng.exponential(3, 24),
        "event": np.tile([1, 1, 0], 8),
    }
    return pd.DataFrame(counts, ids).add_prefix("g"), pd.DataFrame(table, ids)


def test_every_option_is_a_documented_keyword_with_the_same_default():
    parameters = dict(inspect.signature(load_dataset).parameters)
    assert {name: p.default for name, p in parameters.items()} == {
        name: field.default for name, field in DatasetSpec.model_fields.items()
    }
    assert all(f"    {name}: " in load_dataset.__doc__ for name in parameters)
    with pytest.raises(InputError, match='did you mean "covariates"'):
        load_dataset("golub_train", covariate="age")


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"label_column": "age", "groups": "none"},
        {"label_column": "subtype", "positive": "Unknown", "covariates": "age", "batch": "none"},
    ],
)
def test_loading_again_keeps_what_the_new_options_do_not_touch(options, study):
    first = load_dataset(*study, **options)
    again = load_dataset(first, floor=0, ignore=["g3", "S0"])
    for part in ("X", "counts"):
        expected = getattr(first, part).drop(index="S0", columns="g3")
        pd.testing.assert_frame_equal(getattr(again, part), expected)
    assert again.y.equals(first.y[1:])
    pd.testing.assert_frame_equal(again.samples.astype(object), first.samples[1:].astype(object))
    assert again.groups is None if first.groups is None else again.groups.equals(first.groups[1:])
    for part in ("batch", "covariates", "outcome_columns", "transform", "scale", "name", "layout"):
        assert getattr(again, part) == getattr(first, part)
    assert again.options == first.options.model_copy(update={"floor": 0, "ignore": ["g3", "S0"]})


def test_loading_again_can_change_the_subset_the_outcome_and_the_design(study):
    first = load_dataset(*study)
    assert (first.batch, first.groups.nunique()) == ("plate", 12)
    assert list(load_dataset(first, where={"subtype": ["a", "b"]}).y.index) == list(first.y.index[:16])
    assert list(load_dataset(first, label_column="subtype").y) == ["a"] * 8 + ["b"] * 8
    plain = load_dataset(first, batch="none", groups="none")
    assert (plain.batch, plain.groups) == (None, None)
    assert not any("plate" in notice or "patient" in notice for notice in plain.notices)
    pd.testing.assert_frame_equal(
        load_dataset(first, transform="getmm", features=lengths(first)).counts, first.counts
    )
    pd.testing.assert_frame_equal(
        load_dataset(first, transform="tmm").X, load_dataset(*study, transform="tmm").X
    )


def lengths(dataset):
    return pd.DataFrame({"length": 1000}, dataset.X.columns)


def test_a_simulation_takes_options_and_keeps_its_network_and_truth():
    recipe = {"samples": 30, "features": 60, "outcome": "survival"}
    whole, floored = load_dataset(simulate=recipe), load_dataset(simulate=recipe, floor=5)
    pd.testing.assert_frame_equal(
        floored.X, whole.X.clip(lower=5), check_index_type=False, check_column_type=False
    )
    assert floored.truth == whole.truth and (floored.network != whole.network).nnz == 0
    np.testing.assert_array_equal(floored.outcome.values, whole.outcome.values)


def test_inspect_shows_each_decision_with_its_option(study):
    rows = describe(load_dataset(*study))
    shown = dict(rows)
    assert (
        shown["Outcome"] == "survival times, 16 with an event (--time-column, --event-column, --event-value)"
    )
    assert (shown["Groups"], shown["Batch"]) == ("12 groups (--groups)", "plate (--batch)")
    assert [text.split(":")[0] for heading, text in rows if heading == "Column"] == [
        "subtype",
        "patient",
        "plate",
        "age",
    ]


def test_the_ids_that_loading_met_include_those_that_it_left_out(study):
    X, table = study
    dataset = load_dataset(X.drop(index="S0"), table.rename({"S1": "absent"}), where={"plate": 0})
    assert {"S0", "S1", "S2", "absent", "011", *dataset.X.index} <= dataset.seen_ids
    assert not dataset.seen_ids & {"g0", "a", ""}
    assert load_dataset(dataset, floor=0).seen_ids >= dataset.seen_ids


def test_samples_that_lack_a_covariate_are_left_out_at_loading_unless_they_are_few(study):
    X, table = study
    many = load_dataset(X, table.assign(age=table["age"].mask(np.arange(24) < 3)), covariates="age")
    assert list(many.X.index) == list(X.index[3:])
    assert "Left out 3 samples without age" in " ".join(many.notices)
    assert "mean" not in " ".join(many.notices)
    few = load_dataset(X, table.assign(age=table["age"].mask(np.arange(24) < 1)), covariates="age")
    assert len(few.X) == 24
    with pytest.raises(InputError, match="too little is left after 16 samples without age"):
        load_dataset(X, table.assign(age=table["age"].mask(table["event"] == 1)), covariates="age")


def test_notices_are_text_with_a_topic_that_survives_pickling(study):
    dataset = pickle.loads(pickle.dumps(load_dataset(*study, covariates="age")))
    assert {notice.topic for notice in dataset.notices} >= {"scale", "covariates", "batch", "subjects"}
    assert json.loads(json.dumps(dataset.notices)) == list(dataset.notices)


def test_the_positive_class_is_spelt_as_in_the_labels(study):
    assert load_dataset(*study, label_column="subtype", positive="A").positive_class == "a"
    assert load_dataset(*study, label_column="subtype").positive_class is None
