"""Files that are slow to make and depend only on a library's version, kept in the user's cache folder."""

import gzip
import zlib
from collections.abc import Callable
from contextlib import suppress
from importlib.metadata import version

import pooch

from featstab.support.files import write_file


def remembered(name: str, library: str, make: Callable[[], bytes]) -> bytes:
    """Give what `make` gives. It is made again if the copy is damaged, or if none can be kept."""
    file = pooch.os_cache("featstab") / f"{library}-{version(library)}-{name}.gz"
    with suppress(OSError, EOFError, zlib.error):
        if content := gzip.decompress(file.read_bytes()):
            return content
    content = make()
    with suppress(OSError):
        write_file(file, gzip.compress(content, compresslevel=1))
    return content
