"""Give all workers of a machine one copy of a large dataset, in a file that exists only in memory."""

import os
import pickle
import threading
import weakref
from contextlib import suppress
from dataclasses import replace

import joblib
import numpy as np

from featstab.benchmark.execution.task import Payload
from featstab.benchmark.execution.workers.allocator import release_freed_memory

#: A smaller matrix is simply sent to each worker, so that many datasets do not keep as many files open.
FEWEST_CELLS = 4_000_000

_files: weakref.WeakKeyDictionary[Payload, int | None] = weakref.WeakKeyDictionary()
_lock = threading.Lock()


def shared_file(payload: Payload) -> int | None:
    """Give the handle of a file that holds the payload as long as that lives, or None if it is to be sent."""
    if np.size(payload.X) < FEWEST_CELLS or not hasattr(os, "memfd_create"):
        return None
    with _lock:
        if payload not in _files:
            _files[payload] = None
            release_freed_memory()  # Reading a large file leaves much of it.
            with suppress(OSError):  # A limit on the size of files holds for this one too.
                handle = os.memfd_create("featstab")
                weakref.finalize(payload, os.close, handle)
                with open(handle, "wb", closefd=False) as file:
                    # joblib would read the features' names one by one in Python, which takes seconds.
                    rest = pickle.dumps(replace(payload, X=np.empty(0), counts=None, memo={}))
                    joblib.dump((payload.X, payload.counts, rest), file)
                _files[payload] = handle
        return _files[payload]


def mapped(handle: int) -> Payload:
    """Map the payload in this file into memory, and close the handle. A write would stay in this process."""
    try:
        X, counts, rest = joblib.load(f"/proc/self/fd/{handle}", mmap_mode="c")
    finally:
        os.close(handle)
    return replace(pickle.loads(rest), X=np.asarray(X), counts=counts)
