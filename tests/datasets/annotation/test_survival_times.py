"""Times in two columns, dates, one-sided gaps and late entry."""

import numpy as np
import pandas as pd
import pytest

from featstab.datasets.load import load_dataset
from featstab.support.errors import InputError

N = 40
RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(8, 1, (N, 12)), [f"S{n}" for n in range(N)]).add_prefix("g")
DEAD = np.arange(N) % 5 < 2
DAYS = RNG.integers(100, 3000, N).astype(float)
VITAL = np.where(DEAD, "Dead", "Alive")
DEATH = np.where(DEAD, DAYS, np.nan)
# Some of the dead have an earlier last visit.
SEEN = np.where(DEAD, np.where(np.arange(N) < 8, DAYS - 50, np.nan), DAYS)
START = pd.Timestamp("2010-01-13") + pd.to_timedelta(RNG.integers(0, 900, N), "D")


def load(columns, **options):
    return load_dataset(X, pd.DataFrame(columns, X.index), **options)


def dates(days, form="%Y-%m-%d"):
    return (START + pd.to_timedelta(days, "D")).strftime(form)


def assert_times(dataset, times=DAYS):
    np.testing.assert_allclose(dataset.y["time"], times)
    np.testing.assert_array_equal(dataset.y["event"], DEAD)


@pytest.mark.parametrize(
    "names",
    [
        ("vital_status", "days_to_death", "days_to_last_follow_up"),
        ("vital_status", "death_days_to", "last_contact_days_to"),
        ("demographic.vital_status", "demographic.days_to_death", "diagnoses.days_to_last_follow_up"),
        ("status", "days_to_death", "days_to_last_followup"),
    ],
)
@pytest.mark.parametrize(
    "times", [(DEATH, SEEN), (np.nan_to_num(DEATH), SEEN), (DEATH, np.where(DEAD, DAYS - 50, DAYS))]
)
def test_the_time_to_death_is_joined_to_the_last_follow_up(names, times):
    others = {"days_to_birth": -9 * DAYS, "year_of_death": np.where(DEAD, 2000 + DAYS // 365, np.nan)}
    dataset = load(dict(zip(names, (VITAL, *times), strict=True)) | others)
    assert_times(dataset)
    assert dataset.outcome_columns == (*names[1:], names[0])
    assert_times(load_dataset(dataset, floor=0))


@pytest.mark.parametrize("named", [["a", "b"], ("b", "a"), "a, b"])
def test_two_time_columns_may_be_named_in_any_order(named):
    assert_times(load({"a": DEATH, "b": SEEN, "vital": VITAL}, time_column=named))


def test_a_time_columns_name_may_hold_a_comma():
    assert_times(load({"OS (days, all)": DAYS, "vital": VITAL}, time_column="OS (days, all)"))


def test_a_matrix_may_hold_both_time_columns():
    assert_times(load_dataset(X.assign(vital_status=VITAL, days_to_death=DEATH, days_to_last_follow_up=SEEN)))


@pytest.mark.parametrize(
    ("column", "side"), [("a", "24 of the 24 samples without"), ("b", "12 of the 16 samples with")]
)
def test_a_time_that_is_missing_mostly_on_one_side_is_refused(column, side):
    with pytest.raises(InputError, match=f"{side} an event.*option time_column"):
        load({"a": DEATH, "b": SEEN, "vital": VITAL}, time_column=column)


@pytest.mark.parametrize(
    "form", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d-%b-%Y", "%Y%m%d", "%F 00:00:00"]
)
def test_dates_give_the_time_in_days(form):
    start = {
        "vital_status": VITAL,
        "date_of_birth": dates(-9 * DAYS, form),
        "diagnosis_date": dates(0 * DAYS, form),
    }
    assert_times(load(start | {"last_follow_up_date": dates(DAYS, form)}))
    assert_times(load(start | {"date_of_death": dates(DEATH, form), "last_seen": dates(SEEN, form)}))
    assert_times(
        load({"b": dates(DAYS, form), "a": dates(0 * DAYS, form), "vital": VITAL}, time_column="b,a")
    )


def test_dates_that_do_not_settle_the_time_are_refused():
    columns = {"a": [f"01/{n % 12 + 1:02}/2010" for n in range(N)], "b": "03/04/2015", "vital": VITAL}
    with pytest.raises(InputError, match='"03/04/2015" could have its day or its month first'):
        load(columns, time_column="a,b")
    with pytest.raises(InputError, match='"soon" is no date'):
        load({**columns, "b": ["soon", *["23/04/2015"] * (N - 1)]}, time_column="a,b")
    with pytest.raises(InputError, match="cannot tell when follow-up started"):
        load({"b": dates(DAYS), "vital": VITAL}, time_column="b")


@pytest.mark.parametrize("name", ["status", "outcome", "label"])
def test_dead_and_alive_are_no_classes_unasked_where_the_table_says_when(name):
    assert_times(load({name: VITAL, "os_days": DAYS}))
    for when in ({"scanned": dates(0 * DAYS), "closed": dates(DAYS)}, {"age_at_last_visit": DAYS / 30}):
        with pytest.raises(InputError, match=r"says how follow-up ended.*time_column.*label_column"):
            load({name: VITAL, **when})
        assert load({name: VITAL, **when}, label_column=name).outcome.classes == ("Alive", "Dead")


@pytest.mark.parametrize(
    ("entry", "end"), [("entry", "time"), ("tstart", "tstop"), ("age_at_entry", "age_at_exit")]
)
def test_late_entry_is_refused_until_the_time_is_counted_from_it(entry, end):
    ages = np.random.default_rng(1).uniform(40, 70, N)
    columns = {entry: ages, end: ages + DAYS / 365, "event": DEAD * 1}
    with pytest.raises(InputError, match=f'enter the study late, at "{entry}".*"{entry},{end}"'):
        load(columns, time_column=end)
    with pytest.raises(InputError, match="time_column"):
        load(columns)
    dataset = load(columns, time_column=f"{entry},{end}")
    assert_times(dataset, DAYS / 365)
    assert_times(load_dataset(dataset, covariates=entry), DAYS / 365)


def test_an_age_or_a_year_at_entry_is_no_late_entry():
    others = {"age_at_entry": RNG.uniform(40, 70, N), "entry_year": RNG.integers(2000, 2010, N), "start": 0}
    for times in (DAYS, DAYS / 30):
        assert_times(load({"time": times, "event": DEAD, **others}), times)


def test_a_point_that_may_mark_thousands_is_not_guessed():
    columns = {"time": [f"{days:,.0f}".replace(",", ".") for days in DAYS], "event": DEAD}
    with pytest.raises(InputError, match="option decimal"):
        load(columns)
    assert_times(load(columns, decimal=","))
    assert_times(load({"time": [time.replace(".", "\xa0") for time in columns["time"]], "event": DEAD}))
    assert_times(load({"time": [f"{days:.3f}" for days in DAYS / 30], "event": DEAD}), (DAYS / 30).round(3))
