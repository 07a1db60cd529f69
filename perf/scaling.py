"""Time and peak memory at ten times Golub's features, samples and fits, on simulated data.

The ratio in these rows is the growth: the larger run over the one of Golub's size.
"""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import featstab
from perf.harness import Row
from perf.process import Cost, run

SAMPLES, FEATURES = 72, 7129


def sweep(out: Path, samples: int = SAMPLES, features: int = FEATURES, labellings: int = 1) -> Cost:
    """Eight selectors on five folds under each labelling, with one worker."""
    suite = out.with_suffix(".toml")
    suite.write_text(
        f"permutations = {labellings - 1}\nhalves = 0\nrepeats = 0\nresampling = {{ folds = 5 }}\n"
        f"datasets = [{{ simulate = {{ samples = {samples}, features = {features} }} }}]\n"
    )
    return run(out, suite, "--jobs", 1)


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        base = sweep(Path(scratch, "base"))
        small = featstab.load_results(Path(scratch, "base")).fits.groupby("selector")["seconds"].median()
        for name, change in {
            "features": {"features": 10 * FEATURES},
            "samples": {"samples": 10 * SAMPLES},
            "fits": {"labellings": 10},
        }.items():
            large, peer = sweep(Path(scratch, name), **change), f"10x the {name}"
            fits = featstab.load_results(Path(scratch, name)).fits.groupby("selector")["seconds"].median()
            growth = ", ".join(f"{selector} {ratio:.0f}x" for selector, ratio in (fits / small).items())
            note = "" if name == "fits" else f"one fit: {growth}"
            yield Row("Growth of time", "simulated", peer, base.seconds, large.seconds, note=note)
            yield Row("Growth of all memory", "simulated", peer, base.total, large.total, unit="MB")
            yield Row(
                "Growth of the parent's memory", "simulated", peer, base.parent, large.parent, unit="MB"
            )
