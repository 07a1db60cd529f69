"""Writing a file whole or not at all, and naming files and commands so that every system takes them."""

import hashlib
import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from featstab.support.errors import StorageError

#: The ending of a file that is still being written. The next write to the same path takes its place.
UNFINISHED = ".featstab-unfinished"
#: Windows takes these for devices, whatever their ending.
_DEVICE = re.compile(r"con|prn|aux|nul|com\d|lpt\d")
_NEW_FILE = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)


def write_file(path: Path, content: bytes, like: Path | None = None, draft: Path | None = None) -> None:
    """Put `content` at `path` whole or not at all, or raise `StorageError`.

    Args:
        path: The file. Its folders are made if need be.
        content: Its new bytes.
        like: A file whose permissions it gets, if that exists. Default: the file that it replaces.
        draft: Where the bytes wait until they are complete, on the same disk. Default: beside `path`.
    """
    like, draft = like or path, draft or path.with_name(path.name + UNFINISHED)
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.unlink(missing_ok=True)
        try:
            # Nobody else can open the draft before it has the permissions that it inherits.
            inherits = like.is_file()
            with open(os.open(draft, _NEW_FILE, 0o600 if inherits else 0o666), "wb") as stream:
                if inherits:
                    copy_permissions(like, draft)
                stream.write(content)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


def copy_permissions(source: Path, target: Path) -> None:
    """Give a file or folder the mode, access lists and group of another, as far as its disk has them."""
    with suppress(OSError):
        shutil.copystat(source, target)
        if (group := source.stat().st_gid) != target.stat().st_gid:
            # If the group cannot be kept, its rights must not pass to another group.
            target.chmod(source.stat().st_mode & 0o707)
            os.chown(target, -1, group)
            shutil.copymode(source, target)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn a failure of the disk into a `StorageError` that names `path`."""
    try:
        yield
    except StorageError:
        raise
    except OSError as error:
        raise StorageError(
            f"cannot write {path}: {error.strerror or error}. What is already stored stays valid; "
            "fix the cause and run the same command again"
        ) from error


def file_name(name: str) -> str:
    """Make a portable file name of any text. Different names give different files, whatever the case."""
    if re.fullmatch(r"[a-z0-9]+([_-][a-z0-9]+)*", name) and len(name) <= 60 and not _DEVICE.fullmatch(name):
        return name
    plain = re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_")[:40] or "name"
    return f"{plain}~{hashlib.sha256(name.encode()).hexdigest()[:8]}"


def checksum(content: bytes) -> str:
    """Digest a file's content, whichever line ends git or a file transfer gave it."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()[:32]


def quoted(argument: object) -> str:
    """Quote a path or other argument of a command that we print, for this system's shell."""
    text = str(argument)
    if sys.platform != "win32":
        return shlex.quote(text)
    # Both cmd and PowerShell take double quotes, which no Windows path can hold.
    return text if re.fullmatch(r"[\w.:/\\-]+", text) else f'"{text}"'
