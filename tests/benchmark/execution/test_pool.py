"""A selector that limits its fits, as one on a GPU does, limits no other selector."""

import os
import time
from pathlib import Path

import featstab


def test_other_selectors_run_beside_a_limited_one_which_keeps_to_its_workers(tmp_path):
    class Noting(featstab.Selector):
        """Notes its worker, and waits until three workers have been seen."""

        def __init__(self, folder="", on_card=False):
            self.folder, self.on_card = folder, on_card

        def most_workers(self, n_samples, n_features):
            return 1 if self.on_card else None

        def score_features(self, X, y):
            # Where it can, a worker runs a plug-in in a copy of itself.
            worker = os.getppid() if os.path.exists("/proc/self") else os.getpid()
            Path(self.folder, f"{self.on_card}.{worker}").touch()
            deadline = time.monotonic() + 60
            while len({file.suffix for file in Path(self.folder).iterdir()}) < 3:
                assert time.monotonic() < deadline
                time.sleep(0.05)
            return X.var(axis=0)

    selectors = {"card": Noting(str(tmp_path), True), "cpu": Noting(str(tmp_path))}
    quick = {"sizes": [5], "permutations": 1, "repeats": 1, "halves": 0, "resampling": {"folds": 4}}
    results = featstab.run(featstab.simulate(24, 60), selectors, jobs=3, progress=False, **quick)
    assert not results.failed
    assert len(list(tmp_path.glob("True.*"))) == 1 and len(list(tmp_path.glob("False.*"))) >= 2
