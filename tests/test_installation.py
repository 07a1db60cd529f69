import os
import subprocess
import sys

import pytest

KERNEL = "from featstab.support.kernels import kernel\n{}\n@kernel()\ndef f(x):\n    return {}\n"


def result_of(module, folder, environment):
    command = [sys.executable, "-c", f"from {module} import f; print(f(3))"]
    return subprocess.check_output(command, cwd=folder, env=os.environ | environment, text=True).strip()


def test_kernels_are_cached_across_processes_when_the_package_cannot_be_written_to(tmp_path, monkeypatch):
    (tmp_path / "double.py").write_text(KERNEL.format("", "2 * x"))
    (tmp_path / "__pycache__").touch()  # A file in its place stops even root.
    for name in ("NUMBA_CACHE_DIR", "XDG_CACHE_HOME"):
        monkeypatch.delenv(name, raising=False)
    environment = {"HOME": str(tmp_path / "home"), "NUMBA_DEBUG_CACHE": "1"}
    first, second = (result_of("double", tmp_path, environment) for _ in range(2))
    assert "data saved to" in first and str(tmp_path / "home") in first
    assert "data loaded from" in second and "data saved to" not in second


def test_kernels_run_with_no_writable_cache_folder(tmp_path):
    (tmp_path / "double.py").write_text(KERNEL.format("", "2 * x"))
    for blocked in ("__pycache__", "home"):
        (tmp_path / blocked).touch()
    nowhere = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(tmp_path / "home/cache"))
    assert result_of("double", tmp_path, nowhere) == "6"


def test_a_change_in_another_file_reaches_a_cached_kernel(tmp_path):
    (package := tmp_path / "lab").mkdir()
    imports = "from lab import inner\nfrom lab.constants import SHIFT"
    (package / "outer.py").write_text(KERNEL.format(imports, "inner.f(x) + SHIFT"))
    results = []
    for factor, shift in ((2, 0), (30, 0), (30, 100)):
        (package / "inner.py").write_text(KERNEL.format("", f"{factor} * x"))
        (package / "constants.py").write_text(f"SHIFT = {shift}")
        results.append(result_of("lab.outer", tmp_path, {}))
    assert results == ["6", "90", "190"]


@pytest.mark.parametrize("ending", ["nbi", "nbc"])
def test_a_cache_that_was_cut_short_is_made_again(tmp_path, ending):
    (tmp_path / "double.py").write_text(KERNEL.format("", "2 * x"))
    environment = {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), "NUMBA_DEBUG_CACHE": "1"}
    result_of("double", tmp_path, environment)
    (file,) = tmp_path.rglob(f"*.{ending}")
    file.write_bytes(file.read_bytes()[:100])
    repaired, later = (result_of("double", tmp_path, environment) for _ in range(2))
    assert repaired.endswith("\n6") and "data saved to" in repaired
    assert "data loaded from" in later and "data saved to" not in later
