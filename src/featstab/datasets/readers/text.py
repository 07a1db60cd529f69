"""The bytes of a file, packed or not, and its lines if it is text."""

import bz2
import csv
import gzip
import io
import lzma
import math
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

from charset_normalizer import from_bytes

from featstab.datasets import limits
from featstab.support.errors import InputError
from featstab.support.wording import examples

UNPACKERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
PACKED = (*UNPACKERS, ".zip")
ENCODING_SAMPLE = 16 * 2**20
DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, csv.Error)
RESAVE = "save it as UTF-8 text"


@dataclass
class Text:
    """The lines of a file, without their ends, and a notice if its encoding had to be assumed."""

    path: Path
    lines: Iterator[str]
    notices: tuple[str, ...] = ()

    def start(self) -> str:
        """The first line that is no comment, in lower case, without using it up."""
        head = []
        for line in islice(self.lines, 1000):
            head.append(line)
            if line.strip()[:1] not in ("", "%", "#"):
                break
        self.lines = chain(head, self.lines)
        return "".join(head[-1:]).strip().lstrip('"').lower()


def kind(path: Path) -> str:
    """The suffix of what a file holds: ".gct" for data.gct.gz."""
    return (path.with_suffix("") if path.suffix.lower() in PACKED else path).suffix.lower()


def stem(path: Path) -> str:
    """A file's name without its suffixes."""
    return (path.with_suffix("") if path.suffix.lower() in PACKED else path).stem


@contextmanager
def reading(path: Path, *faults: type[Exception]) -> Iterator[None]:
    """Turn the failure to read a missing or damaged file into an InputError."""
    damage: tuple[type[Exception], ...] = (*DAMAGE, *faults)
    try:
        yield
    except (InputError, MemoryError):
        raise
    except FileNotFoundError:
        raise InputError(f"{path}: no such file") from None
    except UnicodeError as error:
        raise InputError(
            f"{path}: is in another encoding, or cut short ({error}); set the option encoding, or {RESAVE}"
        ) from None
    except damage as error:
        raise InputError(
            f"{path}: cannot be read ({error}); check that it is whole and rightly named"
        ) from None


@contextmanager
def open_bytes(path: Path) -> Iterator[Any]:
    """The unpacked content of a file."""
    with reading(path), ExitStack() as stack:
        if path.exists() and not path.is_file():
            raise InputError(f"{path}: is a folder or a pipe; name a file")
        if path.suffix.lower() != ".zip":
            yield stack.enter_context(UNPACKERS.get(path.suffix.lower(), open)(path, "rb"))
            return
        archive = stack.enter_context(zipfile.ZipFile(path))
        # macOS adds hidden companions to every archive.
        members = [m for m in archive.infolist() if not (m.is_dir() or Path(m.filename).name.startswith("."))]
        if len(members) != 1:
            names = examples(member.filename for member in members) or "nothing"
            raise InputError(f"{path}: holds {names}; unpack it and name one file")
        limits.check_text_size(str(path), members[0].file_size)
        with reading(path, RuntimeError):
            member = stack.enter_context(archive.open(members[0]))
        yield member


@contextmanager
def open_text(path: Path, encoding: str | None = None) -> Iterator[Text]:
    """A text file. `encoding` serves unless the file is plainly Unicode, as one of several may be."""
    with open_bytes(path) as unpacked:
        stream = io.BufferedReader(unpacked, ENCODING_SAMPLE)
        head = stream.peek()
        if len(head) == ENCODING_SAMPLE:
            head = head.rstrip(bytes(range(128, 256)))  # The sample must not end inside a character.
        # Numbers are no prose, so the library is given no text to judge by style: validity decides.
        match = from_bytes(
            head,
            steps=1,
            chunk_size=1,
            threshold=math.inf,
            cp_isolation=["utf_8", "utf_16", "cp1252"],
            preemptive_behaviour=False,
        ).best()
        found = None if match is None else match.encoding
        if encoding is None or (found in ("utf_8", "utf_16") and not head.isascii()):
            encoding = found
        else:
            found = None
        if encoding is None:
            raise InputError(
                f"{path}: is not text in UTF-8, UTF-16 or Windows-1252; set the option encoding, or {RESAVE}"
            )
        assumed = (
            f"{path.name} is not Unicode, and was read as Windows-1252. If its letters come out wrong, "
            'set the option encoding, such as "cp1251" or "mac_roman".'
        )
        with io.TextIOWrapper(stream, encoding=encoding) as text:
            yield Text(path, _bounded(path, text), (assumed,) if found == "cp1252" else ())


def _bounded(path: Path, text: io.TextIOWrapper) -> Iterator[str]:
    size = 0
    for line in iter(partial(text.readline, limits.MAX_LINE_BYTES), ""):
        size += len(line)
        limits.check_text_size(str(path), size)
        if len(line) == limits.MAX_LINE_BYTES:
            raise InputError(f"{path}: has a line past the limit of {limits.MAX_LINE_BYTES:,} characters")
        if "\0" in line:
            raise InputError(f"{path}: is not a text file, or a packed one without its suffix; {RESAVE}")
        yield unicodedata.normalize("NFC", line.rstrip("\n").lstrip("\ufeff"))


def check_size(path: Path, width: int, allowance: int) -> None:
    """Refuse a table of this width that is too large, before its values are parsed."""
    most_cells_per_byte = 4 if path.suffix.lower() in PACKED else 1
    if path.stat().st_size * most_cells_per_byte <= allowance:
        return
    lines = size = 0
    with open_bytes(path) as stream:
        for block in iter(partial(stream.read, 2**22), b""):
            lines, size = lines + block.count(b"\n"), size + len(block)
            limits.check_text_size(str(path), size)
            # A cell takes a byte at least, so comment lines and empty lines cannot inflate the count much.
            limits.check_cells(str(path), min(lines * width, size), allowance)
