"""How much confirmation is lost when the new study is made in another laboratory, on another platform."""

from dataclasses import replace
from itertools import permutations

import numpy as np
import pandas as pd
from tasks import cohort, confirmed_in, draw, study_of, tests_on

import featstab
from featstab.datasets.preprocessing.split import filled

SAMPLES, GENES, DRAWS, NEW_STUDIES = 60, 50, 10, 5
#: For each question, the two classes and each breast cohort's column.
QUESTIONS = {
    ("Negative", "Positive"): {
        "tcga_brca": "er_ihc",
        "scanb": "er_ihc",
        "nki_breast": "er",
        "hatzis_breast": "er",
    },
    ("2", "3"): {"scanb": "grade", "nki_breast": "grade", "hatzis_breast": "grade"},
    ("LumA", "LumB"): {"tcga_brca": "label", "scanb": "label", "hatzis_breast": "pam50"},
}


def _by_symbol(name: str, column: str, classes: tuple[str, str]) -> featstab.Dataset:
    data = cohort(name)
    y = data.samples[column].astype(str).str.removesuffix(".0").str.removeprefix("G")
    data = replace(data, y=y, groups=None).take(np.flatnonzero(y.isin(classes)))
    X = data.X if data.symbols is None else data.X.set_axis(data.symbols, axis=1)
    return replace(data, X=X.loc[:, ~X.columns.duplicated() & (X.columns != "") & X.columns.notna()])


def confirmed_elsewhere() -> pd.DataFrame:
    """For each ordered pair of cohorts, give the share of the gene test's list that each of them confirms."""
    rng, rows = np.random.default_rng(0), []
    for classes, columns in QUESTIONS.items():
        for names in permutations(columns, 2):
            home, away = (_by_symbol(name, columns[name], classes) for name in names)
            genes = home.X.columns.intersection(away.X.columns)
            values = [filled(data.X[genes].to_numpy()) for data in (home, away)]
            for _ in range(DRAWS):
                own = draw(home, np.arange(len(home.X)), SAMPLES, False, rng)
                original = tests_on(values[0], study_of(home), own)
                listed, shares = np.argsort(-original.z)[:GENES], []
                pools = np.setdiff1d(np.arange(len(home.X)), own), np.arange(len(away.X))
                for data, X, pool in zip((home, away), values, pools, strict=True):
                    new = (
                        tests_on(X, study_of(data), draw(data, pool, SAMPLES, False, rng))
                        for _ in range(NEW_STUDIES)
                    )
                    shares.append(np.mean([confirmed_in(each, original)[listed] for each in new]))
                rows.append((" or ".join(classes), *names, *shares))
    table = pd.DataFrame(rows, columns=["classes", "chosen in", "tested in", "same cohort", "other cohort"])
    return table.groupby(["classes", "chosen in", "tested in"]).mean()
