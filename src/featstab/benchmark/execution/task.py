"""What a worker is sent, and what it sends back."""

import sysconfig
import time
import traceback
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import numpy as np

LIBRARIES = (str(Path(__file__).parents[2]), *map(sysconfig.get_path, ("stdlib", "purelib", "platlib")))


@dataclass(frozen=True, eq=False)
class Payload:
    """A dataset as workers need it. Each worker receives it once."""

    key: str
    X: np.ndarray
    #: The IDs of the columns of X. They and `counts` go on with any features that are no candidates.
    features: np.ndarray
    gaps: np.ndarray
    counts: np.ndarray | None = None
    #: The batch, which is the column `batch`, and the covariates.
    adjusted_for: Any = None
    batch: str | None = None
    network: Any = None
    variance_filter: int | None = None
    two_cohorts: bool = False
    #: What fits compute for later ones. A worker gives all its datasets the same, which bounds its size.
    memo: dict[Any, Any] = field(default_factory=dict)


@dataclass
class Reply:
    """Store entries by key, and reasons by key for what failed. `lost` is why the whole task did."""

    entries: dict[str, bytes] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    lost: str | None = None
    seconds: float = 0


class Task(Protocol):
    @property
    def isolated(self) -> bool:
        """Whether it runs a user's code, which must keep nothing from one task for the next."""

    def run(self, payload: Payload) -> Reply: ...


def attempt(task: Task, payload: Payload) -> Reply:
    """Run and time a task. An exception becomes a reply that says why it failed."""
    start = time.monotonic()
    try:
        reply = task.run(payload)
    except Exception as error:
        reply = Reply(lost=describe_error(error))
    reply.seconds = time.monotonic() - start
    return reply


def describe_error(error: BaseException) -> str:
    """Describe an exception in one line, with its innermost place in the user's code, if it has one."""
    text = f"{type(error).__name__}: {' '.join(str(error).split())}"
    for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
        # Code that was sent by value keeps its file's name only among its globals.
        file = Path(frame.f_globals.get("__file__") or frame.f_code.co_name)
        if not any(file.is_relative_to(folder) for folder in LIBRARIES):
            return f"{text} ({file.name}, line {line})"
    return text
