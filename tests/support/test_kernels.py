"""Kernels on their first use."""

import os
import subprocess
import sys

SCRIPT = """
import sys
from featstab.support.compiling import on_compilation
from featstab.support.kernels import kernel

@kernel()
def double(x):
    return 2 * x

print("ready", flush=True)
sys.stdin.read()
with on_compilation(lambda: print("compiling")):
    print(double(3))
"""


def test_of_two_processes_that_need_a_kernel_at_once_only_one_compiles_it_and_says_so(tmp_path):
    (script := tmp_path / "double.py").write_text(SCRIPT)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    with (
        subprocess.Popen([sys.executable, script], env=environment, **pipes) as first,
        subprocess.Popen([sys.executable, script], env=environment, **pipes) as second,
    ):
        assert [process.stdout.readline() for process in (first, second)] == ["ready\n"] * 2
        for process in (first, second):
            process.stdin.close()
        assert sorted(process.stdout.read() for process in (first, second)) == ["6\n", "compiling\n6\n"]
