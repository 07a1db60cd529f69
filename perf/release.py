"""The same work on this code and on the first release. It needs the git history, and an idle machine."""

import subprocess
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path

from perf.harness import Row, cohort
from perf.process import TABLES_ONLY, python, run
from perf.sweep import SWEEP

RELEASE, PEER = "e118087", "featstab 0.1.0"
PLUGIN = "def score(X, y):\n    return abs(X[y == 0].mean(0) - X[y == 1].mean(0)) / (X.std(0) + 0.1)\n"
SECOND_RUN = """
import time, featstab
data = featstab.simulate(30, 100)
for _ in range(2):
    start = time.perf_counter()
    featstab.run(data, ["limma", "svm"], sizes=[10], progress=False)
print(time.perf_counter() - start)
"""
TALL_FIT = """
import sys, time, featstab
for samples in (50, 5000):
    data, start = featstab.simulate(samples, 500), time.process_time()
    featstab.get_selector(sys.argv[1], random_state=0).fit(data.X, data.y)
print(time.process_time() - start)
"""


def rows() -> Iterator[Row]:
    golub = ("--data", cohort("golub"))
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch)
        subprocess.run(["git", "archive", RELEASE, "src", "-o", out / "release.tar"], check=True)
        with tarfile.open(out / "release.tar") as archive:
            archive.extractall(out, filter="data")
        (out / "mine.py").write_text(PLUGIN)
        sources = {"new": None, "old": out / "src"}
        for name, source in sources.items():
            quick = ("--permutations", 0, "--repeats", 1, "--resampling", "kfold,folds=2")
            run(out / f"compile {name}", *golub, *quick, extras=True, source=source)

        new, old = (run(out / name, *golub, *SWEEP, source=source) for name, source in sources.items())
        yield Row(
            "Sweep, with the replication estimate", "Golub", PEER, new.cpu, old.cpu, 1 / 0.7, note="CPU"
        )
        same = run(out / "same", *golub, *SWEEP, "--halves", 0)
        yield Row("Sweep, the same fits", "Golub", PEER, same.cpu, old.cpu, 1 / 0.4, note="CPU")
        new, old = (run(out / f"all {name}", *golub, extras=True, source=s) for name, s in sources.items())
        yield Row("The default command", "Golub", PEER, new.seconds, old.seconds, 1 / 0.6, note="wall")
        compare = ("-m", "featstab", "compare", f"{out / 'mine.py'}:score", *golub, *TABLES_ONLY, "--out")
        new, old = (python(*compare, out / f"compare {name}", source=s) for name, s in sources.items())
        yield Row("compare, tables only", "Golub", PEER, new.seconds, old.seconds, 2, note="wall")
        ours, theirs = (float(python("-c", SECOND_RUN, source=s).output) for s in sources.values())
        yield Row("A second run in one process", "30 x 100", PEER, ours, theirs, 10, note="wall")
        for selector in ("svm_rfe", "rfe_rf"):
            ours, theirs = (
                float(python("-c", TALL_FIT, selector, source=s).output) for s in sources.values()
            )
            yield Row(selector, "5,000 x 500", PEER, ours, theirs, 3, note="CPU")
