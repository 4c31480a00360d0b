"""How far training has come: a bar in a terminal or a notebook, or lines in a log."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

Show = Callable[[float, str], None]  # the share that is done, and that in words

_LOG_SECONDS = 15


class Tally:
    """Jobs are counted, and the time that is left follows from their work."""

    def __init__(self, show: Show, count: int, work: float) -> None:
        self._show, self._count, self._work = show, count, work
        self._started, self._finished, self._done = time.monotonic(), 0, 0.0

    @property
    def jobs_left(self) -> int:
        return self._count - self._finished

    def expect(self, count: int, work: float) -> None:
        """More jobs, which could not be planned at the start."""
        self._count, self._work = self._count + count, self._work + work

    def advance(self, work: float) -> None:
        self._finished, self._done = self._finished + 1, self._done + work
        pace = (time.monotonic() - self._started) / self._done
        left = max(0, round(pace * (self._work - self._done)))
        estimate = f", about {left // 60}:{left % 60:02} left" if self.jobs_left else ""
        self._show(self._done / self._work, f"{self._finished} of {self._count} jobs{estimate}")


@contextmanager
def progress(console: Console, count: int, work: float) -> Iterator[Tally]:
    if console.is_jupyter and not console.quiet:
        display = _in_notebook()
    else:
        display = _in_terminal(console) if console.is_terminal else _in_log(console)
    with display as show:
        show(0, f"0 of {count} jobs")
        yield Tally(show, count, work)


@contextmanager
def _in_terminal(console: Console) -> Iterator[Show]:
    columns = BarColumn(), TextColumn("{task.description}")
    with Progress(*columns, console=console, transient=True, disable=console.quiet) as bar:
        task = bar.add_task("", total=1)
        yield lambda share, text: bar.update(task, completed=share, description=text)


@contextmanager
def _in_notebook() -> Iterator[Show]:
    """One output that is updated in place. Rich's own bar would need ipywidgets."""
    from IPython.display import display

    output = display({"text/plain": ""}, raw=True, display_id=True)  # type: ignore[no-untyped-call]

    def show(share: float, text: str) -> None:
        bar = f'<progress value="{share:.3f}" style="width:20em"></progress> {text}'
        output.update({"text/html": bar, "text/plain": text}, raw=True)

    yield show


@contextmanager
def _in_log(console: Console) -> Iterator[Show]:
    printed = time.monotonic()

    def show(_: float, text: str) -> None:
        nonlocal printed
        if time.monotonic() - printed > _LOG_SECONDS:
            console.print(text)
            printed = time.monotonic()

    yield show
