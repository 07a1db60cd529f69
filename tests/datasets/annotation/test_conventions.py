"""What people encode in IDs and values without saying so."""

import numpy as np
import pandas as pd
import pytest

import featstab


@pytest.fixture
def paired():
    samples = [f"TCGA-A7-A0C{patient}-{tissue}" for patient in range(4) for tissue in ("01A", "11A")]
    X = pd.DataFrame(np.random.default_rng(0).normal(8, 1, (8, 5)), samples, list("abcde"))
    return X, pd.Series(["tumour", "normal"] * 4, samples)


def test_tcga_barcodes_keep_a_patient_on_one_side_unless_that_is_turned_off(paired):
    X, y = paired
    assert featstab.load_dataset(X, y).groups.tolist() == [sample[:12] for sample in X.index]
    assert featstab.load_dataset(X, y, groups="none").groups is None


def test_a_missing_code_gives_the_same_as_an_empty_cell_but_a_real_value_stays(paired):
    X, y = paired
    X.iloc[2, 3] = -999
    coded = featstab.load_dataset(X, y)
    assert coded.X.equals(featstab.load_dataset(X.replace(-999, np.nan), y).X)
    assert X.iloc[2, 3] == -999 and any("-999" in notice for notice in coded.notices)
    X.iloc[0, 0] = -700
    assert featstab.load_dataset(X, y, transform="none").X.iloc[2, 3] == -999
