"""Classes, quantities and survival times, as people write them down."""

import numpy as np
import pandas as pd
import pytest

from featstab.datasets.load import load_dataset
from featstab.support.errors import InputError

N = 24
IDS = pd.Index([f"S{n}" for n in range(N)], name="sample")
EVENT = np.arange(N) % 3 == 0
TIME = np.random.default_rng(1).exponential(5, N).round(3)
AGE = np.random.default_rng(2).integers(30, 80, N)
TWO = np.array(["a", "b"] * (N // 2))


@pytest.fixture
def X():
    return pd.DataFrame(np.random.default_rng(0).normal(8, 1, (N, 12)), IDS).add_prefix("g")


@pytest.fixture
def load(X, write):
    """A function that loads the matrix with a label file of these columns, in reverse order."""

    def with_columns(columns, sep=",", **options):
        return load_dataset(X, write("l.csv", pd.DataFrame(columns, IDS)[::-1].to_csv(sep=sep)), **options)

    return with_columns


def assert_survival(dataset, kept=slice(None)):
    expected = pd.DataFrame({"event": EVENT, "time": TIME}, IDS.astype(object))
    pd.testing.assert_frame_equal(dataset.y, expected[kept], check_column_type=False)
    assert dataset.outcome.kind == "survival"


@pytest.mark.parametrize(
    ("time", "event"),
    [
        ("time", "event"),
        ("time", "status"),
        ("OS_MONTHS", "OS_STATUS"),
        ("OS.time", "OS"),
        ("futime", "fustat"),
        ("Overall Survival (Months)", "Overall Survival Status"),
        ("survival_days", "vital_status"),
        ("t.dmfs", "e.dmfs"),
        ("follow_up", "relapse"),
        ("SurvivalTime", "VitalStatus"),
    ],
)
def test_a_time_with_an_event_is_survival(time, event, load):
    dataset = load({"age_years": AGE, "er_status": TWO, "response": TWO, time: TIME, event: EVENT * 1})
    assert_survival(dataset)
    assert {time, event, "age_years"} <= set(dataset.samples.select_dtypes(float))


@pytest.mark.parametrize(
    "words",
    [
        ("TRUE", "FALSE"),
        ("1.0", "0.0"),
        ("Dead", "Alive"),
        ("Dead (1)", "Alive (0)"),
        ("2 = dead", "1 = alive"),
        ("1:DECEASED", "0:LIVING"),
        ("1:Recurred/Progressed", "0:DiseaseFree"),
        ("1:DEAD WITH TUMOR", "0:ALIVE OR DEAD TUMOR FREE"),
        ("yes", "no"),
        ("relapse", "no relapse"),
        ("event", "censored"),
    ],
)
def test_events_are_read_as_people_code_them(words, load):
    assert_survival(load({"time": TIME, "status": np.where(EVENT, *words)}))


@pytest.mark.parametrize(
    ("name", "codes"), [("status", (2, 1)), ("status", (1, 2)), ("censored", (0, 1)), ("event", ("D", "A"))]
)
def test_a_coding_that_could_run_either_way_must_be_named(name, codes, load):
    columns = {"time": TIME, name: np.where(EVENT, *codes)}
    with pytest.raises(InputError, match=rf'l.csv, "{name}": its values .* option event_value'):
        load(columns)
    assert_survival(load(columns, event_value=codes[0]))


def test_of_several_endpoints_the_plain_one_is_taken_or_one_is_named(load):
    columns = {"os_time": TIME + 1, "os_event": ~EVENT * 1, "pfs_time": TIME, "pfs_event": EVENT * 1}
    with pytest.raises(InputError, match="os_time with os_event, pfs_time with pfs_event"):
        load(columns)
    assert_survival(load(columns, time_column="pfs_time"))
    assert_survival(load(columns, event_column="pfs_event"))
    assert_survival(load({**columns, "time": TIME, "event": EVENT}))
    assert_survival(load({"a": TIME, "b": EVENT}, time_column="a", event_column="b"))


@pytest.mark.parametrize(
    ("time", "event"),
    [
        ("os_time", "pfs_event"),
        ("os_months", "relapse"),
        ("diagnosis_year", "vital_status"),
        ("ischemic_time", "death"),
    ],
)
def test_the_time_of_something_else_is_not_paired_with_an_event(time, event, load):
    with pytest.raises(InputError, match="cannot tell"):
        load({time: TIME, event: EVENT * 1})


def test_a_label_wins_and_half_an_endpoint_gets_a_notice(load):
    columns = {"time": TIME, "event": EVENT * 1}
    assert list(load({**columns, "label": TWO}).y) == list(TWO)
    assert_survival(load({**columns, "label": TWO}, outcome="survival"))
    for column in columns:
        assert 'event_column to "time" and' in " ".join(load(columns, label_column=column).notices)


def test_samples_without_a_time_or_an_event_are_left_out(load):
    time, event = TIME.astype(str), (EVENT * 1).astype(object)
    time[1], time[2], event[4] = "-999", "NA", "[Not Available]"
    dataset = load({"time": time, "event": event})
    assert_survival(dataset, ~IDS.isin(["S1", "S2", "S4"]))
    assert "3 samples without a time or an event: S1, S2, S4." in " ".join(dataset.notices)
    assert load({"time": np.r_[0, TIME[1:]], "event": EVENT}).y["time"].min() == 0


@pytest.mark.parametrize(
    ("time", "event", "message"),
    [
        (np.r_[-2, TIME[1:]], EVENT, '"time": has a negative time for S0'),
        ([">60", *TIME[1:]], EVENT, '">60" of sample S0 is not plainly a number'),
        (TIME, np.arange(N) < 2, '"event": has too few events, 2 in 24 samples'),
        (np.where(EVENT, TIME, np.nan), EVENT, "is empty or 0 for 16 of the 16 samples without an event"),
    ],
)
def test_survival_that_cannot_be_used(time, event, message, load):
    with pytest.raises(InputError, match=message):
        load({"time": time, "event": event})


def test_survival_from_python_objects(X):
    table = pd.DataFrame({"time": TIME, "event": EVENT}, IDS)
    fields = np.array(list(zip(EVENT, TIME, strict=True)), dtype=[("cens", "?"), ("weeks", "f8")])
    for labels in (table[::-1], table.reset_index(drop=True), table.to_records(index=False), fields):
        assert_survival(load_dataset(X, labels))


def test_a_quantity_from_python_objects(X):
    for labels in (pd.Series(TIME, IDS)[::-1], TIME, list(TIME)):
        np.testing.assert_array_equal(load_dataset(X, labels).y, TIME, strict=True)
    assert load_dataset(X, np.arange(N) % 12 * 1.0).outcome.kind == "continuous"
    assert load_dataset(X, np.arange(N) % 12).outcome.kind == "classes"


def test_a_single_measured_column_is_continuous(load):
    commas = [str(value).replace(".", ",") for value in TIME]
    for dataset in (
        load({"ic50": TIME}),
        load({"value": TIME, "age": AGE, "sex": TWO}),
        load({"ic50": TIME, "sex": TWO}, outcome="continuous"),
        load({"ic50": TIME, "sex": TWO}, covariates="sex"),
        load({"ic50": commas}, sep=";"),
    ):
        np.testing.assert_array_equal(dataset.y, TIME, strict=True)
    with pytest.raises(InputError, match=r'"<0\.1" of sample S0 .* option missing'):
        load({"ic50": ["<0.1", *TIME[1:]]})
    assert len(load({"ic50": ["<0.1", *TIME[1:]]}, missing="<0.1").y) == N - 1
    with pytest.raises(InputError, match="option decimal"):
        load({"dose": [f"{n + 1},250" for n in range(N)]}, sep=";")


def test_300_ages_are_no_classes():
    ages = np.repeat(np.arange(40, 70), 10)
    X = np.random.default_rng(0).normal(size=(300, 5))
    np.testing.assert_array_equal(load_dataset(X, ages).y, ages.astype(float), strict=True)
    assert load_dataset(X, ages, outcome="classes").y.nunique() == 30
    for labels in (ages - 39, pd.DataFrame({"score": ages % 15})):
        with pytest.raises(InputError, match="could be classes or a score; set the option outcome"):
            load_dataset(X, labels)


def test_a_few_numbers_are_classes_unless_the_user_says_otherwise(load):
    doses = {"dose": [0.5, 1, 10] * 8}
    assert 'set the option outcome to "continuous"' in " ".join(load(doses).notices)
    assert set(load(doses).y) == {"0.5", "1.0", "10.0"}
    assert set(load(doses, outcome="continuous").y) == {0.5, 1, 10}


@pytest.mark.parametrize(
    "options",
    [
        {"outcome": "continuous", "positive": "a"},
        {"time_column": "t", "classes": ["a", "b"]},
        {"outcome": "classes", "event_value": 1},
    ],
)
def test_options_for_two_kinds_of_outcome_are_refused(options, load):
    with pytest.raises(InputError, match="does not go with"):
        load({"label": TWO}, **options)


@pytest.mark.parametrize("word", ["'--", "Not Reported", "Unknown", "missing", ".", "-999", "-666", "#REF!"])
def test_a_word_for_unknown_is_no_class_unless_it_is_named(word, load):
    columns = {"stage": ["I", "III", word] * 8}
    dataset = load(columns, positive="III")
    assert dataset.y.value_counts().to_dict() == {"III": 8, "rest": 8}
    assert f'Read as missing: "{word}".' in " ".join(dataset.notices)
    assert set(load(columns, classes=["I", word]).y) == {"I", word}


@pytest.mark.parametrize("names", [("BB", "Bb", "bb"), ("AaBb", "aabb"), ("Ob/ob", "ob/ob"), ("1", "1,000")])
def test_labels_whose_spelling_matters_stay_apart(names, load):
    labels = list(names) * (N // len(names))
    assert list(load({"label": labels}).y) == labels
    assert list(load({"label": labels}, positive=names[1]).y == names[1]) == [n == names[1] for n in labels]


def test_where_keeps_a_subset_before_the_classes_are_checked(load):
    columns = {"label": ["c", *TWO[1:]], "er": ["neg"] * 6 + ["Pos"] * 18, "grade": [1.0, 2.0, 3.0] * 8}
    dataset = load(columns, where={"ER": "pos", "grade": [2, 3]})
    assert list(dataset.y.index) == [f"S{n}" for n in range(6, N) if n % 3]
    assert list(dataset.samples.index) == list(dataset.X.index)
    assert 'Kept the 12 of 24 samples where "er" is pos and "grade" is 2 or 3.' in dataset.notices
    with pytest.raises(InputError, match='"er": no value "positive"; it has Pos, neg'):
        load(columns, where={"er": "positive"})


def test_the_sample_table_has_numbers_and_keeps_codes_as_text(load):
    ages, cages = ["-999", "unknown", *AGE[2:]], [f"{n:03}" for n in range(N)]
    columns = {"label": TWO, "age": ages, "cage": cages, "litter": [f"1.{n}" for n in range(N)]}
    table = load(columns, groups="litter").samples
    np.testing.assert_array_equal(table["age"], np.r_[np.nan, np.nan, AGE[2:]])
    assert list(table["cage"]) == cages and list(table["litter"]) == columns["litter"]


def test_whole_times_are_no_ids_of_numbered_samples(X):
    table = pd.DataFrame({"time": np.arange(N)[::-1], "event": EVENT})
    assert list(load_dataset(X.reset_index(drop=True), table).y["time"]) == list(table["time"])


@pytest.mark.parametrize("time", ["time", "os_months"])
@pytest.mark.parametrize("event", ["outcome", "status at follow-up"])
def test_dead_and_alive_beside_a_time_are_events_under_any_name(time, event, load):
    fates = np.where(EVENT, "dead", "alive")
    assert_survival(load({time: TIME, event: fates}))
    assert load({event: fates}).outcome.kind == "classes"


def test_doses_are_classes_in_an_array_as_in_a_file(X, load):
    doses = np.tile([0, 0.5, 1, 2], N // 4)
    assert load_dataset(X, doses).outcome.classes == ("0", "0.5", "1", "2")
    assert len(load({"dose": doses}).outcome.classes) == 4


def test_the_numbers_of_a_label_table_are_read_as_those_of_a_matrix(load):
    np.testing.assert_array_equal(load({"change": [f"\u2212{time}" for time in TIME]}).y, -TIME)
    with pytest.raises(InputError, match=r'"1,5" of sample S0 .* one decimal mark'):
        load({"ic50": ["1,5", *TIME[1:]]})
