"""The commands that `perf.released` times, with their inputs and their targets."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit

from perf.process import TABLES_ONLY
from perf.simulation import simulated

PEOPLE, CPG_SITES = 200, 450_000
PLUG_IN = """
def score(X, y):
    return abs(X[y == 1].mean(axis=0) - X[y == 0].mean(axis=0)) / (X.std(axis=0) + 0.1)
"""


@dataclass(frozen=True)
class Workload:
    """One command, in words that both versions understand.

    Attributes:
        arguments: Writes any input into a folder, and gives what follows `featstab`. Its second argument
            asks for a small rehearsal, which only has to compile the same kernels.
        first_run: There is no rehearsal, so the time includes the compilation.
        share_of_time: The target for the CPU time, as a share of the release's.
        most_memory: The target for the peak of all processes together, in MB.
        largest_folder: The target for the size of the results, in MB.
        cells: The size of the matrix, if memory is also to be given for each of its cells.
    """

    work: str
    data: str
    arguments: Callable[[Path, bool], list[object]]
    first_run: bool = False
    share_of_time: float | None = None
    most_memory: float | None = None
    largest_folder: float | None = None
    cells: int | None = None


def default_command(folder: Path, rehearsal: bool) -> list[object]:
    few_fits = ["--permutations", 0, "--halves", 1, "--repeats", 1, *TABLES_ONLY]
    return ["run", "--data", "all_bcr_abl", *(few_fits if rehearsal else ())]


def standard_comparison(folder: Path, rehearsal: bool) -> list[object]:
    (folder / "mine.py").write_text(PLUG_IN)
    return ["compare", f"{folder / 'mine.py'}:score", "--data", "standard"]


def methylation(folder: Path, rehearsal: bool) -> list[object]:
    """Write beta values, most of them near 0 or 1, of which one site in a hundred differs in the cases."""
    rng, case = np.random.default_rng(0), np.arange(PEOPLE) % 2
    (folder / "labels.csv").write_text("sample,group\n" + "".join(f"s{i},g{c}\n" for i, c in enumerate(case)))
    line = "cg%08d" + ",%.4f" * PEOPLE + "\n"
    with (folder / "expression.csv").open("w") as file:
        file.write("site," + ",".join(f"s{i}" for i in range(PEOPLE)) + "\n")
        for site in range(CPG_SITES // 100 if rehearsal else CPG_SITES):
            shift = 0 if site % 100 else rng.normal(0, 0.3)
            logits = rng.normal(2 - 4 * (site % 2), 1) + shift * case + rng.normal(0, 0.5, PEOPLE)
            file.write(line % (site, *expit(logits).tolist()))
    return ["run", "--data", folder, "--selectors", "limma"]


def write_study(folder: Path, outcome: str, n_samples: int, n_genes: int) -> list[object]:
    """Write a simulated study, and give the words that run it for its tables."""
    X, y = simulated(outcome, n_samples, n_genes)
    values = pd.DataFrame(X.T).rename(index="g{}".format, columns="s{}".format)
    values.to_csv(folder / "expression.csv", index_label="gene", float_format="%.3f")
    y.rename(index="s{}".format).to_csv(folder / "labels.csv", index_label="sample")
    return ["run", "--data", folder, *TABLES_ONLY]


def survival(folder: Path, rehearsal: bool) -> list[object]:
    shape = (100, 100) if rehearsal else (5000, 2000)
    return [*write_study(folder, "survival", *shape), "--selectors", "cox"]


def many_classes(folder: Path, rehearsal: bool) -> list[object]:
    study = ("3 classes", 60, 100) if rehearsal else ("100 classes", 1000, 2000)
    return [*write_study(folder, *study), "--selectors", "limma"]


def forest_classifier(folder: Path, rehearsal: bool) -> list[object]:
    words = ["run", "--data", "all_bcr_abl", "--selectors", "limma", "--classifier", "forest", *TABLES_ONLY]
    return [*words, "--sizes", 10] if rehearsal else words


WORKLOADS = {
    "cold": Workload(
        "The default command on a new installation",
        "`all_bcr_abl`",
        default_command,
        first_run=True,
        share_of_time=0.6,
    ),
    "warm": Workload("The default command", "`all_bcr_abl`", default_command, share_of_time=0.7),
    "standard": Workload(
        "`compare` on a new installation",
        "`standard`",
        standard_comparison,
        first_run=True,
        share_of_time=0.5,
        largest_folder=100,
    ),
    "methylation": Workload(
        "`limma` alone",
        f"methylation, {PEOPLE} x {CPG_SITES:,}",
        methylation,
        share_of_time=0.3,
        most_memory=25 * PEOPLE * CPG_SITES / 1e6,
        cells=PEOPLE * CPG_SITES,
    ),
    "survival": Workload("`cox` alone", "survival, 5,000 x 2,000", survival, share_of_time=0.3),
    "classes": Workload("`limma` alone", "100 classes, 1,000 x 2,000", many_classes, most_memory=1000),
    "forest": Workload(
        "`limma` with `--classifier forest`", "`all_bcr_abl`", forest_classifier, share_of_time=1 / 3
    ),
}
