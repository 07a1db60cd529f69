"""Runs on the real cohorts."""

import pandas as pd
import pytest

import featstab


def test_top_500_overlaps_on_raw_golub_equal_the_reference_packages(data_dir, reference):
    names = {"sam": "SAM", "limma": "LIMMA", "rankprod": "RankProd", "svm": "SVM"}
    golub = featstab.load_dataset(data_dir / "golub", transform="none")
    results = featstab.run(
        golub, list(names), sizes=[500], resampling={"folds": 2}, permutations=0, random_sets=0
    )
    expected = pd.read_csv(reference / "figure1_raw.csv", index_col=0).loc[names.values(), names.values()]
    assert 100 * results.matrix().loc[list(names), list(names)].to_numpy() == pytest.approx(
        expected.to_numpy()
    )


@pytest.mark.parametrize(("scheme", "null"), [("kfold", 0.5), ("halves", 0.0)])
def test_shared_samples_alone_make_golub_look_stable(data_dir, scheme, null):
    results = featstab.run(data_dir / "golub", "anova", sizes=[140], resampling=scheme, random_sets=0)
    assert results.stability.query("measure == 'nogueira'")["null"].item() == pytest.approx(null, abs=0.08)


@pytest.mark.parametrize("scheme", ["kfold", "halves"])
def test_tiny_classes_and_tiny_cohorts_run(data_dir, scheme):
    cohorts = [
        {"data": data_dir / name, "variance_filter": 300}
        for name in ("nakayama_sarcoma", "gse1297_alzheimer")
    ]
    options = {"sizes": [20], "permutations": 1, "repeats": 1, "random_sets": 0}
    design = {"scheme": scheme, "repeats": 1}
    results = featstab.run(cohorts, ["limma", "relieff", "svm", "variance"], resampling=design, **options)
    rows = results.stability.query("measure == 'nogueira'")
    assert not results.failed and rows["value"].notna().all()
    assert rows.query("selector == 'variance'")["excess"].tolist() == [0, 0]
    assert all(
        any("neighbour" in notice for notice in notices) for notices in results.manifest.notices.values()
    )
