"""Printing that cannot end a run."""

import errno
import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any


class _Pipe(io.FileIO):
    """Drops what is written once the reader, such as `head`, has left."""

    def write(self, content: Any) -> int:
        try:
            return super().write(content)
        except OSError as error:
            # Windows reports a pipe without a reader as an invalid argument.
            if error.errno not in (errno.EPIPE, errno.EINVAL):
                raise
            return len(content)


def print_safely() -> None:
    """Let this process outlive the readers of its output, and print characters that their encoding lacks."""
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if stream is None or stream is not getattr(sys, f"__{name}__"):
            continue
        if not stream.isatty():
            pipe = io.BufferedWriter(_Pipe(stream.fileno(), "w", closefd=False))
            setattr(sys, name, stream := io.TextIOWrapper(pipe, stream.encoding, line_buffering=True))
        stream.reconfigure(errors="backslashreplace")


@contextmanager
def output_as_errors() -> Iterator[None]:
    """Send the standard output to the standard error, including that of C code and of child processes."""
    kept = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(kept, 1)
        os.close(kept)
