"""The Python names, as an editor and a type checker see them."""

import doctest
import inspect
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import numpy as np
import pytest

import featstab
from featstab.benchmark.options import Outputs, Resources
from featstab.benchmark.suite import Suite
from featstab.benchmark.tables.results import Tables
from featstab.benchmark.tables.rows import Rows
from featstab.benchmark.tables.schema import SCHEMAS

DOCUMENTED = [featstab.run, featstab.run_suite, featstab.compare, featstab.load_results]
DOCUMENTED += [featstab.load_dataset, featstab.simulate, featstab.Results.chart]
DOCUMENTED += [featstab.similarity, featstab.Results.save]


@pytest.mark.parametrize("function", DOCUMENTED[:3], ids=lambda function: function.__name__)
def test_every_setting_is_a_parameter(function):
    settings = {*Suite.model_fields, *Outputs.model_fields, *Resources.model_fields}
    assert settings ^ set(inspect.signature(function).parameters) <= {
        "selectors",
        "k",
        "path",
        "selector",
        "against",
    }


def test_the_docstring_has_each_options_help_and_default():
    for function in (featstab.run, featstab.build_panel):
        assert all(f"\n    {name}: " in function.__doc__ for name in inspect.signature(function).parameters)
        assert "seed: The seed that all others derive from. Default: 0." in function.__doc__


def test_options_take_numpys_numbers_and_any_path(tmpdir):
    options = {"k": np.int64(5), "sizes": np.arange(5, 7), "jobs": np.int64(1), "halves": np.int64(0)}
    quick = {"permutations": 0, "resampling": {"folds": 2}, "report": False, "tracking": False}
    featstab.run(featstab.simulate(12, 20), "anova", out=tmpdir, **options, **quick)
    assert featstab.load_results(tmpdir).manifest.suite["sizes"] == [5, 6]


def test_resampling_is_written_as_on_the_command_line():
    quick = {"sizes": 5, "halves": 0, "permutations": 0, "jobs": 1, "progress": False}
    results = featstab.run(featstab.simulate(12, 20), "anova", resampling="kfold, folds=3", **quick)
    assert len(results.splits) == 3
    with pytest.raises(featstab.InputError, match='did you mean "folds"'):
        featstab.run("golub_train", resampling="kfold,fold=3")


def test_a_message_names_the_keyword():
    with pytest.raises(featstab.InputError, match="the option random_sets: it should be greater than"):
        featstab.run("golub_train", random_sets=-1)


@pytest.mark.parametrize("function", DOCUMENTED, ids=lambda function: function.__name__)
def test_the_docstrings_example_runs(function, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(
        inspect.getdoc(function), {"featstab": featstab}, "", None, 0
    )
    assert example.examples and doctest.DocTestRunner().run(example).failed == 0


def test_a_misspelt_keyword_suggests_the_right_one():
    with pytest.raises(featstab.InputError, match='did you mean "jobs"'):
        featstab.run("golub_train", job=2)


def test_a_type_checker_knows_the_names(tmp_path):
    lines = ["import featstab", *(f"reveal_type(featstab.{name})" for name in featstab.__all__)]
    (tmp_path / "use.py").write_text("\n".join([*lines, "featstab.rnu", "featstab.run('golub', job=2)"]))
    command = [sys.executable, "-m", "mypy", "--follow-imports=silent", tmp_path / "use.py"]
    said = subprocess.run(command, cwd=Path(__file__).parent.parent, capture_output=True, text=True).stdout
    assert said.count("Revealed type") == len(featstab.__all__) and 'Revealed type is "Any"' not in said
    assert 'no attribute "rnu"' in said and 'did you mean "jobs"' in said and "Found 2 errors" in said


def test_a_misspelt_column_is_an_error_and_every_table_is_a_field():
    with pytest.raises(KeyError, match="valeu"):
        Rows().add("stability", valeu=1)
    assert [field.name for field in fields(Tables)] == ["manifest", *SCHEMAS]
