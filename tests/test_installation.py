import os
import shutil
import subprocess
import sys
from pathlib import Path

import featstab


def test_kernels_are_cached_across_processes_when_the_package_cannot_be_written_to(tmp_path):
    ignore = shutil.ignore_patterns("__pycache__", "bundled")
    package = shutil.copytree(Path(featstab.__file__).parent, tmp_path / "site/featstab", ignore=ignore)
    (package / "selectors/filters/__pycache__").touch()  # A file in its place stops even root.
    script = "import featstab; data = featstab.simulate(8, 9)\n"
    script += "featstab.get_selector('relieff').fit(data.X, data.y)"
    environment = {
        name: value for name, value in os.environ.items() if name not in ("NUMBA_CACHE_DIR", "XDG_CACHE_HOME")
    }
    environment |= {
        "PYTHONPATH": str(package.parent),
        "HOME": str(tmp_path / "home"),
        "NUMBA_DEBUG_CACHE": "1",
    }
    first, second = (
        subprocess.check_output([sys.executable, "-c", script], env=environment, text=True) for _ in range(2)
    )
    assert "data saved to" in first and str(tmp_path / "home") in first
    assert "data loaded from" in second and "data saved to" not in second
