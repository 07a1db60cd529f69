"""Opening a file: its bytes, unpacked if need be, and its lines if it is text."""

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
from itertools import chain, islice
from pathlib import Path
from typing import Any

from charset_normalizer import from_bytes

from featstab.datasets import limits
from featstab.support.errors import InputError
from featstab.support.notices import Notice
from featstab.support.wording import examples

PACKED = (".gz", ".bz2", ".xz", ".zip")
# How each kind of packed file starts. Names mislead: R packs without a suffix, and browsers unpack.
UNPACKERS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b\x08": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7z": lzma.open,
}
ENCODING_SAMPLE = 16 * 2**20
# What Python needs to keep a cell and a row of text, beside their characters.
CELL_BYTES, ROW_BYTES = 64, 600
DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, csv.Error)
RESAVE = "save it as UTF-8 text"


@dataclass
class Text:
    """The lines of a file, without their ends. Each is charged to `budget` as it is read."""

    path: Path
    lines: Iterator[str]
    budget: limits.Budget
    notices: tuple[Notice, ...] = ()

    def read_ahead(self) -> None:
        """Read all the lines before any is split, so that a file past the limit is refused at once."""
        self.lines = iter(list(self.lines))

    def start(self) -> str:
        """Return the first line that is no comment, in lower case, without using it up."""
        head = []
        for line in islice(self.lines, 1000):
            head.append(line)
            if line.strip()[:1] not in ("", "%", "#"):
                break
        self.lines = chain(head, self.lines)
        return "".join(head[-1:]).strip().lstrip('"').lower()


def unpacked(path: Path) -> Path:
    """Return data.gct for data.gct.gz."""
    return path.with_suffix("") if path.suffix.lower() in PACKED else path


def kind(path: Path) -> str:
    """Return the suffix of what a file holds: ".gct" for data.gct.gz."""
    return unpacked(path).suffix.lower()


def stem(path: Path) -> str:
    """Return a file's name without its suffixes."""
    return unpacked(path).stem


@contextmanager
def reading(path: Path, *faults: type[Exception]) -> Iterator[None]:
    """Turn the failure to read a missing, damaged or oversized file into an InputError."""
    damage: tuple[type[Exception], ...] = (*DAMAGE, *faults)
    try:
        yield
    except InputError:
        raise
    except MemoryError:
        raise InputError(f"{path}: does not fit in the memory at hand; keep only what is needed") from None
    except FileNotFoundError:
        raise InputError(f"{path}: no such file") from None
    except UnicodeError as error:
        raise InputError(f"{path}: is in another encoding, or cut short ({error}); {RESAVE}") from None
    except damage as error:
        raise InputError(
            f"{path}: cannot be read ({error}); check that it is whole and rightly named"
        ) from None


@contextmanager
def open_bytes(path: Path) -> Iterator[Any]:
    """Open the unpacked content of a file."""
    with reading(path), ExitStack() as stack:
        if path.exists() and not path.is_file():
            raise InputError(f"{path}: is a folder or a pipe; name a file")
        stream: Any = stack.enter_context(path.open("rb"))
        if path.suffix.lower() == ".zip":
            with reading(path, RuntimeError, ValueError):
                stream = stack.enter_context(_only_member(path, zipfile.ZipFile(stream)))
        unpack = UNPACKERS.get(stream.peek(3)[:3])
        yield stack.enter_context(unpack(stream)) if unpack else stream


def _only_member(path: Path, archive: zipfile.ZipFile) -> Any:
    # macOS adds hidden companions to every archive.
    names = [name for name in archive.namelist() if name.rpartition("/")[2][:1] not in ("", ".")]
    if len(names) != 1:
        raise InputError(f"{path}: holds {examples(names) or 'nothing'}; unpack it and name one file")
    limits.check_text_size(path, archive.getinfo(names[0]).file_size)
    return archive.open(names[0])


def read_whole(stream: Any, budget: limits.Budget) -> io.BytesIO:
    """Read the rest of a stream into memory, for a library that must jump about in it."""
    content = io.BytesIO()
    while block := stream.read(2**22):
        budget.spend(2 * content.write(block))  # The library makes a copy.
    content.seek(0)
    return content


@contextmanager
def open_text(path: Path, encoding: str | None = None) -> Iterator[Text]:
    """Open a text file. `encoding` takes the place of Windows-1252 as that of text which is not Unicode."""
    with open_bytes(path) as content:
        stream = io.BufferedReader(content, ENCODING_SAMPLE)
        used = _encoding(path, stream.peek(), encoding)
        assumed = (
            f"{path.name} is not Unicode, and was read as Windows-1252. If its letters come out wrong, "
            'set the option encoding, such as "cp1251" or "mac_roman".'
        )
        budget = limits.Budget(path)
        with io.TextIOWrapper(stream, encoding=used) as text:
            notices = (Notice(assumed),) if used == "cp1252" and not encoding else ()
            yield Text(path, _lines(path, text, budget), budget, notices)


def _encoding(path: Path, start: bytes, named: str | None) -> str:
    """Ask charset-normalizer in which encoding a file's start is valid. ASCII is valid in any."""
    if named and start.isascii():
        return named
    # Numbers are no prose, so the library is given no text to judge by style.
    match = from_bytes(
        start if len(start) < ENCODING_SAMPLE else start.rstrip(bytes(range(128, 256))),  # Whole characters.
        steps=1,
        chunk_size=1,
        threshold=math.inf,
        cp_isolation=["utf_8", "utf_16", named or "cp1252"],
        preemptive_behaviour=False,
    ).best()
    if match is None:
        raise InputError(
            f"{path}: is not text in UTF-8, UTF-16 or {named or 'Windows-1252'}; "
            f"set the option encoding, or {RESAVE}"
        )
    return match.encoding


def _lines(path: Path, text: io.TextIOWrapper, budget: limits.Budget) -> Iterator[str]:
    """Yield the lines within the limits, which are checked for many lines at a time."""
    size = lines = 0
    while block := text.read(limits.MAX_LINE_BYTES // 1000):
        block += (rest := text.readline(limits.MAX_LINE_BYTES))
        if len(rest) == limits.MAX_LINE_BYTES:
            raise InputError(f"{path}: has a line past the limit of {limits.MAX_LINE_BYTES:,} characters")
        if "\0" in block:
            raise InputError(f"{path}: is not a text file; {RESAVE}")
        rows = unicodedata.normalize("NFC", block.replace("\ufeff", "")).removesuffix("\n").split("\n")
        size, lines = size + len(block), lines + len(rows)
        limits.check_text_size(path, size, lines)
        if not budget.streaming:
            cells = next((block.count(mark) for mark in "\t,;| " if mark in block), 0)
            budget.spend(len(block) + CELL_BYTES * cells + ROW_BYTES * len(rows))
        yield from rows


def check_size(path: Path, width: int, allowance: int) -> None:
    """Refuse a table of this width that is too large, before its values are parsed."""
    most_cells_per_byte = 4 if path.suffix.lower() in PACKED else 1
    if path.stat().st_size * most_cells_per_byte <= allowance:
        return
    lines = size = 0
    with open_bytes(path) as stream:
        while block := stream.read(2**22):
            lines, size = lines + block.count(b"\n"), size + len(block)
            limits.check_text_size(path, size, lines)
            # A cell takes a byte at least, so comment lines and empty lines cannot inflate the count much.
            limits.check_cells(path, min(lines * width, size), allowance)
