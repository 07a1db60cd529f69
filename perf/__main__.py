"""Run the benchmarks on one thread and print Markdown: `python -m perf [MODULE ...]`."""

import os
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
)

for library in ("OMP", "OPENBLAS", "MKL", "NUMBA"):
    os.environ[f"{library}_NUM_THREADS"] = "1"

print("| Work | Data | Peer | Ours | Peer's | Ratio | Target | Note |\n|---|---|---|---|---|---|---|---|")
for module in sys.argv[1:] or MODULES:
    for row in import_module(f"perf.{module}").rows():
        print(row.markdown(), flush=True)
