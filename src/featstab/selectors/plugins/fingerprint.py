"""A digest of a selector's source, its parameters and the versions of the libraries that it uses.

What code reads while it runs is beyond any digest, so a resumed run also refits one stored fit.
"""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from featstab.selectors.base import Selector
from featstab.selectors.plugins import origins
from featstab.selectors.plugins.contents import Contents, particulars


def fingerprint(selector: Selector) -> str:
    """The digest. `fingerprint_parts()` adds to the parameters, or stands in for those of the same name."""
    contents = Contents([selector, list(_files(selector))])
    return Contents([contents.digest, sorted(origins.describe(contents.imported).items())]).digest


def _files(value: Any) -> Iterator[Path]:
    """The files that parameters name, which count by their content."""
    if isinstance(value, Selector):
        value = particulars(value)
    if isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _files(item)
    elif isinstance(value, str) and os.path.splitext(value)[1] and os.path.isfile(value):
        yield Path(value)
