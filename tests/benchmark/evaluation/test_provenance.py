"""What a run records of its software."""

import subprocess

import pandas as pd
import pytest

import featstab

QUICK = {
    "sizes": [5],
    "resampling": {"folds": 2},
    "permutations": 0,
    "halves": 0,
    "random_sets": 2,
    "jobs": 1,
}


def test_the_manifest_has_the_versions_of_r_and_its_packages_even_inside_an_ensemble(small_data):
    if reason := featstab.get_selector("edger").unavailable():
        pytest.skip(reason)
    ask = 'cat(format(getRversion()), format(packageVersion("edgeR")), format(packageVersion("limma")))'
    expected = dict(
        zip(
            ["R", "edgeR", "limma"],
            subprocess.check_output(["Rscript", "-e", ask], text=True).split(),
            strict=True,
        )
    )
    edger = featstab.get_selector("edger").fingerprint_parts()["R"]
    assert dict(map(str.split, edger)) == expected
    ensemble = {"name": "ensemble", "selectors": ["r_limma", "anova"]}
    versions = featstab.run(small_data, [ensemble], **QUICK).manifest.versions
    assert (versions["R"], versions["limma"]) == (
        expected["R"],
        expected["limma"],
    ) and "edgeR" not in versions


@pytest.mark.parametrize(("module", "name"), [("pydeseq2", "pydeseq2"), ("sksurv", "scikit-survival")])
def test_the_manifest_has_the_versions_of_optional_libraries(small_data, module, name):
    library = pytest.importorskip(module)
    assert featstab.run(small_data, "anova", **QUICK).manifest.versions[name] == library.__version__


def test_the_id_of_the_results_does_not_depend_on_where_the_data_lie(tmp_path, planted):
    X, y = planted()
    found = []
    for place in (tmp_path / "here", tmp_path / "there"):
        place.mkdir()
        pd.DataFrame(X).add_prefix("g").add_prefix("s", axis=0).assign(label=y).to_csv(place / "study.csv")
        found.append(featstab.run(place / "study.csv", ["anova"], **QUICK).manifest)
    assert found[0].suite["datasets"][0]["data"] != found[1].suite["datasets"][0]["data"]
    assert found[0].results_id == found[1].results_id
