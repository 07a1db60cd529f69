"""Tables that are no plain matrix are read right, or refused with the way out."""

import numpy as np
import pandas as pd
import pytest

from featstab.datasets.load import load_dataset
from featstab.support.errors import InputError

PATTERN = {"labels": None, "label_pattern": "(ctl|drug)"}


@pytest.mark.parametrize(
    ("first", "second", "change"),
    [
        ("{}_count", "{}_normalized", lambda X: X * 1.07),
        ("Intensity {}", "LFQ intensity {}", lambda X: X),
        ("{}.A", "{}.B", lambda X: X * 1.07),
        ("{}.A", "{}.B", lambda X: X * 3),
        ("{}", "log_{}", lambda X: np.log2(X + 1)),
    ],
)
def test_each_sample_twice_is_refused_and_the_named_option_resolves_it(
    first, second, change, measured, load_table
):
    X = measured("counts")
    table = pd.concat([X.rename(first.format), change(X).rename(second.format)])
    with pytest.raises(InputError, match="2 kinds of measurement") as refusal:
        load_table(table, **PATTERN)
    advised = str(refusal.value).partition("such as ")[2].strip('"')
    assert load_table(table, ignore=advised, **PATTERN).X.shape == X.shape


@pytest.mark.parametrize("names", [("mean_ctl", "mean_drug", "logFC_drug"), ("ctl", "drug", "drug-ctl")])
def test_means_and_their_difference_are_no_samples(names, measured, load_table):
    X = measured()
    ctl, drug = X[:12].mean(), X[12:].mean()
    table = pd.concat([X, pd.DataFrame([ctl, drug, drug - ctl], list(names)).round(3)])
    with pytest.raises(InputError, match="kinds of measurement"):
        load_table(table, **PATTERN)
    assert load_table(table).X.shape == X.shape


@pytest.mark.parametrize("parts", [("liver", "brain"), ("a", "b", "c"), ("run1", "run2"), ("norm", "tum")])
def test_a_crossed_design_is_one_family(parts, measured, load_table):
    X = measured("counts")
    table = X.set_axis([f"{name}_{parts[n % len(parts)]}" for n, name in enumerate(X.index)])
    assert load_table(table, **PATTERN).X.shape == X.shape


def test_a_long_table_is_refused_but_a_few_visits_are_not(measured, classes, write):
    long = measured().stack().rename("NPX").reset_index().assign(LOD=0.4, Group="ctl")
    for table in (long, long.iloc[:, :3], long.assign(sample=long["sample"].factorize()[0])):
        for labels in (None, classes):
            with pytest.raises(InputError, match='long table, with a row for each pair of "sample" and'):
                load_dataset(write("long.csv", table.to_csv(index=False)), labels)
    visits = measured().iloc[:, :5].assign(mouse=list("abcdef") * 4, visit=np.repeat(list("wxyz"), 6))
    assert load_dataset(write("wide.csv", visits.to_csv()), classes).X.shape == (24, 5)


@pytest.mark.parametrize("prefix", ["m", "10"])
@pytest.mark.parametrize("corner", ["Group", ""])
def test_a_row_of_classes_above_the_header(prefix, corner, measured, classes, write, check):
    X = measured().set_axis([f"{prefix}{n}" for n in range(24)])
    y = classes.set_axis(X.index)
    path = write("m.csv", ",".join([corner, *classes]) + "\n" + X.T.to_csv(index_label="gene"))
    for options in ({}, PATTERN, {"labels": y}):
        check(load_dataset(path, **options), X, y)


def test_a_header_of_classes_alone_stays_the_header(measured, classes, load_table):
    dataset = load_table(measured().set_axis(classes), **PATTERN)
    assert dataset.X.shape == (24, 60) and list(dataset.y) == list(classes)
