"""Tests on real services. Each starts daemons of its own, on loopback, and needs root."""

import os
import subprocess
import time
from contextlib import ExitStack

import pytest


@pytest.fixture(scope="module", autouse=True)
def asked_for(request):
    service = request.module.__name__.rpartition("_")[2]
    if service not in os.environ.get("FEATSTAB_SERVICES", "").split(","):
        pytest.skip(f"it starts daemons as root; run it with: make test-{service}")


@pytest.fixture(scope="session")
def eventually():
    """A function that waits until a condition gives something true, and returns that."""

    def wait(condition, seconds=240):
        deadline = time.monotonic() + seconds
        while not (found := condition()):
            assert time.monotonic() < deadline, "it did not happen in time"
            time.sleep(0.5)
        return found

    return wait


@pytest.fixture(scope="module")
def start():
    """A function that starts a process, which is ended after the module's tests."""
    with ExitStack() as processes:

        def popen(*command, **options):
            process = processes.enter_context(subprocess.Popen(list(map(str, command)), **options))
            processes.callback(process.terminate)
            return process

        yield popen
