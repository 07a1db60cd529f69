"""Files that are slow to make and depend only on a library's version, kept in the user's cache folder."""

import gzip
import os
import zlib
from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import version

import pooch


def remembered(name: str, library: str, make: Callable[[], bytes]) -> bytes:
    """What `make` gives. It is made again if the copy is damaged, or each time if none can be kept."""
    file = pooch.os_cache("featstab") / f"{library}-{version(library)}-{name}.gz"
    with suppress(OSError, EOFError, zlib.error):
        if content := gzip.decompress(file.read_bytes()):
            return content
    content = make()
    with suppress(OSError):
        file.parent.mkdir(parents=True, exist_ok=True)
        draft = file.with_suffix(f".{os.getpid()}")
        draft.write_bytes(gzip.compress(content, compresslevel=1))
        draft.replace(file)
    return content
