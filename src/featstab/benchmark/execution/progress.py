"""Say how far a run is: with a bar in a terminal or a notebook, and with a line now and then in a log."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, ProgressColumn, Task
from rich.table import Column
from rich.text import Text

from featstab.support.wording import count

#: A log gets its first line after so many seconds. The pauses then grow, up to the longest.
FIRST_LINE_SECONDS, LONGEST_PAUSE_SECONDS = 30.0, 600.0


def pause_after(seconds: float) -> float:
    """Give the time until a log's next line, when a step has taken this long."""
    return min(max(seconds / 2, FIRST_LINE_SECONDS), LONGEST_PAUSE_SECONDS)


def duration(seconds: float) -> str:
    """Word a time in the largest unit of which it has about two or more."""
    if seconds < 100:
        return count(max(round(seconds), 1), "second")
    return count(round(seconds / 60), "minute") if seconds < 6000 else f"{seconds / 3600:,.1f} hours"


class _Standing(ProgressColumn):
    """Words how much of a step is done, and the time that the rest will take at the pace so far."""

    def render(self, task: Task) -> Text:
        elapsed, fields = task.elapsed or 0, task.fields
        text = duration(elapsed)
        if task.total:
            text = f"{round(fields['done']):,} of {fields['items']:,} after {text}"
        if task.total and task.completed:
            text += f"; about {duration(elapsed * (task.total / task.completed - 1))} left"
        return Text(text)


class Reporter:
    """Writes to the standard error, if `shown`."""

    def __init__(self, shown: bool) -> None:
        self._console = Console(stderr=True, quiet=not shown)

    def say(self, text: str) -> None:
        self._console.print(text, markup=False, highlight=False, soft_wrap=True)

    @contextmanager
    def progress(self, what: str, items: int | None = None) -> Iterator[Callable[..., None]]:
        """Show a step's progress, and give the function that is told of finished items.

        If some take longer than others, it also takes the work that is done and that which is left.

        Args:
            what: The step's name.
            items: The number of its items, if it has any.
        """
        live = not self._console.quiet and (self._console.is_terminal or self._console.is_jupyter)
        standing, ended = _Standing(Column(no_wrap=True)), threading.Event()
        hidden = not live or items == 0
        bar = Progress(what, BarColumn(None), standing, console=self._console, transient=True, disable=hidden)
        number = bar.add_task(what, total=items, items=items, done=0)
        (task,) = bar.tasks

        def advance(finished: float = 1, work: tuple[float, float] | None = None) -> None:
            done = task.fields["done"] + finished
            bar.update(
                number, completed=work[0] if work else done, total=sum(work) if work else items, done=done
            )

        def log() -> None:
            while not live and not ended.wait(pause_after(task.elapsed or 0)):
                self.say(f"{what}: {standing.render(task)}.")

        logger = threading.Thread(target=log, daemon=True)
        logger.start()
        try:
            with bar:
                yield advance
        finally:
            ended.set()
            logger.join()
