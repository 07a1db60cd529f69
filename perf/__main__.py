"""Run the benchmarks on one thread and print Markdown: `python -m perf [MODULE ...]`.

`released:warm,methylation` runs only those rows of `released`, and `sweep:golub` that part of `sweep`.
"""

import os
import re
import sys
from importlib import import_module

MODULES = (
    "classical",
    "filters",
    "glmgraph",
    "models",
    "neural",
    "card",
    "loading",
    "report",
    "tracking",
    "workers",
    "sweep",
    "scaling",
    "fits",
    "released",
)

for library in ("OMP", "OPENBLAS", "MKL", "NUMBA"):
    os.environ[f"{library}_NUM_THREADS"] = "1"

print("| Work | Data | Peer | Ours | Peer's | Ratio | Target | Note |\n|---|---|---|---|---|---|---|---|")
for argument in sys.argv[1:] or MODULES:
    module, *names = re.split("[:,]", argument)
    for row in import_module(f"perf.{module}").rows(*names):
        print(row.markdown(), flush=True)
