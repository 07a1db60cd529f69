"""The manual's page on a methods paper, with simulated cohorts in place of the standard ones."""

import re
import shlex
from pathlib import Path

import pandas as pd

import featstab

PAGE = (Path(__file__).parents[2] / "docs" / "how-to" / "compare.md").read_text("utf-8")
SMALL = "--sizes 10 --halves 2 --permutations 1 --no-tracking"


def named_in(heading):
    section = PAGE.partition(f"## {heading}\n")[2].partition("\n## ")[0]
    return re.findall(r"`(\w+)`", " ".join(re.findall(r"^\| (.*?) \|", section, re.MULTILINE)))


def test_the_page_leads_from_a_function_to_every_table_and_figure_that_it_names(cli, tmp_path):
    cohorts = [f"cohort{number}" for number in range(6)]
    listed = ", ".join(f'{{ data = "{name}" }}' for name in cohorts)
    for name, text in re.findall(r'^```\w+ title="(.+?)"\n(.*?)^```', PAGE, re.MULTILINE | re.DOTALL):
        (tmp_path / name).write_text(text.replace('{ data = "standard" }', listed), "utf-8")
    for number, name in enumerate(cohorts):
        data = featstab.simulate(samples=24, features=80, informative=10, effect=2.5, seed=number)
        (tmp_path / name).mkdir()
        data.X.to_csv(tmp_path / name / "expression.csv")
        data.y.rename("label").to_csv(tmp_path / name / "labels.csv")
    data = " ".join(f"--data {name}" for name in cohorts)
    compare, grid = (
        line.replace("--data standard", data) for line in re.findall(r"^featstab (.*)", PAGE, re.MULTILINE)
    )
    cli("", *shlex.split(f"{compare} {SMALL} --selectors limma,random"))
    cli("", *shlex.split(f"{grid} {SMALL}"))

    tables, figures = named_in("The tables"), named_in("The figures")
    assert len(tables) == 14 and len(figures) == 4
    for out in (tmp_path / "paper", tmp_path / "grid"):
        assert {file.name for file in (out / "tables").iterdir()} == {
            f"{name}.{ending}" for name in tables for ending in ("csv", "md", "tex")
        }
        assert all(
            (out / f"figures/{name}.{ending}").is_file()
            for name in figures
            for ending in ("svg", "png", "pdf")
        )
    assert "score: shrink" in (tmp_path / "grid/figures/parameters.svg").read_text("utf-8")

    results = featstab.load_results(tmp_path / "paper")
    earned = results.summary().pivot(index="dataset", columns="selector", values="earned")
    saved = pd.read_csv(tmp_path / "paper/tables/earned.csv", index_col="cohort")
    pd.testing.assert_frame_equal(saved, earned[["score", "limma", "random"]], check_names=False)
    wins = pd.read_csv(tmp_path / "paper/tables/wins.csv").set_index(["quantity", "versus"])
    assert wins.loc["Genes that come back due to the outcome", "random"].tolist() == [6, 0, 0, "better"]
    assert "better than random" in results.manifest.verdict.sentences[0] and "Friedman" in results.methods()
